"""Sharing a limited number of characters fairly among claims, and within a claim among its parts."""

import zlib
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from assay.audit.logbook.content import ClaimEntry, LoggedRun, clean
from assay.text.words import count, one_line

T = TypeVar("T")
LONGEST_CAPTION = 300


@dataclass(frozen=True)
class Excerpt:
    """An entry as far as there is room for it, and a sentence on what that cost, if anything."""

    entry: ClaimEntry
    note: str = ""


@dataclass(frozen=True)
class _Allowance:
    code: int  # characters of each script and output
    prose: int  # characters of each exhibit, command, field and line of history
    items: int  # how many runs, scripts of a run, exhibits, rows and lines of history


# What gives way, in order, and how far. A claim, its verdict and its reason never do.
_STEPS = (("code", 600), ("prose", 2000), ("code", 200), ("prose", 200), ("items", 0))
_LEAST = _Allowance(200, 200, 0)
Size = Callable[[Excerpt], int]


def least(entry: ClaimEntry, size: Size) -> int:
    return min(size(_within(entry, _LEAST)), size(Excerpt(entry)))


def fit(entries: Sequence[ClaimEntry], room: int, size: Size) -> list[Excerpt]:
    """Every claim may use the same number of characters; what short ones leave goes to the rest."""
    needs = [(least(entry, size), size(Excerpt(entry))) for entry in entries]
    level = _largest(0, room, lambda level: sum(max(low, min(whole, level)) for low, whole in needs) <= room)
    return [
        Excerpt(entry) if whole <= max(low, level) else _shortened(entry, max(low, level), size)
        for entry, (low, whole) in zip(entries, needs, strict=True)
    ]


def _shortened(entry: ClaimEntry, share: int, size: Size) -> Excerpt:
    def give_way(allowed: _Allowance, what: str, floor: int) -> _Allowance:
        def fits(amount: int) -> bool:
            return size(_within(entry, replace(allowed, **{what: amount}))) <= share

        most = _largest(floor, getattr(allowed, what), fits) if fits(floor) else floor
        return replace(allowed, **{what: most})

    lists = (entry.runs, entry.exhibits, entry.table, entry.history, *(run.scripts for run in entry.runs))
    allowed = _Allowance(max(share, 2000), max(share, 2000), max(map(len, lists)))
    for what, floor in _STEPS:
        allowed = give_way(allowed, what, floor)
        excerpt = _within(entry, allowed)
        if size(excerpt) <= share:
            break
    return excerpt


def _largest(low: int, high: int, fits: Callable[[int], bool]) -> int:
    return low + bisect_right(range(low + 1, high + 1), False, key=lambda amount: not fits(amount))


def _within(entry: ClaimEntry, allowed: _Allowance) -> Excerpt:
    def last(items: Sequence[T]) -> Sequence[T]:
        return items[max(0, len(items) - allowed.items) :]

    def run(whole: LoggedRun) -> LoggedRun:
        scripts = list(whole.scripts.items())[: allowed.items]
        return replace(
            whole,
            command=_cut(whole.command, allowed.prose),
            scripts={name: _cut(text, allowed.code) for name, text in scripts},
            output=_cut(whole.output, allowed.code),
        )

    rows = entry.table[: allowed.items + 1] if allowed.items else []
    kept = replace(
        entry,
        exhibits=[
            replace(each, text=_cut(each.text, allowed.prose)) for each in entry.exhibits[: allowed.items]
        ],
        table=[[_cut(text, allowed.prose) for text in row] for row in rows],
        runs=[run(each) for each in last(entry.runs)],
        history=[_cut(text, allowed.prose) for text in last(entry.history)],
    )
    scripts = sum(max(0, len(each.scripts) - allowed.items) for each in last(entry.runs))
    missing = (
        (len(entry.runs) - len(kept.runs), "earlier run", ""),
        (scripts, "script", ""),
        (len(entry.exhibits) - len(kept.exhibits), "exhibit", ""),
        (len(entry.table[1:]) - len(kept.table[1:]), "row of the table", "rows of the table"),
        (len(entry.history) - len(kept.history), "earlier line of history", "earlier lines of history"),
    )
    left_out = ", ".join(count(*each) for each in missing if each[0])
    return Excerpt(kept, f"Shortened to fit{f', leaving out {left_out}' if left_out else ''}.")


def _cut(text: str, limit: int) -> str:
    """The start says what it is, and the end how it came out."""
    if len(text) <= limit + 60:  # the notice would be longer than what it replaced
        return text
    head = text[: limit // 2]
    tail = text[len(text) - limit // 2 :]
    head = head.rpartition("\n")[0] or head
    tail = tail.partition("\n")[2] or tail
    gone = text[len(head) : len(text) - len(tail)]
    checksum = zlib.crc32(gone.encode())  # or two scripts that differ only here would pass for one
    return clean(f"{head}\n[… {len(gone):,} characters left out, CRC {checksum:08x} …]\n{tail}")


def caption(text: str) -> str:
    return one_line(text, LONGEST_CAPTION) or "Untitled"
