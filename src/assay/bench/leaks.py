"""Finding answers in a text that an agent is shown."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from assay.bench.benchmark import TaskProblem
from assay.text.numbers import DIGITS, POWER, is_quantity, value_of
from assay.text.words import one_line

TELLING = 3  # significant digits; fewer agree by chance in any paper
SHORTEST_WORD = 4

_NUMBER = re.compile(r"(?<![\w.])" + DIGITS + POWER + r"(?P<percent>[\s$~]?(?:\\,)?\\?%)?", re.ASCII)


class Written(NamedTuple):
    value: float
    step: float  # the place of its last digit
    digits: int
    at: int


def _written(number: Decimal, at: int = 0) -> Written:
    step = 10.0 ** int(number.as_tuple().exponent)
    return Written(float(number), step, len(number.normalize().as_tuple().digits), at)


class ShownText:
    """A text and the numbers in it. Signs are ignored, since prose and LaTeX write them in many ways."""

    def __init__(self, where: str, text: str) -> None:
        self._where = where
        self._text = text
        self._numbers = list[Written]()
        for found in filter(is_quantity, _NUMBER.finditer(text)):
            number = value_of(found)
            readings = (number, number.scaleb(-2)) if found["percent"] else (number,)
            self._numbers += [_written(reading, found.start()) for reading in readings]
        self._numbers.sort()

    def leaks(self, question: str, answer: object, tolerance: float) -> Iterator[TaskProblem]:
        """An error where three digits of the answer stand in the text; a warning where it may be chance."""
        if isinstance(answer, str) and len(answer) >= SHORTEST_WORD and answer.lower() in self._text.lower():
            place, words = self._around(self._text.lower().index(answer.lower()))
            yield TaskProblem(
                "warning", "leak", f"{place}: may give away {question} ({answer!r:.60}): {words}"
            )
        if isinstance(answer, bool) or not isinstance(answer, int | float) or not 0 < abs(answer) < 1e300:
            return
        wanted = _written(Decimal(repr(abs(answer))))
        reach = tolerance * (1 + 1e-9) + abs(answer) * 1e-12
        start = bisect_left(self._numbers, wanted.value - reach, key=lambda each: each.value)
        end = bisect_right(self._numbers, wanted.value + reach, key=lambda each: each.value)
        # Only a number that would pass can give the answer away.
        agreeing = [(_agreement(each, wanted), each.at) for each in self._numbers[start:end]]
        digits, at = max(agreeing, key=lambda each: (each[0], -each[1]), default=(0, 0))
        if digits >= TELLING - 1:
            place, words = self._around(at)
            if digits >= TELLING:
                yield TaskProblem("error", "leak", f"{place}: gives away {question} ({answer}): {words}")
            else:
                yield TaskProblem("warning", "leak", f"{place}: may give away {question} ({answer}): {words}")

    def _around(self, at: int) -> tuple[str, str]:
        line = self._text.count("\n", 0, at) + 1
        return f"{self._where}:{line}", f"…{one_line(self._text[max(0, at - 40) : at + 40], 90)}…"


def _agreement(found: Written, wanted: Written) -> int:
    """How many digits agree, when the finer of the two is rounded to the other."""
    gap = abs(found.value - wanted.value)
    step = max(found.step, wanted.step)
    if gap <= step / 2 or math.isclose(gap, step / 2):
        return min(found.digits, wanted.digits)
    if found.digits >= TELLING and gap <= wanted.value / 100:
        return TELLING - 1
    return 0
