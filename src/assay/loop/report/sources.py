"""Where the gain came from: the best's lineage, the islands, and each proposer's share."""

from collections import Counter, defaultdict
from typing import Any

from assay.core.ledger import Ledger
from assay.loop.record.events import IslandCensus, ScorerVersion
from assay.loop.record.history import History, Try

ANCESTORS = 30


def sources(ledger: Ledger, history: History) -> dict[str, Any]:
    """A part is empty where it would say nothing: one lead and one proposer have only their keeps to show."""
    scorer_version = ledger.newest(ScorerVersion)
    census = scorer_version and ledger.newest(IslandCensus, after=scorer_version.event_id)
    line = list(history.lineage(history.best))
    tries = history.recent(history.count)
    branched = history.best and (census or any(tried.edits for tried in line))
    return {
        "lineage": line[:ANCESTORS] if branched else [],
        "generations": len(line) - 1,
        "islands": _islands(census.islands, history, tries) if census else [],
        "proposers": _proposers(tries, line),
    }


def _islands(census: list[dict[str, Any]], history: History, tries: list[Try]) -> list[dict[str, Any]]:
    made = Counter(tried.island for tried in tries)
    return [
        island | {"tries": made[number], "top": history.tries[island["top"]]}
        for number, island in enumerate(census)
    ]


def _proposers(tries: list[Try], line: list[Try]) -> list[dict[str, Any]]:
    work = defaultdict(list)
    for tried in tries:
        work[tried.by].append(tried)
    work.pop("", None)
    inherited = {number for tried in line for number in (tried.number, *tried.edits)}
    return [
        {
            "name": name,
            "tries": len(own),
            "share": len(own) / sum(map(len, work.values())),
            "failed": sum(tried.failed for tried in own),
            "inherited": sum(tried.number in inherited for tried in own),
            "usd": sum(tried.usd for tried in own),
            "seconds": sum(tried.seconds for tried in own),
        }
        for name, own in sorted(work.items(), key=lambda item: -len(item[1]))
        if len(work) > 1
    ]
