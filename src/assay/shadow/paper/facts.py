"""What can be measured on a PDF alone, as plain data."""

import re
from collections.abc import Iterator

from assay.secrets import Secrets
from assay.shadow.events import DraftSeen
from assay.shadow.paper import layout
from assay.shadow.paper.text import Typeset, TypesetLine
from assay.text.words import one_line

LISTED = 20
_PLACEHOLDER = re.compile(
    r"\b(?:TODO|TBD|FIXME)\b|(?<![\w?])\?\?(?![\w?])|\[\?(?:, ?\?)* ?\]|\(\?\)"
    r"|(?i:\blorem ipsum\b|\[(?:citation needed|placeholder|insert [^\]]{1,60})\])"
)
_PATH = re.compile(
    r"(?<![\w./~-])(?:/(?:home|Users|root|tmp|mnt|scratch|workspace)/|[A-Z]:\\Users\\)[^\s,;)]+"
)
_CAVEAT = re.compile(
    r"(?i)\b(?:caveats?|limitations?|preliminary|caution|tentative(?:ly)?|may not|might not|do not claim"
    r"|cannot (?:rule out|conclude)|future work|suggestive)\b"
)


def body_of(paper: Typeset) -> list[TypesetLine]:
    lines = layout.content(paper.lines)
    return lines[: layout.body_end(lines)]


def facts_of(paper: Typeset, secrets: Secrets) -> DraftSeen:
    lines = layout.content(paper.lines)
    end = layout.body_end(lines)
    abstract = layout.abstract(lines)
    return DraftSeen(
        pages=paper.pages,
        body_pages=paper.pages if end is None else _last_page(lines, end),
        body_ends_at=None if end is None else one_line(lines[end].text, 60),
        abstract_words=sum(any(map(str.isalnum, word)) for word in abstract.split()) if abstract else None,
        has_text=bool(lines),
        placeholders=list(_found(_PLACEHOLDER, lines))[:LISTED],
        paths=[secrets.redact(path) for path in list(_found(_PATH, lines))[:LISTED]],
        secrets=len(secrets.find(paper.text)),
        caveats=len(_CAVEAT.findall(" ".join(line.text for line in lines[:end]))),
    )


def _last_page(lines: list[TypesetLine], end: int) -> int:
    """A page of figures alone has no line, and counts too."""
    return max([lines[end].page - 1, *(line.page for line in lines[:end][-1:])])


def _found(pattern: re.Pattern[str], lines: list[TypesetLine]) -> Iterator[str]:
    for line in lines:
        for found in pattern.findall(line.text):
            yield f"{one_line(found, 200)} (page {line.page})"
