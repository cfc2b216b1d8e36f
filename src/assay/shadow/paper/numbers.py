"""The numbers that a paper reports, and whether an experiment printed them."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.shadow.paper import wording
from assay.shadow.paper.text import TypesetLine
from assay.text.numbers import DIGITS, PRINTED, digits_of, is_quantity

Values = NDArray[np.float64]
Support = Literal["printed", "chance", "typed", "none"]

MOST = 5_000  # in one paper
CONTEXT = 200  # characters on each side of a number, at most
NEIGHBOURS = (-5, -4, -3, -2, 2, 3, 4, 5)  # in the last digit

_PRINTED = re.compile(PRINTED)
_GROUPED = re.compile(r"(?<![\d.,])\d{1,3}(?:,\d{3}){1,3}\.\d{1,30}+")  # 1,204.5 may be one number or two
# A decimal or a percentage, but not part of a name or version such as GPT-3.5, 1.2.3 or 3.1-70B.
_REPORTED = re.compile(
    rf"(?<![\w.:/])(?<![A-Za-z]-)(?<!\d,)(?=\d){DIGITS}(?P<percent>(?= ?%))?"
    r"(?!\.\d|-\d+[A-Z]|-[A-Z]|[A-Za-wyz]| ?[x\u00d7\u00b7] ?10| ?% (?:CI|confidence|credible|interval|bootstrap))"
)
_LABEL = re.compile(
    r"(?i)(?:\b(?:sec(?:tion)?|tab(?:le)?|fig(?:ure)?|eq(?:uation)?|theorem|thm|lemma|proposition|corollary"
    r"|definition|assumption|remark|example|algorithm|appendix|version|python|cuda|pytorch)s?\.?|§)"
    r"\s?\(?\d+\.\d+\)?(?:(?:, |,? and | to |\u2013)\d+\.\d+)*|(?<=\n)\d{1,2}\.\d{1,2}\.? (?=(?-i:[A-Z][a-z]))"
)
_CITATION = re.compile(r"\bet al\b|[a-z] \[\d{1,3}(?:, ?\d{1,3})*\]|[a-z],? \(?(?:19|20)\d\d[a-z]?\)")
_SENTENCE_END = re.compile(r"(?<!\bal)[.?!]\s+(?=[A-Z])")


class Reported(NamedTuple):
    written: str
    page: int
    is_setting: bool  # by its wording; or it is in a sentence that cites others
    compares: bool
    beside: tuple[str, ...]  # the other numbers of its sentence or row


def reported(body: list[TypesetLine]) -> list[Reported]:
    """Those that may be the paper's own results, each once. One digit alone would match anything."""
    found: dict[str, Reported] = {}
    for at, line in enumerate(body):
        if _CITATION.search(line.text) or _is_axis(line.text):
            continue
        earlier = " ".join(each.text for each in body[max(0, at - 2) : at])
        later = " ".join(each.text for each in body[at + 1 : at + 3])
        # A label may end one line and its number open the next.
        text = f"{earlier.rpartition(' ')[2]}\n{line.text}"
        text = _LABEL.sub(lambda label: "\n" if "\n" in label[0] else " ", text).rpartition("\n")[2]
        if _is_row(text):
            earlier = later = ""
        for number in _REPORTED.finditer(text):
            written = digits_of(number)
            if not is_quantity(number) or ("." not in written and number["percent"] is None):
                continue
            if len(written.replace(".", "").lstrip("0")) > 1 and len(found) < MOST:
                before = f"{earlier} {text[: number.start()]}"[-CONTEXT:]
                after = f"{text[number.end() :]} {later}"[:CONTEXT]
                here = _read_in_context(written, line.page, before, after)
                found[written] = _merge(found.get(written, here), here)
    return list(found.values())


def _read_in_context(written: str, page: int, before: str, after: str) -> Reported:
    before = _SENTENCE_END.split(before)[-1]
    after = _SENTENCE_END.split(after)[0]
    sentence = f"{before} {after}"
    is_setting = wording.is_setting(written, before, after) or bool(_CITATION.search(sentence))
    return Reported(written, page, is_setting, wording.compares(sentence), tuple(_PRINTED.findall(sentence)))


def _merge(first: Reported, again: Reported) -> Reported:
    """A number that is explained in one place is explained."""
    return first._replace(
        is_setting=first.is_setting or again.is_setting,
        compares=first.compares or again.compares,
        beside=first.beside or again.beside,
    )


def _is_row(text: str) -> bool:
    """Of a table, whose neighbouring lines are no part of its sentence."""
    return len(_PRINTED.findall(text)) >= max(2, len(re.findall(r"[A-Za-z]{2,}", text)))


def _is_axis(text: str) -> bool:
    """The ticks of a chart: one number to a line, or evenly spaced ones."""
    if not re.fullmatch(r"[\d.%\s\u2212-]+", text):
        return False
    values = [float(number) for number in _PRINTED.findall(text)]
    steps = {round(abs(later - earlier), 9) for earlier, later in pairwise(values)}
    return len(values) != 2 and len(steps) <= 1


def values_in(texts: Iterable[str]) -> Values:
    """Sorted and without signs, since a paper turns -0.3 into "0.3 lower"."""
    found: list[str] = []
    for text in texts:
        found += _PRINTED.findall(text) + [number.replace(",", "") for number in _GROUPED.findall(text)]
    return np.unique(np.array(found, dtype=float))


def support(written: str, printed: Values, typed: Values) -> Support:
    """`chance`: so much was printed that most numbers near this one would have matched too."""
    value = float(written)
    unit = 10.0 ** -len(written.partition(".")[2])
    if _holds(printed, value, unit):
        crowded = sum(_holds(printed, value + step * unit, unit) for step in NEIGHBOURS)
        return "chance" if crowded > len(NEIGHBOURS) * 0.75 else "printed"
    return "typed" if _holds(typed, value, unit) else "none"


def _holds(values: Values, value: float, unit: float) -> bool:
    """Whether one of them rounds to the value, as it is or as a percentage."""
    margin = unit * 0.500001
    for scale in (1, 0.01, 100) if value <= 1 else (1, 0.01):
        low, high = np.searchsorted(values, [(value - margin) * scale, (value + margin) * scale])
        if low < high:
            return True
    return False
