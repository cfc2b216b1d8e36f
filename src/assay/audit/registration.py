"""The keys of `claim.toml`: what is promised about one claim before anything is run."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from assay.config import Section, Text, lower

REGISTRATION_FILE = "claim.toml"
RELATIONS = {"==": "=", "≤": "<=", "<": "<=", "≥": ">=", ">": ">="}

Prose = Annotated[Text, Field(max_length=1000)]
Relation = Literal["=", "<=", ">="]


class Experiment(Section):
    command: Annotated[Text, Field(max_length=4000)]
    metric: Annotated[Text, Field(max_length=100)]
    relation: Annotated[Relation, BeforeValidator(lambda sign: RELATIONS.get(str(sign), sign))] = "="
    prediction: Annotated[float, Field(gt=-1e100, lt=1e100)]
    tolerance: Annotated[float, Field(ge=0, lt=1e100)]
    derivation: Prose | None = None
    control: Prose
    scale: Annotated[Literal["full", "reduced"], BeforeValidator(lower)]
    setting: Prose


class Registration(Section):
    claim: Annotated[int, Field(gt=0)]
    quote: Prose
    against: Prose | None = None
    note: Prose | None = None
    experiment: Experiment | None = None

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
