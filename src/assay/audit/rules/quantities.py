"""The numbers that a text prints, and how exactly it means each."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from assay.audit.measuring.parts import Relation
from assay.text.numbers import DIGITS, POWER, digits_of, is_quantity, value_of

VAGUE = 0.1  # what "about" allows, as a share of the number
HEDGE_REACH = 120  # characters
DUST = 1e-6  # what single-precision arithmetic may leave

_MARKUP = re.compile(
    r"\\(?:text(?:bf|it)?|math(?:bf|rm)|emph|underline|tiny|(?:script|footnote)size|small)\b"
    r"|\^\{?(?:\\d?dagger|\\ast|\\star|\*)\}?|\\[,;! ]|[$~*]"
)
_NUMBER = re.compile(
    r"""(?<![\w.^/])(?<![^\W\d]-)(?<![_^]\{)(?<!\d-(?=\d+[A-Za-z]))
    (?P<minus>(?<![\w%)])-)?"""
    + DIGITS
    + POWER
    + r"""
    (?:x|ms|dB|pp)?(?![^\W_]|_(?!\{[\s{]*(?:±|\\pm))|[/^]|\.\d|-\d+[A-Z])
    (?P<percent>[\s{}]{0,3}(?:%|\\?percent\b))?
    (?:[\s{}(_]{0,8}(?:±|\\pm|\+/-)[\s{}]{0,4}(?P<spread>\d{0,30}\.?\d{1,30})(?P<shared>[\s})]{0,3}%)?)?""",
    re.VERBOSE,
)
_VAGUE = (
    r"\b(?:about|around|roughly|approx(?:imately|\.)?|nearly|almost|close to|sim(?:eq)?|circa|(?-i:ca?\.))"
    r"|[≈≃\u223c]"
)
# It may stand far from its number, as in "varies approximately from 0.2 to 1.0".
_HEDGE = r"\b(?:approximately|roughly)\b"
_HEDGED_SO_FAR = re.compile(rf"{_HEDGE}(?:[^.;]|\.\d)*$", re.I)
_APPROXIMATION = re.compile(
    rf"{_HEDGE}|\\(?:approx|simeq)\b|[≈≃]|\b(?:about|around|nearly|almost|close to|circa|(?-i:ca?\.))[\s$]*"
    r"(?:-?\d|(?:half|twice|double|equal|identical|zero|one|two|three|the same|an? (?:half|third|quarter))\b)",
    re.I,
)
_BOUNDS = {
    ">=": r"\b(?:at least|(?:more|greater|higher|larger) than|above|over|exceed(?:s|ing)?|bounded (?:from )?below by"
    r"|(?:minimum|lower bound) of|lower[- ]bounded by|between|geq?(?:slant)?|gtrsim)|[≥⩾>]=?",
    "<=": r"\b(?:at most|(?:less|fewer|lower|smaller) than|below|under|within|up to|bounded (?:(?:from )?above )?by"
    r"|(?:maximum|upper bound) of|leq?(?:slant)?|lesssim)|[≤⩽<]=?",
}
_STRICT = re.compile(r"\w+ than|above|over|exceed\w*|below|under|[<>]", re.I)
_NEGATED: dict[Relation, Relation] = {">=": "<=", ">": "<=", "<=": ">=", "<": ">="}
_LEAD = re.compile(
    rf"(?:(?P<no>(?:\bno|not|n['\u2019]t|\bnever)\s(?:\w+\s)?)?(?:(?P<low>{_BOUNDS['>=']})|(?P<high>{_BOUNDS['<=']})))?"
    rf"[\s{{\\]*(?P<vague>{_VAGUE})?[\s{{]*$",
    re.I,
)
# After its number, a comparison reads the other way round.
_TRAIL = re.compile(
    r"(?P<low>[-\u2013]\d|[\s}]*(?:or (?:more|higher|greater|above)\b|(?:[≤⩽<]|\\leq?\b)(?! ?\d)))"
    r"|(?P<high>[\s}]*(?:or (?:less|fewer|lower|below)\b|(?:[≥⩾>]|\\geq?\b)(?! ?\d)))"
)
# After a plain space, only a group that could be no number of its own, as in "10 000".
_THOUSANDS = re.compile(r"(?<=\d)(?:\\,(?=\d{3}(?!\d))|[ ~](?=0\d\d(?!\d)))")
_INEXACT = re.compile(r"[.%±]|percent|\\pm|\+/-")
_RANGE_END = re.compile(r"(?:\d%?[-\u2013]|\bbetween \S+ (?:% )?and )$")


@dataclass(frozen=True)
class Quantity:
    written: str
    value: float
    slack: float  # its rounding, and any spread that is printed with it
    percent: bool
    bound: Relation | None  # where the wording makes it one
    precision: float  # as `slack`, but with no benefit of the doubt: every printed digit counts


def quantities(text: str, labels: Collection[str] = (), before: str = "", after: str = "") -> list[Quantity]:
    """Not the digits of a name such as CIFAR-10, nor of a formula's powers, nor the numbers of these labels.

    A quotation is read with what stands `before` and `after` it, so that it cannot cut off a sign, a bound or a spread.
    """
    start = len(_plain(before))
    end = len(_plain(before + text))
    plain = _plain(before + text + after)
    labelled = {label.split()[-1] for label in labels}
    found = []
    for number in filter(is_quantity, _NUMBER.finditer(plain)):
        lead = plain[max(0, number.start() - 40) : number.start()]
        if start <= number.start("digits") < end and not (number[0] in labelled and _follows_label(lead)):
            found.append(_quantity(number, lead))
    return found


def _plain(text: str) -> str:
    text = text.replace("\\%", "%").replace("{,}", ",").replace("\u2212", "-").replace("--", "-")
    text = _THOUSANDS.sub(",", text)
    return " ".join(_MARKUP.sub(" ", re.sub(r"(?<![^\s(])~(?=\d)", "≈", text)).split())


def _follows_label(lead: str) -> bool:
    return bool(re.search(r"(?:§|\b[A-Z][a-z]+\.?) ?\(?(?:[\d.]+\)?(?:,|,? and| to|-) ?\(?)*$", lead))


def _quantity(number: re.Match[str], lead: str) -> Quantity:
    digits = digits_of(number)
    power = 10.0 ** int(number["power"] or 0)
    whole, point, decimals = digits.partition(".")
    # 1200 may be rounded to hundreds. Two digits always count, so that 100% is not "50 to 150".
    places = -len(decimals) if point else max(0, min(len(whole) - len(whole.rstrip("0")), len(whole) - 2))
    value = float(value_of(number))
    spread = 2 * float(number["spread"] or 0) * power
    percent = bool(number["percent"] or number["shared"])
    slack = 10.0**places / 2 * power + spread
    is_exact = len(digits) == 1 and not (percent or number["power"])  # as in "a slope of 2"
    precision = spread if is_exact else 10.0 ** -len(decimals) / 2 * power + spread
    wording = _LEAD.search(lead)
    assert wording, "all of it is optional"
    if wording["vague"]:
        slack = max(slack, VAGUE * abs(value))
        precision = max(precision, VAGUE * abs(value))
    if _HEDGED_SO_FAR.search(number.string, max(0, number.start() - HEDGE_REACH), number.start()):
        slack = max(slack, VAGUE * abs(value))
    bound: Relation | None = "<=" if _RANGE_END.search(lead) else _bound(wording)
    if bound and wording["no"]:
        bound = _NEGATED[bound]
    bound = bound or _bound(_TRAIL.match(number.string, number.end()))
    return Quantity(number[0], value, slack, percent, bound, precision)


def _bound(wording: re.Match[str] | None) -> Relation | None:
    if wording and wording["low"]:
        return ">" if _STRICT.fullmatch(wording["low"]) and not _is_vague(wording) else ">="
    if wording and wording["high"]:
        return "<" if _STRICT.fullmatch(wording["high"]) and not _is_vague(wording) else "<="
    return None


def _is_vague(wording: re.Match[str]) -> bool:
    return bool(wording.groupdict().get("vague"))


def is_approximate(text: str) -> bool:
    """Whether it says "about twice", "roughly equal" or the like."""
    return bool(_APPROXIMATION.search(text))


def printed(value: float, among: list[Quantity]) -> Quantity | None:
    """The loosest spelling of this number, in its units: 93.2% prints 93.2 and 0.932."""
    shares = [
        replace(each, value=each.value / 100, slack=each.slack / 100, precision=each.precision / 100)
        for each in among
        if each.percent
    ]
    same = [each for each in (*among, *shares) if math.isclose(each.value, value, rel_tol=1e-9)]
    bound = next((each.bound for each in same if each.bound), None)
    if not same:
        return None
    return replace(max(same, key=lambda each: each.slack), bound=bound)


def spellings(quantity: Quantity) -> set[str]:
    """Two quantities are the same number if they share one."""
    return {f"{quantity.value / unit:.9g}" for unit in ((1, 100) if quantity.percent else (1,))}


def rounding(prediction: float, quoted: list[Quantity]) -> float:
    """How far the truth may lie from a prediction, with the paper still right."""
    same = printed(prediction, quoted)
    if same:
        return same.slack
    # Worked out from other numbers, it inherits their rounding, be it as a sum or as a product.
    rounded = [each for each in quoted if each.value and _INEXACT.search(each.written)]
    added = sum(each.slack for each in rounded)
    multiplied = abs(prediction) * sum(each.slack / abs(each.value) for each in rounded)
    return max(added, multiplied, DUST * (abs(prediction) or 1))
