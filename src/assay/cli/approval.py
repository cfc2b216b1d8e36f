"""The commands with which a person approves, retracts or moves what an audit found."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from assay.cli import output
from assay.cli.options import folder_of
from assay.errors import AssayError, BadInput

if TYPE_CHECKING:
    from assay.audit.rules.facts import Attempt, AuditRecord
    from assay.audit.rules.ruling import Ruling
    from assay.core.ledger import Ledger

STANDING = {True: "passed", False: "closed", None: "waiting"}  # of a gate
claim_option = click.option("--claim", type=int, required=True, metavar="N", help="Its place in the list.")
reason_option = click.option("--reason", required=True, metavar="TEXT", help="It stays in the history.")
registration_option = click.option(
    "--registration", type=int, metavar="N", help="If not the one that the verdict rests on."
)


@click.command()
@folder_of("audit")
@click.option("--claim", type=int, metavar="N", help="Read this claim's test, or approve its falsification.")
@click.option("--digest", metavar="DIGEST", help="Of what you read, in place of the question.")
@click.option("--reduced", metavar="TEXT", help="The test is sound, but smaller than the claim, in this way.")
@click.option(
    "--overrule", is_flag=True, help="Read a test that a model rejected, and confirm it all the same."
)
def approve(folder: Path, claim: int | None, digest: str | None, reduced: str | None, overrule: bool) -> None:
    """Confirm a test, or approve a falsification or the exact logbook. Any later change voids that."""
    from assay.audit import decisions

    if claim is None and (reduced or overrule):
        raise BadInput("--reduced and --overrule are about one claim's test; name it with --claim")
    if digest is None:
        digest, question = _show_logbook(folder) if claim is None else _show_claim(folder, claim, overrule)
        if not sys.stdin.isatty():
            raise AssayError(
                f"nothing is approved yet. {question} If so, run this again with --digest {digest}"
            )
        click.confirm(question, abort=True, err=True)
    if claim is None:
        decisions.approve_logbook(folder, digest)
        output.show(f"The logbook {digest} is approved.")
    else:
        _show_ruling(decisions.approve_claim(folder, claim, digest, reduced, overrule))


@click.command()
@folder_of("audit")
@claim_option
@reason_option
@registration_option
def retract(folder: Path, claim: int, reason: str, registration: int | None) -> None:
    """Take back a verdict, or reject one that awaits you. The history stays."""
    from assay.audit.decisions import retract

    _show_ruling(retract(folder, claim, reason, registration))


@click.command()
@folder_of("audit")
@claim_option
@click.option("--to", type=int, required=True, metavar="N", help="The claim that it belongs to.")
@reason_option
@registration_option
def move(folder: Path, claim: int, to: int, reason: str, registration: int | None) -> None:
    """Move a verdict's evidence to another claim, where it meets every gate again."""
    from assay.audit.decisions import move

    _show_ruling(move(folder, claim, to, reason, registration))


@click.command()
@folder_of("audit")
@claim_option
def undo(folder: Path, claim: int) -> None:
    """Take back your last approval or retraction on a claim. The history stays."""
    from assay.audit.decisions import undo

    _show_ruling(undo(folder, claim))


def _show_ruling(ruling: "Ruling") -> None:
    output.paragraph(f"{ruling.verdict}: {ruling.claim.text}", f"{ruling.claim.number:>2}. ")
    output.paragraph(ruling.reason, "    ")


def _show_logbook(folder: Path) -> tuple[str, str]:
    """Returns its digest, and the question to ask."""
    from assay.audit.decisions import approvable_digest
    from assay.audit.results import open_record
    from assay.audit.rules.ruling import rule_all
    from assay.audit.staging import STAGED

    with open_record(folder) as (ledger, record):
        digest = approvable_digest(ledger, record)
        for ruling in rule_all(record):
            _show_ruling(ruling)
        output.paragraph(f"\nRead the whole logbook at {ledger.state / STAGED / 'index.html'}")
    return digest, "Do you approve it?"


def _show_claim(folder: Path, number: int, overrule: bool) -> tuple[str, str]:
    from assay.audit.decisions import awaiting_person, ruling_digest
    from assay.audit.results import open_record

    with open_record(folder) as (ledger, record):
        ruling = awaiting_person(record, number, overrule)
        if ruling.to_read:
            _show_test(ledger, ruling.to_read, ruling)
            return ruling_digest(ruling), "Is your answer to every question no?"
        _show_case(ledger, record, ruling)
    return ruling_digest(ruling), "Do you approve this falsification?"


def _show_test(ledger: "Ledger", attempt: "Attempt", ruling: "Ruling") -> None:
    """A reader is not shown what was measured."""
    from assay.audit.rules.questions import questions_on

    output.paragraph(ruling.claim.text, f"{ruling.claim.number:>2}. ")
    _show_attempt(ledger, attempt, ruling)
    output.show("\nQuestions for a reader who did not write it")
    for place, question in enumerate(questions_on(attempt.registration).asked.values(), 1):
        output.paragraph(question, f"  {place}. ")
    output.paragraph(
        "For a yes, `assay audit retract` rejects it. If only its scale is smaller, add --reduced."
    )


def _show_case(ledger: "Ledger", record: "AuditRecord", ruling: "Ruling") -> None:
    from assay.audit.summary import history, measurements

    _show_ruling(ruling)
    assert ruling.attempt
    for attempt in [ruling.attempt, *(each for each in record.on(ruling.claim) if each.by == "cleanroom")]:
        _show_attempt(ledger, attempt, ruling)
        table = [[f"  {first}", *rest] for first, *rest in measurements(attempt)]
        if table:
            output.table(table[0], table[1:])
    output.show("\nAll that was tried on this claim")
    for line in history(record, ruling.claim):
        output.paragraph(line, "  ")
    output.show()
    output.table(("gate", "", ""), [(gate.name, STANDING[gate.passed], gate.reason) for gate in ruling.gates])


def _show_attempt(ledger: "Ledger", attempt: "Attempt", ruling: "Ruling") -> None:
    from assay.audit import summary
    from assay.audit.results import scripts_of
    from assay.audit.rules.notes import notes_on
    from assay.files import texts

    output.show(f"\nRegistration {attempt.number}, from {attempt.source}")
    for where, before, quote, after in summary.quotations(attempt):
        output.paragraph(f"{where}: {before} «{quote}» {after}", "  ")
    for term, text in [*summary.terms(attempt, ruling.claim), ("Note", attempt.registration.note)]:
        if text:
            output.paragraph(f"{term}: {text}", "  ")
    scripts = texts(scripts_of(ledger, attempt))
    for path, text in scripts.items():
        output.show(
            "\n".join([f"  {path}", *(f"  {n:>4} | {line}" for n, line in enumerate(text.splitlines(), 1))])
        )
    notes = notes_on(attempt, ruling.claim).values() if attempt.measured else []
    for line in (*notes, *summary.readers_words(attempt)):
        output.paragraph(line, "  - ")


COMMANDS = [approve, retract, move, undo]
