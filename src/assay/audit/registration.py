"""The keys of `claim.toml`: what is promised about one claim before anything is run."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from assay.audit.measuring.parts import ClaimPart, Relation, parse_parts
from assay.config import Section, Text, Texts, lower

REGISTRATION_FILE = "claim.toml"
RELATIONS = {"==": "=", "≤": "<=", "≥": ">="}
MOST_PARTS, LONGEST_PART = 30, 500

Prose = Annotated[Text, Field(max_length=1000)]


class Experiment(Section):
    """It either writes rows, to which `expect` applies, or prints one `metric`."""

    command: Annotated[Text, Field(max_length=4000)]
    """It gets `ASSAY_SEED` and `ASSAY_CONTROL`, and writes CSV or JSON Lines, up to 10 MB, to
    `$ASSAY_ROWS`."""
    metric: Annotated[Text, Field(max_length=100)] | None = None
    """In place of `expect`: the one number that the command prints."""
    relation: Annotated[Relation, BeforeValidator(lambda sign: RELATIONS.get(str(sign), sign))] = "="
    """Of `metric` to `prediction`."""
    prediction: Annotated[float, Field(gt=-1e100, lt=1e100)] | None = None
    """What the paper says of `metric`."""
    tolerance: Annotated[float, Field(ge=0, lt=1e100)] | None = None
    """Around `prediction`."""
    derivation: Prose | None = None
    """How a predicted number follows, if the quotation does not print it."""
    control: Prose
    """What `ASSAY_CONTROL=1` changes. It should miss the prediction, unless the claim is an invariance."""
    scale: Annotated[Literal["full", "reduced"], BeforeValidator(lower)]
    """Against the paper's."""
    setting: Prose
    """The sizes and data, beside the paper's."""
    # A registration is known by a digest of its keys, in which these appear only if they are set.
    expect: Texts = Field(default_factory=list, exclude_if=lambda parts: not parts)
    """What the paper says of the rows: up to 30 comparisons, which must all hold."""
    tolerance_reason: Prose | None = Field(None, exclude_if=lambda reason: not reason)
    """Why a tolerance is wider than the paper's."""

    @field_validator("expect")
    @classmethod
    def _readable(cls, texts: list[str]) -> list[str]:
        too_long = any(len(text) > LONGEST_PART for text in texts)
        if too_long or sum(len(parse_parts(text)) for text in texts[: MOST_PARTS + 1]) > MOST_PARTS:
            raise ValueError(f"holds at most {MOST_PARTS} comparisons of {LONGEST_PART} characters")
        return texts

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        printed = (self.metric, self.prediction, self.tolerance) != (None, None, None) or self.relation != "="
        if self.expect and printed:
            raise ValueError(
                "`expect` holds the whole prediction, as in `mean(error) == 0.25 ± 0.01`; "
                "remove `metric`, `relation`, `prediction` and `tolerance`"
            )
        if not self.expect and (self.metric is None or self.prediction is None):
            raise ValueError(
                "say what the paper predicts: `expect`, or a printed `metric` with its `prediction`"
            )
        return self

    @cached_property
    def parts(self) -> list[ClaimPart]:
        if self.metric:
            return [ClaimPart(self.metric, self.relation, self.prediction or 0.0, self.tolerance)]
        return [part for text in self.expect for part in parse_parts(text)]


class Registration(Section):
    claim: Annotated[int, Field(gt=0)]
    """Its place in the list."""
    quote: Prose
    """From 4 words to 1,000 characters of the paper; from source, the LaTeX as written."""
    against: Prose | None = None
    """In place of an experiment: a passage that contradicts `quote`."""
    note: Prose | None = None
    """Why it does."""
    experiment: Experiment | None = None
    """With neither this nor `against`, the quotation supports a claim about what the paper says."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.against and self.experiment:
            raise ValueError("`against` and [experiment] are two kinds of evidence; register each on its own")
        if self.against and not self.note:
            raise ValueError("say in `note` why `quote` and `against` cannot both be true")
        return self

    @property
    def quotes(self) -> list[str]:
        return list(filter(None, (self.quote, self.against)))
