"""Where the next try starts: the lead, a try that crashed, or further back on a plateau."""

import itertools

from assay.loop.history import History
from assay.loop.proposing.proposal import Request

REPAIRS = 2  # in a row
DETOUR_SHARE = 0.25  # of the tries before a plateau stops the run
DETOUR_LENGTH = 4  # tries for a different approach to catch up in


def plan(history: History, lead: int, plateau: int, can_repair: bool) -> Request:
    number, last = history.count + 1, history.tries[-1]
    repairs = sum(tried.aim == "repair" for tried in history.tries[-REPAIRS:])
    current = last.scale == history.scale["scale"]
    if can_repair and last.status == "crash" and last.version and current and repairs < REPAIRS:
        return Request(number, last.number, "repair")
    patience = plateau - max(1, int(plateau * DETOUR_SHARE))
    if not plateau or history.idle < max(1, patience):
        return Request(number, lead)
    detour, along = divmod(history.idle - max(1, patience), DETOUR_LENGTH)
    recent = [tried.number for tried in history.tries[number - along :] if history.scores.get(tried.number)]
    if recent:
        return Request(number, max(recent, key=lambda n: history.scale["sign"] * history.score(n)), "detour")
    earlier = [keep.previous for keep in reversed(history.keeps[-10:]) if keep.previous]
    return Request(number, next(itertools.islice(itertools.cycle([0, *earlier]), detour, None)), "detour")
