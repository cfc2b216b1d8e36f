"""What tokens cost: the user's price, else the one that genai-prices lists, else none."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelPrice

from assay.errors import BadInput
from assay.models.call import Tokens
from assay.models.spec import Price

LARGEST_WINDOW, USUAL_WINDOW = 2_000_000, 128_000
_BEDROCK_PREFIX = re.compile(r"^anthropic\.")


@dataclass(frozen=True)
class Tariff:
    rates: ModelPrice
    window: int = LARGEST_WINDOW  # the most input tokens that one call can hold

    def usd(self, tokens: Tokens) -> float:
        usage = Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
            cache_write_1h_tokens=tokens.cache_write_1h,
        )
        return float(self.rates.calc_price(usage)["total_price"])


def find_tariff(
    model: str, provider: str, url: str | None = None, price: Price | None = None
) -> Tariff | None:
    """A host that genai-prices knows has its own list. Any other is taken for a proxy of `provider`."""
    if price:
        rates = price.model_dump(exclude_none=True)
        return Tariff(ModelPrice(**{f"{kind}_mtok": Decimal(str(rate)) for kind, rate in rates.items()}))
    model = _BEDROCK_PREFIX.sub("", model)
    listed = None
    with suppress(LookupError):
        listed = calc_price(Usage(), model, provider_api_url=url) if url else None
    with suppress(LookupError):
        listed = listed or calc_price(Usage(), model, provider_id=provider)
    if listed is None:
        return None
    return Tariff(listed.model.get_prices(datetime.now(UTC)), listed.model.context_window or LARGEST_WINDOW)


def newest_listed(family: str, provider: str) -> str | None:
    """Among the models named as the family and a version, such as claude-opus-4-5."""
    names = (model.id for model in get_snapshot().find_provider(None, provider, None).models)
    versions = {name: match[1] for name in names if (match := re.fullmatch(rf"{family}-(\d+(-\d)?)", name))}
    return max(versions, key=lambda name: float(versions[name].replace("-", ".")), default=None)


def unpriced(model: str) -> BadInput:
    return BadInput(
        f"the price of {model!r} is not known, so the `usd` limit could not hold; set `model` to another, "
        "or to this one with its dollars for a million tokens, as in `price = { input = 3, output = 15 }`"
    )
