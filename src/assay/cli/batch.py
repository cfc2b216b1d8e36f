"""The commands that work through audits: one paper's folder, or a folder of many."""

import sys
from pathlib import Path
from typing import Any

import click

from assay.cli import job, output
from assay.cli.options import cluster_options, folder_of, json_option, workers_option
from assay.text.words import count, one_line


@click.command()
@folder_of("audit")
@json_option
def rank(folder: Path, json: bool) -> None:
    """Order papers and claims by whether their budgets can check them."""
    from assay.audit.batch.ranking import rank

    papers = rank(folder)
    if json:
        output.show_json({"papers": papers})
        return
    for paper in papers:
        hope = (
            "its claims are not extracted yet"
            if paper["prospect"] is None
            else f"up to {paper['prospect']:g} points"
        )
        output.paragraph(f"{paper['folder']}: {paper['error'] or hope}")
        for claim in paper["claims"]:
            scale = {"none": "out of reach"}.get(claim["scale"], f"{claim['scale']} scale")
            gap = "; it has a version gap" if claim["version_gap"] else ""
            output.paragraph(
                f"{scale}, as {claim['why']}{gap}. {one_line(claim['text'], 70)}", f"{claim['number']:>4}. "
            )
    output.paragraph("These are guesses from each claim's wording.")


@click.command()
@folder_of("audit")
@workers_option
@cluster_options
@json_option
def run(folder: Path, workers: int, sandbox: str, json: bool) -> None:
    """Audit every paper in or below DIR, and stage the logbooks. It never publishes."""
    from assay.audit.batch.run import run_batch

    with output.progress() as progress:
        run_batch(folder, progress, sandbox, workers)
    job.conclude(folder, json)


@click.command()
@folder_of("audit")
@click.option("--to", "address", required=True, metavar="PLACE", help="A folder, or hf:OWNER for Spaces.")
@click.option(
    "--per-day",
    type=click.IntRange(0),
    metavar="N",
    default=20,
    show_default=True,
    help="New pages in 24 hours.",
)
@json_option
def publish(folder: Path, address: str, per_day: int, json: bool) -> None:
    """Publish the approved logbooks, the best first. It is safe to run again."""
    from assay.audit.batch.publish import publish

    results = publish(folder, address, per_day)
    if json:
        output.show_json({"audits": results})
    else:
        rows = [
            (each["folder"], str(each["points"]), each["outcome"], each["detail"] or "") for each in results
        ]
        output.table(("audit", "points", "outcome", ""), rows)
    outcomes = {each["outcome"] for each in results}
    if outcomes == {"not approved"}:
        output.fail("no logbook is approved as it now stands; `assay audit approve` does that")
    sys.exit("failed" in outcomes or outcomes == {"not approved"})


def show_status(status: dict[str, Any]) -> None:
    verdicts = ", ".join(f"{amount:,} {verdict}" for verdict, amount in status["verdicts"].items())
    output.paragraph(f"{verdicts}: {count(status['points'], 'point')}.")
    output.show()
    audits = status["audits"]
    if len(audits) == 1:
        _show_audit(audits[0])
    else:
        rows = [
            (each["folder"], each["state"], str(each["points"]), each["logbook"] or "", _awaiting(each))
            for each in audits
        ]
        output.table(("audit", "state", "points", "logbook", "claims that await you"), rows)
    for flag in status["flags"]:
        output.paragraph(f"{flag['flag'].capitalize()} ({flag['folder']}): {flag['detail']}")


def _awaiting(audit: dict[str, Any]) -> str:
    return ", ".join(str(claim["number"]) for claim in audit["claims"] if claim["digest"])


def _show_audit(audit: dict[str, Any]) -> None:
    for claim in audit["claims"]:
        output.paragraph(f"{claim['verdict']}: {one_line(claim['text'], 300)}", f"{claim['number']:>2}. ")
        checked = f" It had {count(claim['trial_runs'], 'trial run')}." if claim["trial_runs"] else ""
        output.paragraph(claim["reason"] + checked, "    ")
        if claim["waits_for"]:
            command = "" if audit["state"] == "running" else f": `{claim['command']}`"
            output.paragraph(f"It waits for {claim['waits_for']}{command}.", "    ")
    if audit["claims"]:
        output.show()
    for gap in audit["unenforced"]:
        output.paragraph(f"Not enforced: {gap}.")
    folder = audit["folder"]
    awaiting = _awaiting(audit)
    if awaiting:
        step = f"These claims wait for you: {awaiting}."
    elif audit["state"] in ("running", "interrupted"):
        step = ""  # its logbook is not finished, and a flag says how to resume
    else:
        step = {
            "staged": f"Its logbook is staged; `assay audit approve {folder}` is next.",
            "approved": f"Its logbook is approved; `assay audit publish {folder} --to PLACE` is next.",
            "published": f"Its logbook is at {', '.join(page['url'] for page in audit['published'])}.",
        }.get(audit["logbook"], "")
    output.paragraph(f"The audit is {audit['state']}. {step}".rstrip())


COMMANDS = [rank, run, job.status, job.report, publish]
