"""A grader's verdict on one answer, and the quirks that decided it."""

from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(ge=0, le=1)]
Fixes = Collection[str]  # the quirks that a grader is to do without


class Fact(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Quirk(Fact):
    name: str
    text: str


class Mark(Fact):
    """`score` is the official grader's, and `corrected` what it would be without `quirks`."""

    score: Share
    corrected: Share
    quirks: list[Quirk] = []
    reason: str = ""  # what was wrong with the answer as a whole
    answered: bool = True
    parts: dict[str, Share | None] = {}  # other scores of the same answer, averaged apart
    details: dict[str, Any] = {}
    key: str | None = None  # of the task's version that it was graded against, if that is not the current one

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


def misnamed(file: str, answers: object, asked: Collection[str]) -> str:
    """Why answers that were given may have gone uncounted."""
    if not isinstance(answers, dict):
        return f"{file} is not a JSON object"
    missing = next((key for key in asked if key not in answers), None)
    unknown = next((key for key in answers if key not in asked), None)
    if missing is None or unknown is None:
        return ""
    return f"{file} lacks the key {missing!r:.80} and has {unknown!r:.80}; keys must match exactly"


def deciding(passes: Callable[[Fixes], bool], quirks: Mapping[str, str], where: str) -> list[Quirk]:
    """The quirks because of which the official verdict is not the corrected one."""
    official = passes(())
    corrected = passes(quirks)
    return [
        Quirk(name=name, text=f"{where}: {text}")
        for name, text in quirks.items()
        if official != corrected
        and (passes({name}) != official or passes(quirks.keys() - {name}) != corrected)
    ]
