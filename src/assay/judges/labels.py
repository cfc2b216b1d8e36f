"""Files of labels: with a judge's recorded predictions, or with the texts for a judge to read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from assay.config import nfkc, parse_json, read_text
from assay.errors import BadInput
from assay.judges.panel import read_document
from assay.text.tables import MAX_BYTES, MAX_ROWS, MISSING, check_rows, column_name, parse_table

MAX_CLASSES, MAX_CATEGORIES = 30, 100
Kind = Literal["predictions", "documents", "pairs"]

_LLMBAR = {"input": "task", "output_1": "a", "output_2": "b", "label": "gold"}
_FILE_OF = {"text": "file", "a": "file_a", "b": "file_b"}
_SAME = {"true": "1", "false": "0"}
_SIDES = {"a": "a", "b": "b", "1": "a", "2": "b"}
_NUMBER = re.compile(r"[-+]?\d{1,12}([.,]\d+)?(e[-+]?\d{1,2})?", re.ASCII)
_CELL_ERROR = re.compile(r"#[a-z/0]+[!?]|err:\d+")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|average|mean", re.IGNORECASE)
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\x00\u200b\ufeff]")


@dataclass(frozen=True)
class LabelRow:
    where: str  # for messages
    item: str
    gold: str
    category: str
    cells: dict[str, str]


@dataclass(frozen=True)
class Labels:
    path: Path
    kind: Kind
    rows: list[LabelRow]

    def predictions(self) -> list[str | None]:
        """None for a failed one: an empty cell, or one such as `n/a` that is no item's gold label."""
        golds = {row.gold for row in self.rows}
        given = (label(row.cells.get("predicted", "")) for row in self.rows)
        found = [None if each in MISSING and each not in golds else each for each in given]
        used = set(filter(None, found))
        _at_most(MAX_CLASSES, golds | used, f"{self.path}: `gold` and `predicted` hold", "labels")
        if len(used) > 1 and used.isdisjoint(golds):
            raise BadInput(
                f"{self.path}: `gold` holds {_some(golds)} but `predicted` holds {_some(used)}; "
                "spell the labels alike in both"
            )
        return found

    def text(self, row: LabelRow, column: str) -> str:
        """The cell itself, or the file that the row names in its place."""
        text = row.cells.get(column, "")
        file = row.cells.get(_FILE_OF[column], "")
        if bool(text) == bool(file):
            raise BadInput(f"{row.where}: give either `{column}` or `{_FILE_OF[column]}`")
        return text or read_document(self.path.parent / file)

    def require(self, allowed: Sequence[str]) -> None:
        for row in self.rows:
            if row.gold not in map(label, allowed):
                raise BadInput(f"{row.where}: `gold` is {row.gold[:60]!r}; write one of {', '.join(allowed)}")


def label(cell: str) -> str:
    """`Pass.` is `pass`, and a spreadsheet's `1.0`, `'1` and `TRUE` are all `1`. Its `#REF!` is empty."""
    plain = _plain(cell).casefold().removeprefix("'").replace("\u2212", "-")
    plain = plain if plain in MISSING else plain.removesuffix(".")
    if _NUMBER.fullmatch(plain):
        return f"{float(plain.replace(',', '.')) + 0.0:.12g}"
    return "" if _CELL_ERROR.fullmatch(plain) else _SAME.get(plain, plain)


def read_labels(path: Path) -> Labels:
    text = read_text(path, MAX_BYTES)
    records = _from_json(path, text) if path.suffix.lower() == ".json" else _from_table(path, text)
    if not records:
        raise BadInput(f"{path}: holds 0 rows of labels; give 1 to {MAX_ROWS:,}")
    kind = _kind(path, {column for _, cells in records for column in cells})
    rows = []
    golds = dict[tuple[str, str], str]()
    categories = dict[str, str]()
    for where, cells in records:
        item = _plain(cells.get("item", ""))
        gold = label(cells.get("gold", ""))
        if kind == "pairs":
            gold = _SIDES.get(gold, gold)
        category = _plain(cells.get("category", ""))
        category = categories.setdefault(category.casefold(), category)
        if not item or not gold or gold in MISSING - {"none"}:
            raise BadInput(f"{where}: has no `{'gold' if item else 'item'}`; fill it in, or remove the row")
        if _TOTAL.fullmatch(item) and _NUMBER.fullmatch(gold):
            raise BadInput(f"{where}: {item!r} looks like a row of totals; remove it, or rename the item")
        if golds.setdefault((category, item), gold) != gold:
            raise BadInput(
                f"{where}: item {item[:60]!r} had another `gold` before; give each item its own name"
            )
        rows.append(LabelRow(where, item, gold, category, cells))
    _at_most(MAX_CATEGORIES, set(categories), f"{path}: `category` holds", "names")
    return Labels(path, kind, rows)


def _from_table(path: Path, text: str) -> list[tuple[str, dict[str, str]]]:
    table = parse_table(path, text, ("item", "gold"))
    return [(f"{path}, line {record.line}", record.cells) for record in table.records]


def _from_json(path: Path, text: str) -> list[tuple[str, dict[str, str]]]:
    entries = parse_json(path, text)
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise BadInput(f'{path}: should be a list of objects, such as [{{"gold": "accept", "text": "…"}}]')
    check_rows(path, len(entries))
    records = []
    for at, entry in enumerate(entries, 1):
        names = _LLMBAR if "output_1" in entry else {}
        cells = {names.get(key) or column_name(key): "" if v is None else str(v) for key, v in entry.items()}
        records.append((f"{path}, entry {at}", {"item": str(at)} | cells))
    return records


def _kind(path: Path, columns: set[str]) -> Kind:
    if "predicted" in columns:
        return "predictions"
    if columns & {"text", "file"}:
        return "documents"
    if columns & {"a", "file_a"}:
        return "pairs"
    raise BadInput(
        f"{path}: has no `predicted` column; add it, or give a judge something to read: "
        "`text` or `file` for documents, `a` and `b` for pairs"
    )


def _plain(cell: str) -> str:
    return " ".join(_UNSEEN.sub("", nfkc(cell)).split())


def _at_most(limit: int, found: set[str], where: str, what: str) -> None:
    if len(found) > limit:
        raise BadInput(
            f"{where} {len(found):,} different {what}, such as {_some(found)}; use at most {limit}"
        )


def _some(labels: set[str]) -> str:
    return ", ".join(repr(name[:30]) for name in sorted(labels)[:4])
