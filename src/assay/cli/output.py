"""Printing. Results go to standard output; progress, warnings and errors go to standard error."""

import json
import os
import re
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from assay.errors import BadInput
from assay.progress import Progress
from assay.secrets import Secrets
from assay.text.words import printable

if TYPE_CHECKING:
    from rich.status import Status

WIDTH = 100
_secrets = Secrets.from_env(os.environ)


def show(text: str = "") -> None:
    click.echo(printable(text))


def paragraph(text: str, mark: str = "") -> None:
    """Wrapped for a terminal only, so that a program finds each sentence on one line."""
    first, _, rest = text.partition("\n")
    if sys.stdout.isatty():
        first = f"\n{' ' * len(mark)}".join(textwrap.wrap(first, WIDTH - len(mark), break_long_words=False))
    show("\n".join(filter(None, (mark + first, textwrap.indent(rest, " " * len(mark))))))


def show_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


def save(out: Path, text: str) -> None:
    """To the file that `--out` names."""
    try:
        out.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise BadInput(f"{out}: {error.strerror}; choose another place for --out") from None


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [headings, *rows]
    widths = [max(len(line[column]) for line in lines) for column in range(len(headings) - 1)]
    show("\n".join("  ".join([*map(str.ljust, line, widths), line[-1]]).rstrip() for line in lines))


def show_draft(file: Path, job: str, notes: Sequence[str]) -> None:
    show(f"Wrote {file}. Look it over; `assay {job} doctor` then tries it out.")
    for note in notes:
        paragraph(note, "- ")


def end_with_checkup(found: dict[str, Any], as_json: bool) -> None:
    if as_json:
        show_json(found)
    else:
        for check in found["checks"]:
            paragraph(check["text"], f"{check['level']:<9}")
    sys.exit(0 if found["ok"] else 1)


def fail(message: str) -> None:
    _aside(f"Error: {message}", "red")


def _aside(text: str, colour: str | None = None) -> None:
    text = printable(_secrets.redact(text))
    with suppress(OSError):  # a closed terminal must not end a night's run
        styled = click.style(text, fg=colour, bold=True) if colour and sys.stderr.isatty() else text
        print(styled, file=sys.stderr, flush=True)


class Printed(Progress):
    def __init__(self, spinner: "Status | None") -> None:
        self._spinner = spinner
        self._activity = ""

    def doing(self, activity: str) -> None:
        if self._spinner:
            from rich.text import Text

            self._spinner.update(Text(printable(activity)))
        elif not _is_same_work(activity, self._activity):
            _aside(f"{activity}…")
        self._activity = activity

    def say(self, line: str) -> None:
        _aside(line)

    def warn(self, line: str) -> None:
        _aside(f"Warning: {line}", "yellow")


def _is_same_work(activity: str, before: str) -> bool:
    """A log needs no line for each count. A try's line comes at its end."""
    return activity.startswith("Try ") or re.sub(r"\d+", "", activity) == re.sub(r"\d+", "", before)


@contextmanager
def progress(resumes: bool = True) -> Iterator[Progress]:
    try:
        if sys.stderr.isatty():
            from rich.console import Console

            with Console(stderr=True).status("Reading the task") as spinner:
                yield Printed(spinner)
        else:
            yield Printed(None)
    except KeyboardInterrupt:
        if resumes:
            _aside("Interrupted. All that was recorded is kept; the same command, without --new, resumes.")
        sys.exit(130)
