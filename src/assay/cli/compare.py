"""`assay compare`."""

import math
import sys
from pathlib import Path

import click

from assay.cli import output
from assay.cli.options import folder_of, json_option, sandbox_option
from assay.errors import BadInput


@click.command()
@folder_of("loop")
@click.option("--base", required=True, metavar="REV", help="The git revision to compare with.")
@click.option(
    "--command", metavar="LINE", help="What to run, in place of the task's scorer. By itself it is timed."
)
@click.option("--metric", metavar="NAME", help="What the command prints.")
@click.option("--direction", type=click.Choice(["max", "min"], case_sensitive=False))
@click.option("--min-gain", metavar="AMOUNT", help="Up to this, as 0.01 or 2%, they count as the same.")
@click.option(
    "--runs", type=click.IntRange(4), metavar="N", help="At most. By default `budget.runs`, or 160."
)
@click.option("--time", "length", metavar="LENGTH", help="At most. By default `budget.time`, or 30m.")
@sandbox_option
@json_option
def compare(
    folder: Path,
    base: str,
    command: str | None,
    metric: str | None,
    direction: str | None,
    min_gain: str | None,
    runs: int | None,
    length: str | None,
    sandbox: str,
    json: bool,
) -> None:
    """Say whether the folder's files are really better than a git revision. Exit status 1 if they are worse."""
    from assay.config import read_seconds
    from assay.loop import comparing
    from assay.loop.results import markdown

    least = None if min_gain is None else _amount(min_gain)
    in_percent = bool(min_gain and min_gain.rstrip().endswith("%"))
    seconds = read_seconds("--time", length) if length else None
    terms = comparing.Terms(
        command,
        metric,
        direction,
        None if in_percent else least,
        least if in_percent else None,
        runs,
        seconds,
    )
    with output.progress(resumes=False) as progress:
        found = comparing.compare(folder, base, terms, progress, sandbox)
    if json:
        output.show_json(found)
    else:
        output.show(markdown.comparison(found).rstrip())
    sys.exit(1 if found["verdict"] == "worse" else 0)


def _amount(text: str) -> float:
    try:
        amount = float(text.strip().removesuffix("%"))
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise BadInput(
            f"--min-gain: cannot read {text!r:.60}; write a number such as 0.01, or a share such as 2%"
        )
    return amount
