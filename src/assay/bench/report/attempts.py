"""The page's row for each attempt: what it scored, why, and what the agent did."""

from collections.abc import Mapping
from typing import NamedTuple

from assay.bench.results.card import Card
from assay.bench.results.card_text import percent, reason_for
from assay.core.ledger.store import clip
from assay.text.transcript import TranscriptEntry, read_transcript
from assay.text.words import duration

SHORTEST_ENTRY = 400  # characters; rather than cut entries below this, some are left out


class AttemptRow(NamedTuple):
    task: str
    number: int
    score: str
    reason: str
    time: str = ""
    image: str | None = None
    checks: Mapping[str, str] = {}

    @property
    def right(self) -> list[str]:
        return [name for name, fault in self.checks.items() if not fault]

    @property
    def wrong(self) -> dict[str, str]:
        return {name: fault for name, fault in self.checks.items() if fault}


def rows_of(card: Card) -> list[AttemptRow]:
    rows = [
        AttemptRow(
            attempt["task"],
            attempt["number"],
            percent(attempt["score"]),
            reason_for(attempt),
            "" if attempt["seconds"] is None else duration(attempt["seconds"]),
            attempt["image"],
            attempt["checks"] or _older_checks(attempt),
        )
        for attempt in card["attempts"]
    ]
    rows += [
        AttemptRow(each["task"], each["number"], "left out", each["reason"]) for each in card["left_out"]
    ]
    return sorted(rows, key=lambda row: (row.task, row.number))


def _older_checks(attempt: Card) -> dict[str, str]:
    """A card that was saved without `checks` still says which of ReplicationBench's results passed."""
    passed = attempt["details"].get("passed")
    if not isinstance(passed, dict):
        return {}
    return {name: "" if is_right else "wrong" for name, is_right in passed.items()}


def entries_of(log: str, room: int) -> list[TranscriptEntry]:
    """A transcript's turns, in about this many characters. Its beginning and its end are kept."""
    entries = read_transcript(log)
    if sum(len(entry.text) for entry in entries) <= room:
        return entries
    half = max(1, room // SHORTEST_ENTRY // 2)
    excess = len(entries) - 2 * half
    if excess > 0:
        entries = [
            *entries[:half],
            TranscriptEntry("output", f"[{excess:,} turns left out]"),
            *entries[-half:],
        ]
    share = max(SHORTEST_ENTRY, room // len(entries))
    return [entry._replace(text=clip(entry.text, share)) for entry in entries]
