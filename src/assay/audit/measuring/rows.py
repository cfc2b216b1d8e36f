"""The rows that an experiment writes to $ASSAY_ROWS: CSV with a header, or one JSON object a line."""

import csv
import io
import math
import re
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from assay.config import json_object
from assay.text.words import listed, one_line

MAX_BYTES, MAX_COLUMNS, MAX_CELLS = 10_000_000, 200, 5_000_000
_WORDS = {"true": 1.0, "false": 0.0}
_MISSING = ("", "nan", "-nan", "na", "none", "null")
_LONG_WHOLE = re.compile(r"[-+]?\d{16,200}")


class BadRows(Exception):
    """Its text follows the words "the experiment"."""


class Rows:
    def __init__(self, text: str) -> None:
        is_json = text.lstrip().startswith("{")
        self._cells = _json_columns(text) if is_json else _csv_columns(text)
        self.count = len(next(iter(self._cells.values()), ()))
        if not self.count:
            raise BadRows("wrote no rows to $ASSAY_ROWS")

    def texts(self, name: str) -> NDArray[np.object_]:
        return np.array(self._column(name), dtype=object)

    def numbers(self, name: str) -> NDArray[np.float64]:
        """NaN for a cell that is no number. That is a fault only where a statistic uses it."""
        return np.fromiter(map(_number, self._column(name)), float, self.count)

    def holds_words(self, name: str) -> bool:
        """Whether it holds nothing else. A missing value is no word."""
        cells = {cell.lower() for cell in self._column(name)}
        return cells.isdisjoint(_MISSING) and all(math.isnan(_number(cell)) for cell in cells)

    def first_rounded(self, name: str) -> int | None:
        """The first row whose whole number has more digits than floating point keeps."""
        for row, cell in enumerate(self._column(name)):
            if _LONG_WHOLE.fullmatch(cell) and int(cell) != float(cell):
                return row
        return None

    def describe(self, row: int) -> str:
        cells = (f"{name} = {cells[row]}" for name, cells in self._cells.items() if cells[row])
        return one_line(f"row {row + 1}: {', '.join(cells)}", 300)

    @cached_property
    def ranges(self) -> dict[str, list[float]]:
        """The least and the most of the first columns that hold only numbers."""
        columns = {name[:40]: self.numbers(name) for name in list(self._cells)[:8]}
        return {
            name: [float(values.min()), float(values.max())]
            for name, values in columns.items()
            if np.isfinite(values).all()
        }

    def _column(self, name: str) -> list[str]:
        if name not in self._cells:
            names = [f"`{one_line(each, 60)}`" for each in self._cells]
            raise BadRows(f"wrote no column `{name}`, only {listed(names, 10)}")
        return self._cells[name]


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return _WORDS.get(cell.lower(), math.nan)


def _csv_columns(text: str) -> dict[str, list[str]]:
    try:
        header, *rows = [row for row in csv.reader(io.StringIO(text)) if row] or [[]]
    except csv.Error as error:
        raise BadRows(f"wrote rows that are no CSV ({error})") from None
    names = [name.strip() for name in header]
    _check_size(len(names), len(rows))
    if len(set(names)) < len(names):
        raise BadRows("wrote two columns of one name")
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise BadRows(f"wrote {len(row)} cells in row {number}, under {len(names)} columns")
    return {name: [row[place].strip() for row in rows] for place, name in enumerate(names)}


def _json_columns(text: str) -> dict[str, list[str]]:
    rows: list[dict[str, object]] = []
    for line in filter(str.strip, text.split("\n")):
        row = json_object(line)
        if row is None:
            raise BadRows(f"wrote no JSON object in row {len(rows) + 1}")
        rows.append(row)
    names = dict.fromkeys(name for row in rows for name in row)
    _check_size(len(names), len(rows))
    return {name: [str(row.get(name, "")) for row in rows] for name in names}


def _check_size(columns: int, rows: int) -> None:
    if columns > MAX_COLUMNS or columns * rows > MAX_CELLS:
        raise BadRows(f"wrote more than {MAX_COLUMNS} columns or {MAX_CELLS:,} cells")
