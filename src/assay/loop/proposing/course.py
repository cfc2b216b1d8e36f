"""Where the next try starts: where the strategy says, a try that crashed, or further back on a plateau."""

import itertools
from collections.abc import Mapping

from assay.loop.proposing.proposal import Request
from assay.loop.proposing.proposers import Proposers
from assay.loop.record.history import History
from assay.loop.record.journal import Journal
from assay.loop.strategy import TUNER
from assay.loop.task.spec import Task

REPAIRS = 2  # in a row
DETOUR_SHARE = 0.25  # of the tries before a plateau stops the run
DETOUR_LENGTH = 4  # tries for a different approach to catch up in


def plan(journal: Journal, task: Task, proposers: Proposers, under_way: Mapping[int, Request]) -> Request:
    history = journal.history
    number = history.free_number(under_way)
    parent, proposer, island, inspirations = journal.strategy.plan(number)
    # A panel's failure is the judges', and no repair of the document would fix it.
    if proposers.seated[proposer].uses_model and not task.score.panel and _wants_repair(history, under_way):
        return Request(number, history.latest, "repair", proposer, history.tries[history.latest].island)
    if island is not None:  # a population takes its own detours
        return Request(
            number, parent, "polish" if proposer == TUNER else "improve", proposer, island, inspirations
        )
    if (further_back := _detour(history, task.plateau)) is None:
        return Request(number, parent, "improve", proposer)
    return Request(number, further_back if task.proposer else parent, "detour", proposer)  # the tuner leaps


def _wants_repair(history: History, under_way: Mapping[int, Request]) -> bool:
    last = history.tries[history.latest]
    if last.status != "crash" or not last.version or last.scale != history.scale.number:
        return False
    begun = [each.parent for each in under_way.values()] + [history.tries[n].parent for n in history.waiting]
    repairs = itertools.takewhile(lambda tried: tried.aim == "repair", history.lineage(last.number))
    return len(list(repairs)) < REPAIRS and last.number not in begun


def _detour(history: History, plateau: int) -> int | None:
    patience = max(1, plateau - max(1, int(plateau * DETOUR_SHARE)))
    if not plateau or history.idle < patience:
        return None
    detour, along = divmod(history.idle - patience, DETOUR_LENGTH)
    if recent := [tried.number for tried in history.recent(along) if history.scores.get(tried.number)]:
        return max(recent, key=lambda n: history.scale.sign * (history.score(n) or 0))
    earlier = [keep.previous for keep in reversed(history.keeps[-10:]) if keep.previous]
    return next(itertools.islice(itertools.cycle([0, *earlier]), detour, None))
