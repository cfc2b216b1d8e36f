"""From the entries of a loop that keeps or discards each try, to rows in segments.

Agents write these logs, so any entry may be odd. It is then left out with a note, and the rest are read.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from assay.errors import BadInput
from assay.integrations.recheck.direction import better, count_votes, find_direction
from assay.integrations.recheck.rows import Direction, Goal, Log, Row, Status
from assay.integrations.recheck.statuses import is_plain, read_status
from assay.text.words import listed

_MOST_NOTES = 20
# `baseline` and `new baseline: other data`, but not `baseline with dropout` or `baseline + dropout`.
_BASELINE = re.compile(r"\W*(?:(?:new|fresh) |re-?)?baseline\s*(?:$|[:(\]\u2013\u2014]|- |on |after )", re.I)


@dataclass(frozen=True)
class LoggedTry:
    line: int
    commit: str
    description: str
    status: Status
    value: float | None = None
    metric: str = "metric"
    chosen: str = ""  # why this is the metric
    stated: Direction | None = None
    opens: bool = False  # the log begins anew here


class Oddities:
    """What had to be said about single lines, gathered by cause."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[str, list[str]] = defaultdict(list)
        self._unknown: list[str] = []

    def add(self, line: int, remark: str) -> None:
        self._lines[remark].append(str(line))

    def status(self, line: int, text: str, column: str = "status") -> Status | None:
        status = read_status(text, column)
        if status is None:
            self._unknown.append(repr(text[:40]))
            self.add(line, f"left out, since the status {text[:40]!r} is not keep, discard or crash")
        elif not is_plain(text):
            self.add(line, f"the status {text[:40]!r} was read as {status}")
        return status

    def check_statuses(self, entries: list[LoggedTry]) -> None:
        """Where the unknown words outnumber the known, or may be all the keeps, the rest means nothing."""
        decided = [entry for entry in entries if entry.status != "crash"]
        has_keeps = any(entry.status == "keep" for entry in entries)
        if len(self._unknown) > (len(decided) if has_keeps else min(len(decided), 1)):
            words = listed(list(dict.fromkeys(self._unknown)))
            raise BadInput(
                f"{self.path}: the statuses ({words}) do not say which tries were kept; "
                "write keep, discard or crash"
            )

    def notes(self) -> list[str]:
        notes = [
            f"{'Line' if len(lines) == 1 else 'Lines'} {listed(lines)}: {remark}."
            for remark, lines in self._lines.items()
        ]
        if len(notes) > _MOST_NOTES:
            rest = [line for lines in list(self._lines.values())[_MOST_NOTES:] for line in lines]
            notes[_MOST_NOTES:] = [f"Odd in other ways, and perhaps left out: lines {listed(rest)}."]
        return notes


def says_baseline(text: str) -> bool:
    return bool(_BASELINE.match(text[:200]))


def build_log(name: str, entries: list[LoggedTry], oddities: Oddities, direction: Direction | None) -> Log:
    entries = _without_placeholders(entries)
    segments = split_segments(entries)
    rows_by_segment = [rows_of(segment, number) for number, segment in enumerate(segments)]
    for entry in entries:
        if entry.value is None and entry.status in ("start", "keep"):
            oddities.add(entry.line, "kept with no score, so left out; a later keep's gain may include it")
    for segment in segments[1:]:
        oddities.add(segment[0].line, "the log starts again, and no gain is measured across a new start")
    alike: dict[tuple[str, Direction | None], list[Row]] = defaultdict(list)
    for segment, rows in zip(segments, rows_by_segment, strict=True):
        alike[segment[0].metric, segment[0].stated] += rows
    ways = {key: _way(oddities.path, rows, *key, direction) for key, rows in alike.items()}
    goals = []
    for first, *_ in segments:
        way, why = ways[first.metric, first.stated]
        goals.append(Goal(first.metric, way, f"The metric is `{first.metric}`, {first.chosen}. {why}"))
    return Log(name, [row for rows in rows_by_segment for row in rows], goals, oddities.notes())


def split_segments(entries: list[LoggedTry]) -> list[list[LoggedTry]]:
    """Stretches with a start of their own. One with no score is dropped."""
    segments: list[list[LoggedTry]] = []
    for entry in entries:
        if not segments or entry.opens or entry.status == "start" or _differs(entry, segments[-1][0]):
            segments.append([])
        segments[-1].append(entry)
    return [segment for segment in segments if any(entry.value is not None for entry in segment)]


def rows_of(segment: list[LoggedTry], number: int) -> list[Row]:
    """The first keep with a score is the start."""
    rows = []
    has_start = False
    for entry in segment:
        status = entry.status
        if entry.value is None:
            status = "crash"
        elif not has_start and (status != "discard" or says_baseline(entry.description)):
            status = "start"
            has_start = True
        rows.append(Row(entry.commit, entry.value, status, entry.description, number))
    return rows


def _differs(entry: LoggedTry, other: LoggedTry) -> bool:
    return (entry.metric, entry.stated) != (other.metric, other.stated)


def _without_placeholders(entries: list[LoggedTry]) -> list[LoggedTry]:
    """These loops write 0 for "not measured". So it is, between two keeps that are on one side of it.

    A count, such as of failing tests, may well touch zero, and so may a score that ends there.
    """
    keeps = [entry for entry in entries if entry.status in ("start", "keep") and entry.value is not None]
    unmeasured = {entry.line for entry in entries if entry.metric == "val_bpb" and entry.value == 0}
    before = None
    zeros: list[int] = []
    for keep in keeps:
        if keep.opens or keep.status == "start":
            before = None
        if not keep.value:
            zeros.append(keep.line)
            continue
        if before and before * keep.value > 0 and (before % 1 or keep.value % 1):
            unmeasured.update(zeros)
        before = keep.value
        zeros = []
    return [replace(entry, value=None) if entry.line in unmeasured else entry for entry in entries]


def _way(
    path: Path, rows: list[Row], metric: str, stated: Direction | None, given: Direction | None
) -> tuple[Direction, str]:
    if given:
        return given, f"{better(given)}, as --direction says."
    found = find_direction(rows, metric, stated)
    if found:
        return found
    votes = count_votes(rows)
    raise BadInput(
        f"{path}: the log does not settle which way `{metric}` is better (of its keeps and discards, "
        f"{votes.up} say higher and {votes.down} lower); give --direction max or min"
    )
