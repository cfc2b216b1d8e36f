"""A claim's evidence and history in words, for the logbook, the report and the terminal."""

from assay.audit.events import Accepted, Retracted
from assay.audit.rules.cleanroom import looks_at
from assay.audit.rules.facts import ARMS, Attempt, AuditRecord, Claim, Decision
from assay.audit.rules.finding import examine
from assay.audit.rules.measurement import promised
from assay.text.words import number

COPIES = {"pdf": "the PDF", "source": "the LaTeX source"}


def quotations(attempt: Attempt) -> list[tuple[str, str, str, str]]:
    """Each with where it was found, and the text before and after it."""
    told = []
    for quote, copies in zip(attempt.registration.quotes, attempt.passages, strict=True):
        parts = ", ".join(dict.fromkeys(label for passage in copies for label in passage.parts))
        found = " and ".join(COPIES[passage.origin] for passage in copies)
        where = f"Found in {found}{f' ({parts})' * bool(parts)}" if copies else "Not found in the paper"
        before, after = (copies[-1].before.strip(), copies[-1].after.strip()) if copies else ("", "")
        told.append((where, before, quote, after))
    return told


def terms(attempt: Attempt) -> list[tuple[str, str]]:
    """What an experiment's registration promised."""
    promise = attempt.registration.experiment
    if promise is None:
        return []
    rows = [
        ("Prediction", promised(promise)),
        ("Derivation", promise.derivation or ""),
        ("Negative control", promise.control),
        ("Scale", f"{promise.scale}: {promise.setting}"),
        ("Command", promise.command),
    ]
    return [row for row in rows if row[1]]


def measurements(attempt: Attempt) -> list[list[str]]:
    """A row for each seed, under a header."""
    cells = {(run.seed, run.arm): run for run in attempt.runs if not run.changed}
    rows = [
        [
            str(seed),
            *((run.failure or number(run.value)) if (run := cells.get((seed, arm))) else "" for arm in ARMS),
        ]
        for seed in dict.fromkeys(seed for seed, _ in cells)
    ]
    return [["Seed", "Experiment", "Control"], *rows] if rows else []


def history(record: AuditRecord, claim: Claim) -> list[str]:
    """Every turn, registration and decision that touched it, oldest first."""
    attempts = {attempt.number: attempt for attempt in record.ever_on(claim)}
    lines = [(attempt.event, _registered(record, claim, attempt)) for attempt in attempts.values()]
    for turn in record.turns_on(claim):
        if not turn.registered:
            cause = "; ".join(turn.refused) or turn.reason or turn.summary
            lines.append((turn.event_id, f"The agent registered nothing: {cause}"))
    for event in record.decisions:
        if event.attempt in attempts:
            lines.append((event.event_id, f"A person {_decided(record, event)}"))
    return [line for _, line in sorted(lines)]


def _registered(record: AuditRecord, claim: Claim, attempt: Attempt) -> str:
    source = f"the folder {attempt.source}" if attempt.by == "folder" else attempt.source
    first = record.claim(attempt.claims[0])
    elsewhere = f", for {_named(first)}" if first != claim else ""
    looks = 1 if attempt.by == "cleanroom" else looks_at(record, claim)
    return (
        f"Registration {attempt.number}, from {source}{elsewhere}: {examine(attempt, claim, looks).reason}."
    )


def _decided(record: AuditRecord, event: Decision) -> str:
    registration = f"registration {event.attempt}"
    if isinstance(event, Accepted):
        return f"approved {registration}."
    why = f"when the verdict was {event.verdict}: {event.reason}"
    if isinstance(event, Retracted):
        return f"retracted {registration}, {why}"
    route = f"from {_named(record.claim(event.source))} to {_named(record.claim(event.to))}"
    return f"moved {registration} {route}, {why}"


def _named(claim: Claim | None) -> str:
    if claim:
        return f"claim {claim.number}"
    return "a claim that has left the list"
