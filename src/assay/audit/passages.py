"""Finding a quotation in a paper. Only spacing and typography may differ: in a formula, every sign counts."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from assay.audit.paper import SECTION, Paper
from assay.pages.words import one_line

FEWEST_TOKENS, CONTEXT_TOKENS = 4, 40
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[^\s$~]")
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----", "\u00ad\ufffe")


@dataclass(frozen=True)
class Passage:
    """Where a quotation stands in one copy. `start` and `end` count tokens."""

    origin: str
    start: int
    end: int
    parts: Sequence[str]  # the labels of those that hold it
    before: str
    after: str


def overlap(these: Sequence[Passage], those: Sequence[Passage]) -> bool:
    """Whether two quotations are of one passage. Quoted from different copies, they can only share a part."""
    pairs = [(this, that) for this in these for that in those]
    if alike := [(this, that) for this, that in pairs if this.origin == that.origin]:
        return any(this.start < that.end and that.start < this.end for this, that in alike)
    return any({*this.parts} & {*that.parts} for this, that in pairs)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).replace("\\%", "%")


def _spaced(text: str) -> str:
    return f" {' '.join(_TOKEN.findall(_plain(text)))} "


class Passages:
    def __init__(self, paper: Paper) -> None:
        self._origin, self._text = paper.origin, _plain(paper.text)
        self._spaced = _spaced(paper.text)
        self._starts = [*(token.start() for token in _TOKEN.finditer(self._text)), len(self._text)]
        self._parts = [(part.label, _spaced(part.text)) for part in paper.parts if part.kind != SECTION]

    def find(self, quote: str) -> Passage | None:
        spaced = _spaced(quote)
        length = spaced.count(" ") - 1
        if length < FEWEST_TOKENS or (at := self._spaced.find(spaced)) < 0:
            return None
        start = self._spaced.count(" ", 0, at)
        parts = [label for label, text in self._parts if spaced in text]
        before = self._between(max(0, start - CONTEXT_TOKENS), start)
        after = self._between(start + length, min(len(self._starts) - 1, start + length + CONTEXT_TOKENS))
        return Passage(self._origin, start, start + length, parts, before, after)

    def _between(self, start: int, end: int) -> str:
        return one_line(self._text[self._starts[start] : self._starts[end]], 1000)
