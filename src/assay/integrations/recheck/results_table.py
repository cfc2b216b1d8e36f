"""The tables of karpathy/autoresearch, uditgoenka/autoresearch and their forks: a row for each try."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from assay.errors import BadInput
from assay.integrations.recheck import statuses
from assay.integrations.recheck.columns import COMMIT, COUNTER, choose_metric
from assay.integrations.recheck.direction import Votes, count_votes, read_direction
from assay.integrations.recheck.entries import (
    LoggedTry,
    Oddities,
    build_log,
    rows_of,
    says_baseline,
    split_segments,
)
from assay.integrations.recheck.rows import Direction, Log, score
from assay.text.tables import MISSING, NoHeader, Table, TableRecord, column_name, parse_tables

_PROSE = (
    "description",
    "desc",
    "change",
    "changes",
    "summary",
    "note",
    "notes",
    "hypothesis",
    "idea",
    "comment",
)
_SUMMARIES = ("total", "sum", "mean", "average")
_SAMPLE = 2000  # tries that are enough to choose the metric by
_UNIT = re.compile(r"(?<=\d) ?([^\W\d_][^\d\s]{0,11})$")


def read_results_table(path: Path, text: str, direction: Direction | None, metric: str | None) -> Log:
    column, tables = _parse(path, "\n".join(map(_with_tabs, text.split("\n"))))
    oddities = Oddities(path)
    tries = [_tries(table, column, oddities) for table in tables]
    oddities.check_statuses([entry for found in tries for _, entry in found])
    entries = []
    for table, found in zip(tables, tries, strict=True):
        if any(entry.status != "crash" for _, entry in found):
            table = replace(table, columns=[name for name in table.columns if name != column])
            entries += _scored(table, found, metric, oddities)
    is_udit = "iteration" in tables[0].columns or any(entry.stated for entry in entries)
    return build_log("uditgoenka/autoresearch" if is_udit else "autoresearch", entries, oddities, direction)


def _with_tabs(line: str) -> str:
    """A shell's `echo` may leave a row's tabs as they were typed."""
    if "\t" not in line and re.match(r"[^\\,;]*\\t.*\\t", line):
        return line.replace("\\t", "\t")
    return line


def _parse(path: Path, text: str) -> tuple[str, list[Table]]:
    """The name of the column of statuses, and the tables that have it."""
    for name in statuses.COLUMNS:
        try:
            return name, parse_tables(path, text, [name], _PROSE)
        except NoHeader:
            continue
    raise BadInput(
        f"{path}: no header near the top has a `status` column, which says what was kept; name the columns "
        "in a row, separated by tabs, commas or semicolons"
    )


def _tries(table: Table, column: str, oddities: Oddities) -> list[tuple[TableRecord, LoggedTry]]:
    """The rows that are tries, as yet without their scores."""
    commit = next((name for name in table.columns if COMMIT.fullmatch(name)), "")
    prose = next((name for name in _PROSE if name in table.columns), "")
    stated = _stated_direction("\n".join(table.titles))
    restarts = _restarts(table)
    tries: list[tuple[TableRecord, LoggedTry]] = []
    opens = True
    for record in table.records:
        cells = record.cells
        opens = opens or record.line in restarts
        if _is_remark(record, column):
            stated = _stated_direction(" ".join(cells.values())) or stated
            continue
        if record.surplus:
            oddities.add(record.line, "left out, since it has more cells than the table has columns")
            continue
        description = cells.get(prose, "")
        is_baseline = says_baseline(description) or says_baseline(cells.get("delta", ""))
        word = cells[column]
        if is_baseline and (word.lower() in MISSING or statuses.read_status(word, column) == "keep"):
            word = "baseline"
        status = oddities.status(record.line, word, column)
        if status is None:
            continue
        stated = read_direction(cells.get("metric_direction") or cells.get("direction")) or stated
        entry = LoggedTry(record.line, cells.get(commit, ""), description, status, stated=stated, opens=opens)
        tries.append((record, entry))
        opens = False
    return tries


def _is_remark(record: TableRecord, column: str) -> bool:
    """A comment, a row of units or a spreadsheet's total."""
    first, *rest = record.cells.values()
    if first.startswith("# "):
        return True
    if record.cells[column]:
        return False
    return column_name(first) in _SUMMARIES or not re.search(r"\d", "".join([first, *rest]))


def _stated_direction(text: str) -> Direction | None:
    stated = re.search(r"direction\W{0,9}(high|low|max|min)", text, re.IGNORECASE)
    if stated:
        return read_direction(stated[1])
    said = {read_direction(word) for word in re.findall(r"(higher|lower)[ _-]is[ _-]better", text.lower())}
    return said.pop() if len(said) == 1 else None


def _restarts(table: Table) -> set[int]:
    """The lines where the count of tries goes back to where it began: another run was appended."""
    name = next((name for name in table.columns if COUNTER.fullmatch(name)), "")
    counted = [record for record in table.records if re.fullmatch(r"\d{1,9}", record.cells.get(name, ""))]
    numbers = [int(record.cells[name]) for record in counted]
    return {
        counted[at].line
        for at in range(1, len(counted))
        if numbers[at] <= min(numbers[0], 1) < numbers[at - 1]
    }


def _scored(
    table: Table, tries: list[tuple[TableRecord, LoggedTry]], given: str | None, oddities: Oddities
) -> list[LoggedTry]:
    sample = [(record, entry) for record, entry in tries if entry.status != "crash"][:_SAMPLE]

    def votes_of(column: str) -> Votes:
        try:
            segments = split_segments(_with_scores(table, sample, column))
        except BadInput:  # it matters only if this column is chosen, and is raised again then
            segments = split_segments(_with_scores(table, sample, column, ignoring=",."))
        return count_votes([row for at, segment in enumerate(segments) for row in rows_of(segment, at)])

    records = [record for record, _ in sample]
    kept = [record for record, entry in sample if entry.status != "discard"]
    column, chosen = choose_metric(table, records, kept or records, given, votes_of)
    entries = _with_scores(table, tries, column)
    _report_unreadable(table, column, tries, entries, oddities)
    # A long table names its metric in each row. A stated direction is that of the `metric` column.
    naming = next((name for name in ("metric_name", "metric") if name in table.columns), column)
    is_long = naming != column and column in ("value", "metric_value", "metric", "score")
    is_other = bool(given) and not is_long and "metric" in table.columns and column != "metric"
    named = []
    name = column
    for (record, _), entry in zip(tries, entries, strict=True):
        if is_long and re.match(r"[^\W\d]", record.cells[naming]) and entry.value is not None:
            name = record.cells[naming]
        named.append(replace(entry, metric=name, chosen=chosen, stated=None if is_other else entry.stated))
    start = _start_before(table, column, tries[0][0], named[0])
    if start:
        named[:1] = [start, replace(named[0], opens=False)]
    return named


def _start_before(table: Table, column: str, record: TableRecord, first: LoggedTry) -> LoggedTry | None:
    """With `score_before` beside `score_after`, the first row is a try, and holds the start's score too."""
    before = column.removesuffix("_after") + "_before"
    if before not in table.columns or first.status == "start":
        return None
    [start] = _with_scores(table, [(record, replace(first, commit="", status="start"))], before)
    return None if start.value in (None, first.value) else start


def _with_scores(
    table: Table, tries: list[tuple[TableRecord, LoggedTry]], column: str, ignoring: str = ""
) -> list[LoggedTry]:
    """A unit that most cells share is the column's. A cell with another one has no score."""
    cells = {
        record.line: record.cells[column].lstrip("~\u2248$").translate(dict.fromkeys(map(ord, ignoring)))
        for record, entry in tries
        if entry.status != "crash"
    }
    units = Counter(_unit(cell) for cell in cells.values() if re.search(r"\d", cell))
    unit = max(units, key=units.__getitem__, default="")
    records = [
        TableRecord(line, {column: cell.removesuffix(unit).strip()})
        for line, cell in cells.items()
        if _unit(cell) == unit
    ]
    numbers = table.readable_numbers(column, records)
    values = {record.line: score(value) for record, value in zip(records, numbers, strict=True)}
    return [replace(entry, value=values.get(entry.line)) for _, entry in tries]


def _unit(cell: str) -> str:
    found = _UNIT.search(cell[-20:])
    return found[1] if found else ""


def _report_unreadable(
    table: Table,
    column: str,
    tries: list[tuple[TableRecord, LoggedTry]],
    entries: list[LoggedTry],
    oddities: Oddities,
) -> None:
    """A few cells that are no number cost only their rows. Many are a fault of the column."""
    unreadable = [
        record
        for (record, _), entry in zip(tries, entries, strict=True)
        if entry.value is None
        and entry.status != "crash"
        and record.cells[column].lower() not in MISSING
        and re.search(r"\d", record.cells[column])
    ]
    readable = sum(entry.value is not None for entry in entries)
    if len(unreadable) > max(1, readable // 4):
        first = unreadable[0]
        raise BadInput(
            f"{table.path}, line {first.line}: `{column}` is {first.cells[column][:60]!r}; "
            "write plain numbers in this column, all in one unit"
        )
    for record in unreadable:
        oddities.add(
            record.line, f"`{column}` is {record.cells[column][:40]!r}, which is no score like the rest"
        )
