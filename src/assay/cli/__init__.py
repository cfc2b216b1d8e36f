"""The command line: parse, call, print. Each command imports what it needs, so that the rest start quickly."""

import signal
import sqlite3
import sys

import typer

from assay.cli import loop, output
from assay.errors import AssayError

app = typer.Typer(
    help="Run research agents, and learn which of their results are real.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.add_typer(loop.commands)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"assay {version('assay')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_version, help="Print the version."),
) -> None:
    pass


def main() -> None:
    for name in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(name) is signal.SIG_DFL:  # `nohup` keeps its meaning
            signal.signal(name, signal.default_int_handler)
    try:
        app()
    except AssayError as error:
        output.fail(str(error))
        sys.exit(error.exit_status)
    except (OSError, sqlite3.Error) as error:
        place = ".assay/ledger.sqlite: " if isinstance(error, sqlite3.Error) else ""
        output.fail(
            f"{place}{error}. What was recorded before is kept; mend the cause and run the command again."
        )
        sys.exit(1)
