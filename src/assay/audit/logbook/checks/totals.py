"""Totals that disagree with each other, or with the verdicts that they count."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from assay.audit.logbook.checks.contradictions import where
from assay.audit.logbook.checks.coverage import FOUR
from assay.audit.logbook.reading.book import Book
from assay.audit.logbook.reading.pages import MarkdownLine
from assay.audit.logbook.reading.problem import Problem
from assay.audit.logbook.reading.statements import GOOD
from assay.audit.verdicts import POINTS
from assay.text.words import one_line

_NAMES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBER = rf"(?a:\d{{1,4}}|{'|'.join(_NAMES)})"
_VERDICT = f"(?a:{'|'.join(POINTS)})"
_SHARE = re.compile(
    rf"(?<![\w./-])(?:(?P<part>{_NUMBER}) ?(?:/|of|out of) ?(?:the )?|(?<!not )all )(?P<whole>{_NUMBER})? ?"
    r"(?:(?:source-)?anchored |official )?claims?(?: checks)?:? (?:are |were )?"
    rf"(?P<word>{_VERDICT}|pass(?:ed)?|reproduced|replicated)\b",
    re.I,
)
_COUNTED = rf"(\d{{1,4}}) ({_VERDICT})\b"
_TALLY = re.compile(
    rf"(?:\b(?P<whole>\d{{1,4}}) claims?: )?\b{_COUNTED}(?:(?:,| and|, and| ·) {_COUNTED})+", re.I
)
_SCORE = re.compile(r"(?<![\w./-])(\d{1,4}) ?(?:/|of|out of) ?(\d{1,4}) (?:possible )?points\b", re.I)
_PRINTED = re.compile(r"\s{0,40}\d+ ?(?:/|of) ?\d+ claim")
# A total with one of these applies to another time, or of someone else's count.
_ELSEWHERE = re.compile(r"\b(?:previous|earlier|before|formerly|judged?|if|would|target|goal|forecast)", re.I)


@dataclass(frozen=True)
class _Total:
    word: str
    part: int | None  # None for "all"
    whole: int | None
    text: str
    line: MarkdownLine

    @property
    def meanings(self) -> frozenset[str]:
        return frozenset({self.word}) if self.word in POINTS else GOOD


def check(book: Book) -> Iterator[Problem]:
    said = [book.says(claim) for claim in range(1, book.count + 1)]
    meanings = Counter(each.meanings if each else frozenset(POINTS) for each in said)
    settled = meanings and all(len(each) == 1 for each in meanings)
    first: dict[str, _Total] = {}
    told_of_words = any(each and each.is_verdict for each in said)
    for line, text in _lines(book):
        for total in _totals(line, text):
            fault = _fault(total, meanings) or _clash(total, first.setdefault(total.word, total))
            if fault:
                yield Problem("totals", f"`{one_line(total.text, 60)}`, but {fault}", line.file, line.number)
            if total.word.startswith("pass") and line.kind == "prose" and not told_of_words:
                told_of_words = True
                message = f"`{one_line(total.text, 60)}` gives no verdict; call each claim {FOUR}"
                yield Problem("vocabulary", message, line.file, line.number)
        if settled:
            yield from _points(line, text, meanings)


def _lines(book: Book) -> Iterator[tuple[MarkdownLine, str]]:
    """Prose on a claim's page, and a table anywhere, count other things."""
    for page in book.pages:
        for line in page.lines:
            prose = (
                line.kind == "prose" and page.claim is None and not line.text.lstrip().startswith(("|", "#"))
            )
            if (prose or (line.kind == "output" and _PRINTED.match(line.text))) and not _ELSEWHERE.search(
                line.text
            ):
                yield line, line.text.replace("*", "")


def _totals(line: MarkdownLine, text: str) -> Iterator[_Total]:
    for found in _SHARE.finditer(text):
        whole = _number(found["whole"])
        part = _number(found["part"]) if found["part"] else whole
        yield _Total(found["word"].lower(), part, whole, found[0], line)
    for found in _TALLY.finditer(text):
        for place, (amount, word) in enumerate(re.findall(_COUNTED, found[0], re.I)):
            whole = None if place else _number(found["whole"])
            yield _Total(word.lower(), int(amount), whole, f"{amount} {word}", line)


def _number(text: str | None) -> int | None:
    if not text:
        return None
    return int(text) if text.isdecimal() else _NAMES.index(text.lower()) + 1


def _fault(total: _Total, meanings: Counter[frozenset[str]]) -> str | None:
    if total.part and total.whole and total.part > total.whole:
        return "that is more than all of them"
    if not meanings:
        return None
    if total.whole not in (None, meanings.total()):
        return f"there are {meanings.total()} claims, not {total.whole}"
    part = meanings.total() if total.part is None else total.part
    # "Passed" surely counts a verified claim, and may or may not count a toy one.
    surely = sum(meanings[each] for each in {total.meanings, total.meanings - {"toy"}})
    at_most = sum(count for each, count in meanings.items() if each & total.meanings)
    if surely <= part <= at_most:
        return None
    bound = (
        f"{surely}" if surely == at_most else f"at most {at_most}" if part > at_most else f"at least {surely}"
    )
    return f"the claims' own verdicts make it {bound}"


def _clash(total: _Total, first: _Total) -> str | None:
    """Two outputs on one page are an earlier run and a later one."""
    if total.line.file == first.line.file and "output" in (total.line.kind, first.line.kind):
        return None
    one = total.part or 0
    other = first.part or 0
    if total.part is None:
        one = first.whole or other
    if first.part is None:
        other = total.whole or one
    if one == other:
        return None
    return f"`{one_line(first.text, 60)}` at {where(first.line)}"


def _points(line: MarkdownLine, text: str, verdicts: Counter[frozenset[str]]) -> Iterator[Problem]:
    points = sum(worth * verdicts[frozenset({word})] for word, worth in POINTS.items())
    most = max(POINTS.values()) * verdicts.total()
    for found in _SCORE.finditer(text):
        if int(found[2]) == most and int(found[1]) != points:  # any other whole is of other points
            yield Problem(
                "totals", f"`{found[0]}`, but the verdicts are worth {points}", line.file, line.number
            )
