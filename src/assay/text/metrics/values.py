"""Reading one printed value, such as `0.31`, `tensor(0.31, device='cuda:0')`, `900 (ms)` or `1m30s`."""

import re
from typing import NamedTuple

from assay.text.metrics.units import NO_UNIT, SECONDS, Unit, known_unit, parse_unit

_DIGITS = r"\d{1,3}(?:,\d{3})++\.\d++|\d{1,3}(?:,\d{3}){2,}+|\d++(?:\.\d++|\.(?![.\w]))?|\.\d++"
NUMBER = rf"[-+\u2212]?(?:(?:{_DIGITS})(?:[eE][-+]?\d++)?|(?ai:nan|inf(?:inity)?)\b)"
_WORD = r"(?:%|[^\W\d_]++(?:/[^\W\d_]++)?|/[^\W\d_]++)"

_BARE = re.compile(rf"""[*`'"]{{0,2}}({NUMBER})(?![.,:/]?\d|_|\.[a-z]|-\d)""")
_WRAPPED = re.compile(rf"""[A-Za-z][\w.]*+\(\[*+['"]?({NUMBER})['"]?\]*+(?:\)|,\s*+[a-z_]++=)""")
_OUT_OF = re.compile(r"(\d++) ?/ ?([1-9]\d*+) *+[(\[]([\d.]++) ?%[)\]]")
_CLOCK = re.compile(r"(\d++):(\d\d):(\d\d(?:\.\d++)?)\b")
_TIME_PART = re.compile(r" ?(\d++(?:\.\d++)?) ?([a-zµμ]++)\b|(\d++(?:\.\d++)?)([a-z]++)")
_SPREAD = re.compile(rf"\s*+(?:±|\+/?-)\s*+{NUMBER}")
_BRACKETED = re.compile(rf"\s*+[(\[]\s*+({_WORD})\s*+(?:[)\]]|,)")
_FOLLOWING = re.compile(rf"(\s*+)({_WORD})(?![\w@/-])")
_NEXT_FIELD = re.compile(rf"\s*+[:=]|\s++{NUMBER}")
_MORE_WORDS = re.compile(r"\s[^\W\d]")
_SHORT_UNIT = 3  # letters; a longer word in brackets that is no known unit is a remark


class PrintedValue(NamedTuple):
    number: float
    unit: Unit
    end: int  # where its text ends


def read_quantity(text: str, at: int = 0) -> PrintedValue | None:
    """The value that begins at this place. None if it is no single number, or an ambiguous one such as `1,234`."""
    wrapped = _WRAPPED.match(text, at)
    if wrapped:
        return PrintedValue(to_float(wrapped[1]), *_unit_after(text, wrapped.end()))
    share = _OUT_OF.match(text, at)
    if share:
        return PrintedValue(100 * float(share[1]) / float(share[2]), Unit("%", 1), share.end())
    time = _time_in_parts(text, at)
    if time:
        return time
    bare = _BARE.match(text, at)
    if bare:
        return PrintedValue(to_float(bare[1]), *_unit_after(text, bare.end()))
    return None


def to_float(number: str) -> float:
    return float(number.replace(",", "").replace("\u2212", "-"))


def _time_in_parts(text: str, at: int) -> PrintedValue | None:
    """As in `0:01:30`, `1m30s` or `1 min 30 s`."""
    clock = _CLOCK.match(text, at)
    if clock:
        hours, minutes, seconds = map(float, clock.groups())
        return PrintedValue(3600 * hours + 60 * minutes + seconds, Unit(SECONDS, 1), clock.end())
    total = 0.0
    factors: list[float] = []
    while part := _TIME_PART.match(text, at):
        word = part[2] or part[4]
        unit = known_unit("min" if word == "m" else word)
        if unit is None or unit.base != SECONDS or (factors and unit.factor >= factors[-1]):
            break
        total += float(part[1] or part[3]) * unit.factor
        factors.append(unit.factor)
        at = part.end()
        at += text.startswith(" ", at) and text[at + 1 : at + 2].isdigit()
    if len(factors) < 2:
        return None
    return PrintedValue(total, Unit(SECONDS, 1), at)


def _unit_after(text: str, at: int) -> tuple[Unit, int]:
    spread = _SPREAD.match(text, at)
    if spread:
        at = spread.end()
    bracketed = _BRACKETED.match(text, at)
    if bracketed:
        word = bracketed[1]
        if known_unit(word) or "/" in word or len(word) <= _SHORT_UNIT:
            return parse_unit(word), bracketed.end()
    following = _FOLLOWING.match(text, at)
    if following and _is_unit(text, following):
        return parse_unit(following[2]), following.end()
    return NO_UNIT, at


def _is_unit(text: str, following: re.Match[str]) -> bool:
    """A word after a number may also begin the next field, or a remark."""
    space, word = following.groups()
    if not space or word == "%":
        return True
    if _NEXT_FIELD.match(text, following.end()):
        return bool(known_unit(word)) and word != "min" and text[following.end()] == " "
    if known_unit(word) or "/" in word:
        return True
    return not _MORE_WORDS.match(text, following.end())
