"""The claim: best against start, on seeds that were fixed beforehand and that the search never met."""

import math
import statistics
from dataclasses import asdict
from typing import Any

from assay.ledger import Event
from assay.loop.crew import Crew
from assay.loop.recollection import sample_of
from assay.loop.rule import Pair, Score
from assay.loop.runs import in_turn
from assay.loop.scoring.result import Result
from assay.loop.session import Session
from assay.loop.task.fingerprint import DataWatch
from assay.stats import T_HURDLE, deflated_sharpe, sharpe_t, skew_and_kurtosis


def resume_confirmation(session: Session, crew: Crew) -> None:
    """Finishes one that was interrupted. Dropping it would let a user peek, stop and draw again."""
    scale = session.ledger.last("scale")
    latest = scale and session.ledger.last("confirmation", "gain", after=scale.id)
    if latest and latest.kind == "confirmation":
        _carry_out(session, crew, latest)


def confirm_best(session: Session, crew: Crew, pairs: int) -> None:
    """A best is confirmed once: asking again until the answer pleases would manufacture gains."""
    ledger, best = session.ledger, session.history.best
    scale = ledger.last("scale")
    if scale and best and pairs and not ledger.last("gain", after=scale.id, where={"best": best}):
        plan = {"round": ledger.count("confirmation") + 1, "best": best, "pairs": pairs}
        _carry_out(session, crew, session.record("confirmation", plan))


def _carry_out(session: Session, crew: Crew, plan: Event) -> None:
    round_, best, count = (plan.data[key] for key in ("round", "best", "pairs"))
    done = {(run.data["try"], run.data["index"]): run for run in session.ledger.events("run", after=plan.id)}

    def send(index: int, order: tuple[int, int]) -> None:
        seeds, due = session.seeds.of("confirm", round_, index), [n for n in order if (n, index) not in done]
        versions = [session.files(tried) for tried in due]

        def record(results: tuple[int, list[Result]]) -> None:
            with session.ledger.together():
                for tried, result in zip(due, results[1], strict=True):
                    facts = {"purpose": "confirm", "try": tried, "index": index, "worker": results[0]}
                    result = result.held_to(session.history.scale)
                    done[tried, index] = session.record_run("run", result, seeds, facts)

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
    DataWatch(session.stage, session.history.scale["marks"]).check()
    pairs = [
        (session.score_of(done[0, index]), session.score_of(done[best, index])) for index in range(count)
    ]
    # Those of earlier scales count too: a new scale does not undo what was fitted to the data.
    scored = sum(bool(tried.metrics) for tried in session.history.tries.values() if tried.number)
    steps = session.history.steps(best)
    gain = asdict(session.search.confirm(pairs, times_confirmed=round_, tries=scored, steps=steps))
    sign = session.history.scale["sign"]
    gain |= {
        "start_score": mean_score([a for a, _ in pairs], sign),
        "score": mean_score([b for _, b in pairs], sign),
    }
    gain |= {"sharpe": _sharpe(session, done[best, 0])}
    session.record("gain", {"best": best, "gain": with_basis(session, gain)})


def mean_score(scores: list[Score], sign: int) -> float | None:
    values = [sign * score.value for score in scores if score.value is not None]
    return sum(values) / len(values) if values else None


def with_basis(session: Session, gain: dict[str, Any]) -> dict[str, Any]:
    """Fresh seeds vary nothing in code that never reads them."""
    scale = session.history.scale
    basis = "repeats" if gain["basis"] == "seeds" and not scale["reads_seed"] else gain["basis"]
    places = ", ".join(f"{pin['file']}:{pin['line']}" for pin in scale["pinned"][:3])
    note = f"A seed is hard-coded ({places}), so the gain holds for that seed alone." if places else None
    return gain | {"basis": basis, "note": note}


def highest_passed_over(session: Session) -> dict[str, Any] | None:
    """The try that scored highest, if it is not the best: what a greedy loop would have reported."""
    history = session.history
    scores = {
        tried: history.scale["sign"] * score
        for tried in history.scores
        if (score := history.score(tried)) is not None
    }
    top = max(scores, key=scores.__getitem__, default=history.best)
    run = session.ledger.last("run", where={"try": top, "purpose": "search", "status": "ok"})
    if not run or scores[top] <= scores.get(history.best, -math.inf):
        return None
    return {"try": top, "score": history.score(top), "sharpe": _sharpe(session, run)}


def _sharpe(session: Session, run: Event) -> dict[str, Any] | None:
    """A run's Sharpe ratio against what the luckiest of this many tries would show."""
    history, sample = session.history, sample_of(session.ledger, run)
    if sample is None or sample.kind != "returns" or history.scale["sign"] < 0:
        return None
    trials = [score for tried in history.scores if (score := history.score(tried)) is not None]
    skew, kurtosis = skew_and_kurtosis(sample.values)
    deflated = deflated_sharpe(
        sample.statistic(),
        trials=sum(bool(tried.metrics) for tried in history.tries.values()),
        variance=statistics.variance(trials) if len(trials) > 1 else 0.0,
        length=len(sample.values),
        periods=sample.periods,
        skew=skew,
        kurtosis=kurtosis,
    )
    t = sharpe_t(sample.values)
    return {"ratio": sample.statistic(), "deflated": deflated, "t": t, "clears_hurdle": t > T_HURDLE}
