"""Which faults are only advice in someone else's logbook.

The checks hold a logbook to everything that Assay asks of its own. The contest's judge asked less: it was a
model that read every page, whatever the layout, and was told to ignore the author's verdicts.
"""

import re
from dataclasses import replace

from assay.audit.logbook.checks import rules
from assay.audit.logbook.reading.book import Book
from assay.audit.logbook.reading.problem import Problem

_VALIDATORS = {"tags", "name", "index", "pages", "order", "summary", "poster"}
_HARMLESS = {"manifest", "verdict", "vocabulary", "doubled", "unlisted", "heading", "cell"}


def soften(problem: Problem, book: Book) -> Problem:
    """As a warning, unless it could cost a claim, is a contradiction, or leaks a secret."""
    if problem.rule == "tags" and rules.is_untagged(book):
        return problem
    if problem.rule in _VALIDATORS:
        message = f"{problem.message} (the contest's validator would refuse this)"
        return replace(problem, message=message, severity="warning")
    if problem.rule in _HARMLESS or (problem.rule == "missing" and _may_be_elsewhere(book)):
        return replace(problem, severity="warning")
    return problem


def _may_be_elsewhere(book: Book) -> bool:
    """Whether a run's output names each claim that has no page, so that the judge could still find it."""
    output = "\n".join(line.text for page in book.pages for line in page.lines if line.kind == "output")
    named = {int(number) for number in re.findall(r"\b(?:claim[ _]?|c)(\d{1,4})(?!\d)", output, re.I)}
    return all(claim in book.homes or claim in named for claim in range(1, book.count + 1))
