"""The command: state the budget, find the edits that can go, confirm what is left, and record it.

Each run is recorded under its version and seed, and is not made twice. So the same steps, taken again, resume.
"""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from assay.core.ledger.versions import diff, version_id
from assay.errors import BadInput
from assay.files import Files
from assay.loop.confirming.confirmation import describe_gain
from assay.loop.inspection import Inspector, open_inspector
from assay.loop.opening import OpenLoop, open_loop
from assay.loop.record.events import ScorerRun, Trimmed, TrimPlanned, TrimRun, TrimUndone
from assay.loop.results.apply import finish_apply
from assay.loop.results.status import read_status, status_of
from assay.loop.rule import Gain, Score, compare, confirm_timing
from assay.loop.rule.facts import difference
from assay.loop.rule.gain import CHANCE, SKEW_ALLOWANCE
from assay.loop.rule.others import with_other_metrics
from assay.loop.scoring.result import Result
from assay.loop.task.fingerprint import changed
from assay.loop.trimming.ablation import TOLERANCE, Ablation, Kept, OutOfRuns, Share
from assay.loop.trimming.edits import Edit, find_edits, make_version
from assay.progress import Progress
from assay.text.words import count, duration, listed, signed

# Of a confirmation, each with a run of the start, the best and the trimmed.
FEWEST_ROUNDS, MOST_ROUNDS = 3, 20
MOST_LOSS = 1 / 3  # of the gain, at the far end of the interval
DIFF_CHARS = 20_000
SHARE_RUNS = 4  # for each edit that stays, where there is noise
CONFIRMING = 1000  # the index of its first seed


def trim(folder: Path, progress: Progress, sandbox: str = "auto", runs: int | None = None) -> dict[str, Any]:
    """Returns the loop's status, with what came of this as `trimming`."""
    status = read_status(folder)
    if not (status["gain"] and status["gain"]["established"]):
        raise BadInput(
            f"{folder}: no gain is established, so there is none to find the edits of; see `assay status`"
        )
    finish_apply(folder, progress)
    with open_loop(folder, progress, sandbox) as loop:
        history = loop.journal.history
        changes = changed(history.scorer_version.marks, loop.scorer_marks)
        if changes:
            raise BadInput(
                f"{listed(changes)} changed since the best was confirmed; `assay run` measures it again"
            )
        outcome = "It was trimmed before. `assay trim --undo` takes that back."
        if not history.trim:
            with open_inspector(loop) as inspector:
                outcome = Trimming(loop, status["gain"]["estimate"], runs).run(inspector)
        return status_of(loop.job.ledger) | {"trimming": outcome}


def undo(folder: Path, progress: Progress) -> None:
    if not read_status(folder)["trim"]:
        raise BadInput(f"{folder}: the best is not trimmed")
    with open_loop(folder, progress) as loop:
        loop.journal.record(TrimUndone())


class Trimming:
    def __init__(self, loop: OpenLoop, gain: float, runs: int | None) -> None:
        self._loop = loop
        self._journal = loop.journal
        self._history = loop.journal.history
        self._gain = gain
        lineage = reversed(list(self._history.lineage(self._history.best)))
        self._start = loop.project.start
        self._best = self._journal.files(self._history.best)
        self._edits = find_edits([(tried.number, self._journal.files(tried.number)) for tried in lineage])
        self._noise = self._journal.rule.noise or 0.0
        wanted = (2 * math.sqrt(2) * self._noise / (TOLERANCE * gain)) ** 2
        self._rounds = int(min(max(wanted, 2 * FEWEST_ROUNDS if self._noise else FEWEST_ROUNDS), MOST_ROUNDS))
        self._plan = self._plan_with(runs)
        self._rounds = max(2, min(self._rounds, self._plan.runs // 9))
        runs_made = self._journal.ledger.read(TrimRun, after=self._plan.event_id)
        self._runs = {(run.version, run.index): run for run in runs_made}
        self._asked: set[tuple[str, int]] = set()
        self._limit = 0
        self._prepared: dict[str, bool] = {}

    def _plan_with(self, runs: int | None) -> TrimPlanned:
        """One that was cut short goes on. A finished one is repeated on the same seeds, unless the budget is new."""
        ledger = self._journal.ledger
        best = self._history.best
        latest = ledger.newest(TrimPlanned, after=self._history.scorer_version.event_id, best=best)
        if latest and runs in (None, latest.runs):
            return latest
        each = 4 if not self._noise else 24 if self._history.timed else 12
        runs = runs or max(each * len(self._edits), 3 * self._rounds) + 6 * self._rounds
        return self._journal.record(TrimPlanned(best, runs, ledger.count(TrimPlanned.stored_as) + 1))

    def run(self, inspector: Inspector) -> str:
        self._announce()
        ablation = Ablation([edit[0].origin for edit in self._edits], self._loss, self._gain, self._noise)
        searching = self._plan.runs - 3 * self._rounds
        self._limit = searching * 2 // 3
        kept = ablation.trim()
        self._limit = self._plan.runs
        version = self._version(kept)
        assert version is not None
        gain = unread = None
        if version != self._best:
            gain, fault = self._confirm(version)
            if not fault:
                fault, unread = inspector.read_trimmed(version)
            if fault:
                return f"The best stays as it is. Without {self._dropped(kept)}, {fault}."
        try:
            shares = ablation.shares(SHARE_RUNS if self._noise else 1)
        except OutOfRuns:
            shares = []
        trimmed = self._record(version, kept, gain, shares, unread)
        where = listed([place for row in trimmed.dropped for place in row["places"]])
        outcome = f"Dropped {self._dropped(kept)}, at {where}." if gain else "No edit could be dropped."
        if not ablation.is_whole or not shares:
            outcome += " The budget ran out first; after `assay trim --undo`, more --runs go further."
        return outcome

    def _dropped(self, kept: Kept) -> str:
        return f"{len(self._edits) - len(kept)} of {count(len(self._edits), 'edit')}"

    def _announce(self) -> None:
        usual = self._journal.ledger.newest(ScorerRun, number=self._history.best, status="ok")
        assert usual
        cost = f" and ${usual.usd * self._plan.runs:.2f}" if usual.usd else ""
        self._loop.progress.say(
            f"The best has {count(len(self._edits), 'edit')}. Trimming takes up to {self._plan.runs} runs of its own, "
            f"about {duration(usual.seconds * self._plan.runs)}{cost}; --runs changes that."
        )

    def _version(self, kept: Kept) -> Files | None:
        return make_version(
            self._start, self._best, [self._edits[place] for place in sorted(kept)], self._edits
        )

    def _loss(self, whole: Kept, rest: Kept, seed: int) -> float | None:
        versions = [self._version(kept) for kept in (whole, rest)]
        if versions[0] is None or versions[1] is None:
            return None
        # A timing counts only beside the other, so it shares its seed with no other question.
        if self._history.timed:
            seed = CONFIRMING + MOST_ROUNDS + int(version_id(versions[1])[:8], 16) * 100 + seed
        own = self._score(versions[1], seed)
        if not own.ok:
            return None
        other = self._score(versions[0], seed)
        guards = self._loop.project.task.score.relative_guards
        if not other.ok:
            return None
        if guards and not self._noise:
            start = self._score(self._start, 0).metrics
            steady = [
                guard for guard in guards if not guard.metric.startswith("assay.") and guard.metric in start
            ]
            if not all(guard.holds(own.metrics[guard.metric], start[guard.metric]) for guard in steady):
                return None
        metric = self._history.metric
        if self._history.timed:
            best = self._history.score(self._history.best) or 0.0
            return self._history.sign * best * (1 - own.metrics[metric] / other.metrics[metric])
        return self._history.sign * difference(other.metrics[metric], own.metrics[metric])

    def _score(self, version: Files, index: int) -> TrimRun:
        """A recorded run counts as it is asked for, so that a resumed trim stops where it would have."""
        key = version_id(version), index
        if key not in self._asked and len(self._asked) >= self._limit:
            raise OutOfRuns
        self._asked.add(key)
        if key not in self._runs:
            self._loop.progress.doing(f"Try {self._history.best}: trimming, run {len(self._asked)}")
            seeds = self._journal.seeds.of("trim", self._plan.round, index)
            result = None
            if not self._prepared.get(key[0]) and version not in (self._start, self._best):
                fault = self._loop.project.rules.broken_by(version)
                result = Result("invalid", fault) if fault else self._loop.scorer.prepare(version)
                self._prepared[key[0]] = result.ok
            if result is None or result.ok:
                result = self._loop.scorer.run(version, seeds).held_to(self._history.scorer_version)
            self._runs[key] = self._journal.record_run(TrimRun, result, seeds, version=key[0], index=index)
        return self._runs[key]

    def _confirm(self, trimmed: Files) -> tuple[dict[str, Any], str | None]:
        """Its gain over the start on fresh seeds, and why it does not take the best's place, if it does not."""
        rounds = []
        for index in range(CONFIRMING, CONFIRMING + self._rounds):
            versions = [self._start, trimmed, self._best]
            runs = {
                place: self._score(versions[place], index)
                for place in ((0, 1, 2) if index % 2 else (2, 1, 0))
            }
            rounds.append([runs[place] for place in range(3)])
        starts, trims, bests = (
            [self._journal.score_of(run) for run in side] for side in zip(*rounds, strict=True)
        )
        against_start = self._against_start(list(zip(starts, trims, strict=True)))
        gain = describe_gain(self._journal, against_start, starts, trims) | {"spoiled": False, "sharpe": None}
        metrics = [(start.metrics, own.metrics) for start, own, _ in rounds if start.ok and own.ok]
        gain = with_other_metrics(
            gain, self._loop.project.task.score.relative_guards, metrics, self._history.metric
        )
        if not gain["established"]:
            return gain, gain[
                "blocked"
            ] or f"its gain is not established on {count(len(rounds), 'fresh seed')}"
        pairs = list(zip(bests, trims, strict=True))
        if self._history.timed:
            change = confirm_timing(pairs, times_confirmed=1, noise=self._noise)
        else:
            change = compare(
                [(replace(a, sample=None), replace(b, sample=None)) for a, b in pairs], noise=self._noise
            )
        if change.estimate is None or change.estimate < -TOLERANCE * self._gain:
            return gain, f"it loses too much of the gain ({signed(change.estimate)} against the best)"
        if change.low is None or change.low < -MOST_LOSS * self._gain:
            return gain, "the noise leaves it open whether the gain is kept; more --runs may tell"
        return gain | {
            "against_best": {key: asdict(change)[key] for key in ("estimate", "low", "high")}
        }, None

    def _against_start(self, pairs: list[tuple[Score, Score]]) -> Gain:
        """Each later trim is held to a stricter level, and each version that was scored is one more try on the data."""
        history = self._history
        tries = history.count + len({version for version, _ in self._asked})
        return self._journal.rule.confirm(
            pairs, times_confirmed=self._plan.round, tries=tries, steps=history.steps(history.best)
        )

    def _record(
        self, version: Files, kept: Kept, gain: dict[str, Any] | None, shares: list[Share], unread: str | None
    ) -> Trimmed:
        whole = gain["estimate"] if gain else self._gain
        rows = [self._row(share.edits) | _share_of(share, whole) for share in shares]
        rows = rows or [
            self._row((place,)) | {"share": None, "low": None, "high": None, "needed": False}
            for place in sorted(kept)
        ]
        stored = self._journal.versions.save(version, f"Try {self._history.best}, trimmed")
        dropped = [self._row((place,)) for place in range(len(self._edits)) if place not in kept]
        return self._journal.record(
            Trimmed(self._history.best, stored, gain, rows, dropped, len(self._asked), unread)
        )

    def _row(self, places: tuple[int, ...]) -> dict[str, Any]:
        edits: list[Edit] = [self._edits[place] for place in places]
        pieces = [piece for edit in edits for piece in edit]
        tries = list(dict.fromkeys(piece.origin for piece in pieces))
        alone = make_version(self._start, self._best, edits, self._edits)
        return {
            "tries": tries,
            "description": "; ".join(self._history.tries[tried].description for tried in tries),
            "places": list(
                dict.fromkeys(f"{p.path}:{p.begin + 1}" if p.lines is not None else p.path for p in pieces)
            ),
            "diff": diff(self._start, alone)[:DIFF_CHARS] if alone else "",
        }


def _share_of(share: Share, gain: float) -> dict[str, Any]:
    """What is lost without it, as a share of the whole gain."""
    if share.loss is None:
        return {"share": None, "low": None, "high": None, "needed": True}
    margin = share.loss.margin(SKEW_ALLOWANCE * CHANCE) if share.loss.df else 0.0
    loss = share.loss.value
    return {
        "share": loss / gain,
        "low": (loss - margin) / gain,
        "high": (loss + margin) / gain,
        "needed": False,
    }
