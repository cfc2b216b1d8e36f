"""Writing an audit's logbook under `.assay/`, where a person reads it before approving it."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from assay.audit import logbook, summary
from assay.audit.events import LogbookStaged
from assay.audit.logbook import ClaimEntry, Exhibit, Logbook
from assay.audit.results import scripts_of
from assay.audit.rules.facts import ARMS, Attempt, AuditRecord
from assay.audit.rules.ruling import Ruling, rule_all
from assay.core.events import has_unpriced_call, usd_spent
from assay.core.ledger import Ledger
from assay.digests import digest
from assay.errors import AssayError
from assay.files import texts
from assay.sandbox.files.workspace import remove
from assay.text.words import count, duration

STAGED = "logbook"


def stage(ledger: Ledger, record: AuditRecord) -> None:
    rulings = rule_all(record)
    book = _logbook(ledger, record, rulings)
    files = logbook.write(book)
    claims = [claim.text for claim in record.claims]
    verdicts = [ruling.verdict for ruling in rulings]
    problems = [each for each in logbook.read_back(files, claims, verdicts) if each.severity == "error"]
    if problems:
        raise AssayError(f"{ledger.state / STAGED}: would not be read as it was meant: {problems[0].message}")
    if staged_files(ledger.state) != files:
        remove(ledger.state / STAGED)
        for path, content in files.items():
            file = ledger.state / STAGED / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
    assert record.latest
    staged = LogbookStaged(digest_of(files), logbook.space_name(book), record.latest.event_id, list(verdicts))
    last = ledger.newest(LogbookStaged)
    if not last or replace(last, event_id=0, recorded_at=0.0) != staged:
        ledger.record(staged)


def staged_files(state: Path) -> dict[str, bytes]:
    folder = state / STAGED
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def digest_of(files: Mapping[str, bytes]) -> str:
    listing = [(path, hashlib.sha256(content).hexdigest()) for path, content in sorted(files.items())]
    return digest(listing)


def _logbook(ledger: Ledger, record: AuditRecord, rulings: list[Ruling]) -> Logbook:
    setting = record.setting
    assert record.latest
    runs = sum(len(attempt.runs) for attempt in record.attempts)
    scope = (
        f"{count(len(rulings), 'claim')}, {count(len(record.attempts), 'registration')}, {count(runs, 'run')}"
    )
    if record.checks:
        scope += f"; {count(record.checks.total(), 'trial run')}, which are no evidence"
    unlisted = sum(not any(map(record.claim, attempt.claims)) for attempt in record.attempts)
    if unlisted:
        scope += f"; {count(unlisted, 'registration')} for claims that have left the list"
    if record.extraction and [claim.text for claim in record.claims] == record.extraction.claims:
        scope += f"; the claims were extracted by a model ({record.extraction.by})"
    gaps = ", ".join(gap.partition(":")[0] for gap in setting.unenforced)
    unpriced = ", and calls to a model with no price" if has_unpriced_call(ledger) else ""
    rows = [
        ("Scope", scope, "Every claim at the paper's scale"),
        ("Hardware", setting.hardware, "Not estimated"),
        (
            "Isolation",
            f"Sandbox: {setting.sandbox}"
            + (f", image {setting.image}" if setting.image else "")
            + (f"; not enforced: {gaps}" if gaps else ""),
            "Not estimated",
        ),
        ("Compute time", duration(record.seconds), "Not estimated"),
        ("Cost", f"${usd_spent(ledger):.2f} for models{unpriced}", "Not estimated"),
        ("Outcome", f"{sum(each.points for each in rulings)} of {2 * len(rulings)} points", "Not known"),
    ]
    entries = [_entry(ledger, record, ruling) for ruling in rulings]
    links = [f"https://arxiv.org/abs/{setting.arxiv}"] if setting.arxiv else []
    return Logbook(setting.title, setting.id, setting.arxiv, entries, rows, links, record.latest.recorded_at)


def _entry(ledger: Ledger, record: AuditRecord, ruling: Ruling) -> ClaimEntry:
    claim = ruling.claim
    attempt = ruling.attempt
    past = summary.history(record, ruling.claim)
    # What is unread, or was stopped at a gate, is on record, but its case is not made in public.
    if attempt is None or (not ruling.points and (ruling.gates or ruling.awaits == "reader")):
        return ClaimEntry(claim.number, claim.text, ruling.verdict, ruling.reason, history=past)
    exhibits = [Exhibit(where, quote, "text") for where, _, quote, _ in summary.quotations(attempt)]
    exhibits += [Exhibit(*term) for term in summary.terms(attempt, claim) if term[0] != "Command"]
    exhibits += [Exhibit("Note", note) for note in filter(None, [attempt.registration.note])]
    exhibits += [Exhibit("The reader, a model", words) for words in summary.readers_words(attempt)]
    exhibits += [Exhibit(f"Gate: {gate.name}", gate.reason) for gate in ruling.gates]
    table = summary.measurements(attempt)
    return ClaimEntry(
        claim.number, claim.text, ruling.verdict, ruling.reason, exhibits, table, _runs(ledger, attempt), past
    )


def _runs(ledger: Ledger, attempt: Attempt) -> list[logbook.LoggedRun]:
    """The last of each arm, in full. The table has the rest."""
    last = {run.arm: run for arm in ARMS for run in attempt.runs_of(arm)}
    command = attempt.registration.experiment.command if attempt.registration.experiment else ""
    rows = " ASSAY_ROWS=rows.csv" if attempt.registration.experiment and attempt.promise.expect else ""
    return [
        logbook.LoggedRun(
            f"The {arm}, on seed {run.seed}",
            f"export ASSAY_SEED={run.seed} ASSAY_CONTROL={int(arm == 'control')}{rows}; {command}",
            run.code,
            run.seconds,
            texts(scripts_of(ledger, attempt)) if arm == "experiment" else {},
            ledger.attachment(run.event_id, "output").decode(),
        )
        for arm in ARMS
        if (run := last.get(arm))
    ]
