"""Where calls go, and with which key."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from assay.errors import BadInput
from assay.models.keys import is_users_address, may_have_key, read_key, read_named_key
from assay.models.spec import (
    CHAT,
    GEMINI,
    GOOGLE,
    MESSAGES,
    PROVIDERS,
    RESPONSES,
    SERVED,
    ModelSpec,
    split_model,
    web_address,
)

BEARER_VARIABLE = "ANTHROPIC_AUTH_TOKEN"
_CLOUD_VARIABLES = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
# Their own APIs, as against the paths at which they serve the usual ones.
_CLOUD_API = re.compile(
    r"(bedrock-runtime[\w.-]*\.amazonaws|aiplatform\.googleapis)\.com(?!/anthropic|.*/openap?i)"
)
_CLOUD_FIX = (
    "Assay signs no requests to Bedrock, Vertex or Foundry. Set `base_url` to an address that serves the Messages "
    "API for a key, such as https://bedrock-mantle.REGION.api.aws/anthropic or a proxy, and name that key's "
    "variable in `key_env`"
)


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str | None  # None: each request names its own
    url: str  # up to the name of the API, as in https://api.openai.com/v1
    key: str = field(repr=False)
    key_variable: str | None  # None: no key may go to this address

    @classmethod
    def of(cls, spec: ModelSpec, env: Mapping[str, str], default_provider: str = "openai") -> "Endpoint":
        named, model = split_model(spec.model) if spec.model else (None, None)
        name = named or default_provider
        provider = SERVED[name]
        try:
            url = spec.base_url or web_address(env.get(provider.url_variable, "").strip() or provider.url)
        except ValueError as error:
            raise BadInput(f"{provider.url_variable}: {error}") from None
        # At another known provider's address, that provider's key and prices apply.
        owners = SERVED if name == GOOGLE else PROVIDERS
        owner = next((other for other, known in owners.items() if _same_host(known.url, url)), None)
        if owner:
            name = owner
            provider = SERVED[owner]
        if _CLOUD_API.search(url):
            raise BadInput(f"{url}: {_CLOUD_FIX}")
        variable = spec.key_env or _usual_variable(name, url, spec, env)
        if spec.key_env:
            key = read_named_key(spec.key_env, url, env)
        elif variable:
            key = read_key(variable, env)
        else:
            key = ""
        # Someone who has pointed Claude Code at a cloud does not expect it to send their code elsewhere.
        if owner == "anthropic" and not spec.base_url and (default_provider == "anthropic" or not key):
            _refuse_cloud(env)
        if owner and not variable:
            raise BadInput(f'`base_url`: {url} is not the address of {name}; write "{provider.url}"')
        if owner and not key:
            raise BadInput(f"{variable} is not set; export your key for {name}")
        if name == GOOGLE:
            url = url.removesuffix("/v1beta") + "/v1beta"
        elif (named or default_provider) == "anthropic" or owner:
            url = url.removesuffix("/v1") + "/v1"
        return cls(name, model, url, key, variable)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def official(self) -> bool:
        return _same_host(self.url, SERVED[self.provider].url)

    @property
    def api(self) -> str:
        """Other servers than OpenAI's own often know only Chat Completions."""
        if self.provider == "openai" and self.official:
            return RESPONSES
        return {"anthropic": MESSAGES, GOOGLE: GEMINI}.get(self.provider, CHAT)

    @property
    def key_fix(self) -> str:
        """What to do if the server wants another key."""
        if self.key_variable is None:
            return (
                "it was sent no key, since a `base_url` gets one only through `key_env`. "
                'Beside `base_url`, add `key_env = "NAME"`, where NAME is the variable that holds '
                "your key for that server"
            )
        if self.key:
            return f"check the key in {self.key_variable}"
        return f"set the key in {self.key_variable}"


def _usual_variable(provider: str, url: str, spec: ModelSpec, env: Mapping[str, str]) -> str | None:
    """The provider's key variable, if its value may go to this address."""
    if spec.base_url and not may_have_key(url, provider, env):
        return None
    if provider == "anthropic" and _uses_bearer(url, env):
        return BEARER_VARIABLE
    return SERVED[provider].key_variable


def _uses_bearer(url: str, env: Mapping[str, str]) -> bool:
    """Beside a key, the token goes only to the company's gateway that the environment itself names."""
    if not env.get(BEARER_VARIABLE, "").strip():
        return False
    anthropic = PROVIDERS["anthropic"]
    if not env.get(anthropic.key_variable, "").strip():
        return True
    return is_users_address(url, "anthropic", env) and not _same_host(url, anthropic.url)


def _refuse_cloud(env: Mapping[str, str]) -> None:
    for variable in _CLOUD_VARIABLES:
        if env.get(variable, "").strip().lower() in ("1", "true", "yes", "on"):
            raise BadInput(f"{variable} is set, but {_CLOUD_FIX}; or unset it, to call Anthropic")


def _same_host(one: str, other: str) -> bool:
    return urlsplit(one).hostname == urlsplit(other).hostname
