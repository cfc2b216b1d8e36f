"""What several commands take."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

folder_argument = click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), default=".")
json_option = click.option("--json", is_flag=True, help="Print only JSON.")
workers_option = click.option(
    "--workers", type=click.IntRange(1, 1024), default=1, metavar="N", help="How many work at once."
)
sandbox_option = click.option(
    "--sandbox", metavar="NAME", default="auto", help="auto, bubblewrap, landlock, or none for no isolation."
)


def cluster_options(command: Callable[..., None]) -> Callable[..., None]:
    """`--sandbox` and `--ray`, which the command gets as its one argument `sandbox`."""

    @sandbox_option
    @click.option("--ray", metavar="ADDRESS", help="Run the steps on this Ray cluster: HOST:PORT, or auto.")
    @functools.wraps(command)
    def combined(sandbox: str, ray: str | None, **others: Any) -> None:
        command(sandbox=sandbox if ray is None else f"{sandbox}@{ray}", **others)

    return combined
