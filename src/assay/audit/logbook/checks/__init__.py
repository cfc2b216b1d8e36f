"""What can be wrong with a logbook.

The exit status is 1 if there is an error. `--json` prints `ok`, `characters`, `claims` (each with `claim` and
`verdict`) and `problems` (each with `rule`, `severity`, `message`, `file`, `line` and `claim`).

Errors could cost a claim, contradict the logbook, or leak a secret. The rest are warnings: the judge read any
layout, and was told to ignore the author's verdicts.

The errors:

- `tags`: No contest or paper tag in the settings or the Space's card.
- `missing`: A claim with no page or heading. A warning if a run's output names it.
- `wrong-claim`: A page that quotes another claim of the list.
- `cut-off`: A claim that runs past the judge's limit. For other pages, a warning.
- `evidence`: Nothing but a verdict. Prose alone is a warning.
- `file-line`: A `===== FILE` line.
- `secret`: Text shaped like a key, or a key from your environment, in any page or text file up to 10 MB.
- `two-verdicts`, `summary-differs`: Verdicts for one claim that cannot both hold. A warning for a heading
  that may concern a part: `## Lemma 2: falsified`.
- `failed-run`: A verified or toy claim whose runs, controls aside, all failed. A warning if only the last
  did, or the page has quotations.
- `failed-check`: Output that says FAIL for a claim that passes elsewhere.
- `totals`: Counts or points that disagree with each other or the verdicts.

The warnings:

- `tags`, `name`, `index`, `pages`, `order`, `summary`, `poster`: What the contest's validator refuses.
- `verdict`, `vocabulary`: No verdict, or a word such as PASS in its place.
- `doubled`, `unlisted`, `heading`: Two pages for a claim; a page for none; a heading like another claim's.
- `manifest`, `cell`, `links`: Broken JSON or cells; no link to the Hub or GitHub.

Lint reads a verdict only where it is set out as one: `Verdict: toy`, `## Falsified`, `## Claim 1: the rate
(toy)`, or a table with columns `Claim` and `Verdict`. It ignores sentences, quotations, controls, history and
superseded pages, and does not assess the science.
"""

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
