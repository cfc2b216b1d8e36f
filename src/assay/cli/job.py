"""The commands that show any job."""

import importlib
import json
import threading
from pathlib import Path

import click

from assay import jobs
from assay.cli import output
from assay.cli.options import folder_of, json_option
from assay.errors import BadInput
from assay.text.words import count


@click.command()
@folder_of(None)
@json_option
def status(folder: Path, json: bool) -> None:
    """Say where a job stands, and what it has found."""
    show(folder, json)


@click.command()
@folder_of(None)
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="By default, .assay/report.html."
)
def report(folder: Path, out: Path | None) -> None:
    """Write a job's report, one HTML page, and print its path."""
    if out:
        output.save(out, jobs.page(folder))
    output.show(str(out or jobs.write_report(folder)))
    if jobs.kind_of(folder) == "loop" and (found := jobs.status(folder))["edited"]:
        output.Printed(None).warn(found["warnings"][-1])


@click.command()
@folder_of(None)
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default, a free one.")
def view(folder: Path, port: int) -> None:
    """Serve a job's report on this machine, live, until Ctrl-C."""
    from assay.web import viewing

    with viewing(folder, port) as address:
        output.show(address)
        threading.Event().wait()


@click.command()
@folder_of(None)
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", "csv", "autoresearch", "git", "markdown"], case_sensitive=False),
    default="json",
    show_default=True,
    help="The last three are for loops: results.tsv, a commit for each keep, and a pull request's text.",
)
@click.option("--out", metavar="NAME", help="The file; for csv the folder, and for git the new branch.")
def export(folder: Path, form: str, out: str | None) -> None:
    """Write a job's tables, safe to open in a spreadsheet."""
    if form in ("git", "autoresearch", "markdown") and jobs.kind_of(folder) != "loop":
        raise BadInput(f"--format {form} is for loops; choose json or csv")
    if form in ("csv", "git") and not out:
        raise BadInput(f"name the {'folder for its tables' if form == 'csv' else 'new branch'} with --out")
    if form == "git" and out:
        from assay.loop.results.branch import write_branch

        output.show(f"The branch {out} has {count(write_branch(folder, out), 'keep')}.")
    elif form == "csv" and out:
        from assay.text.sheets import as_csv

        sheets = {
            Path(out, f"{name}.csv"): as_csv(rows) for name, rows in jobs.tables(folder).items() if rows
        }
        _write_new(sheets)
    else:
        from assay.loop.export import results_tsv
        from assay.loop.results.markdown import pull_request

        if form == "json":
            text = json.dumps(jobs.tables(folder), allow_nan=False) + "\n"
        else:
            text = pull_request(folder) if form == "markdown" else results_tsv(folder)
        content = text.encode(errors="replace")
        _write_new({Path(out): content}) if out else click.echo(content, nl=False)


@click.command()
@folder_of(None)
@click.option("-m", "--message", required=True, help="For every later brief.")
@click.option(
    "--veto", type=int, metavar="N", help="In a loop: void this try, for the reason in the message."
)
def tell(folder: Path, message: str, veto: int | None) -> None:
    """Say something to a job's agent, also while it runs."""
    if veto is None:
        jobs.tell(folder, message)
        output.show("The agent will be told.")
        return
    from assay.loop.steering import sending

    if not message.strip():
        raise BadInput("give the reason for the veto with -m; the proposer is told it")
    if sending.veto(jobs.expect(folder, "loop"), veto, message, output.Printed(None)):
        output.show("`assay run` confirms what is left, and goes on as far as the budget allows.")
    else:
        output.show(f"Try {veto} becomes void as soon as the steps under way have ended.")


@click.command()
@folder_of(None)
@json_option
def stop(folder: Path, json: bool) -> None:
    """End a running job in good order. A loop confirms its best first."""
    with output.progress(resumes=False) as progress:
        was_running = jobs.stop(folder, progress)
    if was_running or json:
        show(folder, json)
    else:
        output.show("Nothing is running here.")


def show(folder: Path, json: bool) -> None:
    found = jobs.status(folder)
    if json:
        output.show_json(found)
    else:
        module = {"audit": "batch"}.get(kind := jobs.kind_of(folder), kind)
        importlib.import_module(f"assay.cli.{module}").show_status(found)


def conclude(folder: Path, json: bool) -> None:
    """How every job's run ends."""
    if json:
        show(folder, json)
        return
    output.show()
    show(folder, json)
    output.show(f"\nReport: {jobs.write_report(folder)}")


def _write_new(files: dict[Path, bytes]) -> None:
    """A results.tsv may be another tool's only record."""
    taken = next((path for path in files if path.exists()), None)
    if taken:
        raise BadInput(f"{taken}: exists already; remove it, or choose another --out")
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        output.show(str(path))


COMMANDS = [status, tell, stop, report, view, export]
