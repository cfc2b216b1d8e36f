"""A logbook's pages as cells and lines, in the order in which the judge reads them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from assay.audit.logbook import contest
from assay.config import json_object

Kind = Literal["prose", "quote", "fence", "code", "output", "raw", "hidden"]
CELL_MARK = "<!-- trackio-cell"
_LONGEST_HEADER = 200  # lines
_FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,}+)\s*(\S*)(.*)")
_OUTPUTS = ("", "output", "result", "text", "txt", "console", "log")


@dataclass
class Cell:
    line: int
    facts: dict[str, Any] | None  # None if the header is no JSON object
    open_fence: int | None = None  # the line of one that the cell's end cut short

    def get(self, key: str) -> Any:
        return (self.facts or {}).get(key)


@dataclass(frozen=True, slots=True)
class MarkdownLine:
    file: str
    number: int
    text: str
    kind: Kind  # the judge is not shown what is hidden
    cell: Cell | None


@dataclass
class Page:
    file: str
    lines: list[MarkdownLine] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)

    @property
    def slug(self) -> str | None:
        found = re.fullmatch(r"pages/([^/]+)/page\.md", self.file)
        return found[1] if found else None

    @property
    def claim(self) -> int | None:
        found = re.match(r"claim-(\d{1,6})(?!\d)", self.slug or "")
        return int(found[1]) if found else None


def decode(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def read_pages(files: Mapping[str, bytes]) -> list[Page]:
    paths = [path for path in files if path.startswith("pages/") and path.endswith(".md")]
    paths.sort(key=lambda path: (path != contest.INDEX, path))
    return [_page(path, decode(files[path]).split("\n")) for path in paths]


def _page(file: str, texts: list[str]) -> Page:
    page = Page(file)
    cell = None
    at = 0
    for start, end in [*_headers(texts), (len(texts), len(texts))]:
        page.lines += _body(file, texts, range(at, start), cell)
        if start < end:
            cell = Cell(start + 2, json_object("\n".join(texts[start + 2 : end - 1])))
            page.cells.append(cell)
            page.lines += [
                MarkdownLine(file, n + 1, texts[n], "hidden" if n > start else "fence", cell)
                for n in range(start, end)
            ]
        at = end
    return page


def _headers(texts: list[str]) -> Iterator[tuple[int, int]]:
    """As in Trackio, a cell opens wherever its mark stands, even inside a fence."""
    end = 0
    for start in range(len(texts) - 1):
        if start >= end and texts[start] == "---" and texts[start + 1] == CELL_MARK:
            near = texts[start + 2 : start + _LONGEST_HEADER]
            if "-->" in near:
                end = start + 3 + near.index("-->")
                yield start, end


def _body(file: str, texts: list[str], span: range, cell: Cell | None) -> Iterator[MarkdownLine]:
    fence = ""
    opened = 0
    inside: Kind = "code"
    for n in span:
        text = texts[n]
        kind: Kind
        if fence:
            closes = text.strip().startswith(fence) and not text.strip().strip(fence[0])
            kind, fence = ("fence" if inside != "hidden" else inside, "") if closes else (inside, fence)
        elif found := _FENCE.fullmatch(text):
            fence = found[1]
            opened = n + 1
            inside = _kind(found[2].lower(), found[3], cell)
            kind = "hidden" if inside == "hidden" else "fence"
        else:
            kind = "quote" if text.lstrip().startswith(">") else "prose"
        yield MarkdownLine(file, n + 1, text, kind, cell)
    if fence and cell:
        cell.open_fence = opened


def _kind(language: str, rest: str, cell: Cell | None) -> Kind:
    if cell and cell.get("type") == "figure" and language in ("html", "raw"):
        return "hidden" if language == "html" else "raw"
    if language in _OUTPUTS and "title=" not in rest:
        return "output"
    return "code"
