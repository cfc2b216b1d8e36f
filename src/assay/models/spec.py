"""Which model to call, as a user writes it."""

import re
from collections import ChainMap
from typing import Annotated, Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from assay.config import Section, Text, lower
from assay.secrets import Secrets, declare_key_variable


class Provider(NamedTuple):
    url: str
    key_variable: str
    url_variable: str


PROVIDERS = {
    "anthropic": Provider("https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"),
}


# Google's own API is served only to an agent that speaks it. Its models are also at an address for `openai`.
GOOGLE = "google"
SERVED = ChainMap(
    PROVIDERS,
    {
        GOOGLE: Provider(
            "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"
        )
    },
)
MESSAGES, RESPONSES, CHAT = APIS = ("messages", "responses", "chat/completions")
GEMINI = "gemini"


def web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError('should be an http or https address, such as "http://127.0.0.1:8080/v1"')
    if parts.username or parts.password or parts.query or parts.fragment:
        raise ValueError("should hold no password or query; name a key's variable in `key_env`")
    return url.rstrip("/")


def key_variable(name: str) -> str:
    """Its value is masked from the moment that a file names it, whether or not the model is ever called."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or Secrets().find(name):
        raise ValueError('should name a variable, such as "TOGETHER_API_KEY", and not hold the key itself')
    declare_key_variable(name)
    return name


def split_model(model: str) -> tuple[str | None, str]:
    """Provider and name. A name may hold colons of its own, as in "qwen3:8b"."""
    provider, colon, name = model.partition(":")
    if colon and provider.lower() in PROVIDERS:
        return (provider.lower(), name.strip())
    return (None, model)


Dollars = Annotated[float, Field(ge=0)]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class Price(Section):
    """Dollars for a million tokens."""

    input: Dollars
    """Dollars for a million tokens."""
    output: Dollars
    """For a million of output."""
    cache_read: Dollars | None = None
    """For a million read from the cache."""
    cache_write: Dollars | None = None
    """For a million written to it."""


class ModelSpec(Section):
    model: Text | None = None
    """`anthropic:NAME`, `openai:NAME` or `openrouter:NAME`."""
    base_url: Annotated[Text, AfterValidator(web_address)] | None = None
    """Another server of the same API. By default the provider's `…_BASE_URL` variable, or its own."""
    # Left out of a dump where it is not set, so that the digests in older ledgers still match.
    key_env: Annotated[Text, AfterValidator(key_variable)] | None = Field(
        default=None, exclude_if=lambda name: name is None
    )
    """The variable whose value is sent to `base_url` as its key."""
    effort: Annotated[Effort, BeforeValidator(lower)] | None = None
    """Reasoning effort, as far as the model has it."""
    price: Price | None = None
    """For a model that genai-prices does not list."""
    max_tokens: Annotated[int, Field(gt=0)] | None = None
    """The most output of one call."""
