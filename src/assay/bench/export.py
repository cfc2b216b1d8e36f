"""A run as tables of flat rows."""

from pathlib import Path
from typing import Any

from assay.bench.results.card import card_of
from assay.bench.results.history import read_record


def tables(folder: Path) -> dict[str, list[dict[str, Any]]]:
    """Every row with a score names its benchmark and variant; `score` holds the rest of the protocol."""
    record = read_record(folder)
    card = card_of(record)
    protocol = record.protocol
    label = {"benchmark": protocol.benchmark, "variant": protocol.variant}
    figures = {name: value for name, value in card.items() if isinstance(value, str | int | float)}
    attempts = [(label | {"task": each.task, "number": each.number}, each) for each in record.attempts]
    flat = {"score", "corrected", "answered", "seconds", "ended", "reason", "image"}
    return {
        "score": [protocol.model_dump(exclude={"keys"}) | {"tasks": " ".join(protocol.tasks)} | figures],
        "attempts": [row | each.model_dump(include=flat) | each.parts for row, each in attempts],
        "quirks": [row | quirk.model_dump() for row, each in attempts for quirk in each.quirks],
        "checkpoints": [
            row | {"seconds": seconds, "score": score}
            for row, each in attempts
            for seconds, score in each.checkpoints
        ],
        "checks": [
            row | {"name": name, "right": not fault, "fault": fault}
            for row, each in attempts
            for name, fault in each.checks.items()
        ],
        "verdicts": [row | verdict for row, each in attempts for verdict in each.details.get("verdicts", ())],
        "left_out": [absence.model_dump() for absence in record.left_out],
    }
