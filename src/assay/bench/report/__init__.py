"""The score card as a page."""

from pathlib import Path

from markupsafe import Markup

from assay.bench.events import WorkDone
from assay.bench.results import card_text
from assay.bench.results.card import Card, card_of
from assay.bench.results.history import read_record
from assay.core.ledger import Ledger
from assay.core.ledger.store import clip
from assay.pages.frame import render

PRINTED = 1_000_000  # characters of all transcripts together


def page(folder: Path) -> str:
    card = card_of(read_record(folder))
    with Ledger(folder) as ledger:
        works = {work.turn: work.event_id for work in ledger.read(WorkDone)}
        logs = {
            turn: clip(ledger.attachment(event, "log").decode(errors="replace"), PRINTED // len(works))
            for turn, event in works.items()
        }
    return draw(card, logs)


def draw(card: Card, logs: dict[str, str] | None = None) -> str:
    """A saved card has no `logs`."""
    chart = card["stamina"] and _stamina(card)
    return render(__name__, "card.html", card=card, card_text=card_text, chart=chart, logs=logs or {})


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
