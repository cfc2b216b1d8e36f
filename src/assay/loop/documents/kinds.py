"""What moved the score: each edit's kind, and the mean change for each kind."""

import math
import statistics
from pathlib import Path
from typing import Any, get_args

from assay.core.ledger import Ledger
from assay.errors import BadInput
from assay.judges import EditKind
from assay.loop.record.events import Labelled
from assay.loop.record.history import History
from assay.loop.results.log import chosen
from assay.loop.results.status import open_ledger
from assay.secrets import Secrets

KINDS = get_args(EditKind)


def relabel(folder: Path, number: int, kind: str) -> str | None:
    """Records the user's label beside the model's. Returns the label that stood."""
    with open_ledger(folder), Ledger(folder, Secrets()) as ledger:
        history = History.of(ledger)
        tried = chosen(history, number)
        if history.scorer_version.scoring != "judged" or not number or not tried.metrics:
            raise BadInput(f"try {number} is not an edit that a panel scored, so it has no kind")
        ledger.record(Labelled(number=number, kind=kind))
        return tried.kind


def changes_by_kind(history: History, noise: float | None) -> list[dict[str, Any]]:
    """Each try's first score less its parent's, under the current scorer version.

    A parent was picked for its first score, so its later runs stand for it where it has any.
    """
    changes: dict[str, list[tuple[float, bool]]] = {kind: [] for kind in (*KINDS, "unlabelled")}
    for tried in history.recent(history.count - history.version_since):
        own, parents = (list(history.scores.get(n or 0, {}).values()) for n in (tried.number, tried.parent))
        if own and parents:
            before = statistics.fmean(parents[1:] if tried.parent and parents[1:] else parents)
            changes[tried.kind or "unlabelled"].append((own[0] - before, tried.relabelled))
    return [
        {
            "kind": kind,
            "edits": len(found),
            "corrected": sum(relabelled for _, relabelled in found),
            "change": statistics.fmean(change for change, _ in found),
            # Edits share parents, whose luck does not average out.
            "noise": None if noise is None else noise * math.sqrt(1 + 1 / len(found)),
        }
        for kind, found in changes.items()
        if found
    ]
