"""A run's record, as its ledger has it at this moment."""

from collections import Counter
from pathlib import Path

import msgspec
from pydantic import ValidationError

from assay.bench.events import AttemptGraded, BenchBegan, BenchStarted, Setback, TaskPrepared, WorkDone
from assay.bench.reading import fault_of, json_of
from assay.bench.results.record import Absence, BenchRecord, GradedAttempt, scored
from assay.bench.results.score import BenchProtocol
from assay.bench.running.plan import Turn
from assay.core.clock import RecordedTime
from assay.core.events import CallRecorded, Interrupted, Tick, Waited
from assay.core.ledger import Ledger
from assay.core.outages import waiting
from assay.errors import BadInput
from assay.judges.notes import stored_calibration
from assay.text.words import count, duration, listed

NOTABLE_SECONDS = 10


def read_record(source: Path) -> BenchRecord:
    """From a run's folder, or from a saved card."""
    is_log = source.suffix == ".eval" or (
        source.is_dir() and not (source / ".assay").exists() and any(source.glob("*.eval"))
    )
    if is_log:
        raise BadInput(
            f"{source}: Inspect's logs must be graded first, with `assay bench grade NAME --tasks DATA "
            f"--answers {source} --out card.json`; then name that card"
        )
    if source.is_dir():
        with Ledger(source, kind="bench") as ledger:
            return record_in(ledger)
    if source.suffix.lower() in (".html", ".htm"):
        raise BadInput(f"{source}: is a page; name a run's folder, or a card that was saved as JSON")
    try:
        return BenchRecord.model_validate(json_of(source))
    except ValidationError as error:
        raise BadInput(
            f"{source}: is not a card that `--json` or `--out` saved ({fault_of(error)})"
        ) from None


def record_in(ledger: Ledger) -> BenchRecord:
    with ledger.together():
        job = ledger.newest(BenchBegan)
        sessions = list(ledger.read(BenchStarted))
        done = {
            event.turn: GradedAttempt(**msgspec.to_builtins(event)) for event in ledger.read(AttemptGraded)
        }
        setbacks = {event.turn: event.reason for event in ledger.read(Setback)}
        protocol = protocol_in(ledger, job) if job else None
        faults = {event.task: event.fault for event in ledger.read(TaskPrepared)}
        failed = list(ledger.read(Setback, harness=True))
        works = {event.turn: event for event in ledger.read(WorkDone)}
        calls = list(ledger.read(CallRecorded))
    if job is None or protocol is None:
        raise BadInput(f"{ledger.state.parent}: nothing has been run here; start with `assay bench run`")
    # Lowering `attempts` must not hide any that were made.
    turns = [Turn(*turn) for session in sessions[:-1] for turn in session.turns if turn[0] == "agent"]
    turns = [turn for turn in turns if turn.name in done] + [Turn(*turn) for turn in sessions[-1].turns]
    turns = list(dict.fromkeys(turns))
    entrant = turns[0].who

    def attempts(who: str) -> list[GradedAttempt]:
        return [done[turn.name] for turn in turns if turn.who == who and turn.name in done]

    def spent(by: str) -> float | None:
        own = [call for call in calls if call.by == by]
        if any(call.unpriced for call in own):
            return None
        return round(sum(call.charge for call in own), 9)

    # A second go at the work is a second chance, so the card owns up to it.
    redone = {
        event.turn for event in failed if event.turn in works and event.event_id < works[event.turn].event_id
    }
    again = sum(turn.who == entrant and turn.name in redone for turn in turns)
    warnings = []
    if again:
        warnings.append(f"Begun afresh after a failure of the harness: {count(again, 'attempt')}.")
    # So is time in which the agent's own programs could go on running.
    stood = [work.seconds_lost for work in works.values() if work.seconds_lost >= NOTABLE_SECONDS]
    if stood:
        warnings.append(
            f"The clock stood still while the provider failed: {count(len(stood), 'attempt')}, "
            f"for up to {duration(max(stood))}."
        )
    images = {(each.task, each.image) for each in attempts(entrant)}
    mixed = sorted(task for task, times in Counter(task for task, _ in images).items() if times > 1)
    if mixed:
        warnings.append(f"The image changed between the attempts at {listed(mixed)}.")
    # With network, an agent that called nothing through Assay may have paid for models of its own.
    unseen = protocol.network and not any(call.by == "agent" for call in calls)
    people = None
    theirs = attempts("people")
    if theirs:
        untimed = protocol.model_copy(update=dict.fromkeys(("time_limit", "network", "gpu", "data")))
        people = BenchRecord(entrant="people", human=True, protocol=scored(untimed, theirs), attempts=theirs)
    return BenchRecord(
        entrant=job.entrant,
        protocol=scored(protocol, attempts(entrant)),
        attempts=attempts(entrant),
        left_out=[
            Absence(
                task=turn.task,
                number=turn.number,
                reason=faults.get(turn.task) or setbacks.get(turn.name, "not finished yet"),
                cut_short=turn.name in setbacks,
            )
            for turn in turns
            if turn.who == entrant and turn.name not in done
        ],
        empty_scores=job.empty_scores,
        reference_scores={each.task: each.score for each in attempts("reference") if each.number == 1},
        calibration=stored_calibration(ledger.state, job.instrument) if job.instrument else None,
        usd=None if unseen else spent("agent"),
        judge_usd=spent("judge"),
        sandbox=", ".join(dict.fromkeys(session.sandbox for session in sessions)),
        unenforced=list(dict.fromkeys(line for session in sessions for line in session.unenforced)),
        warnings=warnings,
        waiting=waiting(ledger),
        people=people,
    )


def protocol_in(ledger: Ledger, began: BenchBegan) -> BenchProtocol:
    """With the latest version of each task, since one that nobody had attempted may have been fixed."""
    protocol = BenchProtocol(**began.protocol)
    versions = {event.task: event.version for event in ledger.read(TaskPrepared) if event.version}
    return protocol.model_copy(update={"keys": protocol.keys | versions})


def seconds_used(ledger: Ledger) -> float:
    """Each earlier time that it was started, up to the last thing that it recorded."""
    time = RecordedTime()
    for event in ledger.read(
        BenchStarted, WorkDone, AttemptGraded, Setback, CallRecorded, Waited, Tick, Interrupted
    ):
        if isinstance(event, BenchStarted):
            time.start(event)
        elif not (isinstance(event, CallRecorded) and event.by == "calibration"):
            time.go_on(event)
    return time.seconds
