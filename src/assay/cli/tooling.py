"""The commands that help an editor and a shell."""

import importlib

import click
from click.shell_completion import get_completion_class

from assay.cli import output

SHAPES = {
    "assay.toml": "assay.loop.task.spec.Task",
    "audit.toml": "assay.audit.spec.AuditSpec",
    "claim.toml": "assay.audit.registration.Registration",
    "bench.toml": "assay.bench.spec.BenchSpec",
    "study.toml": "assay.shadow.planning.spec.Study",
    "panel.toml": "assay.judges.spec.PanelSpec",
}


@click.command()
@click.argument("file", type=click.Choice(list(SHAPES)), default="assay.toml", metavar="[FILE]")
def schema(file: str) -> None:
    """Print the JSON Schema of a file that you write.

    FILE is assay.toml (the default), audit.toml, claim.toml, bench.toml, study.toml or panel.toml.
    """
    module, _, name = SHAPES[file].rpartition(".")
    shape = getattr(importlib.import_module(module), name).model_json_schema()
    output.show_json({"$schema": "https://json-schema.org/draft/2020-12/schema", **shape, "title": file})


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]), metavar="SHELL")
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands in bash, zsh or fish."""
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(context.find_root().command, {}, "assay", "_ASSAY_COMPLETE").source())


COMMANDS = [schema, completion]
