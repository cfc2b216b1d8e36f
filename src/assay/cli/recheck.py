"""The command that reviews another loop's log."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from assay.cli import output
from assay.cli.options import PATH, json_option, sandbox_option
from assay.loop.results.summary import interval
from assay.text.words import count, number, one_line, signed

if TYPE_CHECKING:
    from assay.integrations.recheck import Direction


@click.command()
@click.argument("log", type=PATH)
@click.option("--noise", type=float, metavar="X", help="The noise of a difference; by default, an estimate.")
@click.option("--metric", metavar="NAME", help="The column or metric that the loop improved.")
@click.option(
    "--direction", type=click.Choice(["max", "min"], case_sensitive=False), help="Overrules the log."
)
@click.option("--task", type=PATH, metavar="DIR", help="Score the commits again with this task.")
@click.option(
    "--seeds", type=click.IntRange(2, 100), default=5, metavar="N", help="Fresh seeds for that; 5 by default."
)
@sandbox_option
@json_option
def recheck(
    log: Path,
    noise: float | None,
    metric: str | None,
    direction: "Direction | None",
    task: Path | None,
    seeds: int,
    sandbox: str,
    json: bool,
) -> None:
    """Say which keeps of another loop's log lie inside the noise."""
    from dataclasses import asdict

    from assay.integrations.recheck import read_log, review

    reviewed = review(read_log(log, direction, metric), noise)
    found = asdict(reviewed)
    if task:
        from assay.integrations.recheck.rescore import rescore

        with output.progress() as progress:
            found["rescored"] = rescore(reviewed, task, seeds, progress, sandbox)
    output.show_json(found) if json else _show(found)


def _show(found: dict[str, Any]) -> None:
    for line in (_headline(found), found["noise_method"], *found["notes"]):
        output.paragraph(line)
    rows = [
        (
            one_line(keep["commit"], 12),
            number(keep["value"]),
            signed(keep["gain"]),
            _mark(keep),
            one_line(keep["description"], 80),
        )
        for keep in found["details"]
    ]
    output.show()
    metrics = {found["metric"], *(keep["metric"] for keep in found["details"])}
    heading = one_line(found["metric"], 30) if len(metrics) == 1 else "score"
    output.table(("commit", heading, "gain", "noise", "description"), rows)
    again = found.get("rescored")
    if again:
        _show_rescored(again)


def _headline(found: dict[str, Any]) -> str:
    keeps = count(found["keeps"], "keep")
    if found["within_noise"] is None:
        return f"The log has {keeps}, but does not show its noise. Give that with --noise."
    headline = f"{found['within_noise']} of {keeps} lie inside the noise"
    if {keep["noise"] for keep in found["details"]} <= {found["noise"]}:
        return f"{headline} ({number(found['noise'], 3)})."
    headline += " of their own metric or run."
    unknown = sum(keep["noise"] is None for keep in found["details"])
    if unknown:
        headline += f" For {unknown}, the log does not show it."
    return headline


def _mark(keep: dict[str, Any]) -> str:
    if keep["within_noise"] is None:
        return ""
    if keep["within_noise"]:
        return "inside"
    return "a loss" if keep["gain"] < 0 else "outside"


def _show_rescored(again: dict[str, Any]) -> None:
    how = f"scoring is {again['scoring']}, and the sandbox is {again['sandbox']}"
    output.show(f"\nScored again on {again['seeds']} fresh seeds; {how}.")
    rows = []
    for keep in (*again["keeps"], {"commit": "all together", "gain": again["gain"], "missing": None}):
        gain = keep["gain"]
        verdict = keep["missing"] or gain["blocked"] or ("holds" if gain["established"] else "not shown")
        rows.append((one_line(keep["commit"], 12), interval(gain) if gain else "", verdict))
    output.table(("commit", "gain", ""), rows)
    for note in again["notes"]:
        output.paragraph(note, "- ")
