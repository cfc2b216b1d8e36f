"""A claim's evidence and history in words, for the logbook, the report and the terminal."""

import shlex

from assay.audit.events import Accepted, ExperimentRun, ReadByPerson, Retracted, Undone
from assay.audit.registration import REGISTRATION_FILE
from assay.audit.rules.cleanroom import looks_at
from assay.audit.rules.facts import ARMS, Attempt, AuditRecord, Claim, Decision, value_of
from assay.audit.rules.finding import examine
from assay.audit.rules.measurement import targets
from assay.audit.rules.ruling import Ruling, rule, waits_to_be_read
from assay.audit.spec import AUDIT_FILE
from assay.text.words import count, listed, number

COPIES = {"pdf": "the PDF", "source": "the LaTeX source"}


def quotations(attempt: Attempt) -> list[tuple[str, str, str, str]]:
    """Each with where it was found, and the text before and after it."""
    told = []
    for quote, copies in zip(attempt.registration.quotes, attempt.passages, strict=True):
        parts = ", ".join(dict.fromkeys(label for passage in copies for label in passage.parts))
        found = " and ".join(COPIES[passage.origin] for passage in copies)
        if parts:
            found += f" ({parts})"
        where = f"Found in {found}" if copies else "Not found in the paper"
        before, after = (copies[-1].before.strip(), copies[-1].after.strip()) if copies else ("", "")
        told.append((where, before, quote, after))
    return told


def terms(attempt: Attempt, claim: Claim) -> list[tuple[str, str]]:
    """What an experiment's registration promised."""
    promise = attempt.registration.experiment
    if promise is None:
        return []
    rows = [
        *(("Prediction", str(target)) for target in targets(attempt, claim)),
        ("Derivation", promise.derivation or ""),
        ("Reason for the tolerance", promise.tolerance_reason or ""),
        ("Control", promise.control),
        ("Scale", f"{promise.scale}: {promise.setting}"),
        ("Command", promise.command),
    ]
    return [row for row in rows if row[1]]


def measurements(attempt: Attempt) -> list[list[str]]:
    """A row for each seed and part, under a header."""
    if not attempt.registration.experiment or not attempt.runs:
        return []
    parts = attempt.promise.parts
    arms = [{run.seed: run for run in attempt.runs_of(arm)} for arm in ARMS]
    rows = [["Part", "Seed", "Experiment", "Control"]]
    for place, part in enumerate(parts):
        rows += [[str(part), str(seed), *(_cell(arm.get(seed), place) for arm in arms)] for seed in arms[0]]
    return rows if len(parts) > 1 else [row[1:] for row in rows]


def _cell(run: ExperimentRun | None, part: int) -> str:
    if run is None:
        return ""
    return run.failure or number(value_of(run, part))


def readers_words(attempt: Attempt) -> list[str]:
    """What a model or an agent said of it."""
    reading = attempt.reading
    if reading is None:
        return []
    answers = [*(("yes", each) for each in reading.findings), *(("no", each) for each in reading.grounds)]
    lines = [
        f"{reading.by} says {answer} to `{each.question}`: {each.reason} {listed(each.lines, 3)}".rstrip()
        for answer, each in answers
    ]
    return [*lines, f"{reading.by} failed: {reading.failure}"] if reading.failure else lines


def next_step(ruling: Ruling, folder: str, is_due: bool) -> tuple[str, str] | None:
    """What a claim waits for, and the command that moves it on. `is_due`: the next run has work to do on it."""
    place = "" if folder == "." else f" {shlex.quote(folder)}"
    run = f"assay audit run{place}"
    approve = f"assay audit approve{place} --claim {ruling.claim.number}"
    if is_due:
        work = {"evidence": "the agent's test", "runs": "its runs", "reader": "its reader"}
        return work.get(ruling.awaits or "", "the clean room"), run
    match ruling.awaits:
        case "reader":
            return "a person who did not write its test to read it", approve
        case "person":
            return "a person's approval", approve
        case "clean room":
            return f"a clean room, which needs an [agent] or a [cleanroom] in {AUDIT_FILE}", run
        case "evidence" if ruling.to_read:
            return "a better test, or a person who overrules the reader", f"{approve} --overrule"
        case "evidence":
            return f"a {'better ' if ruling.attempt else ''}test in a {REGISTRATION_FILE} of your own", run
    if ruling.disputed:
        retract = f"assay audit retract{place} --claim {ruling.claim.number} --registration N --reason TEXT"
        return "a person to retract the registration that is wrong", retract
    return None


def history(record: AuditRecord, claim: Claim) -> list[str]:
    """Every turn, registration and decision that touched it, oldest first."""
    attempts = {attempt.number: attempt for attempt in record.ever_on(claim)}
    to_read = rule(record, claim).to_read
    lines = [(attempt.event, _registered(record, claim, attempt, to_read)) for attempt in attempts.values()]
    for turn in record.turns_on(claim):
        if not turn.registered:
            cause = "; ".join(turn.refused) or turn.reason or turn.summary
            lines.append((turn.event_id, f"The agent registered nothing: {cause}"))
    for event in record.decisions:
        if event.attempt in attempts:
            lines.append((event.event_id, f"A person {decided(record, event)}"))
    return [line for _, line in sorted(lines)]


def _registered(record: AuditRecord, claim: Claim, attempt: Attempt, to_read: Attempt | None) -> str:
    source = f"the folder {attempt.source}" if attempt.by == "folder" else attempt.source
    first = record.claim(attempt.claims[0])
    elsewhere = f", for {_named(first)}" if first != claim else ""
    found = examine(attempt, claim, looks_at(record, claim, attempt))
    checked = f", after {count(attempt.checks, 'trial run')}" if attempt.checks else ""
    is_blind = found.unread and attempt is to_read
    outcome = waits_to_be_read(found) if is_blind else found.reason
    return f"Registration {attempt.number}, from {source}{elsewhere}{checked}: {outcome}."


def decided(record: AuditRecord, event: Decision) -> str:
    registration = f"registration {event.attempt}"
    if isinstance(event, Accepted):
        return f"approved {registration}."
    if isinstance(event, ReadByPerson):
        return f"read {registration}, and found {'its scale reduced' if event.reduced else 'no fault'}."
    if isinstance(event, Undone):
        return f"took back their decision on {registration}."
    why = f"when the verdict was {event.verdict}: {event.reason}"
    if isinstance(event, Retracted):
        return f"retracted {registration}, {why}"
    route = f"from {_named(record.claim(event.source))} to {_named(record.claim(event.to))}"
    return f"moved {registration} {route}, {why}"


def _named(claim: Claim | None) -> str:
    if claim:
        return f"claim {claim.number}"
    return "a claim that has left the list"
