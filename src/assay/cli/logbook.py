"""The commands that read a logbook, whoever wrote it."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from assay.cli import output
from assay.cli.options import PATH, id_option, json_option
from assay.errors import BadInput
from assay.secrets import Secrets
from assay.text.words import count, one_line

if TYPE_CHECKING:
    from assay.audit.logbook.reading.book import Book

CLAIMS_HELP = "Text, one a line, or JSON."


@click.command()
@click.argument("path", type=PATH)
@click.option("--claims", type=PATH, metavar="FILE", help=CLAIMS_HELP)
@id_option
@json_option
def lint(path: Path, claims: Path | None, paper_id: str | None, json: bool) -> None:
    """Check a logbook against the contest's rules, and against itself.

    PATH is a project's folder, its .trackio, or the logbook's own folder.
    """
    from dataclasses import asdict

    from assay.audit.logbook import checks

    book = _read(path, claims, paper_id)
    problems = checks.lint(book, Secrets.from_env(os.environ))
    errors = sum(problem.severity == "error" for problem in problems)
    if json:
        said = {claim: book.says(claim) for claim in sorted({*book.homes, *range(1, len(book.claims) + 1)})}
        verdicts = [
            {"claim": claim, "verdict": each.word.lower() if each and each.is_verdict else None}
            for claim, each in said.items()
        ]
        found = [asdict(problem) for problem in problems]
        output.show_json(
            {"ok": not errors, "characters": book.view.length, "claims": verdicts, "problems": found}
        )
    else:
        for problem in problems:
            output.paragraph(f"{problem} [{problem.rule}]", f"{problem.severity}: ")
        output.show(
            f"{count(errors, 'error')} and {count(len(problems) - errors, 'warning')}. "
            f"The judge would read {len(book.view.text):,} characters."
        )
    sys.exit(1 if errors else 0)


@click.command()
@click.argument("path", type=PATH)
@click.option("--claims", type=PATH, metavar="FILE", required=True, help=CLAIMS_HELP)
@id_option
@click.option("--model", metavar="PROVIDER:NAME", required=True, help="The model to ask.")
@click.option("--base-url", metavar="URL", help="A server that speaks the provider's API.")
@click.option("--key-env", metavar="NAME", help="The variable whose value is sent to that server as the key.")
@click.option("--usd", type=click.FloatRange(0, 1e9), metavar="X", help="Spend no more than this.")
@json_option
def judge(
    path: Path,
    claims: Path,
    paper_id: str | None,
    model: str,
    base_url: str | None,
    key_env: str | None,
    usd: float | None,
    json: bool,
) -> None:
    """Ask a model what a logbook's evidence shows about each claim.

    The model reads what the contest's judge would. Its verdicts are an opinion.
    """
    from pydantic import ValidationError

    from assay.audit.logbook.grading import grade
    from assay.judges import JudgeSpec

    if usd is not None and not usd >= 0:  # nan passes Click's range
        raise BadInput("--usd: should be an amount of dollars")
    try:
        spec = JudgeSpec(model=model, base_url=base_url, key_env=key_env)
    except ValidationError as error:
        fault = error.errors()[0]
        option = str(fault["loc"][0]).replace("_", "-")
        raise BadInput(f"--{option}: {fault['msg'].removeprefix('Value error, ')}") from None
    book = _read(path, claims, paper_id)
    with output.progress() as progress:
        progress.doing(f"Asking {spec.model}")
        report = grade(book, spec, usd, Secrets.from_env(os.environ))
    output.show_json(report) if json else _show_grades(report)


def _read(path: Path, claims: Path | None, paper_id: str | None) -> "Book":
    from assay.audit.logbook.reading.book import Book
    from assay.audit.logbook.reading.folder import load_logbook
    from assay.audit.screening.claims import read_claims

    if paper_id and not claims:
        raise BadInput("--id chooses from a file of claims; name that file with --claims")
    return Book(load_logbook(path), read_claims(claims, paper_id) if claims else ())


def _show_grades(report: dict[str, Any]) -> None:
    for row in report["claims"]:
        differs = f", where the logbook says {row['logbook_says']}" if row["agrees"] is False else ""
        output.paragraph(one_line(row["text"], 200), f"{row['claim']}. ")
        output.paragraph(f"{row['verdict']}{differs}: {row['set_aside'] or row['reason']}", "   - ")
        if row["quote"] and not row["set_aside"]:
            output.paragraph(f"“{row['quote']}”", "   - ")
    output.show()
    for pair in report["contradictions"]:
        output.paragraph(f"The model finds these at odds: “{pair['first']}” and “{pair['second']}”")
    unread = report["characters"] - report["characters_read"]
    if unread > 1:
        output.paragraph(f"The last {unread:,} characters are past the judge's limit, and were not read.")
    disagreements = sum(row["agrees"] is False for row in report["claims"])
    cost = "" if report["usd"] is None else f" It cost ${report['usd']:.4f}."
    output.paragraph(
        f"{report['model']} gives {report['points']} of {report['possible_points']} points, "
        f"and disagrees with the logbook on {count(disagreements, 'claim')}.{cost}"
    )
    output.paragraph(report["note"])
