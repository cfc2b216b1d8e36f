"""Whether a gain may be the luck of a hard-coded seed. Repeats cannot show that, since they all have that seed."""

import math
from typing import Any

from assay.loop.record.events import SeedsProbed
from assay.loop.session import Session
from assay.loop.task.fixed_seeds import OFFER, places

OTHER_SEEDS = 3


def probe_seeds(session: Session, best: int, gain: float) -> None:
    """Records whether the best's gain is the same with its hard-coded seeds changed."""
    score, scale = session.task.score, session.history.scale
    if score.panel or score.vary_seeds or score.is_timing(scale.unit or "") or _latest(session, best):
        return
    versions = [session.start, session.files(best)]
    pinned = session.fixed_seeds.of_candidate(versions[1]) or session.fixed_seeds.of_candidate(versions[0])
    if not pinned or (session.search.noise and scale.reads_seed):
        return

    def is_the_same(index: int) -> bool:
        session.progress.doing(f"Try {best}: scoring with the hard-coded seed changed")
        seeds = session.seeds.of("probe", best, index)
        before, after = (session.scorer.probe("seeds", version, seeds) for version in versions)
        if not before.ok or not after.ok:
            return False
        return math.isclose(score.sign * (after.metrics[score.metric] - before.metrics[score.metric]), gain)

    matters = bool(session.search.noise) or not all(map(is_the_same, range(OTHER_SEEDS)))
    session.record(SeedsProbed(number=best, places=places(pinned), matters=matters))


def with_seed_luck(session: Session, gain: dict[str, Any]) -> dict[str, Any]:
    """For a gain of the best's, on any data."""
    scale = session.history.scale
    probed = _latest(session, session.history.best)
    if probed is None:
        fixed = ", ".join(f"{pin.file}:{pin.line}" for pin in scale.pinned[:3])
        has_note = fixed and not session.history.timed
        return gain | {"note": f"A seed is hard-coded ({fixed}), and was never varied." if has_note else None}
    if not probed.matters:
        return gain | {"note": None}
    blocked = gain["blocked"] or f"it may be the luck of a hard-coded seed ({probed.places})"
    note = f"A seed is hard-coded ({probed.places}). {OFFER}"
    return gain | {"established": False, "blocked": blocked, "note": note}


def _latest(session: Session, best: int) -> SeedsProbed | None:
    return session.ledger.newest(SeedsProbed, after=session.history.scale.event_id, number=best)
