"""Text that a program would take for structure, and secrets."""

import re
from collections.abc import Iterator

from assay.audit.logbook.reading.book import SETTINGS, Book
from assay.audit.logbook.reading.homes import HEADING, is_misread
from assay.audit.logbook.reading.pages import CELL_MARK, MarkdownLine, Page, decode
from assay.audit.logbook.reading.problem import Problem
from assay.secrets import Secrets


def check(book: Book) -> Iterator[Problem]:
    for page in book.pages:
        yield from _cells(page)
        for line in page.lines:
            if line.kind != "hidden":
                yield from _line(page, line)


def leaks(book: Book, secrets: Secrets) -> Iterator[Problem]:
    for path, content in book.files.items():
        text = decode(content)
        if path != SETTINGS and (found := secrets.find(text)):
            line = text.count("\n", 0, text.find(min(found))) + 1
            what = "something" if len(found) == 1 else f"{len(found):,} things, one of them here,"
            yield Problem("secret", f"holds {what} like a key or token; remove it, and revoke it", path, line)


def _cells(page: Page) -> Iterator[Problem]:
    for cell in page.cells:
        if cell.facts is None:
            yield Problem("cell", "this cell's header is no JSON object", page.file, cell.line)
        if cell.open_fence:
            message = "this code block is still open where its cell ends; a cell's mark in it would do that"
            yield Problem("cell", message, page.file, cell.open_fence)


def _line(page: Page, line: MarkdownLine) -> Iterator[Problem]:
    place = (page.file, line.number)
    if re.match(r"\s*===== FILE ", line.text):
        yield Problem("file-line", "the judge would take this line for the start of another page", *place)
    if line.text.lstrip().startswith(CELL_MARK):
        yield Problem(
            "cell",
            "Trackio opens no cell here: it needs `---` above, `-->` below the header, and no stray space",
            *place,
        )
    heading = HEADING.match(line.text)
    if not heading:
        return
    number = int(heading["number"])
    message = f"a claim parser would start claim {number} at `{heading[0].strip()}`; reword this heading"
    if is_misread(heading) or page.claim not in (None, number):
        if line.kind == "prose":
            yield Problem("heading", message, *place, number)
        elif len(heading["level"]) > 1:  # a single # in a code block is a comment
            yield Problem("heading", message, *place, number, "warning")
