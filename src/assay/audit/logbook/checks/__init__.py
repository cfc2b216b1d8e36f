"""What can be wrong with a logbook."""

from collections.abc import Mapping, Sequence

from assay.audit.logbook.checks import contradictions, coverage, rules, structure, totals
from assay.audit.logbook.reading.book import Book
from assay.audit.logbook.reading.problem import Problem
from assay.audit.verdicts import Verdict
from assay.secrets import Secrets


def lint(book: Book, secrets: Secrets) -> list[Problem]:
    checks = (rules.check, structure.check, coverage.check, contradictions.check, totals.check)
    return [*(problem for check in checks for problem in check(book)), *structure.leaks(book, secrets)]


def read_back(
    files: Mapping[str, bytes], claims: Sequence[str], verdicts: Sequence[Verdict]
) -> list[Problem]:
    """Lint's errors, and each way in which the judge would not see these claims with these verdicts."""
    book = Book(files, claims)
    errors = [problem for problem in lint(book, Secrets()) if problem.severity == "error"]
    return [*errors, *coverage.as_meant(book, verdicts)]
