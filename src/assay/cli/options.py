"""What several commands take."""

import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from assay import jobs, plugins
from assay.errors import BadInput

PATH = click.Path(path_type=Path)


def folder_of(kind: str | None) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """The argument DIR, for one kind of job or for any."""

    def checked(context: click.Context, _: click.Parameter, folder: Path) -> Path:
        if context.resilient_parsing:  # a shell is completing the line
            return folder
        if folder.is_file():
            raise BadInput(f"{folder}: is a file; name the folder that holds it")
        context.call_on_close(functools.partial(jobs.update_reports, folder, time.time()))
        return jobs.expect(folder, kind) if kind else folder

    return click.argument("folder", metavar="[DIR]", type=PATH, default=".", callback=checked)


id_option = click.option(
    "--id", "paper_id", metavar="ID", help="Which paper's claims, if the JSON holds several."
)
json_option = click.option("--json", is_flag=True, help="Print only JSON.")
workers_option = click.option(
    "--workers", type=click.IntRange(1, 1024), default=1, metavar="N", help="How many work at once."
)
sandbox_option = click.option(
    "--sandbox",
    metavar="NAME",
    default="auto",
    help="auto, bubblewrap, landlock, podman, docker, apptainer, a plug-in's name, or none for no isolation.",
    shell_complete=lambda _, __, typed: [
        name for name in ("auto", *plugins.names("sandbox")) if name.startswith(typed)
    ],
)


def cluster_options(command: Callable[..., None]) -> Callable[..., None]:
    """`--sandbox` and `--ray`, which the command gets as its one argument `sandbox`."""

    @sandbox_option
    @click.option("--ray", metavar="ADDRESS", help="Run the steps on this Ray cluster: HOST:PORT, or auto.")
    @functools.wraps(command)
    def combined(sandbox: str, ray: str | None, **others: Any) -> None:
        command(sandbox=sandbox if ray is None else f"{sandbox}@{ray}", **others)

    return combined
