"""What can be wrong with a logbook."""

from collections.abc import Mapping, Sequence

from assay.audit.logbook.checks import contradictions, coverage, rules, severity, structure, totals
from assay.audit.logbook.reading.book import Book
from assay.audit.logbook.reading.problem import Problem
from assay.audit.verdicts import Verdict
from assay.secrets import Secrets


def lint(book: Book, secrets: Secrets) -> list[Problem]:
    """For a logbook that anyone wrote."""
    return [severity.soften(problem, book) for problem in _find_problems(book, secrets)]


def read_back(
    files: Mapping[str, bytes], claims: Sequence[str], verdicts: Sequence[Verdict]
) -> list[Problem]:
    """Every fault, unsoftened, and each way in which the judge would not see these claims and verdicts."""
    book = Book(files, claims)
    errors = [problem for problem in _find_problems(book, Secrets()) if problem.severity == "error"]
    return [*errors, *coverage.as_meant(book, verdicts)]


def _find_problems(book: Book, secrets: Secrets) -> list[Problem]:
    checks = (rules.check, structure.check, coverage.check, contradictions.check, totals.check)
    return [*(problem for check in checks for problem in check(book)), *structure.leaks(book, secrets)]
