"""A panel of judges, as a user writes it."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from assay.config import Section, Text, Texts
from assay.models.spec import PROVIDERS, Dollars, ModelSpec, split_model


class JudgeSpec(ModelSpec):
    model: Text
    """As for any model."""
    name: Text | None = None
    """Needed to seat one model twice."""
    context: Annotated[int, Field(gt=0)] | None = None
    """Tokens that its server holds. An unlisted model on your own server is taken to hold 4,096."""
    holdout: bool = False
    """Only a loop's `assay holdout` asks this judge."""

    @property
    def called(self) -> str:
        return self.name or self.model

    @field_validator("model")
    @classmethod
    def _known_provider(cls, model: str) -> str:
        provider, name = split_model(model)
        if not provider or not name:
            raise ValueError(
                f"write it as PROVIDER:NAME, not {model!r}; the providers are "
                f"{', '.join(PROVIDERS)}, and openai with `base_url` reaches any compatible server"
            )
        return f"{provider}:{name}"


class Rubric(Section):
    dimensions: dict[Text, Text]
    """Names and meanings. A judge's score is their mean."""
    scale: list[int] = Field(default=[1, 10])
    """Worst and best."""
    verdicts: Texts = Field(default=["reject", "revise", "accept"])
    """Those to choose from."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not 1 <= len(self.dimensions) <= 50:
            raise ValueError('name 1 to 50 `dimensions`, as in { correctness = "Is what it says true?" }')
        if len(self.scale) != 2 or self.scale[0] >= self.scale[1]:
            raise ValueError("`scale` is the worst score and then a higher best, as in [1, 10]")
        if not 2 <= len({verdict.casefold() for verdict in self.verdicts}) == len(self.verdicts):
            raise ValueError('name two or more `verdicts`, each once, as in ["reject", "accept"]')
        return self


class PanelSpec(Section):
    rubric: Rubric
    """What is rated."""
    judges: Annotated[list[JudgeSpec], Field(max_length=50)]
    """Up to 50."""
    evidence: Texts = Field(default=[])
    """Text files that every judge reads."""
    writer: Text | None = None
    """The model that wrote the document. A judge of its family is marked."""
    repeats: Annotated[int, Field(ge=1, le=100)] = 3
    """Rounds of `score` and `compare`."""
    usd: Dollars | None = None
    """The most that one `assay judge` command spends."""

    @model_validator(mode="after")
    def _distinct_judges(self) -> Self:
        if all(judge.holdout for judge in self.judges):
            raise ValueError("add a [[judges]] table without `holdout`")
        names = [judge.called for judge in self.judges]
        twice = [name for name in names if names.count(name) > 1]
        if twice:
            raise ValueError(f"two judges are called {twice[0]!r}; give each its own `name`")
        return self
