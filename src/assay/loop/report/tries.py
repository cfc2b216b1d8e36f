"""The viewer's pages of a loop: all its tries, and one try with its lineage, diff and transcripts."""

from itertools import islice
from pathlib import Path

from assay.core.ledger.store import clip
from assay.core.ledger.versions import Versions
from assay.loop.report.diffs import coloured
from assay.loop.report.following import history_of
from assay.loop.results.log import chosen, outputs_of
from assay.loop.results.status import open_ledger
from assay.pages.frame import render

PAGE, RELATIVES, EVENTS, OUTPUT_CHARACTERS = 200, 50, 40, 200_000


def tries_page(folder: Path, first: int) -> str:
    with open_ledger(folder) as ledger:
        history = history_of(ledger)
    tries = [history.tries[number] for number in range(first, first + PAGE) if number in history.tries]
    last = max(history.tries)
    return render(__package__, "tries.html", history=history, tries=tries, first=first, last=last, page=PAGE)


def try_page(folder: Path, number: int) -> str:
    with open_ledger(folder) as ledger, ledger.together():
        history, versions = history_of(ledger), Versions(ledger.state)
        tried, events = chosen(history, number), outputs_of(ledger, number)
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
