"""Finding where a log reports a metric, and telling that from prose and from metrics of a longer name.

A report is the name, a separator and a value, anywhere in a line. The word before the name matters, since names
may hold spaces: `final acc` is `acc`, whereas `best acc` and `train acc` are other metrics.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from assay.text.metrics.units import NO_UNIT, Unit, known_unit, parse_unit, unit_in_name
from assay.text.metrics.values import NUMBER, PrintedValue, read_quantity

Likeness = Literal["same", "unsure", "split", "other"]

# Words that, just before a name, leave its meaning alone,
_NEUTRAL = re.compile(
    r"(?i)final|last|latest|current|overall|results?|metrics?|score|done|finished|completed?|end|summary|stats"
    r"|info|debug|warning|warn|root|epoch|step|the|with|and|at|got|reached|achieved|\d+"
)
# that say which data it is about,
_SPLIT = re.compile(
    r"(?i)train(ing)?|val(id|idation)?|dev|test(ing)?|eval(uation)?|holdout|mean|avg|average|total"
)
# and that make another figure of it.
_OTHER = re.compile(
    r"(?i)best|worst|max(imum)?|min(imum)?|highest|lowest|peak|top|std|median|running|smoothed|ema|batch|delta"
    r"|baseline|initial|prev(ious)?|old|target|expected|reference|random|chance"
)

_NAME_START = r"(?<![\w@])(?<!\w[./+-])(?<!--)"
_SEPARATOR = (
    r"""[*`'"]{0,2}+"""
    r"(?: ?[(\[](?P<unit>[^\W\d_]{1,12}(?:/\w+)?|%)[)\]])?"
    r"(?:\s*+(?P<mark>:|=(?!=)|[|│┃])\s*+|\s++)"
)
_WORDS_BEFORE = re.compile(r"(?:(?<![\w./@-])[^\W\d][\w-]*+ ){1,3}$")
_ANY_NAME = re.compile(
    rf"{_NAME_START}(?P<name>[^\W\d][\w./@-]{{0,99}}+)(?={_SEPARATOR}(?:[\w.]++\(\[*+)?['\"]?{NUMBER})"
)
_FIELD_END = re.compile(rf"""\s*+(?:$|[,;|│┃)\]}}(]|- |(?:[^\W\d][\w./@-]*+[ :=]++){{1,3}}{NUMBER})""")
_BAR = re.compile(r":?\s{1,3}\d{1,3}%\|[^|]*+\|")  # tqdm's, whose title may be a metric's name
_NO_VALUE = re.compile(
    r"[A-Za-z_][\w.]*+[(\[]|[\d.]{1,30}\.[a-z]|[A-Za-z_]\w*+\.[A-Za-z_]"
)  # code, or a file's name
_SHORT_NAME = 2  # letters, up to which case tells names apart
_CONTEXT = 80  # characters


class Report(NamedTuple):
    label: str  # the name, with any words before it that may belong to it
    value: float | None  # None: it cannot be read
    unit: str = ""
    line: str = ""
    likeness: Likeness = "same"
    converted: bool = False  # the value is not the number that was printed


def make_report(name: str, quantity: PrintedValue | None, line: str = "") -> Report:
    """In the unit that the name has, as `latency_ms` does, or else in the base unit."""
    if quantity is None:
        return Report(name, None, line=line)
    unit = quantity.unit
    named = unit_in_name(name)
    if unit.base and unit.base == named.base:
        unit = Unit("", unit.factor / named.factor)
    value = quantity.number * unit.factor
    return Report(name, value, unit.base, line, converted=bool(unit.base) and unit.factor != 1)


def name_pattern(name: str) -> re.Pattern[str]:
    flags = re.IGNORECASE if len(name) > _SHORT_NAME else re.NOFLAG
    words = " +".join(map(re.escape, name.split()))
    return re.compile(rf"{_NAME_START}{words}(?![\w@/]){_SEPARATOR}", flags)


def reports_in(line: str, name: str, pattern: re.Pattern[str]) -> Iterator[Report]:
    """`pattern` is the name's."""
    text = _BAR.sub(" |", line) if "%|" in line else line
    for found in pattern.finditer(text):
        quantity = read_quantity(text, found.end())
        before = _words_before(text, found.start())
        likeness = _likeness(before, found["mark"])
        if not _is_report(text, found, quantity, likeness):
            continue
        if quantity and found["unit"] and quantity.unit == NO_UNIT:
            quantity = quantity._replace(unit=parse_unit(found["unit"]))
        label = name if likeness == "same" else " ".join([*before, name])
        yield make_report(name, quantity, line)._replace(label=label, likeness=likeness)


def labels_in(line: str) -> Iterator[str]:
    """What a task could name as its metric in this line."""
    for found in _ANY_NAME.finditer(line):
        before = _words_before(line, found.start())
        yield " ".join([*before, found["name"]])


def _words_before(text: str, at: int) -> list[str]:
    """Those that may be part of the name. A unit or a number's word belongs to the field before."""
    found = _WORDS_BEFORE.search(text, max(0, at - _CONTEXT), at)
    words: list[str] = []
    for word in reversed(found[0].split() if found else []):
        after_number = text[max(0, at - len(word) - 3) : at - len(word) - 1].strip().isdigit()
        if _NEUTRAL.fullmatch(word) or (after_number and known_unit(word)):
            break
        words.insert(0, word)
    return words


def _likeness(before: list[str], mark: str | None) -> Likeness:
    if any(map(_OTHER.fullmatch, before)):
        return "other"
    if before and _SPLIT.fullmatch(before[-1]):
        return "split"
    if before and mark != "=":  # in `key=value` a name has no spaces
        return "unsure"
    return "same"


def _is_report(text: str, found: re.Match[str], quantity: PrintedValue | None, likeness: Likeness) -> bool:
    unit = found["unit"]
    if unit and not (known_unit(unit) or "/" in unit):
        return False  # as in `loss (train): 0.3`
    if found["mark"] in (":", "="):
        if quantity:
            return True
        return likeness != "unsure" and not _is_code(text, found)
    if quantity is None:
        return False
    # With only a space or a table's rule before it, a number must end its field.
    plausible = not quantity.unit.base or known_unit(quantity.unit.base.split("/")[-1])
    return bool(plausible and _FIELD_END.match(text, quantity.end))


def _is_code(text: str, found: re.Match[str]) -> bool:
    """Python's warnings quote lines such as `loss = criterion(x, y)`."""
    listed = re.match(r"[\w.]++\(\[*+[-\d]", text[found.end() : found.end() + _CONTEXT])
    return found["mark"] == "=" and not listed and bool(_NO_VALUE.match(text, found.end()))
