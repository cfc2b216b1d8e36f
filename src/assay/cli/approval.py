"""The commands with which a person approves, retracts or moves what an audit found."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from assay.cli import output
from assay.cli.options import folder_of
from assay.errors import AssayError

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
@click.option("--claim", type=int, metavar="N", help="Approve this claim's evidence, not the logbook.")
@click.option("--digest", metavar="DIGEST", help="Of what you read, in place of the question.")
def approve(folder: Path, claim: int | None, digest: str | None) -> None:
    """Read and approve a falsification, or the exact logbook. Any later change voids that."""
    from assay.audit import decisions
    from assay.audit.results import open_record
    from assay.audit.rules.ruling import rule_all
    from assay.audit.staging import STAGED

    if digest is None:
        with open_record(folder) as (ledger, record):
            if claim is None:
                digest = decisions.approvable_digest(ledger, record)
                for ruling in rule_all(record):
                    _show_ruling(ruling)
                output.paragraph(f"\nRead the whole logbook at {ledger.state / STAGED / 'index.html'}")
            else:
                ruling = decisions.awaiting_person(record, claim)
                digest = decisions.ruling_digest(ruling)
                _show_case(ledger, record, ruling)
        if not sys.stdin.isatty():
            raise AssayError(
                f"nothing is approved yet; having read it, run this again with --digest {digest}"
            )
        click.confirm("Approve?", abort=True, err=True)
    if claim is None:
        decisions.approve_logbook(folder, digest)
        output.show(f"The logbook {digest} is approved.")
    else:
        _show_ruling(decisions.approve_claim(folder, claim, digest))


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


def _show_ruling(ruling: "Ruling") -> None:
    output.paragraph(f"{ruling.verdict}: {ruling.claim.text}", f"{ruling.claim.number:>2}. ")
    output.paragraph(ruling.reason, "    ")


def _show_case(ledger: "Ledger", record: "AuditRecord", ruling: "Ruling") -> None:
    from assay.audit.summary import history

    _show_ruling(ruling)
    assert ruling.attempt
    for attempt in [ruling.attempt, *(each for each in record.on(ruling.claim) if each.by == "cleanroom")]:
        _show_attempt(ledger, attempt)
    output.show("\nAll that was tried on this claim")
    for line in history(record, ruling.claim):
        output.paragraph(line, "  ")
    if ruling.gates:
        output.show()
        output.table(
            ("gate", "", ""),
            [(gate.name, STANDING[gate.passed], gate.reason) for gate in ruling.gates],
        )


def _show_attempt(ledger: "Ledger", attempt: "Attempt") -> None:
    from assay.audit import summary
    from assay.audit.results import scripts_of
    from assay.files import texts

    output.show(f"\nRegistration {attempt.number}, from {attempt.source}")
    for where, before, quote, after in summary.quotations(attempt):
        output.paragraph(f"{where}: {before} «{quote}» {after}", "  ")
    for term, text in [*summary.terms(attempt), ("Note", attempt.registration.note)]:
        if text:
            output.paragraph(f"{term}: {text}", "  ")
    table = summary.measurements(attempt)
    if table:
        output.table([f"  {table[0][0]}", *table[0][1:]], [[f"  {seed}", *rest] for seed, *rest in table[1:]])
    for path, text in texts(scripts_of(ledger, attempt)).items():
        output.show("\n".join([f"  {path}", *(f"  | {line}" for line in text.splitlines())]))


COMMANDS = [approve, retract, move]
