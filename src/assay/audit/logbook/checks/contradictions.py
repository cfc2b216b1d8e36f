"""A logbook that disagrees with itself about a claim."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from assay.audit.logbook.reading.book import Book
from assay.audit.logbook.reading.pages import MarkdownLine
from assay.audit.logbook.reading.problem import Problem
from assay.audit.logbook.reading.statements import BAD, GOOD, Statement


def check(book: Book) -> Iterator[Problem]:
    for claim, statements in sorted(book.stated.items()):
        said = book.says(claim)
        if not said:
            continue
        for one in (each for each in statements if not each.meanings & said.meanings):
            clash = _clash("two-verdicts" if one.at_home == said.at_home else "summary-differs", one, said)
            if not one.is_firm:
                message = f"{clash.message}; if this heading is about something else, say so"
                clash = replace(clash, message=message, severity="warning")
            yield clash
        if said.meanings <= GOOD:
            yield from _against_runs(book, said)
    passes = {each.claim: each for each in book.printed if each.meanings == GOOD}
    for failed in (each for each in book.printed if each.meanings == BAD):
        said = book.says(failed.claim)
        # A check that passes proves little, so only a failure is held against a verdict.
        other = said if said and said.meanings <= GOOD else passes.get(failed.claim)
        if other:
            yield _clash("failed-check", failed, other)


def where(line: MarkdownLine) -> str:
    return f"{line.file}:{line.number}"


def _clash(rule: str, one: Statement, other: Statement) -> Problem:
    message = f"claim {one.claim} is `{one.word}` here, but `{other.word}` at {where(other.line)}"
    return Problem(rule, message, one.line.file, one.line.number, one.claim)


def _against_runs(book: Book, said: Statement) -> Iterator[Problem]:
    """A control is meant to fail, and a failure that a later run put right is only history."""
    for home in book.homes.get(said.claim, ()):
        cells = {line.cell.line: line.cell for line in home if line.cell}.values()
        runs = [
            cell
            for cell in cells
            if cell.get("exit_code") is not None and "control" not in str(cell.get("title")).lower()
        ]
        if not runs or runs[-1].get("exit_code") == 0:
            continue
        some_ran = any(run.get("exit_code") == 0 for run in runs)
        quotes = sum(kind == "quote" for kind, _ in groupby(home, lambda line: line.kind))
        cause = "the last run on its page failed" if some_ran else "no run on its page succeeded"
        message = f"claim {said.claim} is `{said.word}`, but {cause}"
        place = (home[0].file, runs[-1].line)
        has_more = some_ran or quotes > 1  # the first quotation may be the claim
        yield Problem("failed-run", message, *place, said.claim, "warning" if has_more else "error")
