"""Every fact that an audit records. `rules/facts` folds them into its record."""

from typing import Any, Literal

from msgspec import field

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


class Amendment(Event):
    """Something that is added to an attempt."""

    attempt: int


class QuotesLocated(Amendment):
    stored_as = "locate"

    passages: list[list[Passage]]


class ExperimentRun(Amendment):
    stored_as = "run"

    arm: Arm
    index: int
    seed: int
    seconds: float
    value: float | None
    failure: str | None
    changed: str | None
    shift: float
    code: int | None


class Measured(Amendment):
    """All of its runs are made."""

    stored_as = "measured"


class Reviewed(Amendment):
    """The judge's answer, or the `failure` to get one."""

    stored_as = "review"

    failure: str | None = None
    sound: bool | None = None
    reason: str | None = None
    full_scale: bool | None = None
    tests_the_claim: bool | None = None
    fair_control: bool | None = None
    circular: bool | None = None


class Accepted(Amendment):
    stored_as = "accept"


class Retracted(Amendment):
    stored_as = "retract"

    verdict: str
    reason: str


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
