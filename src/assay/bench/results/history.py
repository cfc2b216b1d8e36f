"""A run's record, as its ledger has it at this moment."""

from pathlib import Path

from pydantic import ValidationError

from assay.bench.reading import fault_of, json_of
from assay.bench.results.record import Absence, Attempt, Record, scored
from assay.bench.results.score import Protocol
from assay.bench.running.plan import Turn
from assay.core.ledger import Ledger
from assay.core.outages import waiting
from assay.errors import BadInput
from assay.judges.notes import stored_calibration
from assay.text.words import count, duration

NOTABLE_SECONDS = 10


def read_record(source: Path) -> Record:
    """From a run's folder, or from a saved card."""
    if source.is_dir():
        with Ledger(source, kind="bench") as ledger:
            return record_in(ledger)
    if source.suffix.lower() in (".html", ".htm"):
        raise BadInput(f"{source}: is a page; name a run's folder, or a card that was saved as JSON")
    try:
        return Record.model_validate(json_of(source))
    except ValidationError as error:
        raise BadInput(
            f"{source}: is not a card that `--json` or `--out` saved ({fault_of(error)})"
        ) from None


def record_in(ledger: Ledger) -> Record:
    with ledger.together():
        job, sessions = ledger.last("job"), [event.data for event in ledger.events("session")]
        done = {event.data["turn"]: Attempt(**event.data) for event in ledger.events("attempt")}
        setbacks = {event.data["turn"]: event.data["reason"] for event in ledger.events("setback")}
        failed = [event for event in ledger.events("setback") if event.data["harness"]]
        worked = {event.data["turn"]: event.id for event in ledger.events("work")} if failed else {}
        lost = {event.data["turn"]: event.data.get("seconds_lost", 0) for event in ledger.events("work")}
        calls = [event.data for event in ledger.events("call")]
    if job is None:
        raise BadInput(f"{ledger.state.parent}: nothing has been run here; start with `assay bench run`")
    # Lowering `attempts` must not hide any that were made.
    turns = [Turn(*turn) for session in sessions[:-1] for turn in session["turns"] if turn[0] == "agent"]
    turns = [turn for turn in turns if turn.name in done] + [Turn(*turn) for turn in sessions[-1]["turns"]]
    turns = list(dict.fromkeys(turns))
    protocol, entrant = Protocol(**job.data["protocol"]), turns[0].who

    def attempts(who: str) -> list[Attempt]:
        return [done[turn.name] for turn in turns if turn.who == who and turn.name in done]

    def spent(by: str) -> float | None:
        own = [call for call in calls if call["by"] == by]
        return (
            None
            if any(call.get("unpriced") for call in own)
            else round(sum(call["charge"] for call in own), 9)
        )

    # A second go at the work is a second chance, so the card owns up to it.
    redone = {event.data["turn"] for event in failed if event.id < worked.get(event.data["turn"], 0)}
    again = sum(turn.who == entrant and turn.name in redone for turn in turns)
    warnings = []
    if again:
        warnings.append(f"Begun afresh after a failure of the harness: {count(again, 'attempt')}.")
    # So is time in which the agent's own programs could go on running.
    if stood := [seconds for seconds in lost.values() if seconds >= NOTABLE_SECONDS]:
        warnings.append(
            f"The clock stood still while the provider failed: {count(len(stood), 'attempt')}, "
            f"for up to {duration(max(stood))}."
        )
    # With network, an agent that called nothing through Assay may have paid for models of its own.
    unseen = protocol.network and not any(call["by"] == "agent" for call in calls)
    people = None
    if theirs := attempts("people"):
        untimed = protocol.model_copy(update=dict.fromkeys(("time_limit", "network", "gpu", "data")))
        people = Record(entrant="people", human=True, protocol=scored(untimed, theirs), attempts=theirs)
    return Record(
        entrant=job.data["entrant"],
        protocol=scored(protocol, attempts(entrant)),
        attempts=attempts(entrant),
        left_out=[
            Absence(
                task=turn.task,
                number=turn.number,
                reason=setbacks.get(turn.name, "not finished yet"),
                cut_short=turn.name in setbacks,
            )
            for turn in turns
            if turn.who == entrant and turn.name not in done
        ],
        empty_scores=job.data["empty_scores"],
        reference_scores={each.task: each.score for each in attempts("reference") if each.number == 1},
        calibration=job.data["instrument"] and stored_calibration(ledger.state, job.data["instrument"]),
        usd=None if unseen else spent("agent"),
        judge_usd=spent("judge"),
        sandbox=", ".join(dict.fromkeys(session["sandbox"] for session in sessions)),
        unenforced=list(dict.fromkeys(line for session in sessions for line in session["unenforced"])),
        warnings=warnings,
        waiting=waiting(ledger),
        people=people,
    )


def seconds_used(ledger: Ledger) -> float:
    """Each earlier time that it was started, up to the last thing that it recorded."""
    total, previous = 0.0, 0.0
    for event in ledger.events("session", "work", "attempt", "setback", "call", "wait"):
        if event.data.get("by") != "calibration":
            total, previous = total + (event.at - previous) * (event.kind != "session"), event.at
    return total
