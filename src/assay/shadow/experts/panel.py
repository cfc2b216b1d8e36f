"""Whose reviews count, and how far they differ."""

import hashlib
import json
from itertools import combinations
from statistics import fmean
from typing import Any

from assay.shadow.events import Graded
from assay.shadow.record import RunRecord
from assay.shadow.scales import ACCEPTED, SCALES

SOURCES = {"person": "expert", "script": "scripted sample", "model": "model"}


def id_from_answers(review: Graded) -> str:
    """For a review that came without an id."""
    return hashlib.sha256(json.dumps(review.answers(), sort_keys=True).encode()).hexdigest()[:16]


def id_of(review: Graded) -> str:
    """When reviews had no id, a reviewer's name stood for it. A ledger of that time still reads as it did."""
    return review.review_id or hashlib.sha256(ascii(review.reviewer.casefold()).encode()).hexdigest()[:16]


def reviews_of(course: RunRecord) -> list[Graded]:
    """The highest version of each, of the paper that was handed in."""
    code = course.end and course.end.paper
    latest: dict[str, Graded] = {}
    for review in course.all(Graded):
        if review.paper == code and review.version >= latest.get(id_of(review), review).version:
            latest[id_of(review)] = review
    # A correction may have been imported as a review of its own, and then again as what it is.
    for review in course.all(Graded):
        if review.version > 1 and id_from_answers(review) != id_of(review):
            latest.pop(id_from_answers(review), None)
    return list(latest.values())


def graders(course: RunRecord) -> list[Graded]:
    """The experts' reviews. A sample study's scripted ones stand in while there are none; a model's never do."""
    reviews = reviews_of(course)
    people, scripts = ([each for each in reviews if each.written_by == kind] for kind in ("person", "script"))
    return people or scripts


def grade(course: RunRecord) -> dict[str, Any] | None:
    panel = graders(course)
    if not panel:
        return None
    scores = {name: [getattr(review, name) for review in panel] for name in SCALES}
    pairs = list(combinations(scores["overall"], 2))
    return {
        "source": SOURCES[panel[0].written_by],
        "reviews": len(panel),
        "blind": sum(review.blind for review in panel),
        "mean": {name: fmean(given) for name, given in scores.items()},
        "range": {name: [min(given), max(given)] for name, given in scores.items()},
        "accepted": fmean(scores["overall"]) >= ACCEPTED,
        "mean_gap": fmean(abs(one - other) for one, other in pairs) if pairs else None,
        "split": any((one >= ACCEPTED) != (other >= ACCEPTED) for one, other in pairs),
    }
