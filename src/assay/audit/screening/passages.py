"""Finding a quotation in a paper. Only spacing and typography may differ: in a formula, every sign counts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from assay.audit.paper import SECTION, Paper
from assay.config import nfkc

FEWEST_TOKENS, CONTEXT_TOKENS, CONTEXT_CHARACTERS = 4, 40, 1000
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[^\s$~]")
_HYPHEN = re.compile(r"(?<=[A-Za-z][a-z])-\s?(?=[a-z]{2})")
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----", "\u00ad\ufffe")


@dataclass(frozen=True)
class Passage:
    """Where a quotation stands in one copy. `start` and `end` count tokens; the three texts are the paper's."""

    origin: str
    start: int
    end: int
    parts: Sequence[str]  # the labels of those that hold it
    before: str
    text: str
    after: str


def overlap(these: Sequence[Passage], those: Sequence[Passage]) -> bool:
    """Whether two quotations are of one passage. Quoted from different copies, they can only share a part."""
    pairs = [(this, that) for this in these for that in those]
    alike = [(this, that) for this, that in pairs if this.origin == that.origin]
    if alike:
        return any(this.start < that.end and that.start < this.end for this, that in alike)
    return any({*this.parts} & {*that.parts} for this, that in pairs)


class Passages:
    def __init__(self, paper: Paper) -> None:
        self._origin = paper.origin
        self._text, self._spaced = self._plain(paper.text), self._tokens(paper.text)
        self._spans = [token.span() for token in _TOKEN.finditer(self._text)]
        self._parts = [(part.label, self._tokens(part.text)) for part in paper.parts if part.kind != SECTION]

    def find(self, quote: str) -> Passage | None:
        """Words that the paper repeats, as an abstract does a theorem's, are taken where they are numbered."""
        spaced = self._tokens(quote)
        length = spaced.count(" ") - 1
        if length < FEWEST_TOKENS or spaced not in self._spaced:
            return None
        parts = {label: text for label, text in self._parts if spaced in text}
        numbered = self._spaced.find(next(iter(parts.values()), spaced))
        start = self._spaced.count(" ", 0, self._spaced.find(spaced, max(0, numbered)))
        first = self._spans[start][0]
        last = self._spans[start + length - 1][1]
        low = max(self._spans[max(0, start - CONTEXT_TOKENS)][0], first - CONTEXT_CHARACTERS)
        high = min(self._spans[start : start + length + CONTEXT_TOKENS][-1][1], last + CONTEXT_CHARACTERS)
        texts = (re.sub(r"\s+", " ", self._text[a:b]) for a, b in ((low, first), (first, last), (last, high)))
        return Passage(self._origin, start, start + length, list(parts), *texts)

    def _plain(self, text: str) -> str:
        text = nfkc(text).translate(_TYPOGRAPHY).replace("\\%", "%")
        text = re.sub("-{2,3}", "-", re.sub("``|''", '"', text))
        # A PDF does not say whether a hyphen at a line's end belongs to the word.
        return _HYPHEN.sub("", text) if self._origin == "pdf" else text

    def _tokens(self, text: str) -> str:
        return f" {' '.join(_TOKEN.findall(self._plain(text)))} "
