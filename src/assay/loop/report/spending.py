"""What a loop has used of each budget, and what each model cost."""

from collections import defaultdict
from typing import Any

from assay.core.ledger import Ledger
from assay.loop.record.history import History
from assay.loop.results.log import calls_of
from assay.text.words import duration


def budget_rows(status: dict[str, Any], history: History, budget: dict[str, Any]) -> list[list[str]]:
    usd = "unknown: a model has no price" if status["usd"] is None else f"${status['usd']:,.2f}"
    return [
        *(
            [key, f"{status[key]:,}", f"{budget[key]:,}" if budget[key] else "none"]
            for key in ("tries", "runs")
        ),
        ["time", duration(history.seconds), duration(budget["time"]) if budget["time"] else "none"],
        ["usd", usd, "none" if budget["usd"] is None else f"${budget['usd']:,.2f}"],
    ]


def model_rows(ledger: Ledger) -> list[list[str]]:
    calls = defaultdict(list)
    for call in calls_of(ledger):
        calls[call["model"]].append(call)
    return [
        [
            model,
            f"{len(made):,}",
            *(f"{sum((call['tokens'] or {}).get(way, 0) for call in made):,}" for way in ("input", "output")),
            "no price" if made[-1]["usd"] is None else f"${sum(call['usd'] or 0 for call in made):,.2f}",
        ]
        for model, made in calls.items()
    ]
