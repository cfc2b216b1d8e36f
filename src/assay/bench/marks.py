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
    # Each answer or test by name, with what is wrong with it; "" if nothing. Never the expected value.
    checks: dict[str, str] = {}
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


def fault_in(answers: Mapping[str, Any], name: str, expected: object) -> str:
    """What is wrong with an answer that failed, in words that tell nothing of the expected value."""
    if name not in answers:
        return "not answered"
    answer = answers[name]
    if answer is None:
        return "null"
    if _kind(answer) != _kind(expected):
        return f"{_kind(answer)} in place of {_kind(expected)}"
    return "outside the tolerance" if _kind(answer) == "a number" else "does not match"


def _kind(value: object) -> str:
    kinds = {bool: "a truth value", int: "a number", float: "a number", str: "text", list: "a list"}
    return "null" if value is None else kinds.get(type(value), "an object")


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
