"""The claim: best against start, on seeds that were fixed beforehand and that the search never met.

A confirmation is made in rounds. One that leaves the answer open can be followed by another, which is judged with
the earlier ones at a stricter level, so that asking again until the answer pleases manufactures no gain.
"""

import math
import statistics
from dataclasses import asdict, replace
from typing import Any

from assay.loop.budget import Budget
from assay.loop.confirming.fallback import fall_back
from assay.loop.confirming.sharpe import sharpe_of
from assay.loop.inspection.seed_luck import probe_seeds, with_seed_luck
from assay.loop.record.events import ConfirmationPlanned, GainJudged, ScorerRun
from assay.loop.results.summary import is_open
from assay.loop.rule import Gain, Pair, Score
from assay.loop.rule.budget import AMPLE_PAIRS, FEWEST_PAIRS
from assay.loop.scoring.result import Result
from assay.loop.scoring.runs import in_turn
from assay.loop.session import Session
from assay.loop.task.fingerprint import DataWatch
from assay.loop.workers import WorkerPool

ROUNDS = 3  # in one `assay run`, where load may be to blame
FALLBACKS = 3  # to an earlier keep, in one `assay run`
UNDER_LOAD = 1.2  # times its usual seconds, at which a run of the start shows load

Runs = tuple[ScorerRun, ScorerRun]  # of the start and the best, on one seed


def resume_confirmation(session: Session, pool: WorkerPool) -> None:
    """Finishes one that was interrupted. Dropping it would let a user peek, stop and draw again."""
    latest = session.ledger.newest(ConfirmationPlanned, GainJudged, after=session.history.scale.event_id)
    if isinstance(latest, ConfirmationPlanned):
        _carry_out(session, pool, latest)


def confirm_best(session: Session, pool: WorkerPool, budget: Budget, pairs: int) -> None:
    """On at least `pairs` pairs. If the best fails on one of them, an earlier keep may take its place."""
    _confirm(session, pool, budget, pairs)
    for _ in range(FALLBACKS):
        failure = _own_failure(session)
        if failure is None or not fall_back(session, pool, budget, failure):
            return
        _confirm(session, pool, budget, int(min(max(pairs, FEWEST_PAIRS), budget.runs_in_reach / 2)))


def _confirm(session: Session, pool: WorkerPool, budget: Budget, pairs: int) -> None:
    best = session.history.best
    gain = _latest_gain(session)
    if not best or (gain and not is_open(gain)):
        return
    budget.recall_paces()
    pairs = max(pairs, budget.cheap_pairs)
    for _ in range(ROUNDS):
        if pairs < (2 if gain else 1):
            return
        plan = ConfirmationPlanned(session.ledger.count(ConfirmationPlanned.stored_as) + 1, best, pairs)
        if gain and gain.get("spoiled"):
            # With new seeds, a best that is late on some of them could draw until it meets none.
            plan.seeds = _seeds_of(_plans(session, best)[-1])
        gain = _carry_out(session, pool, session.record(plan))
        if not awaits_quiet(session):
            return
        pairs = int(min(pairs if gain["spoiled"] else 2 * pairs, budget.runs_in_reach / 2))


def _own_failure(session: Session) -> ScorerRun | None:
    """The run that blocked the best's claim, unless the scorer seems to fail whatever it is given."""
    gain = _latest_gain(session)
    if not gain or gain.get("spoiled"):
        return None
    pairs = _pairs_of(session, _plans(session, session.history.best)[-1])
    if any(not start.ok and best.ok for start, best in pairs):
        return None
    return next((best for start, best in pairs if not best.ok and start.ok), None)


def awaits_quiet(session: Session) -> bool:
    """Whether the best's confirmation is open, and the machine's load may be the cause."""
    gain = _latest_gain(session)
    return bool(gain and is_open(gain) and (gain.get("spoiled") or session.history.timed))


def _latest_gain(session: Session) -> dict[str, Any] | None:
    history = session.history
    event = session.ledger.newest(GainJudged, after=history.scale.event_id, best=history.best)
    return event.gain if event else None


def _carry_out(session: Session, pool: WorkerPool, plan: ConfirmationPlanned) -> dict[str, Any]:
    _run_pairs(session, pool, plan)
    DataWatch(session.stage, session.history.scale.marks).check()
    best, history = plan.best, session.history
    rounds = [_pairs_of(session, each) for each in _plans(session, best)]
    spoiled = _spoiled_by_load(session, rounds[-1])
    runs = [pair for each in rounds if not _spoiled_by_load(session, each) for pair in each]
    if spoiled:
        runs = rounds[-1]
    pairs = [(session.score_of(start), session.score_of(other)) for start, other in runs]

    # A round that load spoiled could establish nothing, so it has used none of the error rate.
    wasted = sum(bool(event.gain.get("spoiled")) for event in session.ledger.read(GainJudged))
    # Those of earlier scales count too: a new scale does not undo what was fitted to the data.
    scored = sum(bool(tried.metrics) for tried in history.tries.values() if tried.number)
    scored += history.void_scored
    judged = session.search.confirm(
        pairs, times_confirmed=plan.round - wasted, tries=scored, steps=history.steps(best)
    )
    if spoiled:
        judged = replace(judged, blocked="load on the machine spoiled the confirmation")
    if judged.established and judged.estimate:
        probe_seeds(session, best, judged.estimate)
    gain = describe_gain(session, judged, [start for start, _ in pairs], [other for _, other in pairs])
    gain |= {"spoiled": spoiled, "sharpe": sharpe_of(session, runs[0][1])}
    session.record(GainJudged(best=best, gain=gain))
    return gain


def _run_pairs(session: Session, pool: WorkerPool, plan: ConfirmationPlanned) -> None:
    round_, best, count = _seeds_of(plan), plan.best, plan.pairs
    pairs = _pairs_of(session, plan)
    done = {start.index for start, _ in pairs}

    def send(index: int, order: tuple[int, int]) -> None:
        seeds = session.seeds.of("confirm", round_, index)
        versions = [session.files(tried) for tried in order]

        def record(results: tuple[int, list[Result]]) -> None:
            runs = {}
            with session.ledger.together():
                for tried, result in zip(order, results[1], strict=True):
                    result = result.held_to(session.history.scale)
                    runs[tried] = session.record_run(
                        ScorerRun,
                        result,
                        seeds,
                        purpose="confirm",
                        number=tried,
                        index=index,
                        worker=results[0],
                    )
            pairs.append((runs[0], runs[best]))

        pool.start(
            Pair(order, index), lambda worker: (worker.slot.number, in_turn(worker, versions, seeds)), record
        )

    # Noise that no seed governs may be the machine's, and then pairs side by side would distort the gain.
    unexplained = session.search.noise and not session.history.scale.reads_seed
    alone = unexplained and not (pool.gpus or session.sandbox.is_remote or session.folder.panel)
    for index in range(count):
        if index in done:
            continue
        pool.drain(0 if alone else pool.size - 1)
        if _is_lost(pairs):
            break
        session.progress.doing(f"Confirming try {best} against the start: pair {index + 1} of {count}")
        # Turn and turn about, so that a drift in the machine's speed favours neither.
        send(index, (best, 0) if index % 2 else (0, best))
    pool.drain()


def _plans(session: Session, best: int) -> list[ConfirmationPlanned]:
    """Of the rounds for this best, on this scale."""
    scale = session.history.scale
    return list(session.ledger.read(ConfirmationPlanned, after=scale.event_id, best=best))


def _seeds_of(plan: ConfirmationPlanned) -> int:
    """The round whose seeds it uses."""
    return plan.seeds or plan.round


def _pairs_of(session: Session, plan: ConfirmationPlanned) -> list[Runs]:
    """Those of a round that have been run."""
    best = plan.best
    runs: dict[tuple[int, int], ScorerRun] = {}
    for event in session.ledger.read(ScorerRun, ConfirmationPlanned, after=plan.event_id):
        if not isinstance(event, ScorerRun):
            break
        if event.purpose == "confirm":
            runs[event.number, event.index] = event
    made = [index for index in range(plan.pairs) if (0, index) in runs and (best, index) in runs]
    return [(runs[0, index], runs[best, index]) for index in made]


def _is_lost(pairs: list[Runs]) -> bool:
    """Whether a round has failures that make its remaining pairs a waste."""
    if len(pairs) < FEWEST_PAIRS:
        return False
    if any(not best.ok and start.ok for start, best in pairs):
        return True
    return len(pairs) >= AMPLE_PAIRS and 2 * sum(not start.ok for start, _ in pairs) > len(pairs)


def _spoiled_by_load(session: Session, pairs: list[Runs]) -> bool:
    """Whether lateness alone blocks the claim, while the start, which is known to be in time, was slow too."""
    own = [at for at, (start, best) in enumerate(pairs) if not best.ok and start.ok]
    if not own:
        late = sum(start.ran_late for start, _ in pairs)
        return 2 * late > len(pairs)
    for at in own:
        best = pairs[at][1]
        # A start that took a little longer does not explain a best that hung.
        needed = max(UNDER_LOAD, math.sqrt(_slowdown(session, best)))
        nearby = [start for start, _ in pairs[max(0, at - 1) : at + 2]]
        loaded = any(start.ran_late or _slowdown(session, start) > needed for start in nearby)
        if not best.ran_late or not loaded:
            return False
    return True


def _slowdown(session: Session, run: ScorerRun) -> float:
    """How many times as long it took as that try's runs in the search."""
    earlier = session.ledger.read(ScorerRun, number=run.number, purpose="search", status="ok")
    usual = statistics.median(each.seconds for each in earlier)
    return float(run.seconds / max(usual, 0.001))


def mean_score(scores: list[Score], sign: int) -> float | None:
    values = [sign * score.value for score in scores if score.value is not None]
    return sum(values) / len(values) if values else None


def describe_gain(session: Session, gain: Gain, before: list[Score], after: list[Score]) -> dict[str, Any]:
    """As it is recorded, with the two scores that it lies between."""
    sign = session.history.scale.sign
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
    basis = "repeats" if gain["basis"] == "seeds" and not scale.reads_seed else gain["basis"]
    return with_seed_luck(session, gain | {"basis": basis})
