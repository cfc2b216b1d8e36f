"""What only a person decides. Each decision names exactly what was seen, and nothing recorded is ever removed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from assay import digests
from assay.audit.events import (
    Accepted,
    LogbookApproved,
    LogbookStaged,
    MovedToClaim,
    ReadByPerson,
    Retracted,
    Undone,
)
from assay.audit.results import open_record
from assay.audit.rules.facts import Attempt, AuditRecord, Claim
from assay.audit.rules.ruling import Ruling, rule, rule_all
from assay.audit.staging import STAGED, digest_of, stage, staged_files
from assay.core.ledger import Ledger
from assay.errors import AssayError, BadInput
from assay.secrets import Secrets
from assay.text.words import one_line


def ruling_digest(ruling: Ruling) -> str:
    attempt = ruling.to_read or ruling.attempt
    seen = ruling.claim.text, attempt and (attempt.number, attempt.version), ruling.gates
    return digests.digest(ascii(seen), ruling.reason)


def numbered(record: AuditRecord, number: int) -> Claim:
    if not 1 <= number <= len(record.claims):
        raise BadInput(f"there is no claim {number}; the list has {len(record.claims)}")
    return record.claims[number - 1]


def awaiting_person(record: AuditRecord, number: int, overrule: bool = False) -> Ruling:
    """Its test is to be read, or its falsification approved."""
    ruling = rule(record, numbered(record, number))
    if ruling.awaits not in ("reader", "person") and not (overrule and ruling.to_read):
        raise AssayError(f"claim {number} awaits no approval. It is {ruling.verdict}: {ruling.reason}")
    return ruling


def approvable_digest(ledger: Ledger, record: AuditRecord) -> str:
    """Of the staged logbook, if that is what the ledger says now and no accusation is open."""
    staged = ledger.newest(LogbookStaged)
    rulings = rule_all(record)
    now = record.latest and record.latest.event_id, [ruling.verdict for ruling in rulings]
    if not staged or (staged.upto, staged.verdicts) != now:
        raise AssayError(
            f"{ledger.state.parent}: has newer work than its logbook; `assay audit run` stages it"
        )
    if digest_of(staged_files(ledger.state)) != staged.digest:
        raise AssayError(f"{ledger.state / STAGED}: was changed by hand; `assay audit run` writes it again")
    for ruling in rulings:
        if ruling.gates and ruling.awaits in ("clean room", "person"):
            raise AssayError(
                f"claim {ruling.claim.number} has a falsification that is still open; "
                f"see it through, or retract it. {ruling.reason}"
            )
    return str(staged.digest)


def approve_claim(
    folder: Path, number: int, digest: str, reduced: str | None = None, overrule: bool = False
) -> Ruling:
    """Reading a test and approving a falsification are two decisions, each with its own digest."""
    with _deciding(folder) as (ledger, record):
        if _is_repeated(record, number, digest, (ReadByPerson, Accepted)):
            return rule(record, numbered(record, number))
        ruling = awaiting_person(record, number, overrule)
        _same(digest, ruling_digest(ruling))
        assert ruling.attempt
        if ruling.to_read:
            record.apply(
                ledger.record(ReadByPerson(ruling.to_read.number, reduced and _reason(reduced), digest))
            )
        elif reduced:
            raise BadInput(
                "a miss at reduced scale falsifies nothing; retract it, and give that as the reason"
            )
        else:
            record.apply(ledger.record(Accepted(ruling.attempt.number, digest)))
    return rule(record, ruling.claim)


def approve_logbook(folder: Path, digest: str) -> None:
    with open_record(folder, Secrets()) as (ledger, record):
        _same(digest, approvable_digest(ledger, record))
        ledger.record(LogbookApproved(digest=digest))


def retract(folder: Path, number: int, reason: str, registration: int | None = None) -> Ruling:
    with _deciding(folder) as (ledger, record):
        claim = numbered(record, number)
        ruling = rule(record, claim)
        attempt = _chosen(record, ruling, registration)
        record.apply(ledger.record(Retracted(attempt.number, ruling.verdict, _reason(reason))))
    return rule(record, claim)


def reject(folder: Path, number: int, digest: str, reason: str) -> Ruling:
    """Retracts what waits for a person, if that is still what they were shown."""
    with _deciding(folder) as (ledger, record):
        claim = numbered(record, number)
        if not _is_repeated(record, number, digest, (Retracted,)):
            ruling = awaiting_person(record, number)
            _same(digest, ruling_digest(ruling))
            attempt = ruling.to_read or _chosen(record, ruling, None)
            record.apply(ledger.record(Retracted(attempt.number, ruling.verdict, _reason(reason), digest)))
    return rule(record, claim)


def undo(folder: Path, number: int, event: int | None = None) -> Ruling:
    """Takes back the last decision on a claim. With `event`, only if it is that one."""
    with _deciding(folder) as (ledger, record):
        claim = numbered(record, number)
        if any(isinstance(each, Undone) and each.decision == event for each in record.decisions):
            return rule(record, claim)
        decision = record.last_decision(claim)
        if decision is None or isinstance(decision, MovedToClaim):
            raise AssayError(f"claim {number} has no approval or retraction to undo")
        if event not in (None, decision.event_id):
            raise AssayError(f"there has been another decision on claim {number} since")
        record.apply(ledger.record(Undone(decision.attempt, decision.event_id)))
    return rule(record, claim)


def move(folder: Path, number: int, to: int, reason: str, registration: int | None = None) -> Ruling:
    """The evidence meets every gate again at its new claim, and needs a new approval."""
    with _deciding(folder) as (ledger, record):
        ruling = rule(record, numbered(record, number))
        target = numbered(record, to)
        attempt = _chosen(record, ruling, registration)
        if attempt.by == "cleanroom":
            raise BadInput("where the clean room puts a fault is its finding, and cannot be moved")
        if to == number:
            raise BadInput(f"registration {attempt.number} is on claim {to} already")
        moved = MovedToClaim(attempt.number, ruling.verdict, ruling.claim.text, target.text, _reason(reason))
        record.apply(ledger.record(moved))
    return rule(record, target)


@contextmanager
def _deciding(folder: Path) -> Iterator[tuple[Ledger, AuditRecord]]:
    with open_record(folder, Secrets.from_env(os.environ)) as (ledger, record):
        yield ledger, record
        stage(ledger, record)


def _chosen(record: AuditRecord, ruling: Ruling, registration: int | None) -> Attempt:
    live = {attempt.number: attempt for attempt in record.on(ruling.claim)}
    chosen = ruling.attempt if registration is None else live.get(registration)
    if chosen:
        return chosen
    if not live:
        raise BadInput(f"claim {ruling.claim.number} rests on no registration")
    raise BadInput(f"choose with --registration from {', '.join(map(str, live))}")


def _is_repeated(
    record: AuditRecord,
    number: int,
    digest: str,
    kinds: tuple[type[ReadByPerson | Accepted | Retracted], ...],
) -> bool:
    """As by a second click."""
    last = record.last_decision(numbered(record, number))
    return isinstance(last, kinds) and last.digest == digest


def _same(seen: str, now: str) -> None:
    if seen != now:
        raise AssayError("that is not the digest of what is there now; read it again before you decide")


def _reason(text: str) -> str:
    if not text.strip():
        raise BadInput("give a reason; it stays in the logbook's history")
    return one_line(text, 1000)
