"""Writing tables so that a spreadsheet shows each text as text."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from typing import Any

from assay.text.words import printable

FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def inert(text: str) -> str:
    text = printable(text)
    if text.lstrip().lstrip('"').startswith(FORMULA_SIGNS):
        return f"'{text}"
    return text


def as_csv(rows: Sequence[Mapping[str, Any]]) -> bytes:
    """With a byte-order mark, by which Excel knows UTF-8. Every text is quoted, whichever separator it expects."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(inert, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return out.getvalue().encode("utf-8-sig")


def _cell(value: object) -> object:
    if value is None or type(value) in (int, float):
        return value
    return inert(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
