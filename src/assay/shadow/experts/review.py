"""Reading a review that came back, and recording it.

The fields of a review:

- `paper` or `run`, `reviewer`: Which paper, and a name or role, which experts may share.
- optional `id`, `version`: A review replaces one of the same `id` and a lower `version`. The form asks its
  writer first.
- `written_by`: `person`, `model` or `script`. Only a person's counts as an expert's.
- `blind`, `original_author`: `true` or `false`.
- `quality`, `clarity`, `significance`, `originality`; `overall`; `confidence`: 1 to 4; 1 to 6; 1 to 5.
- `summary`, `strengths_and_weaknesses`; optional `questions`, `limitations`, `confidential`: Text.
  `confidential` and `id` are in no report, table or release.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from assay.config import nfkc, parse_json, read_text
from assay.core.ledger import Ledger
from assay.errors import BadInput
from assay.shadow.events import Graded
from assay.shadow.experts.panel import SOURCES, id_from_answers, id_of, reviews_of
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
KEYS = (
    "paper",
    "run",
    "reviewer",
    "written_by",
    "blind",
    "original_author",
    *SCALES,
    *TEXTS,
    "id",
    "version",
)
_ANSWERS = {"true": True, "yes": True, "false": False, "no": False}


class ReviewConflict(BadInput):
    """A review would take another's place without saying so."""


class Receipt(NamedTuple):
    review: Graded
    is_new: bool
    replaces: bool
    namesakes: list[Graded]  # the other reviews that count, and give the same name or role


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
    if not re.fullmatch(r"[0-9a-f]{16,32}|", given.get("id", "")):
        faults.append("`id` should be as the form or `import` gave it")
    if not re.fullmatch(r"[1-9][0-9]{0,5}", given.get("version", "1")):
        faults.append("`version` should be a whole number from 1")
    elif given.get("version", "1") != "1" and not given.get("id"):
        faults.append("`version` needs the `id` of the review that this one replaces")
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
    graded = Graded(**review, paper=course.end.paper, run=course.name, version=int(given.get("version", 1)))
    graded.review_id = given.get("id") or id_from_answers(graded)
    return course, graded


def admit(course: RunRecord, review: Graded, where: object) -> Receipt:
    """What recording it will do. The record in memory gets it at once, for the next review to be held against."""
    earlier = [each for each in course.all(Graded) if id_of(each) == review.review_id]
    is_known = any(each.answers() == review.answers() and each.version >= review.version for each in earlier)
    if review.review_id == id_from_answers(review):
        is_known = is_known or any(each.answers() == review.answers() for each in reviews_of(course))
    latest = max((each.version for each in earlier), default=0)
    if not is_known and review.version == latest:
        raise ReviewConflict(
            f"{where}: another review has this `id` and `version`. To replace it, set `version` to {latest + 1}; "
            "if this one is someone else's, remove `id` and `version`"
        )
    if is_known or review.version < latest:
        return Receipt(review, is_new=False, replaces=False, namesakes=[])
    course.all(Graded).append(review)
    others = (each for each in reviews_of(course) if each is not review)
    namesakes = [each for each in others if each.reviewer.casefold() == review.reviewer.casefold()]
    return Receipt(review, is_new=True, replaces=bool(earlier), namesakes=namesakes)


def import_reviews(folder: Path, paths: Sequence[Path]) -> list[Receipt]:
    """All of them, or none if one is refused. A review that is replaced stays in the ledger."""
    with Ledger(folder, kind="shadow") as ledger:
        record = StudyRecord(ledger)
    receipts = [admit(*checked(parse(read_text(path), path), record, path), path) for path in paths]
    for receipt in receipts:
        if receipt.is_new:
            post(folder, receipt.review)
    return receipts
