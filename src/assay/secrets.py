"""Keeping keys out of what is stored or shown."""

import json
import re
import threading
from collections.abc import Iterable, Mapping

MASK = "[redacted]"
SHORTEST = 8

# What a token starts with (of fixed width), and what follows.
_SHAPES = {
    "sk-": r"(?:(?:ant|proj|svcacct|admin|or-v1)-|(?=[\w-]{0,24}?[A-Za-z0-9]{16}))[\w-]{20,}",
    "gh[pousr]_": r"[A-Za-z0-9]{30,}",
    "github_pat_": r"\w{30,}",
    "glpat-": r"[\w-]{20,}",
    "hf_": r"[A-Za-z0-9]{30,}",
    "gsk_": r"[A-Za-z0-9]{40,}",
    "xai-": r"[A-Za-z0-9]{40,}",
    "xox[abprs]-": r"[\w-]{20,}",
    "pypi-AgE": r"[\w-]{40,}",
    "A[KS]IA": r"[A-Z0-9]{16}\b",
    "AIza": r"[\w-]{35}",
    "eyJ": r"[\w-]{10,256}+\.eyJ[\w-]{10,}+\.[\w-]*",
}
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    r"(?:[\w+/=:,\s]|\\++[nr]|-(?!----)){48,}+(?:-{5,6}END [A-Z ]{0,40}-----)?"
)


def _at_word_start(prefix: str) -> str:
    """In serialised JSON a word also starts after an escape. The prefix leads, as that searches fastest."""
    return rf"{prefix}(?:(?<![A-Za-z0-9]{prefix})|(?<=\\[nrtbf]{prefix})|(?<=\\u[0-9a-f]{{4}}{prefix}))"


_TOKEN = re.compile(
    "|".join([*(_at_word_start(prefix) + rest for prefix, rest in _SHAPES.items()), _PRIVATE_KEY]), re.ASCII
)
_SECRET_NAME = re.compile(r"(?:(?:^|_)(?:KEY|PASS|PAT)|APIKEY|TOKEN|SECRET|PASSWORD|PASSWD)(?:_\d+)?$", re.I)
# A path, or a placeholder such as "not-needed" or "postgres".
_ORDINARY = re.compile(r"[~.]?/[\w.-]+/[a-z0-9_./-]*|[A-Za-z][a-z_ -]{0,14}|[A-Z_]{1,15}|<.*>")
_declared_variables: tuple[str, ...] = ()


def declare_key_variable(name: str) -> None:
    """This variable holds a key, whatever it is called. It counts in every `Secrets.from_env`, earlier ones too."""
    global _declared_variables
    if name not in _declared_variables:
        _declared_variables += (name,)


class Secrets:
    """Known values, and any text shaped like a token. Safe to share between threads."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._spellings: tuple[str, ...] = ()
        self._env: Mapping[str, str] = {}
        self._lock = threading.Lock()
        for value in values:
            self.add(value)

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> "Secrets":
        """The values of variables named like a key, token or password, and of those declared to hold a key."""
        named = (value for name, value in env.items() if _SECRET_NAME.search(name))
        secrets = cls(value for value in named if not _ORDINARY.fullmatch(value))
        secrets._env = env
        return secrets

    def add(self, value: str) -> None:
        """A short value or a number is ignored: masking it would mangle ordinary text."""
        value = value.strip()
        if len(value) < SHORTEST or not value.strip("0123456789.-") or value in self._spellings:
            return
        spellings = {value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]}
        with self._lock:
            self._spellings = tuple(sorted({*self._spellings, *spellings}, key=len, reverse=True))

    def redact(self, text: str) -> str:
        for spelling in self._known():
            text = text.replace(spelling, MASK)
        return _TOKEN.sub(MASK, text)

    def find(self, text: str) -> set[str]:
        return {spelling for spelling in self._known() if spelling in text} | set(_TOKEN.findall(text))

    def _known(self) -> tuple[str, ...]:
        for name in _declared_variables:
            self.add(self._env.get(name, ""))
        return self._spellings
