"""Whose reviews count, and how far they differ."""

from itertools import combinations
from statistics import fmean
from typing import Any

from assay.shadow.events import Graded
from assay.shadow.record import RunRecord
from assay.shadow.scales import ACCEPTED, SCALES

SOURCES = {"person": "expert", "script": "scripted sample", "model": "model"}


def reviews_of(course: RunRecord) -> list[Graded]:
    """Each reviewer's latest, of the paper that was handed in."""
    code = course.end and course.end.paper
    reviews = (review for review in course.all(Graded) if review.paper == code)
    return list({review.reviewer.casefold(): review for review in reviews}.values())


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
