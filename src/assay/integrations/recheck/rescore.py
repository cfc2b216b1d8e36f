"""Scoring the commits of another loop's keeps again, on fresh seeds."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from assay.core.ledger.versions import version_id
from assay.errors import BadInput
from assay.files import Files, texts
from assay.integrations.recheck.keeps import LogReview
from assay.loop.opening import OpenLoop, open_loop
from assay.loop.record.events import RecheckRun
from assay.loop.rule import Score, compare
from assay.loop.task.commits import committed
from assay.loop.task.fixed_seeds import freed
from assay.loop.tuner.seeds import pinned_seeds
from assay.progress import Progress

MISSING = "its commit, or the one before, is not in the repository"


def rescore(
    review: LogReview, folder: Path, seeds: int, progress: Progress, sandbox: str = "auto"
) -> dict[str, Any]:
    """Each keep against the one before it, and the last against the first. Only a commit's editable files
    are taken, so all are measured by today's scorer."""
    with open_loop(folder, progress, sandbox, new=True) as loop:
        versions: dict[str, Files] = {}

        def find(commit: str, parent: bool = False) -> str | None:
            files = commit and committed(loop.project.folder, commit, parent)
            if not files:
                return None
            versions[version := version_id(files)] = freed(files)
            return version

        # A log may give its start a name that is no commit; the first keep was then made on top of it.
        steps = [
            (
                find(keep.previous_commit) or (None if at else find(keep.commit, parent=True)),
                find(keep.commit),
            )
            for at, keep in enumerate(review.details)
        ]
        whole = [(before, after) for before, after in steps if before and after]
        if not whole:
            raise BadInput(
                f"{folder}: none of the log's keeps is a commit of the repository that holds this task"
            )
        limit = loop.project.task.budget.runs
        if limit and len(versions) * seeds > limit:
            cause = f"{len(versions)} commits on {seeds} seeds need {len(versions) * seeds} runs"
            raise loop.project.folder.fault(f"{cause}; raise `budget.runs`, or lower --seeds")
        notes = loop.checks.run_preflight(0).warnings
        scores = _measure(loop, versions, seeds)

        def gain(before: str, after: str) -> dict[str, Any]:
            return asdict(compare(list(zip(scores[before], scores[after], strict=True))))

        keeps = [
            {"commit": keep.commit, "gain": gain(before, after), "missing": None}
            if before and after
            else {"commit": keep.commit, "gain": None, "missing": MISSING}
            for keep, (before, after) in zip(review.details, steps, strict=True)
        ]
        pin = next((pin for files in versions.values() for pin in pinned_seeds(texts(files))), None)
        if pin:
            notes.append(
                f"A seed is still hard-coded ({pin.file}:{pin.line}), so the gains hold for that seed alone."
            )
        notes.append(
            "Each interval stands alone: of keeps that gained nothing, one in forty will seem to hold."
        )
        notes.append("These are the log's own development data, and say nothing of new data.")
        facts: dict[str, Any] = {"seeds": seeds, "scoring": loop.project.task.score.scoring, "notes": notes}
        facts |= {"sandbox": loop.job.sandbox.name, "unenforced": loop.project.unenforced(loop.job.sandbox)}
        return facts | {"gain": gain(whole[0][0], whole[-1][1]), "keeps": keeps}


def _measure(loop: OpenLoop, versions: dict[str, Files], seeds: int) -> dict[str, list[Score]]:
    """Seed by seed and back and forth, so that a drift in the machine's speed favours none."""
    spec = loop.project.task.score
    scores = {version: list[Score]() for version in versions}
    for index in range(seeds):
        fresh = loop.journal.seeds.of("recheck", 0, index)
        loop.progress.doing(f"Scoring {len(versions)} commits: seed {index + 1} of {seeds}")
        for version in list(versions)[:: -1 if index % 2 else 1]:
            result = loop.scorer.run(versions[version], fresh)
            loop.journal.record_run(RecheckRun, result, fresh, version=version)
            value = spec.sign * result.metrics[spec.metric] if result.ok else None
            scores[version].append(Score(0, index, value))
    return scores
