"""What a logbook says, as plain values. Any text here may be hostile, and is cleaned to be published."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from assay.audit.verdicts import Verdict
from assay.secrets import Secrets
from assay.text.words import printable, without_colour

_SHAPES = Secrets()


@dataclass(frozen=True)
class Exhibit:
    """One piece of evidence: prose if `language` is empty, else a code block."""

    title: str
    text: str
    language: str = ""


@dataclass(frozen=True)
class LoggedRun:
    title: str
    command: str  # a shell line
    exit_code: int | None  # None if it was stopped
    seconds: float
    scripts: Mapping[str, str]
    output: str


@dataclass(frozen=True)
class ClaimEntry:
    number: int  # the claim's place in its list, from 1
    claim: str
    verdict: Verdict
    reason: str
    exhibits: Sequence[Exhibit] = ()
    table: Sequence[Sequence[str]] = ()  # the first row is the header
    runs: Sequence[LoggedRun] = ()  # oldest first
    history: Sequence[str] = ()  # oldest first


@dataclass(frozen=True)
class Logbook:
    title: str
    paper_id: str | None  # on OpenReview
    arxiv_id: str | None
    entries: Sequence[ClaimEntry]
    scope: Sequence[tuple[str, str, str]]  # a row's name, this run, a full replication
    links: Sequence[str]
    at: float


def clean(text: str) -> str:
    text = without_colour(text)  # a code's last letter would hide the start of a key
    return _SHAPES.redact(printable(re.sub("[\u2028\u2029]", "\n", text)))
