"""The commands that check a paper's claims."""

from pathlib import Path
from typing import Any

import click

from assay.cli import approval, batch, logbook, output, preparing
from assay.cli.options import PATH, folder_of, id_option, json_option
from assay.errors import BadInput
from assay.text.words import count, one_line

Report = dict[str, Any]
KINDS = ("statement", "table", "figure", "equation", "section", "algorithm")


@click.group(commands=[*preparing.COMMANDS, *batch.COMMANDS, *approval.COMMANDS, logbook.lint, logbook.judge])
def audit() -> None:
    """Check a paper's claims."""


@audit.command()
@click.argument("paper")
@click.option("--claims", type=PATH, metavar="FILE", help="Text, one a line, or JSON.")
@id_option
@json_option
def screen(paper: str, claims: Path | None, paper_id: str | None, json: bool) -> None:
    """List what a paper numbers, and find each claim's anchors in it.

    PAPER is a PDF, a .tex file, a source folder or archive, or an arXiv id.
    """
    from assay.audit.reading import read_paper
    from assay.audit.screening.claims import read_claims
    from assay.audit.screening.screen import screen

    if paper_id and not claims:
        raise BadInput("--id chooses from a file of claims; name that file with --claims")
    listed = read_claims(claims, paper_id) if claims else []
    report = screen(read_paper(paper), listed)
    if json:
        output.show_json(report)
        return
    _show_paper(report)
    if listed:
        _show_claims(report["claims"])


@audit.command()
@folder_of("audit")
@click.option(
    "--claim", type=int, metavar="N", help="Its place in the list. Without it, the clean room's turns."
)
@json_option
def transcript(folder: Path, claim: int | None, json: bool) -> None:
    """Show what the agent said and did."""
    from assay.audit.decisions import numbered
    from assay.audit.results import open_record, transcripts
    from assay.text.transcript import as_text

    with open_record(folder) as (ledger, record):
        turns = transcripts(ledger, None if claim is None else numbered(record, claim))
    if json:
        output.show_json({"turns": turns})
        return
    for number, turn in enumerate(turns, 1):
        output.show(f"## Turn {number}: {turn['reason'] or turn['ended']}\n{as_text(turn['transcript'])}\n")
    if not turns:
        output.show(
            "The clean room has had no turn; --claim N shows the agent's."
            if claim is None
            else "The agent has had no turn at it."
        )


def _show_paper(report: Report) -> None:
    counts = ", ".join(count(len(report[f"{kind}s"]), kind) for kind in KINDS)
    output.paragraph(f"Read from {'the PDF' if report['origin'] == 'pdf' else 'source'}: {counts}.")
    rows = [
        (
            part["label"] + ("" if part["certain"] else "?"),
            f"page {part['page']}" if part["page"] else f"{part['file']}:{part['line']}",
        )
        for part in report["statements"]
    ]
    if rows:
        output.show()
        output.table(("statement", "place"), rows)
    for reason in dict.fromkeys(doubt["reason"] for doubt in report["doubts"] if not doubt["number"]):
        output.paragraph(f"In doubt: {reason}.")


def _show_claims(claims: list[Report]) -> None:
    for position, claim in enumerate(claims, 1):
        output.show()
        output.paragraph(one_line(claim["text"], 400), f"{position}. ")
        for anchor in claim["anchors"]:
            finding = {"found": anchor["place"], "missing": "version gap", "unknown": "unknown"}[
                anchor["status"]
            ]
            output.paragraph(
                f"{anchor['label']}: {'; '.join(filter(None, (finding, anchor['reason'])))}", "   - "
            )
        if not claim["anchors"]:
            output.show("   - cites no anchor")
    gaps = [claim["version_gap"] for claim in claims]
    unknown = f", and {gaps.count(None):,} may" if None in gaps else ""
    output.show(
        f"\nOf {count(len(claims), 'claim')}, {count(gaps.count(True), 'has', 'have')} a version gap{unknown}."
    )
    if any(gaps):
        output.paragraph(
            "A gap suggests that a claim was written for another version. It does not make it false."
        )
