"""Where a paper's body ends, and what its abstract holds."""

import re
from collections import Counter
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from assay.shadow.paper.text import TypesetLine

_NUMBERED = r"(?:(?:\d{1,2}|[IVX]{1,5})\.? ?)"
_REFERENCES = re.compile(
    rf"{_NUMBERED}?(?:R ?eferences?(?: and notes| cited)?|Bibliography|Literature cited|Works cited):?", re.I
)
_APPENDIX = re.compile(
    r"(?:[A1]\.? )?(?i:(?:technical )?A ?ppendi(?:x|ces)|supplementary materials?|(?:\w+ )?paper checklist)"
    r"(?: [A-Z1-9])?(?:(?:[.:] | )[A-Z][^.]{2,70}|:)?"
)
# Venues leave these out of the page count too.
_STATEMENT = re.compile(
    rf"{_NUMBERED}?(?:A ?cknowledge?ments?(?: and disclosure of funding)?|author contributions"
    r"|(?:(?:broader )?impacts?|ethics|reproducibility) statement)\.?",
    re.I,
)
_CONCLUSION = re.compile(rf"{_NUMBERED}(?:(?i:\w+ and )?(?:C ?(?i:onclusions?))(?i: and [\w ]+)?)")
_SECTION = re.compile(r"(?:\d{1,2}|[IVX]{1,5})\.? [A-Z][^.,]{2,60}")
_ABSTRACT = re.compile(r"A ?(?:bstract|BSTRACT)(?:$|\s*[.:\u2014\u2013-]\s*|\s+(?=[A-Z]))")
_AFTER_ABSTRACT = re.compile(
    rf"{_NUMBERED}?(?i:I ?ntroduction)$|(?:1|I)\.? [A-Z][^.,]{{2,60}}$|(?i:key ?words|index terms|CCS concepts)\b"
)
_LINE_NUMBER = re.compile(r"(\d{1,4}) ")
_YEAR = re.compile(r"\b(?:19|20)\d\d[a-z]?\b")
SAME_SIZE = 0.4  # points
GAP = 12  # lines; one reference is seldom longer


def content(lines: list["TypesetLine"]) -> list["TypesetLine"]:
    """Without page numbers, running heads and the line numbers of a submission."""
    lines = [line for line in lines if not re.fullmatch(r"(?i)(?:page )?\d+(?: ?(?:of|/) ?\d+)?", line.text)]
    numbers = [int(found[1]) for line in lines if (found := _LINE_NUMBER.match(line.text))]
    if sum(0 < later - earlier < 4 for earlier, later in pairwise(numbers)) > max(10, len(lines) / 4):
        lines = [line._replace(text=re.sub(r"^\d{1,4} ", "", line.text)) for line in lines]
    pages = [list(group) for _, group in groupby(lines, lambda line: line.page)]
    heads = Counter(_unnumbered(page[0].text) for page in pages)
    running = {text for text, times in heads.items() if times >= max(2, len(pages) / 3)}
    return [line for page in pages for line in page[_is_head(page, running) :]]


def _unnumbered(text: str) -> str:
    return re.sub(r"^\d+ | \d+$", "", text)


def _is_head(page: list["TypesetLine"], running: set[str]) -> bool:
    """A page's only line is its content, and a heading is one even if later pages repeat it."""
    text = page[0].text
    return len(page) > 1 and _unnumbered(text) in running and not _opens_back_matter(text)


def _opens_back_matter(text: str) -> bool:
    return not text.islower() and bool(_REFERENCES.fullmatch(text) or _APPENDIX.fullmatch(text))


def body_end(lines: list["TypesetLine"]) -> int | None:
    """The index of the first line that venues do not count. None: no heading says that the body ends."""
    # Before the conclusion, such a line heads a table's column or stands in a table of contents.
    start = next((at for at, line in enumerate(lines) if _CONCLUSION.fullmatch(line.text)), 0)
    found = [at for at in range(start, len(lines)) if _is_heading(lines, at)]
    if not found:
        return None
    end = found[0]
    for at in range(end - 1, start, -1):
        line = lines[at]
        if line.page < lines[found[0]].page - 1:
            break
        if _STATEMENT.fullmatch(line.text) and not line.text.islower():
            end = at
        elif _SECTION.fullmatch(line.text):
            break
    return end


def _is_heading(lines: list["TypesetLine"], at: int) -> bool:
    before = lines[at - 1]
    line = lines[at]
    if not _opens_back_matter(line.text):
        return False
    if at == 0:
        return line.page > 1
    if line.page != before.page or line.size > before.size + SAME_SIZE:
        return True
    # In the type of the text around it, it may be the end of a sentence such as "see\nAppendix B".
    return not re.search(r"(?i)(?:\b(?:in|see|to|the|and|of)|[(,])$", before.text)


def abstract(lines: list["TypesetLine"]) -> str | None:
    """None if no heading opens it or none ends it. Footnotes that cut through it are left out."""
    front = [line for line in lines if line.page <= 3]
    for at, line in enumerate(front):
        heading = _ABSTRACT.match(line.text)
        if heading:
            rest = [line._replace(text=line.text[heading.end() :]), *front[at + 1 :]]
            return _until_heading([line for line in rest if line.text])
    return None


def _until_heading(lines: list["TypesetLine"]) -> str | None:
    kept: list[str] = []
    for line in lines:
        larger = line.size > lines[0].size + 1 and re.match(r"(?:\d\.? )?[A-Z][A-Za-z]{3}", line.text)
        if kept and (larger or _AFTER_ABSTRACT.match(line.text) or _opens_back_matter(line.text)):
            return " ".join(kept)
        if abs(line.size - lines[0].size) <= SAME_SIZE:
            kept.append(line.text)
    return None


def without_references(lines: list["TypesetLine"]) -> list["TypesetLine"]:
    """The body and the appendices. Two papers on one question cite much the same work."""
    lines = content(lines)
    start = next((at for at, line in enumerate(lines) if _REFERENCES.fullmatch(line.text)), len(lines))
    years = [at for at, line in enumerate(lines) if at > start and _YEAR.search(line.text)]
    # The list runs for as long as years keep coming, and no appendix opens.
    end = next(
        (at for at, later in pairwise([start, *years, 2 * len(lines) + GAP]) if later - at > GAP), start
    )
    end = next((at for at in range(start + 1, end) if _APPENDIX.fullmatch(lines[at].text)), end + 1)
    return lines[:start] + lines[end:]
