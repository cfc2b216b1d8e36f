"""`assay init`."""

import sys
from pathlib import Path

import click

from assay.cli import output
from assay.cli.options import folder_of


@click.command()
@folder_of("loop")
@click.option("--skill", is_flag=True, help="Write a skill that teaches your own agent to use Assay.")
@click.option("--read-seed", is_flag=True, help="Make hard-coded seeds read ASSAY_SEED.")
@click.option("--command", metavar="LINE", help="The scorer's command, around which the task is drafted.")
@click.option("--metric", metavar="NAME", help="The metric, whatever the project's files say.")
@click.option("--direction", type=click.Choice(["max", "min"]), help="Which way is better, likewise.")
def init(
    folder: Path, skill: bool, read_seed: bool, command: str | None, metric: str | None, direction: str | None
) -> None:
    """Write a commented task for this folder."""
    from assay.integrations import init

    task = folder / "assay.toml"
    if command or metric or direction or not (task.exists() and (skill or read_seed)):
        draft = init.write_task(folder, command, metric, direction)
        found = "" if draft.kind == "plain" else f" for this {draft.kind} project"
        written = " and ".join([str(task), *draft.scripts])
        output.show(f"Wrote {written}{found}. Look it over; `assay doctor` then tries it out.")
        for note in draft.notes:
            output.paragraph(note, "- ")
    for path in init.write_skill(folder) if skill else ():
        output.show(f"Wrote {path}.")
    pins = init.seeds_to_free(folder)
    if pins:
        places = ", ".join(f"{pin.file}:{pin.line}" for pin in pins)
        output.show(f"A seed is hard-coded at {places}, which hides seed noise.")
        if read_seed or (sys.stdin.isatty() and click.confirm("Read it from ASSAY_SEED instead?")):
            init.read_seed(folder, pins)
            output.show("It now comes from ASSAY_SEED, with the old value as its default.")
        else:
            output.show(
                "`assay init --read-seed` makes it read ASSAY_SEED; `vary_seeds = true` edits no file."
            )
    elif read_seed:
        output.show("No hard-coded seed was found in the editable Python files.")
