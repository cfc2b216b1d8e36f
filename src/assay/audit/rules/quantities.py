"""The numbers that a text prints, and how exactly it means each."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, replace

VAGUE = 0.1  # what "about" allows, as a share of the number
DUST = 1e-6  # what single-precision arithmetic may leave

_MARKUP = re.compile(r"\\(?:textbf|textit|mathbf|emph|underline|text|mathrm)\b|\\[,;! ]|[$~*]")
_NUMBER = re.compile(
    r"""(?<![\w.^/])(?<![^\W\d]-)(?<![_^]\{)(?<!\d-(?=\d+[A-Za-z]))
    (?P<minus>(?<![\w%)])-)?(?P<digits>(?>\d{1,3}(?:,\d{3})+(?!\d)|\d{1,30})(?:\.\d{1,30})?+|\.\d{1,30}+)
    (?:(?:[eE]|\s?(?:\u00d7|\\times|\\cdot)\s?10\^\{?)(?P<power>[-+]?\d{1,2})\}?)?+
    (?![\w/^]|\.\d)\}?(?P<percent>\s?%)?(?:\s?(?:±|\\pm|\+/-)\s?(?P<spread>\d{0,30}\.?\d{1,30}))?""",
    re.VERBOSE,
)
_WORDING = {
    ">=": r"at least|no (?:less|fewer|lower) than|(?<!no )(?:more|greater|higher) than|above|exceeds?|[≥>]=?|\\geq?",
    "<=": r"at most|no (?:more|greater|higher) than|(?<!no )(?:less|fewer|lower) than|below|up to|[≤<]=?|\\leq?",
    "about": r"about|around|roughly|approximately|nearly|almost|close to|≈|\\approx|\\sim",
}
_BEFORE = {sense: re.compile(rf"(?:{words})\s*\{{?$", re.I) for sense, words in _WORDING.items()}


@dataclass(frozen=True)
class Quantity:
    written: str
    value: float
    slack: float  # its rounding, and any spread that is printed with it
    percent: bool
    bound: str | None  # "<=" or ">=", where the wording makes it one


def quantities(text: str, labels: Collection[str] = ()) -> list[Quantity]:
    """Not the digits of a name such as CIFAR-10, nor of a formula's powers, nor the numbers of these labels."""
    text = text.replace("\\%", "%").replace("{,}", ",").replace("\u2212", "-")
    plain, unmet = " ".join(_MARKUP.sub(" ", text).split()), [label.split()[-1] for label in labels]
    found = []
    for number in _NUMBER.finditer(plain):
        lead = plain[max(0, number.start() - 30) : number.start()]
        if number[0] in unmet and _follows_label(lead):
            continue
        found.append(
            _quantity(number, next((sense for sense in _BEFORE if _BEFORE[sense].search(lead)), None))
        )
    return found


def _follows_label(lead: str) -> bool:
    return bool(re.search(r"(?:§|\b[A-Z][a-z]+\.?) ?\(?(?:[\d.]+\)?(?:,|,? and| to|-) ?\(?)*$", lead))


def _quantity(number: re.Match[str], sense: str | None) -> Quantity:
    digits, power = number["digits"].replace(",", ""), 10.0 ** int(number["power"] or 0)
    whole, point, decimals = digits.partition(".")
    # 1200 may be rounded to hundreds. Two digits always count, so that 100% is not "50 to 150".
    places = -len(decimals) if point else max(0, min(len(whole) - len(whole.rstrip("0")), len(whole) - 2))
    value = float((number["minus"] or "") + digits) * power
    slack = (10.0**places / 2 + 2 * float(number["spread"] or 0)) * power
    slack = max(slack, VAGUE * abs(value)) if sense == "about" else slack
    return Quantity(number[0], value, slack, bool(number["percent"]), None if sense == "about" else sense)


def printed(value: float, among: list[Quantity]) -> Quantity | None:
    """The loosest spelling of this number, in its units: 93.2% prints 93.2 and 0.932."""
    shares = [replace(each, value=each.value / 100, slack=each.slack / 100) for each in among if each.percent]
    same = [each for each in (*among, *shares) if math.isclose(each.value, value, rel_tol=1e-9)]
    return max(same, key=lambda each: each.slack, default=None)


def rounding(prediction: float, quote: str) -> float:
    """How far the truth may lie from a prediction, with the paper still right."""
    quoted = quantities(quote)
    if same := printed(prediction, quoted):
        return same.slack
    # Worked out from other numbers, it inherits their rounding, be it as a sum or as a product.
    rounded = [each for each in quoted if each.value and ("." in each.written or each.percent)]
    added = sum(each.slack for each in rounded)
    multiplied = abs(prediction) * sum(each.slack / abs(each.value) for each in rounded)
    return max(added, multiplied, DUST * (abs(prediction) or 1))
