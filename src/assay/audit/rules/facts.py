"""What an audit has recorded: its claims, and every registration with its runs."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from assay.audit.events import (
    Accepted,
    Amendment,
    Arm,
    AuditBegan,
    AuditStarted,
    Checked,
    ClaimsExtracted,
    ClaimsListed,
    ExperimentRun,
    Measured,
    MovedToClaim,
    QuotesLocated,
    ReadByModel,
    ReadByPerson,
    Registered,
    Registrant,
    Retracted,
    Reviewed,
    TurnTaken,
    Undone,
)
from assay.audit.registration import Experiment, Registration
from assay.audit.rules.needs import Need
from assay.audit.rules.quantities import Quantity, quantities
from assay.audit.screening.passages import Passage
from assay.core.ledger import Event, Ledger

ARMS: tuple[Arm, Arm] = ("experiment", "control")
Decision = ReadByPerson | Accepted | Retracted | MovedToClaim | Undone
# The events that a logbook is made of.
SUBSTANCE = (
    ClaimsListed,
    TurnTaken,
    Registered,
    QuotesLocated,
    ExperimentRun,
    Measured,
    ReadByModel,
    ReadByPerson,
    Reviewed,
    Accepted,
    Retracted,
    MovedToClaim,
    Undone,
)
NOT_STARTED = AuditStarted("", None, None, [], None, None, False, "", 0, 0, "", "", [])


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
    equipment: str  # a digest of what it ran with
    claims: list[str]  # where it was registered, then wherever it was moved
    round: int | None = None  # of the clean room
    copy_of: str | None = None
    checks: int = 0
    runs: list[ExperimentRun] = field(default_factory=list)
    measured: bool = False
    reading: ReadByModel | None = None
    # Both by a person, for the claim that it is on now.
    confirmed: ReadByPerson | None = None
    accepted: bool = False
    retracted: str | None = None

    @property
    def promise(self) -> Experiment:
        assert self.registration.experiment, "it rests on quotations"
        return self.registration.experiment

    @property
    def failure(self) -> ExperimentRun | None:
        return next((run for run in self.runs if run.failure and _is_evidence(run)), None)

    @property
    def quoted(self) -> list[list[Quantity]]:
        """The numbers of each quotation, as the paper has them: in its source, if that holds it."""
        best = (
            max(copies, key=lambda each: each.origin == "source", default=None) for copies in self.passages
        )
        return [quantities(each.text, (), each.before, each.after) if each else [] for each in best]

    def transfer(self, claim: str) -> None:
        self.claims.append(claim)
        self.confirmed = None
        self.accepted = False

    def runs_of(self, arm: Arm) -> list[ExperimentRun]:
        return [run for run in self.runs if run.arm == arm and _is_evidence(run)]

    def values(self, arm: Arm, part: int = 0) -> list[float]:
        return [value_of(run, part) for run in self.runs_of(arm) if not run.failure]


def value_of(run: ExperimentRun, part: int) -> float:
    return run.parts[part].value if run.value is None else run.value


def _is_evidence(run: ExperimentRun) -> bool:
    return not (run.changed or run.is_repeat)


@dataclass
class AuditRecord:
    salt: str = ""
    setting: AuditStarted = field(default_factory=lambda: NOT_STARTED)
    claims: list[Claim] = field(default_factory=list)
    extraction: ClaimsExtracted | None = None
    attempts: list[Attempt] = field(default_factory=list)
    turns: list[TurnTaken] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    latest: Event | None = None  # of substance
    checks: Counter[str] = field(default_factory=Counter)  # trial runs, by claim

    @classmethod
    def of(cls, ledger: Ledger) -> Self:
        record = cls()
        for event in ledger.read(AuditBegan, AuditStarted, ClaimsExtracted, *SUBSTANCE):
            record.apply(event)
        for check in ledger.read(Checked, every_job=True):  # some come before the audit has begun
            record.apply(check)
        return record

    def apply(self, event: Event) -> None:
        if isinstance(event, SUBSTANCE):
            self.latest = event
        match event:
            case AuditBegan():
                self.salt = event.salt
            case AuditStarted():
                self.setting = event
            case ClaimsExtracted():
                self.extraction = event
            case ClaimsListed():
                self.claims = [_claim(number, each) for number, each in enumerate(event.claims, 1)]
                for attempt in self.attempts:
                    if attempt.claims[-1] in event.reworded:
                        attempt.transfer(event.reworded[attempt.claims[-1]])
            case Checked():
                self.checks[event.claim] += 1
            case TurnTaken():
                self.turns.append(event)
            case Registered():
                self.attempts.append(attempt_of(len(self.attempts) + 1, event, self.setting))
            case Reviewed():
                _amend(self.attempts[event.attempt - 1], event.as_reading(self.setting.judge or "a judge"))
            case Undone():
                decision = next(each for each in self.decisions if each.event_id == event.decision)
                _take_back(self.attempts[event.attempt - 1], decision)
            case Amendment():
                _amend(self.attempts[event.attempt - 1], event)
        if isinstance(event, Decision):
            self.decisions.append(event)

    def on(self, claim: Claim) -> list[Attempt]:
        """Those that speak for or against it now."""
        return [each for each in self.attempts if each.claims[-1] == claim.text and not each.retracted]

    def ever_on(self, claim: Claim) -> list[Attempt]:
        return [each for each in self.attempts if claim.text in each.claims]

    def awaits_model(self, attempt: Attempt) -> bool:
        """Whether the audit's reader has yet to try it. Evidence that has moved is for a person."""
        reader = self.setting.reader or self.setting.judge
        if not reader or attempt.confirmed or len(attempt.claims) > 1:
            return False
        return not attempt.reading or bool(attempt.reading.failure and attempt.reading.by != reader)

    def last_decision(self, claim: Claim) -> Decision | None:
        """Of those that stand."""
        numbers = {each.number for each in self.attempts if each.claims[-1] == claim.text}
        undone = {each.decision for each in self.decisions if isinstance(each, Undone)}
        standing = (each for each in reversed(self.decisions) if each.event_id not in undone)
        return next(
            (each for each in standing if each.attempt in numbers and not isinstance(each, Undone)), None
        )

    def claim(self, text: str) -> Claim | None:
        return next((claim for claim in self.claims if claim.text == text), None)

    def turns_on(self, claim: Claim | None) -> list[TurnTaken]:
        """The agent's at a claim or, for None, the clean room's. One that an outage or the budget cut is no try."""
        text = claim and claim.text
        cut = ("budget", "unavailable")
        return [turn for turn in self.turns if turn.claim == text and turn.ended not in cut]

    @property
    def seconds(self) -> float:
        runs = (run.seconds for attempt in self.attempts for run in attempt.runs)
        return float(sum(turn.seconds for turn in self.turns) + sum(runs))


def _claim(number: int, data: dict[str, Any]) -> Claim:
    anchors = [Cited(**each) for each in data["anchors"]]
    return Claim(number, data["text"], anchors, data["strangers"], Need(**data["need"]))


def _amend(attempt: Attempt, event: Amendment) -> None:
    match event:
        case QuotesLocated():
            attempt.passages = event.passages
        case ExperimentRun():
            attempt.runs.append(event)
        case Measured():
            attempt.measured = True
        case ReadByModel():
            attempt.reading = event
        case ReadByPerson():
            attempt.confirmed = event
        case Accepted():
            attempt.accepted = True
        case Retracted():
            attempt.retracted = event.reason
        case MovedToClaim():
            attempt.transfer(event.to)


def _take_back(attempt: Attempt, decision: Decision) -> None:
    match decision:
        case Accepted():
            attempt.accepted = False
        case ReadByPerson():
            attempt.confirmed = None
        case Retracted():
            attempt.retracted = None


def attempt_of(number: int, event: Registered, setting: AuditStarted) -> Attempt:
    return Attempt(
        number,
        event.event_id,
        event.by,
        event.source,
        event.version,
        Registration.model_validate(event.registration),
        event.passages,
        event.seeds,
        event.scripts,
        setting.equipment,
        [event.claim],
        event.round,
        event.copy_of,
        event.checks,
    )
