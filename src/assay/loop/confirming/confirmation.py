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
from assay.loop.record.events import ConfirmationPlanned, GainJudged, ScorerRun, Voided
from assay.loop.record.journal import Journal
from assay.loop.results.summary import is_open
from assay.loop.rule import Gain, Pair, Score
from assay.loop.rule.budget import AMPLE_PAIRS, FEWEST_PAIRS
from assay.loop.rule.others import with_other_metrics
from assay.loop.scoring.result import Result, Scoring
from assay.loop.scoring.runs import in_turn
from assay.loop.task.fingerprint import DataWatch
from assay.loop.task.project import Project
from assay.loop.workers import WorkerPool
from assay.progress import Progress

ROUNDS = 3  # in one `assay run`, where load may be to blame
FALLBACKS = 3  # to an earlier keep, in one `assay run`
UNDER_LOAD = 1.2  # times its usual seconds, at which a run of the start shows load

Runs = tuple[ScorerRun, ScorerRun]  # of the start and the best, on one seed


class Confirmation:
    def __init__(
        self, journal: Journal, project: Project, scorer: Scoring, pool: WorkerPool, progress: Progress
    ) -> None:
        self._journal = journal
        self._project = project
        self._scorer = scorer
        self._pool = pool
        self._progress = progress

    def resume(self) -> None:
        """Finishes one that was interrupted. Dropping it would let a user peek, stop and draw again."""
        latest = self._journal.ledger.newest(
            ConfirmationPlanned, GainJudged, after=self._journal.history.scorer_version.event_id
        )
        if isinstance(latest, ConfirmationPlanned):
            self._carry_out(latest)

    def confirm_best(self, budget: Budget, pairs: int) -> None:
        """On at least `pairs` pairs. If the best fails on one of them, an earlier keep may take its place."""
        self._confirm(budget, pairs)
        for _ in range(FALLBACKS):
            failure = _own_failure(self._journal)
            if failure and not fall_back(self._journal, self._pool, self._progress, budget, failure):
                return
            if not failure and not self._gives_way_for_a_guard(budget):
                return
            self._confirm(budget, int(min(max(pairs, FEWEST_PAIRS), budget.runs_in_reach / 2)))

    def _gives_way_for_a_guard(self, budget: Budget) -> bool:
        """To the keep before it, if there is one and the budget can confirm that."""
        history = self._journal.history
        gain = _latest_gain(self._journal) or {}
        is_broken = any(guard["verdict"] == "broken" for guard in gain.get("guards", ()))
        if not is_broken or not history.keeps[-1].previous or budget.runs_in_reach < 2 * FEWEST_PAIRS:
            return False
        reason = f"in its confirmation, try {history.best}{gain['blocked'].removeprefix('it')}"
        self._journal.record_void(Voided(history.built_on([history.best]), reason))
        self._progress.say(f"      {reason}, so try {history.best} is the best again")
        return True

    def _confirm(self, budget: Budget, pairs: int) -> None:
        best = self._journal.history.best
        gain = _latest_gain(self._journal)
        if not best or (gain and not is_open(gain)):
            return
        budget.recall_paces()
        pairs = max(pairs, budget.cheap_pairs)
        for _ in range(ROUNDS):
            if pairs < (2 if gain else 1):
                return
            plan = ConfirmationPlanned(
                self._journal.ledger.count(ConfirmationPlanned.stored_as) + 1, best, pairs
            )
            if gain and gain.get("spoiled"):
                # With new seeds, a best that is late on some of them could draw until it meets none.
                plan.seeds = _seeds_of(_plans(self._journal, best)[-1])
            gain = self._carry_out(self._journal.record(plan))
            if not awaits_quiet(self._journal):
                return
            pairs = int(min(pairs if gain["spoiled"] else 2 * pairs, budget.runs_in_reach / 2))

    def _carry_out(self, plan: ConfirmationPlanned) -> dict[str, Any]:
        self._run_pairs(plan)
        DataWatch(self._project.stage, self._journal.history.scorer_version.marks).check()
        best = plan.best
        history = self._journal.history
        rounds = [_pairs_of(self._journal, each) for each in _plans(self._journal, best)]
        spoiled = _spoiled_by_load(self._journal, rounds[-1])
        runs = [pair for each in rounds if not _spoiled_by_load(self._journal, each) for pair in each]
        if spoiled:
            runs = rounds[-1]
        pairs = [(self._journal.score_of(start), self._journal.score_of(other)) for start, other in runs]

        # A round that load spoiled could establish nothing, so it has used none of the error rate.
        wasted = sum(bool(event.gain.get("spoiled")) for event in self._journal.ledger.read(GainJudged))
        # Those of earlier scorer versions count too: a new scorer version does not undo what was fitted to the data.
        scored = sum(bool(tried.metrics) for tried in history.tries.values() if tried.number)
        scored += history.void_scored
        judged = self._journal.rule.confirm(
            pairs, times_confirmed=plan.round - wasted, tries=scored, steps=history.steps(best)
        )
        if spoiled:
            judged = replace(judged, blocked="load on the machine spoiled the confirmation")
        if judged.established and judged.estimate:
            probe_seeds(self._journal, self._project, self._scorer, self._progress, best, judged.estimate)
        gain = describe_gain(
            self._journal, judged, [start for start, _ in pairs], [other for _, other in pairs]
        )
        gain |= {"spoiled": spoiled, "sharpe": sharpe_of(self._journal, runs[0][1])}
        metrics = [(start.metrics, own.metrics) for start, own in runs if start.ok and own.ok]
        gain = with_other_metrics(gain, self._project.task.score.relative_guards, metrics, history.metric)
        self._journal.record(GainJudged(best=best, gain=gain))
        return gain

    def _run_pairs(self, plan: ConfirmationPlanned) -> None:
        round_ = _seeds_of(plan)
        best = plan.best
        count = plan.pairs
        pairs = _pairs_of(self._journal, plan)
        done = {start.index for start, _ in pairs}

        def send(index: int, order: tuple[int, int]) -> None:
            seeds = self._journal.seeds.of("confirm", round_, index)
            versions = [self._journal.files(tried) for tried in order]

            def record(results: tuple[int, list[Result]]) -> None:
                runs = {}
                with self._journal.ledger.together():
                    for tried, result in zip(order, results[1], strict=True):
                        result = result.held_to(self._journal.history.scorer_version)
                        runs[tried] = self._journal.record_run(
                            ScorerRun,
                            result,
                            seeds,
                            purpose="confirm",
                            number=tried,
                            index=index,
                            worker=results[0],
                        )
                pairs.append((runs[0], runs[best]))

            self._pool.start(
                Pair(order, index),
                lambda worker: (worker.slot.number, in_turn(worker, versions, seeds)),
                record,
            )

        # Noise that no seed governs may be the machine's, and then pairs side by side would distort the gain.
        unexplained = self._journal.rule.noise and not self._journal.history.scorer_version.reads_seed
        alone = unexplained and not (
            self._pool.gpus or self._pool.sandbox.is_remote or self._project.folder.panel
        )
        for index in range(count):
            if index in done:
                continue
            self._pool.drain(0 if alone else self._pool.size - 1)
            if _is_lost(pairs):
                break
            self._progress.doing(f"Confirming try {best} against the start: pair {index + 1} of {count}")
            # Turn and turn about, so that a drift in the machine's speed favours neither.
            send(index, (best, 0) if index % 2 else (0, best))
        self._pool.drain()


def _own_failure(journal: Journal) -> ScorerRun | None:
    """The run that blocked the best's claim, unless the scorer seems to fail whatever it is given."""
    gain = _latest_gain(journal)
    if not gain or gain.get("spoiled"):
        return None
    pairs = _pairs_of(journal, _plans(journal, journal.history.best)[-1])
    if any(not start.ok and best.ok for start, best in pairs):
        return None
    return next((best for start, best in pairs if not best.ok and start.ok), None)


def awaits_quiet(journal: Journal) -> bool:
    """Whether the best's confirmation is open, and the machine's load may be the cause."""
    gain = _latest_gain(journal)
    return bool(gain and is_open(gain) and (gain.get("spoiled") or journal.history.timed))


def _latest_gain(journal: Journal) -> dict[str, Any] | None:
    history = journal.history
    event = journal.ledger.newest(GainJudged, after=history.scorer_version.event_id, best=history.best)
    return event.gain if event else None


def _plans(journal: Journal, best: int) -> list[ConfirmationPlanned]:
    """Of the rounds for this best, under this scorer version."""
    scorer_version = journal.history.scorer_version
    return list(journal.ledger.read(ConfirmationPlanned, after=scorer_version.event_id, best=best))


def _seeds_of(plan: ConfirmationPlanned) -> int:
    """The round whose seeds it uses."""
    return plan.seeds or plan.round


def _pairs_of(journal: Journal, plan: ConfirmationPlanned) -> list[Runs]:
    """Those of a round that have been run."""
    best = plan.best
    runs: dict[tuple[int, int], ScorerRun] = {}
    for event in journal.ledger.read(ScorerRun, ConfirmationPlanned, after=plan.event_id):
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


def _spoiled_by_load(journal: Journal, pairs: list[Runs]) -> bool:
    """Whether lateness alone blocks the claim, while the start, which is known to be in time, was slow too."""
    own = [at for at, (start, best) in enumerate(pairs) if not best.ok and start.ok]
    if not own:
        late = sum(start.ran_late for start, _ in pairs)
        return 2 * late > len(pairs)
    for at in own:
        best = pairs[at][1]
        # A start that took a little longer does not explain a best that hung.
        needed = max(UNDER_LOAD, math.sqrt(_slowdown(journal, best)))
        nearby = [start for start, _ in pairs[max(0, at - 1) : at + 2]]
        loaded = any(start.ran_late or _slowdown(journal, start) > needed for start in nearby)
        if not best.ran_late or not loaded:
            return False
    return True


def _slowdown(journal: Journal, run: ScorerRun) -> float:
    """How many times as long it took as that try's runs in the search."""
    earlier = journal.ledger.read(ScorerRun, number=run.number, purpose="search", status="ok")
    usual = statistics.median(each.seconds for each in earlier)
    return float(run.seconds / max(usual, 0.001))


def mean_score(scores: list[Score], sign: int) -> float | None:
    values = [sign * score.value for score in scores if score.value is not None]
    return sum(values) / len(values) if values else None


def describe_gain(journal: Journal, gain: Gain, before: list[Score], after: list[Score]) -> dict[str, Any]:
    """As it is recorded, with the two scores that it lies between."""
    sign = journal.history.sign
    start_score = mean_score(before, sign)
    score = mean_score(after, sign)
    # A timing's gain is a ratio, and means would not bear it out.
    if gain.percent and gain.estimate is not None:
        start_score = statistics.median(abs(each.value) for each in before if each.value is not None)
        score = start_score + sign * gain.estimate
    return with_basis(journal, asdict(gain) | {"start_score": start_score, "score": score})


def with_basis(journal: Journal, gain: dict[str, Any]) -> dict[str, Any]:
    """Fresh seeds vary nothing in code that never reads them."""
    scorer_version = journal.history.scorer_version
    basis = "repeats" if gain["basis"] == "seeds" and not scorer_version.reads_seed else gain["basis"]
    return with_seed_luck(journal, gain | {"basis": basis})
