"""What judges made of a document."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Self

from assay.judges.prompts import Review
from assay.judges.question import Reply
from assay.judges.quotes import Source


@dataclass(frozen=True)
class Error:
    quote: str
    problem: str


@dataclass(frozen=True)
class Rating:
    judge: str
    score: float | None = None  # the mean of the dimensions
    dimensions: dict[str, float] = field(default_factory=dict)
    verdict: str | None = None
    errors: list[Error] = field(default_factory=list)
    dropped: int = 0  # errors whose quote is not in the document
    would_change_mind: str | None = None
    failure: str | None = None

    @classmethod
    def of(cls, judge: str, reply: Reply[Review], document: Source) -> Self:
        review = reply.answer
        if review is None:
            return cls(judge, failure=reply.failure)
        dimensions = review.scores.model_dump(by_alias=True)
        errors = [Error(fault.quote, fault.problem) for fault in review.errors if document.holds(fault.quote)]
        return cls(
            judge,
            fmean(dimensions.values()),
            dimensions,
            review.verdict,
            list(dict.fromkeys(errors)),
            len(review.errors) - len(errors),
            review.would_change_mind.strip() or None,
        )


@dataclass(frozen=True)
class Assessment:
    ratings: list[Rating]

    @property
    def score(self) -> float | None:
        """None if any judge is missing: the failure of a harsh one must not raise the mean."""
        scores = [rating.score for rating in self.ratings if rating.score is not None]
        return fmean(scores) if len(scores) == len(self.ratings) else None
