"""ReplicationBench's grader: every value of a task within its absolute tolerance."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from assay.bench.marks import Fixes, Mark, Quirk, deciding, fault_in, misnamed
from assay.bench.reading import TaskEntry

QUIRKS = {
    "last-bit": "the answer is on the edge of the tolerance, and binary rounding decides",
    "number-as-text": "a number written as text fails",
    "tolerance-ignored": "a tolerance that is written as text, or as a list of one, counts as 0",
}
MISREAD = "submission.json is not strict JSON, and the official repair loses answers that it plainly holds"
LONGEST_LITERAL = 100_000

# The official patterns' matches, in linear time.
_BRACES = re.compile(r"\{[^{}]*+(?:\{[^{}]*+\})*+[^{}]*+\}")
_BRACKETS = re.compile(r"\[[^\[\]]*+(?:\[[^\[\]]*+\])*+[^\[\]]*+\]")
_FENCES = (re.compile(r"```json(.*?)```", re.DOTALL), re.compile(r"```(.*?)```", re.DOTALL))


class Expected(TaskEntry):
    """One of a paper's tasks, as the benchmark calls them."""

    task_id: str
    kind: str = "numeric"
    difficulty: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    description: str = ""
    instructions: Any = ""
    expected_output: Any
    tolerance: Any

    @model_validator(mode="after")
    def _gradable(self) -> Self:
        try:
            list(values(self.expected_output, self.tolerance))
        except IndexError:
            raise ValueError(
                "a list in `tolerance` is shorter than in `expected_output`; give each value one"
            ) from None
        return self

    @property
    def steps(self) -> str:
        lines = self.instructions if isinstance(self.instructions, list) else [self.instructions]
        return "\n".join([self.description, *map(str, lines)])


def values(expected: Any, tolerance: Any) -> Iterator[tuple[Any, Any]]:
    """Each plain value, with the tolerance that reaches it."""
    if isinstance(expected, dict | list):
        for _, inner, allowed in _inside(expected, tolerance):
            yield from values(inner, allowed)
    else:
        yield expected, tolerance


def _inside(expected: dict[str, Any] | list[Any], tolerance: Any) -> Iterator[tuple[Any, Any, Any]]:
    if isinstance(expected, dict):
        for key, inner in expected.items():
            yield key, inner, tolerance.get(key, 0) if isinstance(tolerance, dict) else tolerance
    else:
        for at, inner in enumerate(expected):
            yield at, inner, tolerance[at] if isinstance(tolerance, list) else tolerance


def matches(answer: Any, expected: Any, tolerance: Any, fixes: Fixes = ()) -> bool:
    if isinstance(expected, dict | list):
        if isinstance(expected, dict):
            whole = isinstance(answer, dict) and expected.keys() <= answer.keys()
        else:
            whole = isinstance(answer, list) and len(expected) == len(answer)
        pairs = _inside(expected, tolerance)
        return whole and all(matches(answer[at], inner, allowed, fixes) for at, inner, allowed in pairs)
    if not isinstance(expected, int | float):
        return bool(answer == expected)
    if "number-as-text" in fixes:
        answer = _number(answer)
    if "tolerance-ignored" in fixes:
        tolerance = _number(
            tolerance[0] if isinstance(tolerance, list) and len(tolerance) == 1 else tolerance
        )
    if not isinstance(answer, int | float) or isinstance(answer, bool) != isinstance(expected, bool):
        return False
    if not isinstance(tolerance, int | float):
        tolerance = 0
    if "last-bit" in fixes:
        with suppress(ValueError):  # not finite, or a boolean
            return abs(Fraction(repr(answer)) - Fraction(repr(expected))) <= Fraction(repr(tolerance))
    try:
        return bool(abs(answer - expected) <= tolerance)
    except OverflowError:
        return False


def _number(value: Any) -> Any:
    with suppress(ValueError):
        return float(value) if isinstance(value, str) else value
    return value


def parse(text: str) -> tuple[bool, Any]:
    """Strict JSON, or else the first piece that is JSON once its single quotes are doubled."""
    for piece in _pieces(text):
        try:
            return True, json.loads(piece)
        except json.JSONDecodeError:
            continue
        except (ValueError, RecursionError):
            break
    return False, {}


def _pieces(text: str) -> Iterator[str]:
    yield text
    for pattern in (_BRACES, *_FENCES, _BRACKETS):
        for found in pattern.finditer(text):
            yield found[pattern.groups].strip().replace("'", '"')


def grade_file(targets: Mapping[str, Expected], content: bytes) -> Mark:
    readable = False
    answers = None
    with suppress(UnicodeDecodeError):
        readable, answers = parse(content.decode())
    mark = (
        grade(targets, answers)
        if readable
        else grade(targets, {}).but(reason="submission.json is not valid JSON")
    )
    meant = _meant(content)
    if meant is not answers and (fair := grade(targets, meant)).corrected > mark.corrected:
        return mark.but(corrected=fair.corrected, quirks=[Quirk(name="misread", text=MISREAD), *fair.quirks])
    return mark


def _meant(content: bytes) -> Any:
    """JSON in any encoding, or Python's notation, which the official prompt itself suggests."""
    with suppress(ValueError, RecursionError):
        return json.loads(content)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        text = content[:LONGEST_LITERAL].decode("utf-8-sig")
        text = text[text.index("{") : text.rindex("}") + 1]
        return ast.literal_eval(re.sub(r"\b(null|NaN)\b", "None", text))
    return None


def grade(targets: Mapping[str, Expected], submission: object) -> Mark:
    answers = submission if isinstance(submission, dict) else {}

    def passes(name: str, fixes: Fixes) -> bool:
        target = targets[name]
        return name in answers and matches(answers[name], target.expected_output, target.tolerance, fixes)

    passed = {name: passes(name, ()) for name in targets}
    weight = sum(target.difficulty for target in targets.values())
    earned = sum(target.difficulty for name, target in targets.items() if passed[name])
    return Mark(
        score=sum(passed.values()) / len(targets),
        corrected=sum(passes(name, QUIRKS) for name in targets) / len(targets),
        quirks=[quirk for name in targets for quirk in deciding(partial(passes, name), QUIRKS, name)],
        reason=misnamed("submission.json", submission, targets),
        parts={"weighted": earned / weight if weight else 0.0, "faithfulness": None},
        details={"passed": passed},
        checks={
            name: "" if passed[name] else fault_in(answers, name, targets[name].expected_output)
            for name in targets
        },
    )
