"""Whether the judge sees every claim once, with a verdict and evidence."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from assay.audit.logbook.content import clean
from assay.audit.logbook.contest import JUDGE_READS
from assay.audit.logbook.reading.book import Book
from assay.audit.logbook.reading.homes import HEADING
from assay.audit.logbook.reading.pages import MarkdownLine
from assay.audit.logbook.reading.problem import Problem
from assay.audit.verdicts import POINTS, Verdict
from assay.text.words import listed

FOUR = "verified, falsified, toy or inconclusive"
_DISTINCTIVE = 40  # characters; a shorter claim could turn up on another's page by chance


def check(book: Book) -> Iterator[Problem]:
    if not book.homes and not book.claims:
        yield Problem("missing", "no claim has a page or a heading of its own")
    missing = [str(claim) for claim in range(1, book.count + 1) if claim not in book.homes]
    if missing:
        one = int(missing[0]) if len(missing) == 1 else None
        yield Problem("missing", f"no page or heading for claim {listed(missing, 10)}", claim=one)
    claims = [_squeezed(text) for text in book.claims]
    for claim, homes in book.homes.items():
        place = (homes[0][0].file, homes[0][0].number, claim)
        if len(homes) > 1:
            files = listed([f"{home[0].file}:{home[0].number}" for home in homes])
            yield Problem("doubled", f"claim {claim} is there {len(homes)} times: {files}", *place)
        if not 1 <= claim <= book.count:
            yield Problem("unlisted", f"there is no claim {claim} in a list of {book.count}", *place)
            continue
        lines = [line for home in homes for line in home if line.kind != "hidden"]
        yield from _verdict(book, claim, lines[0])
        yield from _evidence(book, claim, lines)
        yield from _right_claim(claims, claim, lines)
    yield from _cut_off(book)


def as_meant(book: Book, verdicts: Sequence[Verdict]) -> Iterator[Problem]:
    """Stricter than `check`, for a writer who knows what each page should say."""
    for claim, (text, verdict) in enumerate(zip(book.claims, verdicts, strict=True), 1):
        for home in book.homes.get(claim, ())[:1]:
            shown = [line for line in home if book.view.shows(line)]
            file = home[0].file
            if _squeezed(text) not in _wording(shown):
                yield Problem("wording", f"the page does not give claim {claim} in full", file, claim=claim)
            own = [each for each in book.stated.get(claim, ()) if each.at_home]
            words = [each.word.lower() for each in own if book.view.shows(each.line)]
            if set(words) != {verdict}:
                message = f"claim {claim} should read {verdict}, but reads {listed(words) or 'blank'}"
                yield Problem("verdict", message, file, claim=claim)
            if POINTS[verdict] and not _exhibits(book, claim, shown):
                message = (
                    f"the judge would see no run, table or quotation for claim {claim}, which is {verdict}"
                )
                yield Problem("evidence", message, file, claim=claim)


def _verdict(book: Book, claim: int, start: MarkdownLine) -> Iterator[Problem]:
    said = book.says(claim)
    if not said:
        message = f"claim {claim} has no verdict; add a line `Verdict:` with {FOUR}"
        yield Problem("verdict", message, start.file, start.number, claim)
    elif not said.is_verdict:
        message = f"claim {claim} is called `{said.word}`, which is no verdict; write {FOUR}"
        yield Problem("vocabulary", message, said.line.file, said.line.number, claim)


def _evidence(book: Book, claim: int, lines: Sequence[MarkdownLine]) -> Iterator[Problem]:
    said = book.says(claim)
    place = (lines[0].file, lines[0].number, claim)
    if (said and said.meanings == {"inconclusive"}) or _exhibits(book, claim, lines):
        return
    prose = " ".join(line.text for line in lines if line.kind == "prose" and not line.text.startswith("#"))
    if len(re.findall(r"\w+", prose)) <= 3:  # at most a verdict
        yield Problem("evidence", f"claim {claim} has no evidence", *place)
    elif not said or "inconclusive" not in said.meanings:
        message = f"claim {claim} rests on prose alone: its page has no run, table or quotation"
        yield Problem("evidence", message, *place, "warning")


def _exhibits(book: Book, claim: int, lines: Sequence[MarkdownLine]) -> bool:
    """Whether there is a code block, a table, or a quotation of something other than the claim."""
    if any(line.kind in ("code", "output", "raw") and line.text.strip() for line in lines):
        return True
    if any(line.kind == "prose" and line.text.lstrip().startswith("|") for line in lines):
        return True
    quotes = [
        _wording(list(group)) for kind, group in groupby(lines, lambda line: line.kind) if kind == "quote"
    ]
    return len(quotes) > 1 or bool(
        quotes and book.claims and _squeezed(book.claims[claim - 1]) not in quotes[0]
    )


def _right_claim(claims: Sequence[str], claim: int, lines: Sequence[MarkdownLine]) -> Iterator[Problem]:
    """A claim is known by its place in the list, and the list may have changed."""
    wording = _wording(lines)
    if not claims or claims[claim - 1] in wording:
        return
    for other, text in enumerate(claims, 1):
        if len(text) >= _DISTINCTIVE and text in wording:
            message = f"the page of claim {claim} quotes what the list has as claim {other}; renumber it"
            yield Problem("wrong-claim", message, lines[0].file, lines[0].number, claim)
            return


def _cut_off(book: Book) -> Iterator[Problem]:
    limit = f"the judge reads {JUDGE_READS:,} of {book.view.length:,} characters"
    told = set()
    for claim, homes in book.homes.items():
        lines = (line for home in homes for line in home if line.kind != "hidden" and line.text.strip())
        lost = next((line for line in lines if not book.view.shows(line)), None)
        if lost:
            told.add(lost.file)
            how = "is never seen" if HEADING.match(lost.text) or lost.number == 1 else "is cut off here"
            yield Problem(
                "cut-off", f"claim {claim} {how}: {limit}; shorten outputs", lost.file, lost.number, claim
            )
    for file, number in book.view.lost.items():
        if file not in told:
            yield Problem("cut-off", f"lost from here on: {limit}", file, number, severity="warning")


def _wording(lines: Sequence[MarkdownLine]) -> str:
    return _squeezed("\n".join(line.text for line in lines if line.kind in ("prose", "quote")))


def _squeezed(text: str) -> str:
    """Without what laying a text out, or quoting it, would change."""
    return re.sub("[\\s>\u200b\ufffd]", "", clean(text))
