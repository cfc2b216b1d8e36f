"""Which key may go to which address.

A job's files may be somebody else's, so an address that only they name gets none of the user's keys by default.
They can ask for one with `key_env`, and the user is then told so before anything is sent.
"""

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from urllib.parse import urlsplit

from assay.errors import BadInput
from assay.models.spec import SERVED
from assay.text.words import printable

_DEFAULT_PORTS = {"http": 80, "https": 443}
# No dot segments and no escapes, by which a path could climb out of the one that it begins with.
_PLAIN_PATH = re.compile(r"(/[\w-][\w.-]*)*", re.ASCII)


def may_have_key(url: str, provider: str, env: Mapping[str, str]) -> bool:
    """Whether the address is the provider's own, or one that the user's environment gives for it."""
    known = SERVED[provider]
    return _is_within(url, known.url) or is_users_address(url, provider, env)


def is_users_address(url: str, provider: str, env: Mapping[str, str]) -> bool:
    return _is_within(url, env.get(SERVED[provider].url_variable, "").strip())


def read_key(variable: str, env: Mapping[str, str]) -> str:
    key = env.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise BadInput(f"{variable} holds characters that no key has; copy it again")
    return key


def read_named_key(key_env: str, url: str, env: Mapping[str, str]) -> str:
    """The value that `key_env` asks to have sent to this address. Tells the user of it."""
    key = read_key(key_env, env)
    if not key:
        raise BadInput(
            f"`key_env` asks to send {key_env} to {url}, and it is not set; "
            "export your key for that server, or remove `key_env` if it needs none"
        )
    _announce(key_env, url)
    return key


def is_token(variable: str) -> bool:
    """Anthropic's API takes a key in a header of its own, and a token as a bearer."""
    return "TOKEN" in variable.upper()


@cache
def _announce(variable: str, url: str) -> None:
    """Not through a job's progress, which a caller of the Python API does not see."""
    notice = f"The value of {variable} will be sent to {url}, as `key_env` asks."
    with suppress(OSError):
        print(printable(notice), file=sys.stderr, flush=True)


def _is_within(url: str, trusted: str) -> bool:
    """The path counts too, since a hosted gateway keeps its customers apart by their paths."""
    try:
        if _origin(url) != _origin(trusted):
            return False
    except ValueError:
        return False
    path = urlsplit(url).path.rstrip("/")
    root = urlsplit(trusted).path.rstrip("/").removesuffix("/v1").removesuffix("/v1beta")
    return path.startswith(root) and bool(_PLAIN_PATH.fullmatch(path.removeprefix(root)))


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme)
