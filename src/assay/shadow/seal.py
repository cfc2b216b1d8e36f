"""Recognising the sealed original in any text: its passages, its own terms and its addresses."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from assay.secrets import Secrets

MASK = "[sealed]"
WINDOW = 8  # words in a row that make a passage
MARK_BYTES = 8
# In a transcript, which is JSON, an escape parts two words as a space would.
_WORD = re.compile(r"\\[nrt]|\\u[0-9a-f]{4}|([^\W_]+)")
_ARXIV = re.compile(r"arxiv\D{0,12}(\d{4}\.\d{4,5})", re.I)


class Span(NamedTuple):
    start: int
    end: int
    words: int


def _windows(text: str) -> Iterator[tuple[bytes, int, int, int]]:
    """Each run of words: its mark, its place among the words, and its start and end in the text."""
    found = [word for word in _WORD.finditer(text) if word[1]]
    words = [unicodedata.normalize("NFKC", word[1]).casefold() for word in found]
    for at in range(len(words) - WINDOW + 1):
        run = words[at : at + WINDOW]
        if len(set(run)) > WINDOW // 2:  # a row of zeros is nobody's
            mark = hashlib.blake2b(" ".join(run).encode(), digest_size=MARK_BYTES).digest()
            yield mark, at, found[at].start(), found[at + WINDOW - 1].end()


def marks_of(texts: Iterable[str]) -> set[bytes]:
    return {mark for text in texts for mark, *_ in _windows(text)}


def _address_pattern(address: str) -> str:
    """Whatever its scheme, case or escaping; an arXiv paper by any of its addresses."""
    if paper := _ARXIV.search(address):
        return rf"(?<!\d){re.escape(paper[1])}(?!\d)"
    bare = re.sub(r"^\w+://|^git@", "", address).removeprefix("www.").partition("#")[0]
    parts = re.split("[/:]", bare.rstrip("/").removesuffix(".git"))
    return r"(?:\\?/|:|%2F)".join(map(re.escape, parts)) + r"(?![\w-])"


def _term_pattern(term: str) -> str:
    words = r"[\W_]{0,3}".join("-?".join(word) for word in re.findall(r"[^\W_]+", term))
    return rf"(?:(?<![^\W_])|(?<=\\[nrt])){words}s?(?![^\W_])"


class Seal:
    """It holds only marks of the original's passages, so it can be kept in the ledger."""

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

    def addresses(self, text: str) -> list[int]:
        """Which of them the text holds, counted from 1, so that a finding need not repeat one."""
        return [number for number, pattern in enumerate(self._addresses, 1) if pattern.search(text)]

    def names(self, text: str) -> list[str]:
        """The addresses and terms in a text, as it writes them."""
        return [found[0] for pattern in (*self._addresses, *self._terms) if (found := pattern.search(text))]

    def scrub(self, text: str) -> str:
        kept, at = [], 0
        for span in self.passages(text):
            kept.append(text[at : span.start])
            at = span.end
        text = MASK.join([*kept, text[at:]])
        for pattern in (*self._addresses, *self._terms):
            text = pattern.sub(MASK, text)
        return text


def scrubbed(value: Any, seal: Seal, secrets: Secrets) -> Any:
    """Plain data, with nothing sealed or secret in any of its text."""
    match value:
        case str():
            return seal.scrub(secrets.redact(value))
        case dict():
            return {key: scrubbed(inner, seal, secrets) for key, inner in value.items()}
        case list() | tuple():
            return [scrubbed(inner, seal, secrets) for inner in value]
    return value
