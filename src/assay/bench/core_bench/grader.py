"""CORE-Bench's grader: every answer inside the prediction interval of the reference runs, or equal to theirs."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy.special import stdtrit

from assay.bench.marks import Fixes, Mark, Quirk, deciding, fault_in, misnamed
from assay.text.words import one_line

Runs = Sequence[Mapping[str, Any]]

QUIRKS = {
    "list-as-number": "a list of one number counts as that number",
    "true-as-number": "true and false count as 1 and 0",
    "one-run": "with one reference run no number passes",
    "last-bit": "rounding in the last bits of a float decides",
    "text-changed": "the answer loses its % signs and becomes a float before it is compared as text",
    "spaces": "spaces around the text are not trimmed",
    "uncounted": "a question whose reference is null or an object is not counted",
}
STOPPED = "the check stops at this answer, which is no number, so right answers after it are not counted"
ENCODING = "report.json has a byte-order mark or is not UTF-8, so it counts as empty"


def interval(values: Sequence[float]) -> tuple[np.float64, np.float64]:
    """The 95% prediction interval. The order of the operations decides its last bits, and so some verdicts."""
    n = len(values)
    if n < 2:
        return np.float64("nan"), np.float64("nan")
    with np.errstate(all="ignore"):
        mean = np.mean(values)
        reach = stdtrit(n - 1, 0.975) * np.std(values, ddof=1) * math.sqrt(1 + 1 / n)
        return mean - reach, mean + reach


def grade_file(runs: Runs, content: bytes) -> Mark:
    try:
        return grade(runs, json.loads(content.decode()))
    except (ValueError, RecursionError) as error:
        mark = grade(runs, {}).but(reason=f"report.json is not valid JSON: {one_line(str(error), 100)}")
    with suppress(ValueError, RecursionError):
        meant = grade(runs, json.loads(content))
        if meant.corrected != mark.corrected:
            return mark.but(corrected=meant.corrected, quirks=[Quirk(name="encoding", text=ENCODING)])
    return mark


def grade(runs: Runs, report: object) -> Mark:
    answers = report if isinstance(report, dict) else {}
    counted = [question for question, value in runs[0].items() if isinstance(value, int | float | list | str)]
    right = set()
    quirks = list[Quirk]()
    stop = None
    for question in (question for question in answers if question in counted):
        verdict = _verdict(runs, answers, question, ())
        if verdict is None:
            if stop is None:
                stop = question
        elif verdict and stop is None:
            right.add(question)
        elif verdict and stop is not None and not quirks:
            quirks.append(Quirk(name="stopped", text=f"{one_line(stop, 60)}: {STOPPED}"))
    for question in runs[0]:
        quirks += deciding(partial(_passes, runs, answers, question), QUIRKS, one_line(question, 60))
    kinds = {"written": {q for q in counted if "fig" not in q}, "vision": {q for q in counted if "fig" in q}}
    return Mark(
        score=float(len(right) == len(counted)),
        corrected=float(all(_passes(runs, answers, question, QUIRKS) for question in runs[0])),
        quirks=quirks,
        reason=misnamed("report.json", report, runs[0]),
        parts={kind: float(asked <= right) if asked else None for kind, asked in kinds.items()},
        details={f"correct_{kind}_answers": len(asked & right) for kind, asked in kinds.items()}
        | {f"total_{kind}_questions": len(asked) for kind, asked in kinds.items()},
        checks={question: _fault(runs, answers, question) for question in counted},
    )


def _fault(runs: Runs, answers: Mapping[str, Any], question: str) -> str:
    if _passes(runs, answers, question, ()):
        return ""
    reference = runs[0][question]
    if question in answers and not isinstance(reference, str):
        answers = {question: _converted(answers[question])}
    return fault_in(answers, question, reference)


def _passes(runs: Runs, answers: Mapping[str, Any], question: str, fixes: Fixes) -> bool:
    reference = runs[0][question]
    if reference is None or isinstance(reference, dict):
        return "uncounted" not in fixes or answers.get(question) == reference
    return question in answers and bool(_verdict(runs, answers, question, fixes))


def _verdict(runs: Runs, answers: Mapping[str, Any], question: str, fixes: Fixes) -> bool | None:
    """None: the official check raises an error here, and stops."""
    reference = runs[0][question]
    given = answers[question]
    if isinstance(reference, list):
        return bool(_converted(given) == reference)
    if not isinstance(reference, str):
        return _inside([run[question] for run in runs], _converted(given), fixes)
    forms = [_converted(given), given] if "text-changed" in fixes else [_converted(given)]
    trimmed = None if "spaces" in fixes else ""
    return any(str(form).lower().strip(trimmed) == reference.lower().strip(trimmed) for form in forms)


def _converted(answer: Any) -> Any:
    if isinstance(answer, str):
        with suppress(ValueError):
            answer = answer.replace("%", "")
            return float(answer)
    return answer


def _inside(values: Sequence[float], answer: Any, fixes: Fixes) -> bool | None:
    if "list-as-number" in fixes and isinstance(answer, list):
        return False
    if "true-as-number" in fixes and isinstance(answer, bool) and not isinstance(values[0], bool):
        return False
    innermost = answer
    while isinstance(innermost, list) and len(innermost) == 1:
        [innermost] = innermost
    if isinstance(innermost, list) and innermost:
        return None  # NumPy would refuse it too, but only after padding every text to the longest
    low, high = interval([*values, *values] if "one-run" in fixes and len(values) == 1 else values)
    if "last-bit" in fixes:
        low = low - abs(low) * 1e-14
        high = high + abs(high) * 1e-14
    try:
        return bool(low <= answer <= high)  # NumPy's comparison, which also takes a list
    except (TypeError, ValueError, OverflowError):
        return None
