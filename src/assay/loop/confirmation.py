"""The claim: best against start, on seeds that were fixed beforehand and that the search never met.

A confirmation is made in rounds. One that leaves the answer open can be followed by another, which is judged with
the earlier ones at a stricter level, so that asking again until the answer pleases manufactures no gain.
"""

import statistics
from dataclasses import asdict, replace
from typing import Any

from assay.ledger import Event
from assay.loop.budget import Budget
from assay.loop.crew import Crew
from assay.loop.finding import is_open
from assay.loop.rule import Gain, Pair, Score
from assay.loop.runs import in_turn
from assay.loop.scoring.result import Result, ran_late
from assay.loop.session import Session
from assay.loop.sharpe import sharpe_of
from assay.loop.task.fingerprint import DataWatch

ROUNDS = 3  # in one `assay run`, where load may be to blame
UNDER_LOAD = 1.2  # times its usual seconds, at which a run of the start shows load

Runs = tuple[Event, Event]  # of the start and the best, on one seed


def resume_confirmation(session: Session, crew: Crew) -> None:
    """Finishes one that was interrupted. Dropping it would let a user peek, stop and draw again."""
    scale = session.ledger.last("scale")
    latest = scale and session.ledger.last("confirmation", "gain", after=scale.id)
    if latest and latest.kind == "confirmation":
        _carry_out(session, crew, latest)


def confirm_best(session: Session, crew: Crew, budget: Budget, pairs: int) -> None:
    best = session.history.best
    gain = _latest_gain(session)
    if not best or (gain and not is_open(gain)):
        return
    for _ in range(ROUNDS):
        if pairs < (2 if gain else 1):
            return
        plan = {"round": session.ledger.count("confirmation") + 1, "best": best, "pairs": pairs}
        gain = _carry_out(session, crew, session.record("confirmation", plan))
        if not awaits_quiet(session):
            return
        pairs = int(min(pairs if gain["spoiled"] else 2 * pairs, budget.runs_in_reach / 2))


def awaits_quiet(session: Session) -> bool:
    """Whether the best's confirmation is open, and the machine's load may be the cause."""
    gain = _latest_gain(session)
    return bool(gain and is_open(gain) and (gain.get("spoiled") or session.history.timed))


def _latest_gain(session: Session) -> dict[str, Any] | None:
    scale = session.ledger.last("scale")
    event = scale and session.ledger.last("gain", after=scale.id, where={"best": session.history.best})
    return event.data["gain"] if event else None


def _carry_out(session: Session, crew: Crew, plan: Event) -> dict[str, Any]:
    _run_pairs(session, crew, plan)
    DataWatch(session.stage, session.history.scale["marks"]).check()
    best, history = plan.data["best"], session.history
    rounds = _rounds(session, best)
    spoiled = _spoiled_by_load(session, rounds[-1])
    runs = [pair for each in rounds if not _spoiled_by_load(session, each) for pair in each]
    if spoiled:
        runs = rounds[-1]
    pairs = [(session.score_of(start), session.score_of(other)) for start, other in runs]

    # A round that load spoiled could establish nothing, so it has used none of the error rate.
    wasted = sum(bool(event.data["gain"].get("spoiled")) for event in session.ledger.events("gain"))
    # Those of earlier scales count too: a new scale does not undo what was fitted to the data.
    scored = sum(bool(tried.metrics) for tried in history.tries.values() if tried.number)
    scored += history.void_scored
    judged = session.search.confirm(
        pairs, times_confirmed=plan.data["round"] - wasted, tries=scored, steps=history.steps(best)
    )
    if spoiled:
        judged = replace(judged, blocked="load on the machine spoiled the confirmation")
    gain = describe_gain(session, judged, [start for start, _ in pairs], [other for _, other in pairs])
    gain |= {"spoiled": spoiled, "sharpe": sharpe_of(session, runs[0][1])}
    session.record("gain", {"best": best, "gain": gain})
    return gain


def _run_pairs(session: Session, crew: Crew, plan: Event) -> None:
    round_, best, count = (plan.data[key] for key in ("round", "best", "pairs"))
    done = {(run.data["try"], run.data["index"]) for run in session.ledger.events("run", after=plan.id)}

    def send(index: int, order: tuple[int, int]) -> None:
        seeds, due = session.seeds.of("confirm", round_, index), [n for n in order if (n, index) not in done]
        versions = [session.files(tried) for tried in due]

        def record(results: tuple[int, list[Result]]) -> None:
            with session.ledger.together():
                for tried, result in zip(due, results[1], strict=True):
                    facts = {"purpose": "confirm", "try": tried, "index": index, "worker": results[0]}
                    session.record_run("run", result.held_to(session.history.scale), seeds, facts)

        crew.start(
            Pair(order, index), lambda worker: (worker.lane.number, in_turn(worker, versions, seeds)), record
        )

    # Noise that no seed governs may be the machine's, and then pairs side by side would distort the gain.
    unexplained = session.search.noise and not session.history.scale["reads_seed"]
    alone = unexplained and not (crew.gpus or session.on_cluster or session.folder.panel)
    for index in range(count):
        crew.drain(0 if alone else crew.size - 1)
        session.progress.doing(f"Confirming try {best} against the start: pair {index + 1} of {count}")
        # Turn and turn about, so that a drift in the machine's speed favours neither.
        send(index, (best, 0) if index % 2 else (0, best))
    crew.drain()


def _rounds(session: Session, best: int) -> list[list[Runs]]:
    """The pairs of each round for this best, on this scale."""
    scale = session.ledger.last("scale")
    assert scale
    plans = list(session.ledger.events("confirmation", after=scale.id, where={"best": best}))
    rounds = []
    for plan in plans:
        runs: dict[tuple[int, int], Event] = {}
        for run in session.ledger.events("run", after=plan.id, where={"purpose": "confirm"}):
            runs.setdefault((run.data["try"], run.data["index"]), run)
        rounds.append([(runs[0, index], runs[best, index]) for index in range(plan.data["pairs"])])
    return rounds


def _spoiled_by_load(session: Session, pairs: list[Runs]) -> bool:
    """Whether runs failed for lateness alone, while the start, which is known to be in time, was slow too."""
    failed = [run.data for pair in pairs for run in pair if run.data["status"] != "ok"]
    if not failed or not all(map(ran_late, failed)):
        return False
    earlier = session.ledger.events("run", where={"try": 0, "purpose": "search", "status": "ok"})
    usual = statistics.median(run.data["seconds"] for run in earlier)
    return any(ran_late(start.data) or start.data["seconds"] > UNDER_LOAD * usual for start, _ in pairs)


def mean_score(scores: list[Score], sign: int) -> float | None:
    values = [sign * score.value for score in scores if score.value is not None]
    return sum(values) / len(values) if values else None


def describe_gain(session: Session, gain: Gain, before: list[Score], after: list[Score]) -> dict[str, Any]:
    """As it is recorded, with the two scores that it lies between."""
    sign = session.history.scale["sign"]
    start_score, score = mean_score(before, sign), mean_score(after, sign)
    if (
        gain.percent and gain.estimate is not None
    ):  # a timing's gain is a ratio, and means would not bear it out
        start_score = statistics.median(abs(each.value) for each in before if each.value is not None)
        score = start_score + sign * gain.estimate
    return with_basis(session, asdict(gain) | {"start_score": start_score, "score": score})


def with_basis(session: Session, gain: dict[str, Any]) -> dict[str, Any]:
    """Fresh seeds vary nothing in code that never reads them."""
    scale = session.history.scale
    basis = "repeats" if gain["basis"] == "seeds" and not scale["reads_seed"] else gain["basis"]
    places = ", ".join(f"{pin['file']}:{pin['line']}" for pin in scale["pinned"][:3])
    note = f"A seed is hard-coded ({places}), so the gain holds for that seed alone." if places else None
    return gain | {"basis": basis, "note": note}
