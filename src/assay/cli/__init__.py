"""The command line: parse, call, print. Each command imports what it needs, so that the rest start quickly."""

import gc
import io
import signal
import sqlite3
import sys

import click

from assay.cli import audit, bench, compare, init, job, judge, loop, output, recheck, shadow, tooling
from assay.errors import AssayError


class _App(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # Click would exit with 1, which means that a check failed
            sys.exit(130)


@click.group(
    cls=_App,
    commands=[
        init.init,
        *loop.COMMANDS,
        compare.compare,
        *job.COMMANDS,
        *tooling.COMMANDS,
        recheck.recheck,
        judge.judge,
        audit.audit,
        bench.bench,
        shadow.shadow,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="assay")
def app() -> None:
    """Run research agents, and learn which of their results are real."""


def main() -> None:
    gc.set_threshold(200_000)  # by default, collecting takes half the time of reading a long ledger
    for name in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(name) is signal.SIG_DFL:  # `nohup` keeps its meaning
            signal.signal(name, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a try's description may not fit the terminal's encoding
    execute(sys.argv[1:])


def execute(arguments: list[str]) -> None:
    """Always ends in SystemExit."""
    try:
        app(arguments, prog_name="assay")
    except AssayError as error:
        output.fail(str(error))
        sys.exit(error.exit_status)
    except (OSError, sqlite3.Error) as error:
        place = ".assay/ledger.sqlite: " if isinstance(error, sqlite3.Error) else ""
        output.fail(
            f"{place}{error}. What was recorded before is kept; fix the cause and run the command again."
        )
        sys.exit(1)
