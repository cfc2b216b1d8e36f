"""The score card as a page."""

from pathlib import Path

from markupsafe import Markup

from assay.bench import wording
from assay.bench.card import Card, card_of
from assay.bench.history import read_record
from assay.pages.frame import render


def page(folder: Path) -> str:
    return draw(card_of(read_record(folder)))


def draw(card: Card) -> str:
    return render(__name__, "card.html", card=card, wording=wording, chart=card["stamina"] and _stamina(card))


def _stamina(card: Card) -> Markup:
    from assay.pages.charts import ACCENT, Chart

    last = card["stamina"][-1]["seconds"]
    unit, name = (3600, "hours") if last > 7200 else (60, "minutes") if last > 120 else (1, "seconds")
    times = [0, *(point["seconds"] / unit for point in card["stamina"])]
    scores = [0, *(100 * point["score"] for point in card["stamina"])]
    with (chart := Chart(5.2, 2.6)).drawing() as axes:
        axes.step(times, scores, "o-", where="post", color=ACCENT, linewidth=2, ms=4, clip_on=False)
        axes.set(xlabel=f"{name} of work", ylabel="score (%)", ylim=(0, 100), xlim=(0, None))
    return chart.svg
