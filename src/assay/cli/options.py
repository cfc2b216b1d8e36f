"""What several commands take."""

from pathlib import Path

import click

folder_argument = click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), default=".")
json_option = click.option("--json", is_flag=True, help="Print only JSON.")
sandbox_option = click.option(
    "--sandbox", metavar="NAME", default="auto", help="auto, bubblewrap, landlock, or none for no isolation."
)
