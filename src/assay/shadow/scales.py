"""The scales on which papers are rated."""

import re
from typing import NamedTuple


class RatingScale(NamedTuple):
    asks: str
    labels: tuple[str, ...]  # from 1 up


_FOUR = ("Poor", "Fair", "Good", "Excellent")
SCALES = {
    "quality": RatingScale("Is the work sound, and do its claims follow from its evidence?", _FOUR),
    "clarity": RatingScale("Could an expert follow it and repeat it?", _FOUR),
    "significance": RatingScale("Would others use or build on the results?", _FOUR),
    "originality": RatingScale("Does it bring a new insight, method or finding?", _FOUR),
    "overall": RatingScale(
        "What would you recommend to the venue?",
        ("Strong Reject", "Reject", "Borderline Reject", "Borderline Accept", "Accept", "Strong Accept"),
    ),
    "confidence": RatingScale("How sure are you?", ("A guess", "Unsure", "Fairly sure", "Sure", "Certain")),
}
ACCEPTED = 4
# The agents' reviewers use seven labels. Each stands here at its place on the Overall scale.
RECOMMENDATIONS = {
    "Strong Reject": 1.0,
    "Reject": 2.0,
    "Weak Reject": 3.0,
    "Borderline": 3.5,
    "Weak Accept": 4.0,
    "Accept": 5.0,
    "Strong Accept": 6.0,
}
_SAME = {"Borderline Reject": "Weak Reject", "Borderline Accept": "Weak Accept"}
_LINE = re.compile(
    rf"^[#*_> \t]{{0,9}}Recommendation[*_ ]{{0,3}}:[*_ \t]{{0,9}}({'|'.join([*_SAME, *RECOMMENDATIONS])})(?![a-z])",
    re.I | re.M,
)


def recommendation_in(review: str) -> str | None:
    """From its last line that starts `Recommendation:`."""
    found = [label.title() for label in _LINE.findall(review)]
    return _SAME.get(found[-1], found[-1]) if found else None
