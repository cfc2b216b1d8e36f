"""The score card as a page."""

from collections.abc import Mapping
from pathlib import Path

from markupsafe import Markup

from assay.bench.events import BenchStarted, WorkDone
from assay.bench.report.attempts import entries_of, rows_of
from assay.bench.results import card_text
from assay.bench.results.card import Card, card_of
from assay.bench.results.history import read_record
from assay.bench.running.plan import Turn
from assay.core.ledger import Ledger
from assay.pages.frame import render
from assay.text.transcript import TranscriptEntry

PRINTED = 1_000_000  # characters of all transcripts together


def page(folder: Path) -> str:
    card = card_of(read_record(folder))
    with Ledger(folder) as ledger:
        turns = [Turn(*turn) for start in ledger.read(BenchStarted) for turn in start.turns]
        works = {work.turn: work.event_id for work in ledger.read(WorkDone)}
        # Of a solution that was changed, the later.
        events = {
            (turn.who, turn.task, turn.number): works[turn.name] for turn in turns if turn.name in works
        }
        transcripts = {
            key: entries_of(ledger.attachment(event, "log").decode(errors="replace"), PRINTED // len(events))
            for key, event in events.items()
        }
    entrant = turns[0].who
    own = {(task, number): each for (who, task, number), each in transcripts.items() if who == entrant}
    solutions = {task: each for (who, task, _), each in transcripts.items() if who != entrant and each}
    return draw(card, own, solutions)


def draw(
    card: Card,
    transcripts: Mapping[tuple[str, int], list[TranscriptEntry]] | None = None,
    solutions: Mapping[str, list[TranscriptEntry]] | None = None,
) -> str:
    """A saved card has no transcripts, of attempts or of solutions."""
    return render(
        __name__,
        "card.html",
        card=card,
        card_text=card_text,
        chart=card["stamina"] and _stamina(card),
        attempts=rows_of(card),
        transcripts=transcripts or {},
        solutions=solutions or {},
    )


def _stamina(card: Card) -> Markup:
    from assay.pages.charts import ACCENT, Chart

    last = card["stamina"][-1]["seconds"]
    unit, name = (3600, "hours") if last > 7200 else (60, "minutes") if last > 120 else (1, "seconds")
    times = [0, *(point["seconds"] / unit for point in card["stamina"])]
    scores = [0, *(100 * point["score"] for point in card["stamina"])]
    chart = Chart(5.2, 2.6)
    with chart.drawing() as axes:
        axes.step(times, scores, "o-", where="post", color=ACCENT, linewidth=2, ms=4, clip_on=False)
        axes.set(xlabel=f"{name} of work", ylabel="score (%)", ylim=(0, 100), xlim=(0, None))
    return chart.svg
