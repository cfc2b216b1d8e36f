"""Whether a gain may be the luck of a hard-coded seed. Repeats cannot show that, since they all have that seed."""

import math
from typing import Any

from assay.loop.record.events import SeedsProbed
from assay.loop.record.journal import Journal
from assay.loop.scoring.result import Scoring
from assay.loop.task.fixed_seeds import OFFER, places
from assay.loop.task.project import Project
from assay.progress import Progress

OTHER_SEEDS = 3


def probe_seeds(
    journal: Journal, project: Project, scorer: Scoring, progress: Progress, best: int, gain: float
) -> None:
    """Records whether the best's gain is the same with its hard-coded seeds changed."""
    score, scorer_version = project.task.score, journal.history.scorer_version
    if (
        score.panel
        or score.vary_seeds
        or score.is_timing(scorer_version.unit or "")
        or _latest(journal, best)
    ):
        return
    versions = [project.start, journal.files(best)]
    pinned = project.fixed_seeds.of_candidate(versions[1]) or project.fixed_seeds.of_candidate(versions[0])
    if not pinned or (journal.rule.noise and scorer_version.reads_seed):
        return

    def is_the_same(index: int) -> bool:
        progress.doing(f"Try {best}: scoring with the hard-coded seed changed")
        seeds = journal.seeds.of("probe", best, index)
        before, after = (scorer.probe("seeds", version, seeds) for version in versions)
        if not before.ok or not after.ok:
            return False
        return math.isclose(score.sign * (after.metrics[score.metric] - before.metrics[score.metric]), gain)

    matters = bool(journal.rule.noise) or not all(map(is_the_same, range(OTHER_SEEDS)))
    journal.record(SeedsProbed(number=best, places=places(pinned), matters=matters))


def with_seed_luck(journal: Journal, gain: dict[str, Any]) -> dict[str, Any]:
    """For a gain of the best's, on any data."""
    scorer_version = journal.history.scorer_version
    probed = _latest(journal, journal.history.best)
    if probed is None:
        fixed = ", ".join(f"{pin.file}:{pin.line}" for pin in scorer_version.pinned[:3])
        has_note = fixed and not journal.history.timed
        return gain | {"note": f"A seed is hard-coded ({fixed}), and was never varied." if has_note else None}
    if not probed.matters:
        return gain | {"note": None}
    blocked = gain["blocked"] or f"it may be the luck of a hard-coded seed ({probed.places})"
    note = f"A seed is hard-coded ({probed.places}). {OFFER}"
    return gain | {"established": False, "blocked": blocked, "note": note}


def _latest(journal: Journal, best: int) -> SeedsProbed | None:
    return journal.ledger.newest(SeedsProbed, after=journal.history.scorer_version.event_id, number=best)
