"""What an audit has recorded: its claims, and every registration with its runs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

from assay.audit.registration import Experiment, Registration
from assay.audit.rules.needs import Need
from assay.audit.rules.quantities import Quantity, quantities
from assay.audit.screening.passages import Passage
from assay.core.ledger import StoredRow

Arm = Literal["experiment", "control"]
ARMS: tuple[Arm, Arm] = ("experiment", "control")
Registrant = Literal["folder", "agent", "cleanroom"]
# The events that a logbook is made of.
AMENDMENTS = ("locate", "run", "measured", "review", "accept", "retract", "move")
SUBSTANCE = ("claims", "turn", "register", *AMENDMENTS)


@dataclass(frozen=True)
class Cited:
    """An anchor of a claim, as it resolves in each copy of the paper."""

    label: str
    kind: str
    status: dict[str, str]  # by origin: found, missing or unknown
    part: str | None
    reason: str | None

    @property
    def gap(self) -> bool:
        return "found" not in self.status.values() and "missing" in self.status.values()


@dataclass(frozen=True)
class Claim:
    """A claim is known by its text, since a list may change."""

    number: int
    text: str
    anchors: list[Cited]
    strangers: list[str]  # its numbers that this copy does not print
    need: Need

    @cached_property
    def quantities(self) -> list[Quantity]:
        return quantities(self.text, [anchor.label for anchor in self.anchors])

    @property
    def version_gap(self) -> bool:
        return any(anchor.gap for anchor in self.anchors)


@dataclass(frozen=True)
class Run:
    """A probe's run names the number that was changed in the script, and the shift that a mere copy would show."""

    arm: Arm
    index: int
    seed: int
    seconds: float
    value: float | None
    failure: str | None = None
    changed: str | None = None
    shift: float = 0
    code: int | None = 0  # None if it was stopped
    event: int = 0


@dataclass
class Attempt:
    number: int
    event: int
    by: Registrant
    source: str  # where it came from, in words
    version: str
    registration: Registration
    passages: list[list[Passage]]  # for each quotation, in each copy that holds it
    seeds: int
    scripts: dict[str, bool]  # whether each is executable
    judge: str | None
    equipment: str  # a digest of what it ran with
    claims: list[str]  # where it was registered, then wherever it was moved
    round: int | None = None  # of the clean room
    runs: list[Run] = field(default_factory=list)
    measured: bool = False
    review: dict[str, Any] | None = None
    accepted: bool = False  # by a person, for the claim that it is on now
    retracted: str | None = None

    @property
    def promise(self) -> Experiment:
        assert self.registration.experiment, "it rests on quotations"
        return self.registration.experiment

    @property
    def failure(self) -> Run | None:
        return next((run for run in self.runs if run.failure and not run.changed), None)

    @property
    def quoted(self) -> list[list[Quantity]]:
        """The numbers of each quotation, as the paper has them: in its source, if that holds it."""
        best = (
            max(copies, key=lambda each: each.origin == "source", default=None) for copies in self.passages
        )
        return [quantities(each.text, (), each.before, each.after) if each else [] for each in best]

    def transfer(self, claim: str) -> None:
        self.claims.append(claim)
        self.accepted = False

    def values(self, arm: Arm) -> list[float]:
        return [
            run.value for run in self.runs if run.arm == arm and not run.changed and run.value is not None
        ]


@dataclass
class Record:
    salt: str = ""
    setting: dict[str, Any] = field(default_factory=dict)
    claims: list[Claim] = field(default_factory=list)
    extraction: dict[str, Any] | None = None
    attempts: list[Attempt] = field(default_factory=list)
    turns: list[StoredRow] = field(default_factory=list)
    decisions: list[StoredRow] = field(default_factory=list)
    latest: StoredRow | None = None  # of substance

    @classmethod
    def of(cls, events: Iterable[StoredRow]) -> Self:
        record = cls()
        for event in events:
            record.apply(event)
        return record

    def apply(self, event: StoredRow) -> None:
        data = event.data
        self.latest = event if event.kind in SUBSTANCE else self.latest
        match event.kind:
            case "job":
                self.salt = data["salt"]
            case "session":
                self.setting = data
                for attempt in self.attempts:
                    attempt.judge = attempt.judge if attempt.review or attempt.accepted else data["judge"]
            case "extraction":
                self.extraction = data
            case "claims":
                self.claims = [_claim(number, each) for number, each in enumerate(data["claims"], 1)]
                for attempt in self.attempts:
                    if wording := data["reworded"].get(attempt.claims[-1]):
                        attempt.transfer(wording)
            case "turn":
                self.turns.append(event)
            case "register":
                self.attempts.append(_attempt(len(self.attempts) + 1, event, self.setting))
            case kind if kind in AMENDMENTS:
                self._amend(self.attempts[data["attempt"] - 1], event)

    def _amend(self, attempt: Attempt, event: StoredRow) -> None:
        data = {key: value for key, value in event.data.items() if key != "attempt"}
        match event.kind:
            case "locate":
                attempt.passages = _passages(data)
            case "run":
                attempt.runs.append(Run(**data, event=event.id))
            case "measured":
                attempt.measured = True
            case "review":
                attempt.review = data
            case "accept":
                attempt.accepted = True
            case "retract":
                attempt.retracted = data["reason"]
            case "move":
                attempt.transfer(data["to"])
        if event.kind in ("accept", "retract", "move"):
            self.decisions.append(event)

    def on(self, claim: Claim) -> list[Attempt]:
        """Those that speak for or against it now."""
        return [each for each in self.attempts if each.claims[-1] == claim.text and not each.retracted]

    def ever_on(self, claim: Claim) -> list[Attempt]:
        return [each for each in self.attempts if claim.text in each.claims]

    def claim(self, text: str) -> Claim | None:
        return next((claim for claim in self.claims if claim.text == text), None)

    def turns_on(self, claim: Claim | None) -> list[StoredRow]:
        """The agent's at a claim or, for None, the clean room's. One that an outage or the budget cut is no try."""
        text = claim and claim.text
        cut = ("budget", "unavailable")
        return [turn for turn in self.turns if turn.data["claim"] == text and turn.data["ended"] not in cut]

    @property
    def seconds(self) -> float:
        runs = (run.seconds for attempt in self.attempts for run in attempt.runs)
        return float(sum(turn.data["seconds"] for turn in self.turns) + sum(runs))


def _claim(number: int, data: dict[str, Any]) -> Claim:
    anchors = [Cited(**each) for each in data["anchors"]]
    return Claim(number, data["text"], anchors, data["strangers"], Need(**data["need"]))


def _passages(data: dict[str, Any]) -> list[list[Passage]]:
    return [[Passage(**each) for each in copies] for copies in data["passages"]]


def _attempt(number: int, event: StoredRow, setting: dict[str, Any]) -> Attempt:
    data = event.data
    return Attempt(
        number,
        event.id,
        data["by"],
        data["source"],
        data["version"],
        Registration.model_validate(data["registration"]),
        _passages(data),
        data["seeds"],
        data["scripts"],
        setting["judge"],
        setting["equipment"],
        [data["claim"]],
        data["round"],
    )
