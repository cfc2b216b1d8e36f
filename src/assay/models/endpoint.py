"""Where calls go, and with which key."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from assay.errors import BadInput
from assay.models.spec import PROVIDERS, ModelSpec, split_model, web_address


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str | None  # None: each request names its own
    url: str  # up to the name of the API, as in https://api.openai.com/v1
    key: str = field(repr=False)

    @classmethod
    def of(cls, spec: ModelSpec, env: Mapping[str, str], default_provider: str = "openai") -> "Endpoint":
        named, model = split_model(spec.model) if spec.model else (None, None)
        name = named or default_provider
        provider = PROVIDERS[name]
        try:
            url = spec.base_url or web_address(env.get(provider.url_variable, "").strip() or provider.url)
        except ValueError as error:
            raise BadInput(f"{provider.url_variable}: {error}") from None
        # At another known provider's address, that provider's key and prices apply.
        if owner := next((other for other, known in PROVIDERS.items() if _same_host(known.url, url)), None):
            name, provider = owner, PROVIDERS[owner]
        key = env.get(provider.key_variable, "").strip()
        if owner and not key:
            raise BadInput(f"{provider.key_variable} is not set; export your key for {name}")
        if not (key.isascii() and key.isprintable()):
            raise BadInput(f"{provider.key_variable} holds characters that no key has; copy it again")
        if (named or default_provider) == "anthropic" or owner:
            url = url.removesuffix("/v1") + "/v1"
        return cls(name, model, url, key)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def official(self) -> bool:
        return _same_host(self.url, PROVIDERS[self.provider].url)

    @property
    def key_variable(self) -> str:
        return PROVIDERS[self.provider].key_variable


def _same_host(one: str, other: str) -> bool:
    return urlsplit(one).hostname == urlsplit(other).hostname
