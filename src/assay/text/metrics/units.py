"""Units of measure, so that `900 ms` and `1.2 s` can be compared.

Times become seconds and sizes megabytes, also on either side of a slash. Any other unit stays as it is written.
"""

import re
from typing import NamedTuple

SECONDS, MEGABYTES = "s", "MB"


class Unit(NamedTuple):
    base: str
    factor: float  # the number of base units in one of these


NO_UNIT = Unit("", 1.0)

_TIMES = {
    "ps": 1e-12,
    "ns nsec nanosecond": 1e-9,
    "us µs μs usec microsecond": 1e-6,
    "ms msec millis millisecond": 1e-3,
    "s sec second": 1,
    "min minute": 60,
    "h hr hour": 3600,
    "day": 86400,
}
_SIZES = {
    "byte": 1e-6,
    "kb": 1e-3,
    "mb": 1,
    "gb": 1e3,
    "tb": 1e6,
    "kib": 2**10 / 1e6,
    "mib": 2**20 / 1e6,
    "gib": 2**30 / 1e6,
    "tib": 2**40 / 1e6,
}
_COUNTS = {"thousand": 1e3, "million": 1e6, "billion": 1e9}
_IN_ANY_CASE = {
    spelling: Unit(base, factor)
    for base, table in ((SECONDS, _TIMES), (MEGABYTES, _SIZES), ("", _COUNTS))
    for spellings, factor in table.items()
    for spelling in spellings.split()
}
# In another letter case these mean something else.
_AS_WRITTEN = {"%": Unit("%", 1), "B": Unit(MEGABYTES, 1e-6), "k": Unit("", 1e3), "K": Unit("", 1e3)}
_AS_WRITTEN |= {"M": Unit("", 1e6), "G": Unit("", 1e9)}
_BITS = re.compile(r"[KMGT]i?b")

_TIMING_WORD = re.compile(
    r"(?i)(?<![a-z])((milli|micro|nano)?sec(ond)?s?|[munµ]s|(run|wall|cpu)?times?|timing|elapsed|duration"
    r"|latency|speed(up)?|throughput|[fqrt]ps|[gt]?flops|bandwidth|per_s|ops)(?![a-z])|[_/]s$"
)


def known_unit(word: str) -> Unit | None:
    if word in _AS_WRITTEN or _BITS.fullmatch(word):
        return _AS_WRITTEN.get(word)
    word = word.lower()
    if len(word) > 3 or word == "hrs":
        return _IN_ANY_CASE.get(word) or _IN_ANY_CASE.get(word.removesuffix("s"))
    return _IN_ANY_CASE.get(word)


def parse_unit(text: str) -> Unit:
    above, slash, below = text.partition("/")
    top = known_unit(above) or Unit(above, 1)
    if not slash:
        return top
    bottom = known_unit(below) or Unit(below, 1)
    return Unit(f"{top.base}/{bottom.base}", top.factor / bottom.factor)


def unit_in_name(name: str) -> Unit:
    """As in `latency_ms`. The last word of `loss_min` is no unit."""
    words = re.findall(r"[^\W_]+", name)
    if not words or "per" in words or words[-1] == "min":
        return NO_UNIT
    return known_unit(words[-1].lower()) or NO_UNIT


def is_timing(name: str, unit: str = "") -> bool:
    """Whether a metric goes with the machine's speed, by its name or by its base unit."""
    return SECONDS in unit.split("/") or bool(_TIMING_WORD.search(name))
