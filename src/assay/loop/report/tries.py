"""The viewer's pages of a loop: all its tries, and one try with its lineage, diff and transcripts."""

import functools
from itertools import islice
from pathlib import Path

from assay.core.ledger import Ledger
from assay.core.ledger.store import clip
from assay.core.ledger.versions import Versions
from assay.loop.record.events import LoopBegan
from assay.loop.record.history import History
from assay.loop.results.log import chosen, outputs_of
from assay.loop.results.status import open_ledger
from assay.pages.frame import is_live, render

LINES, WIDTH = 400, 2000
KINDS = {"---": "place", "+++": "place", "@@": "place", "+": "added", "-": "removed", "": ""}


PAGE, RELATIVES, EVENTS, OUTPUT_CHARACTERS = 200, 50, 40, 200_000


def tries_page(folder: Path, first: int) -> str:
    with open_ledger(folder) as ledger:
        history = history_of(ledger)
    tries = [history.tries[number] for number in range(first, first + PAGE) if number in history.tries]
    last = max(history.tries)
    return render(__package__, "tries.html", history=history, tries=tries, first=first, last=last, page=PAGE)


def try_page(folder: Path, number: int) -> str:
    with open_ledger(folder) as ledger, ledger.together():
        history = history_of(ledger)
        versions = Versions(ledger.state)
        tried = chosen(history, number)
        events = outputs_of(ledger, number)
    parent = history.tries[tried.parent or 0]
    for event in events:
        event["outputs"] = {name: clip(text, OUTPUT_CHARACTERS) for name, text in event["outputs"].items()}
    return render(
        __package__,
        "try.html",
        history=history,
        tried=tried,
        ancestors=list(islice(history.lineage(number), 1, RELATIVES + 1)),
        children=list(
            islice((t for t in history.tries.values() if t.number and t.parent == number), RELATIVES)
        ),
        diff=coloured(versions.diff(parent.version, tried.version))
        if tried.version and parent.version
        else [],
        events=events[:EVENTS],
        more=max(0, len(events) - EVENTS),
        most=RELATIVES,
    )


def coloured(diff: str) -> list[tuple[str, str]]:
    """Each line with its class."""
    lines = diff.splitlines()
    shown = [
        (next(KINDS[mark] for mark in KINDS if line.startswith(mark)), line[:WIDTH]) for line in lines[:LINES]
    ]
    return shown + ([("place", f"… and {len(lines) - LINES:,} more lines")] if len(lines) > LINES else [])


def history_of(ledger: Ledger) -> History:
    job = ledger.newest(LoopBegan)
    if job and is_live():
        return _followed(ledger.state, job.salt).catch_up(ledger)
    return History.of(ledger)


@functools.lru_cache(maxsize=1)
def _followed(state: Path, salt: str) -> History:
    return History()
