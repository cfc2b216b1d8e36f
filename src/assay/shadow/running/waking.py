"""An agent that ends its turn before it has the results of its requests sleeps, and is woken with them."""

import time

from assay.core.ledger.store import clip
from assay.shadow.events import AgentStarted, Answered, Collected, Requested
from assay.shadow.paper.sandboxed import PAPER
from assay.shadow.record import RunRecord
from assay.shadow.running.run import OpenRun
from assay.text.words import one_line

SHOWN, LISTED = 30_000, 20  # characters of all results in one brief, and how many results
NAP_SECONDS = 0.1


def _uncollected(run: OpenRun) -> list[Requested]:
    """What a helper asked for is its own affair for as long as helpers work."""
    collected = {number for each in run.course.all(Collected) for number in each.numbers}
    requests = [request for request in run.course.all(Requested) if request.number not in collected]
    if any(request.tool == "helper" and request.number in run.under_way for request in requests):
        return [request for request in requests if request.role == "agent"]
    return requests


def _results(course: RunRecord) -> dict[int, Answered]:
    return {result.number: result for result in course.all(Answered)}


def expects_results(run: OpenRun) -> bool:
    """A result counts even if it is in, since it may have come just before the turn ended."""
    requests = _uncollected(run)
    results = _results(run.course)
    return not all(_was_done_without(run, request, results.get(request.number)) for request in requests)


def _was_done_without(run: OpenRun, request: Requested, result: Answered | None) -> bool:
    """A script may detach an experiment, read its files and write its paper. Woken, it would do so for ever."""
    is_script = bool(run.study.arms[run.course.arm].command)
    is_of_this_turn = request.event_id > run.course.all(AgentStarted)[-1].event_id
    if not (is_script and is_of_this_turn and result):
        return False
    try:
        return (run.desk.task / PAPER).lstat().st_mtime > result.recorded_at
    except OSError:
        return False


def sleep(run: OpenRun) -> None:
    """Until one result is in, an organiser speaks, or the run is over. The run's clock goes meanwhile."""
    awaited = {request.number for request in _uncollected(run)}
    while awaited and awaited <= run.under_way.keys() and not (run.has_message or run.over()):
        time.sleep(NAP_SECONDS)


def news(run: OpenRun) -> tuple[str, list[int]]:
    """What became of the requests whose results the agent lacks, and the numbers of those that have ended."""
    requests = _uncollected(run)
    going = [request for request in requests if request.number in run.under_way]
    ended = [request for request in requests if request.number not in run.under_way]
    shown = ended[-LISTED:]
    results = _results(run.course)
    ledger = run.host.job.ledger
    parts = []
    for request in shown:
        result = results.get(request.number)
        if result is None:
            parts.append(f"{_name(request)} was lost in a restart of Assay. Ask again if you need it.")
            continue
        with ledger.together():
            reply = ledger.attachment(result.event_id, "reply").decode()
        outcome = "has ended" if result.ok else "has failed"
        parts.append(f"{_name(request)} {outcome}:\n\n{clip(reply, SHOWN // len(shown))}")
    if len(ended) > len(shown):
        earlier = ", ".join(str(request.number) for request in ended[:-LISTED])
        parts.append(f"These have ended too, and `lab wait` gives their results: {earlier}.")
    parts += [f"{_name(request)} is under way." for request in going]
    return "\n\n".join(parts), [request.number for request in ended]


def _name(request: Requested) -> str:
    subject = one_line(request.command or request.task or request.reviewer or "", 100)
    return f"Request {request.number} (`{f'lab {request.tool} {subject}'.strip()}`)"
