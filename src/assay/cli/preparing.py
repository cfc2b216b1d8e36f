"""The commands that come before `assay audit run`."""

import sys
from pathlib import Path

import click

from assay.cli import output
from assay.cli.options import PATH, folder_of, json_option, sandbox_option, workers_option


@click.command()
@click.argument("paper")
@folder_of("audit")
@click.option("--claims", type=PATH, metavar="FILE", help="Your list of claims. Without it, one is drafted.")
@click.option("--code", type=PATH, metavar="DIR", help="The authors' code.")
def init(paper: str, folder: Path, claims: Path | None, code: Path | None) -> None:
    """Write an audit.toml for a paper, and a draft of its claims.

    PAPER is a PDF, a .tex file, a source folder or archive, or an arXiv id with its version.
    """
    from assay.audit.starting import start_audit

    notes = start_audit(folder, paper, claims, code)
    output.show_draft(folder / "audit.toml", "audit", notes)


@click.command()
@folder_of("audit")
@sandbox_option
@json_option
def doctor(folder: Path, sandbox: str, json: bool) -> None:
    """Try out the paper, the claims, the set-up, the agent and the reader."""
    from assay.audit.work.doctor import diagnose

    with output.progress(resumes=False) as progress:
        found = diagnose(folder, progress, sandbox)
    output.end_with_checkup(found, json)


@click.command()
@click.argument("path", type=PATH, default=".")
@sandbox_option
@json_option
def check(path: Path, sandbox: str, json: bool) -> None:
    """Try a registration without recording it, and say what would keep it from counting.

    PATH is a claim.toml or its folder, or the audit's folder for all that are new.
    """
    from assay.audit.work.checking import as_text, check

    with output.progress(resumes=False) as progress:
        reports = check(path, progress, sandbox)
    is_held_up = any(report["obstacles"] for report in reports)
    if json:
        output.show_json({"ok": not is_held_up, "registrations": reports})
    else:
        output.show("\n\n".join(map(as_text, reports)))
    sys.exit(int(is_held_up))


@click.command()
@folder_of("audit")
@workers_option
@sandbox_option
@json_option
def calibrate(folder: Path, workers: int, sandbox: str, json: bool) -> None:
    """Measure the two error rates of this audit's reader, on tests that are labelled sound or careless."""
    from assay.audit.calibration import calibrate

    with output.progress(resumes=False) as progress:
        report = calibrate(folder, progress, sandbox, workers)
    if json:
        output.show_json(report)
        return
    wrong = [case for case in report["cases"] if case["passed"] == bool(case["flaw"])]
    rows = [
        (case["name"], case["flaw"] or "none", case["failure"] or ", ".join(case["found"]) or "none")
        for case in wrong
    ]
    if rows:
        output.table(("misread test", "its flaw", "the reader found"), rows)
        output.show()
    for key, words in (
        ("careless_passed", "careless tests passed"),
        ("sound_held_back", "sound tests held back"),
    ):
        rate = report[key]
        interval = f"{rate['rate']:.0%}, 95% interval {rate['low']:.0%} to {rate['high']:.0%}"
        output.show(f"{rate['count']} of {rate['of']} {words} ({interval}).")
    output.paragraph(
        f"{report['reader']} gave no usable answer on {report['unanswered']}, which count as held back. It cost "
        f"${report['usd']:.2f}. The tests are short, and a model wrote and labelled them; real ones may be harder."
    )


COMMANDS = [init, doctor, check, calibrate]
