"""What a logbook says, as plain values. Any text here may be hostile."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from assay.audit.verdicts import Verdict


@dataclass(frozen=True)
class Exhibit:
    """One piece of evidence: prose if `language` is empty, else a code block."""

    title: str
    text: str
    language: str = ""


@dataclass(frozen=True)
class Run:
    title: str
    command: str  # a shell line
    exit_code: int | None  # None if it was stopped
    seconds: float
    scripts: Mapping[str, str]
    output: str


@dataclass(frozen=True)
class Entry:
    number: int  # the claim's place in its list, from 1
    claim: str
    verdict: Verdict
    reason: str
    exhibits: Sequence[Exhibit] = ()
    table: Sequence[Sequence[str]] = ()  # the first row is the header
    runs: Sequence[Run] = ()  # oldest first
    history: Sequence[str] = ()  # oldest first


@dataclass(frozen=True)
class Logbook:
    title: str
    paper_id: str | None  # on OpenReview
    arxiv_id: str | None
    entries: Sequence[Entry]
    scope: Sequence[tuple[str, str, str]]  # a row's name, this run, a full replication
    links: Sequence[str]
    at: float
