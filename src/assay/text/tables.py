"""Reading a table that a person, an agent or a spreadsheet saved."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from assay.config import nfkc, read_text
from assay.errors import BadInput

MAX_BYTES, MAX_ROWS, MAX_CELLS = 50_000_000, 200_000, 10_000_000
_TITLE_LINES = 50
MISSING = {
    "",
    "-",
    "--",
    "\u2013",
    "\u2014",
    "?",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "nan",
    "null",
    "none",
    "inf",
    "-inf",
}
_NUMBER = re.compile(r"([-+]?)([\d.,]*\d[.,]?)(e[-+]?\d{1,3})?(%?)", re.ASCII)
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{2,3}})*[{mark}]\d{{3}}") for mark in ".,"}
_OTHER = {".": ",", ",": "."}
_GAP = re.compile(r"(?<=\d)[ '\u2019_](?=\d{3}(?!\d))| (?=%)|^'")


class NoHeader(BadInput):
    """No line near the top names the required columns."""


@dataclass(frozen=True)
class TableRecord:
    line: int
    cells: dict[str, str]  # every column, without the space around it
    surplus: int = 0  # how many cells lie beyond the last column


@dataclass(frozen=True)
class Table:
    path: Path
    titles: list[str]  # the lines above the header
    columns: list[str]  # as `column_name` spells them
    records: list[TableRecord]
    delimiter: str
    line: int  # of the header
    width: int  # with the columns that have no name

    def numbers(self, column: str, records: Sequence[TableRecord] | None = None) -> list[float | None]:
        """A column's numbers, in all records or in these. A cell such as `-` or `n/a` gives None."""
        if records is None:
            records = self.records
        values = self.readable_numbers(column, records)
        for record, value in zip(records, values, strict=True):
            if value is None and record.cells[column].lower() not in MISSING:
                raise BadInput(
                    f"{self._where(record, column)}, which is not a number; "
                    "write one such as 0.95, or leave the cell empty"
                )
        return values

    def readable_numbers(self, column: str, records: Sequence[TableRecord]) -> list[float | None]:
        """None for any cell that is no number. A number that can be read in two ways is still an error."""
        marks = _decimal_marks(record.cells[column] for record in records)
        # Numbers such as 1,234 don't show their decimal mark, but those beside them may.
        if not marks and self.delimiter == ";":
            marks = _decimal_marks(cell for record in self.records for cell in record.cells.values())
        return [self._number(record, column, marks) for record in records]

    def _where(self, record: TableRecord, column: str) -> str:
        return f"{self.path}, line {record.line}: `{column}` is {record.cells[column][:60]!r}"

    def _number(self, record: TableRecord, column: str, marks: set[str]) -> float | None:
        cell = record.cells[column]
        parts = _parts(cell)
        if parts:
            sign, digits, power, percent = parts.groups("")
            marks = _decimal_marks([cell]) or marks
            if len(marks) != 1 and ("," in digits or ("." in digits and (marks or self.delimiter == ";"))):
                raise BadInput(
                    f"{self._where(record, column)}, which may hold a decimal mark or a thousands "
                    "separator; save the column without separators, or with four decimals"
                )
            mark = next(iter(marks), ".")
            whole, _, fraction = digits.partition(mark)
            if _OTHER[mark] not in whole or _GROUPED[_OTHER[mark]].fullmatch(whole):
                exponent = int(power[1:] or 0) - 2 * len(percent)
                plain = f"{sign}{whole.replace(_OTHER[mark], '')}.{fraction}e{exponent}"
                if (fraction.isdigit() or not fraction) and math.isfinite(value := float(plain)):
                    return value
        return None


def column_name(header: str) -> str:
    """`Val BPB`, `val-bpb` and `valBpb` are all `val_bpb`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", nfkc(header))
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def read_table(path: Path, required: Sequence[str], prose: str | None = None) -> Table:
    """The table whose header has the `required` columns, separated by tabs, commas or semicolons.

    If the last column is named `prose`, it is free text and may hold the separator without quotes.
    """
    return parse_table(path, read_text(path, MAX_BYTES), required, prose)


def parse_table(path: Path, text: str, required: Sequence[str], prose: str | None = None) -> Table:
    table, *others = parse_tables(path, text, required, [prose] if prose else [])
    if others:
        raise BadInput(
            f"{path}, line {others[0].line}: a second header names other columns; "
            "save each table in a file of its own"
        )
    for record in table.records:
        if record.surplus:
            raise BadInput(
                f"{path}, line {record.line}: {table.width + record.surplus} cells under {table.width} "
                f"columns; put quotes around a cell that holds {table.delimiter!r}"
            )
    return table


def parse_tables(path: Path, text: str, required: Sequence[str], prose: Collection[str]) -> list[Table]:
    """A table for each header in the text. A header that only repeats the last one opens none."""
    stream = io.StringIO(text)
    titles, delimiter, columns = _header(path, stream, required)
    body = stream.read()
    line_count = body.count("\n")
    _check_cells(path, line_count, columns)
    tables = [_empty_table(path, titles, len(titles) + 1, columns, delimiter)]
    count = 0
    for line, cells in _rows(path, body, delimiter, len(titles) + 2):
        if _is_header(cells, columns, required):
            named = _columns(cells)
            if named != columns:
                columns = named
                _check_cells(path, line_count, columns)
                tables.append(_empty_table(path, [], line, columns, delimiter))
        elif any(map(str.strip, cells)):
            count += 1
            check_rows(path, count)
            tables[-1].records.append(_record(line, cells, columns, delimiter, prose))
    return tables


def _empty_table(path: Path, titles: list[str], line: int, columns: list[str], delimiter: str) -> Table:
    named = [name for name in columns if name]
    twice = [name for name, count in Counter(named).items() if count > 1]
    if twice:
        raise BadInput(f"{path}, line {line}: two columns are named `{twice[0]}`; rename one")
    return Table(path, titles, named, [], delimiter, line, len(columns))


def _record(
    line: int, cells: list[str], columns: list[str], delimiter: str, prose: Collection[str]
) -> TableRecord:
    width = len(columns)
    if columns[-1] in prose and any(map(str.strip, cells[width:])):
        cells[width - 1 :] = [delimiter.join(cells[width - 1 :]).rstrip(delimiter)]
    cells = [cell.strip() for cell in cells]
    surplus = len(cells) - width if any(cells[width:]) else 0
    cells += [""] * (width - len(cells))
    return TableRecord(
        line, {name: cell for name, cell in zip(columns, cells, strict=False) if name}, surplus
    )


def _is_header(cells: list[str], columns: list[str], required: Sequence[str]) -> bool:
    """A row that names the required columns, and one more of those above it."""
    if not cells:
        return False
    # Most rows are told apart without spelling out every cell.
    if column_name(cells[0]) != columns[0] and not any(cell.strip().lower() in required for cell in cells):
        return False
    names = set(_columns(cells)) - {""}
    return names.issuperset(required) and len(names.intersection(columns)) > 1


def _columns(cells: list[str]) -> list[str]:
    columns = [column_name(cell) for cell in cells]
    while columns and not columns[-1]:
        columns.pop()
    return columns


def _check_cells(path: Path, line_count: int, columns: list[str]) -> None:
    """Short rows are filled up, so a wide header would multiply a small file."""
    if line_count * len(columns) > MAX_CELLS:
        raise BadInput(f"{path}: its lines and columns make over {MAX_CELLS:,} cells; remove some of either")


def check_rows(path: Path, count: int) -> None:
    if count > MAX_ROWS:
        raise BadInput(f"{path}: more than the limit of {MAX_ROWS:,} rows; split the file")


def _header(path: Path, stream: io.StringIO, required: Sequence[str]) -> tuple[list[str], str, list[str]]:
    titles: list[str] = []
    delimiters = "\t;,"
    for line in islice(stream, _TITLE_LINES):
        line = line.rstrip("\r\n")[:10_000]
        stated = re.match(r'"?sep=(.)', line, re.IGNORECASE)
        if stated:
            delimiters = stated[1]
        for delimiter in delimiters:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            columns = _columns(cells)
            # One word is little to go by: a row whose status is `keep` names no column `keep`.
            if len(required) == 1 and any(_parts(cell.strip()) for cell in [*cells, *line.split("\t")]):
                continue
            if len(columns) > (len(required) == 1) and set(required) <= set(columns):
                return titles, delimiter, columns
        titles.append(line)
    raise NoHeader(
        f"{path}: no header with {', '.join(f'`{name}`' for name in required)} in the first "
        f"{_TITLE_LINES} lines; name the columns in a row, separated by tabs, commas or semicolons"
    )


def _rows(path: Path, body: str, delimiter: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    lines = [line + "\n" for line in (body + "\n").split("\n")]
    if delimiter == "\t":
        # Programs write tabs with no quoting, so there a stray quote is text and must not swallow rows.
        lines = [
            line if '"' not in line else _quoted(line, lines[at + 1 : at + 2])
            for at, line in enumerate(lines)
        ]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            end = first_line + reader.line_num
            if end - line > 1 and reader.line_num == len(lines):  # it ran into the empty line at the end
                raise csv.Error("a quote is never closed")
            if end - line > 1 and _holds_a_row(cells, delimiter):
                raise csv.Error("a quoted cell holds a whole row")
            yield line, cells
            line = end
    except csv.Error as error:
        raise BadInput(f"{path}, line {line}: {error}; look for a stray quote there") from None


def _holds_a_row(cells: list[str], delimiter: str) -> bool:
    """Whether two stray quotes made one cell of several rows. In prose, a space follows a comma."""
    gaps = re.compile(rf"{re.escape(delimiter)}(?! )")
    later_lines = (line for cell in cells for line in cell.split("\n")[1:])
    return any(len(gaps.findall(line)) >= max(len(cells) - 1, 2) for line in later_lines)


def _quoted(line: str, following: list[str]) -> str:
    """A line of tabs, with quotes around any cell whose own quote is only text."""
    cells = line.rstrip("\r\n").split("\t")
    runs_on = bool(following) and following[0].strip() != "" and following[0].count("\t") < len(cells) - 1
    for at, cell in enumerate(map(str.strip, cells)):
        inner = cell[1:].replace('""', "")
        is_open = '"' not in inner and at == len(cells) - 1 and runs_on
        if cell.startswith('"') and not is_open and not (inner.endswith('"') and inner.count('"') == 1):
            cells[at] = '"' + cell.replace('"', '""') + '"'
    return "\t".join(cells) + "\n"


def _parts(cell: str) -> re.Match[str] | None:
    plain = nfkc(cell[:101]).lower().replace("\u2212", "-")
    if len(cell) <= 100:
        return _NUMBER.fullmatch(_GAP.sub("", plain))
    return None


def _decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that these cells use for decimals beyond doubt."""
    found = set()
    for parts in filter(None, map(_parts, cells)):
        marks = re.findall("[.,]", parts[2])
        if marks:
            last = marks[-1]
            if marks.count(last) > 1:
                found.add(_OTHER[last])
            elif parts[3] or not _GROUPED[last].fullmatch(parts[2]):
                found.add(last)
    return found
