"""Recognising the sealed original in any text: its passages, its figures, its own terms and its addresses."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from assay.secrets import Secrets

MASK = "[sealed]"
WINDOW = 8  # words in a row that make a passage
MARK_BYTES = 8
# In a transcript, which is JSON, an escape parts two words as a space would.
_WORD = re.compile(r"\\[nrt]|\\u[0-9a-f]{4}|([^\W_]+)")
_ARXIV = re.compile(r"arxiv\D{0,12}(\d{4}\.\d{4,5})", re.I)
# With three digits or more, a number is unlikely to be shared by chance.
_FIGURE = re.compile(r"(?<![\d.])(?:[1-9]\d+\.\d+|[1-9]\.\d{2,}|0\.0*[1-9]\d{2,})(?!\d|\.\d)")
# Fields in which someone who knows the original may quote its figures. Elsewhere a number is a run's own.
_PROSE = {"summary", "strengths_and_weaknesses", "questions", "limitations", "reason", "positions"}
# Fields that hold one of Assay's own words. An original may well be called CLEAR or DRIFT.
_FIXED = {"state", "status", "rule", "kind", "by", "source", "sources", "written_by", "ended_by"}
_FIXED |= {"recommendation", "outcome"}


class Span(NamedTuple):
    start: int
    end: int
    words: int


def _mark(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=MARK_BYTES).digest()


def _windows(text: str) -> Iterator[tuple[bytes, int, int, int]]:
    """Each run of words: its mark, its place among the words, and its start and end in the text."""
    found = [word for word in _WORD.finditer(text) if word[1]]
    words = [unicodedata.normalize("NFKC", word[1]).casefold() for word in found]
    for at in range(len(words) - WINDOW + 1):
        run = words[at : at + WINDOW]
        if len(set(run)) > WINDOW // 2:  # a row of zeros is nobody's
            yield _mark(" ".join(run)), at, found[at].start(), found[at + WINDOW - 1].end()


def marks_of(texts: Sequence[str]) -> set[bytes]:
    figures = {_mark(figure) for text in texts for figure in _FIGURE.findall(text)}
    return figures | {mark for text in texts for mark, *_ in _windows(text)}


def _address_pattern(address: str) -> str:
    """Whatever its scheme, case or escaping; an arXiv paper by any of its addresses."""
    paper = _ARXIV.search(address)
    if paper:
        return rf"(?<!\d){re.escape(paper[1])}(?!\d)"
    bare = re.sub(r"^\w+://|^git@", "", address).removeprefix("www.").partition("#")[0]
    parts = re.split("[/:]", bare.rstrip("/").removesuffix(".git"))
    return r"(?:\\?/|:|%2F)".join(map(re.escape, parts)) + r"(?![\w-])"


def _term_pattern(term: str) -> str:
    words = r"[\W_]{0,3}".join("-?".join(word) for word in re.findall(r"[^\W_]+", term))
    return rf"(?:(?<![^\W_])|(?<=\\[nrt])){words}s?(?![^\W_])"


class Seal:
    """It holds only marks of the original's passages and figures, so it can be kept in the ledger."""

    def __init__(self, marks: set[bytes], addresses: Sequence[str], terms: Sequence[str]) -> None:
        self.marks = marks
        self._addresses = [re.compile(_address_pattern(address), re.I) for address in addresses]
        self._terms = [re.compile(_term_pattern(term), re.I) for term in terms]

    def passages(self, text: str) -> list[Span]:
        spans: list[Span] = []
        first = 0
        for mark, at, start, end in _windows(text) if len(text) >= 2 * WINDOW - 1 else ():
            if mark not in self.marks:
                continue
            if spans and start < spans[-1].end:
                spans[-1] = Span(spans[-1].start, end, at + WINDOW - first)
            else:
                first = at
                spans.append(Span(start, end, WINDOW))
        return spans

    def figures(self, text: str) -> list[str]:
        return [figure for figure in dict.fromkeys(_FIGURE.findall(text)) if _mark(figure) in self.marks]

    def addresses(self, text: str) -> list[int]:
        """Which of them the text holds, counted from 1, so that a finding need not repeat one."""
        return [number for number, pattern in enumerate(self._addresses, 1) if pattern.search(text)]

    def names(self, text: str) -> list[str]:
        """The addresses and terms in a text, as it writes them."""
        return [found[0] for pattern in (*self._addresses, *self._terms) if (found := pattern.search(text))]

    def scrub(self, text: str, figures: bool = False) -> str:
        kept = []
        at = 0
        for span in self.passages(text):
            kept.append(text[at : span.start])
            at = span.end
        text = MASK.join([*kept, text[at:]])
        for pattern in (*self._addresses, *self._terms):
            text = pattern.sub(MASK, text)
        if figures:
            text = _FIGURE.sub(lambda found: MASK if _mark(found[0]) in self.marks else found[0], text)
        return text


def scrubbed(value: Any, seal: Seal, secrets: Secrets, field: str = "") -> Any:
    """Plain data, with nothing sealed or secret in any of its text."""
    match value:
        case str() if field not in _FIXED:
            return seal.scrub(secrets.redact(value), figures=field in _PROSE)
        case dict():
            return {key: scrubbed(inner, seal, secrets, key) for key, inner in value.items()}
        case list() | tuple():
            return [scrubbed(inner, seal, secrets, field) for inner in value]
    return value
