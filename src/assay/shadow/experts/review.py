"""Reading a review that came back, and recording it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from assay.config import nfkc, parse_json, read_text
from assay.core.ledger import Ledger
from assay.errors import BadInput
from assay.shadow.events import Graded
from assay.shadow.experts.panel import SOURCES, reviews_of
from assay.shadow.inbox import post
from assay.shadow.record import RunRecord, StudyRecord
from assay.shadow.scales import SCALES
from assay.text.tables import column_name

LONGEST = 50_000  # characters of each text
TEXTS = {
    "summary": "Summary",
    "strengths_and_weaknesses": "Strengths and weaknesses",
    "questions": "Questions",
    "limitations": "Limitations",
    "confidential": "For the organisers alone",
}
REQUIRED_TEXTS = ("reviewer", "summary", "strengths_and_weaknesses")
KEYS = ("paper", "run", "reviewer", "written_by", "blind", "original_author", *SCALES, *TEXTS)
_ANSWERS = {"true": True, "yes": True, "false": False, "no": False}


def parse(text: str, where: object) -> dict[str, Any]:
    """The review may stand in an e-mail, whose lines may have been wrapped."""

    def table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        keys = [column_name(key) for key, _ in pairs]
        found = dict(zip(keys, (value for _, value in pairs), strict=True))
        if len(found) < len(keys):
            twice = next(
                key for key, after in zip(sorted(keys), sorted(keys)[1:], strict=False) if key == after
            )
            raise BadInput(f"{where}: `{twice}` is given twice; keep one")
        return found

    text = text.replace("\xa0", " ")  # as mail programs write an indent
    start = text.find("{")
    if start < 0:
        raise BadInput(f"{where}: holds no review; give the JSON file that the form saves")
    try:
        fields, end = json.JSONDecoder(strict=False, object_pairs_hook=table).raw_decode(text, start)
        strict = json.dumps(fields)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{where}: not valid JSON ({error}); ask for the file that the form saves") from None
    if '"overall"' in text[end:].lower():
        raise BadInput(f"{where}: holds more than one review; save each in a file of its own")
    return dict(parse_json(str(where), strict))


def checked(fields: dict[str, Any], record: StudyRecord, where: object) -> tuple[RunRecord, Graded]:
    """Raises BadInput with every fault at once, so that a reviewer need be asked only once."""
    faults = [
        f"unknown key `{key:.60}`; the keys are {', '.join(KEYS)}" for key in fields if key not in KEYS
    ][:3]
    given = {key: str(fields[key]).strip() for key in KEYS if fields.get(key) is not None}
    review: dict[str, Any] = {}
    # One name, however it was typed, is one expert.
    given["reviewer"] = " ".join(nfkc(given.get("reviewer", "")).split())
    for key in ("reviewer", *TEXTS):
        review[key] = given.get(key, "")
        if isinstance(fields.get(key), dict | list) or len(review[key]) > (
            200 if key == "reviewer" else LONGEST
        ):
            faults.append(
                f"`{key}` should be text of at most {200 if key == 'reviewer' else LONGEST:,} characters"
            )
        elif key in REQUIRED_TEXTS and not review[key]:
            faults.append(f"`{key}` is missing")
    choices: dict[str, dict[str, Any]] = {
        key: {str(score): score for score in range(1, len(scale.labels) + 1)} for key, scale in SCALES.items()
    }
    choices |= {
        "blind": _ANSWERS,
        "original_author": _ANSWERS,
        "written_by": {kind: kind for kind in SOURCES},
    }
    for key, allowed in choices.items():
        review[key] = allowed.get(given.get(key, "").lower().removesuffix(".0"))
        if review[key] is None:
            said = f"is {given[key]!r:.40}" if given.get(key) else "is missing"
            faults.append(f"`{key}` {said}; choose from {', '.join(allowed)}")
    if review["written_by"] == "script" and not record.study.sample:
        faults.append("a script wrote it, and only a study with `sample = true` takes such reviews")
    ended = [course for course in record.courses.values() if course.end and course.end.paper]
    named = {key: given[key].lower() for key in ("paper", "run") if given.get(key)}
    course = next(
        (
            each
            for each in ended
            if each.end and named and named.items() <= {("paper", each.end.paper), ("run", each.name)}
        ),
        None,
    )
    if course is None:
        said = " and ".join(f"`{key}` {value!r:.60}" for key, value in named.items())
        faults.append(
            f"no finished paper of this study has {said}" if named else "name the `paper` or the `run`"
        )
    if faults or not (course and course.end and course.end.paper):
        raise BadInput("\n".join(f"{where}: {fault}" for fault in faults))
    return course, Graded(**review, paper=course.end.paper, run=course.name)


def add(folder: Path, course: RunRecord, review: Graded) -> bool:
    """False if it is there already. A reviewer's later review replaces the earlier, which stays in the ledger."""
    if any(review.answers() == each.answers() for each in reviews_of(course)):
        return False
    post(folder, review)
    return True


def import_reviews(folder: Path, paths: Sequence[Path]) -> list[tuple[str, Graded, bool]]:
    """All of them, or none if one is malformed. Gives each one's run, and whether it was new."""
    with Ledger(folder, kind="shadow") as ledger:
        record = StudyRecord(ledger)
    reviews = [checked(parse(read_text(path), path), record, path) for path in paths]
    return [(course.name, review, add(folder, course, review)) for course, review in reviews]
