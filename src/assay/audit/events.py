"""Every fact that an audit records. `rules/facts` folds them into its record."""

from typing import Any, Literal

from msgspec import Struct, field

from assay.audit.screening.passages import Passage
from assay.core.ledger import Event

Arm = Literal["experiment", "control"]
Registrant = Literal["folder", "agent", "cleanroom"]


class AuditBegan(Event):
    stored_as = "job"

    kind: str
    salt: str


class AuditStarted(Event):
    """The audit was started or resumed, with these settings."""

    stored_as = "session"

    title: str
    id: str | None
    arxiv: str | None
    paper: list[str]  # a digest of each copy
    judge: str | None
    agent: str | None
    cleanroom: bool
    equipment: str  # a digest of what steps run with
    tries: int
    longest_step: float
    hardware: str
    sandbox: str
    unenforced: list[str]
    reader: str | None = None  # the judge, or else the agent
    image: str | None = None  # its digest


class AuditStopped(Event):
    stored_as = "stop"

    reason: str | None
    detail: str = ""


class ClaimsExtracted(Event):
    stored_as = "extraction"

    by: str
    claims: list[str]
    quotes: dict[str, str]
    dropped: list[str]


class ClaimsListed(Event):
    stored_as = "claims"

    claims: list[dict[str, Any]]  # each a `rules.facts.Claim`
    reworded: dict[str, str]
    extracted: bool


class TurnTaken(Event):
    """An agent's work at a claim or, for None, in the clean room. Its transcript is attached."""

    stored_as = "turn"

    claim: str | None
    ended: str
    reason: str
    summary: str
    equipment: str
    refused: list[str]
    registered: int
    seconds: float


class TurnLost(Event):
    """Work that a provider cut short, which is no turn."""

    stored_as = "outage"

    claim: str | None
    reason: str


class Registered(Event):
    """An attempt, before anything is run. Its scripts are attached."""

    stored_as = "register"

    claim: str
    by: Registrant
    source: str
    round: int | None
    version: str
    registration: dict[str, Any]
    passages: list[list[Passage]]
    seeds: int
    scripts: dict[str, bool]
    copy_of: str | None = None  # the authors' file, or the registration, that its scripts are much like
    checks: int = 0  # trial runs on this claim so far


class Checked(Event):
    """A run of `assay audit check`, recorded before it is made. It is no evidence, and only counted."""

    stored_as = "check"

    claim: str


class Amendment(Event):
    """Something that is added to an attempt."""

    attempt: int


class QuotesLocated(Amendment):
    stored_as = "locate"

    passages: list[list[Passage]]


class PartValue(Struct, omit_defaults=True):
    """One part of a claim, on one run's rows."""

    value: float
    rows: int
    size: float = 0  # of the two numbers that were compared, by which floating point errs. 0: they are whole
    worst_row: str = ""  # for a part that must hold in every row


class ExperimentRun(Amendment):
    """Its output and its rows are attached."""

    stored_as = "run"

    arm: Arm
    index: int
    seed: int
    seconds: float
    code: int | None  # None if it was stopped
    failure: str | None = None
    value: float | None = None  # of a printed metric
    parts: list[PartValue] = field(default_factory=list)
    ranges: dict[str, list[float]] = field(default_factory=dict)  # the least and the most of some columns
    is_repeat: bool = False  # of a seed that gave a counterexample
    changed: str | None = None  # stored runs with this altered a number in the script, and are no evidence


class Measured(Amendment):
    """All of its runs are made."""

    stored_as = "measured"


class CitedAnswer(Struct, omit_defaults=True):
    question: str
    reason: str  # the reader's own words
    lines: list[str]  # those of its citations that are true
    stands: bool = True  # False: it cited nothing true, so it is only a doubt


class ReadByModel(Amendment):
    """What a judge or an agent answered to `rules/questions`, or the `failure` to get that."""

    stored_as = "reading"

    by: str
    findings: list[CitedAnswer] = field(default_factory=list)  # each yes
    grounds: list[CitedAnswer] = field(default_factory=list)  # each no that had to be shown
    failure: str | None = None


class ReadByPerson(Amendment):
    """A person read it, and answered no to every question, but perhaps that on its scale."""

    stored_as = "confirm"

    reduced: str | None = None
    digest: str | None = None  # of what they were shown


class Reviewed(Amendment):
    """A judge's answer, as format 1 first stored it."""

    stored_as = "review"

    failure: str | None = None
    sound: bool | None = None
    reason: str | None = None
    full_scale: bool | None = None
    tests_the_claim: bool | None = None
    fair_control: bool | None = None
    circular: bool | None = None

    def as_reading(self, judge: str) -> ReadByModel:
        faults = {
            "typed": self.circular,
            "control": self.fair_control is False,
            "quantity": self.sound is False,
            "scale": self.full_scale is False,
        }
        findings = [CitedAnswer(name, self.reason or "", []) for name, found in faults.items() if found]
        return ReadByModel(self.attempt, judge, findings, failure=self.failure)


class Accepted(Amendment):
    """A person approved it."""

    stored_as = "accept"

    digest: str | None = None


class Retracted(Amendment):
    stored_as = "retract"

    verdict: str
    reason: str
    digest: str | None = None


class Undone(Amendment):
    """A person took back a reading, an approval or a retraction."""

    stored_as = "undo"

    decision: int  # its event


class MovedToClaim(Amendment):
    stored_as = "move"

    verdict: str
    source: str = field(name="from")
    to: str
    reason: str


class LogbookStaged(Event):
    stored_as = "stage"

    digest: str
    name: str
    upto: int  # the last event that it tells of
    verdicts: list[str] = field(default_factory=list)


class LogbookApproved(Event):
    stored_as = "approve"

    digest: str


class PageEvent(Event):
    target: str
    name: str


class PageCreated(PageEvent):
    """It is recorded before the page is asked for."""

    stored_as = "create"


class PageRefused(PageEvent):
    stored_as = "refused"


class PagePublished(PageEvent):
    stored_as = "publish"

    digest: str
    url: str
