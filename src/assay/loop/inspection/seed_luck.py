"""Whether a gain may be the luck of a hard-coded seed. Repeats cannot show that, since they all have that seed."""

import math
from typing import Any

from assay.loop.record.events import SeedsProbed
from assay.loop.record.journal import Journal
from assay.loop.rule import Score, compare
from assay.loop.scoring.result import Scoring
from assay.loop.task.fixed_seeds import OFFER, places
from assay.loop.task.project import Project
from assay.progress import Progress

OTHER_SEEDS = 3
OTHER_SEEDS_IN_NOISE = 5


def probe_seeds(
    journal: Journal, project: Project, scorer: Scoring, progress: Progress, best: int, gain: float
) -> None:
    """Records whether the best's gain holds with its hard-coded seeds changed."""
    score = project.task.score
    scorer_version = journal.history.scorer_version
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

    def run_pair(index: int) -> tuple[Score, Score]:
        progress.doing(f"Try {best}: scoring with the hard-coded seed changed")
        seeds = journal.seeds.of("probe", best, index)
        results = (scorer.probe("seeds", version, seeds) for version in versions)
        before, after = (score.sign * each.metrics[score.metric] if each.ok else None for each in results)
        return Score(0, index, before), Score(best, index, after)

    def is_the_same(index: int) -> bool:
        before, after = (each.value for each in run_pair(index))
        return before is not None and after is not None and math.isclose(after - before, gain)

    if journal.rule.noise:
        pairs = [run_pair(index) for index in range(OTHER_SEEDS_IN_NOISE)]
        matters = not compare(pairs, noise=journal.rule.noise).established
    else:
        matters = not all(map(is_the_same, range(OTHER_SEEDS)))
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
