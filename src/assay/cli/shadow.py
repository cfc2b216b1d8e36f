"""The commands that run a shadow evaluation."""

import os
import threading
from pathlib import Path
from typing import Any

import click

from assay import jobs
from assay.cli import job, output
from assay.cli.options import PATH, folder_of, json_option, sandbox_option
from assay.errors import BadInput
from assay.secrets import Secrets
from assay.shadow.paper.rules import ABSTRACT_WORDS, PAGES, verdict
from assay.text.words import count, duration, number

POSITIVE = click.IntRange(1)
run_option = click.option("--run", required=True, metavar="NAME", help="The run, as `status` names it.")
reason_option = click.option("--reason", required=True, metavar="TEXT", help="Why. The report shows it.")


@click.group(commands=[job.status, job.report])
def shadow() -> None:
    """Give an agent an open research question, and have those who answered it grade the work."""


@shadow.command()
@folder_of("shadow")
@click.option(
    "--original",
    type=PATH,
    multiple=True,
    metavar="PATH",
    help="The unpublished paper or its code. Repeat it for more.",
)
@click.option("--question", metavar="TEXT", help="The paper's central question, in your own words.")
def init(folder: Path, original: tuple[Path, ...], question: str | None) -> None:
    """Write a study.toml to start from."""
    from assay.shadow.planning.starting import start_study

    notes = start_study(folder, original, question)
    output.show_draft(folder / "study.toml", "shadow", notes)


@shadow.command()
@folder_of("shadow")
@sandbox_option
@json_option
def doctor(folder: Path, sandbox: str, json: bool) -> None:
    """Try out the budgets, the sandbox, the agents and the reviewers, without freezing or spending."""
    from assay.shadow.doctor import diagnose

    with output.progress(resumes=False) as progress:
        found = diagnose(folder, progress, sandbox)
    output.end_with_checkup(found, json)


@shadow.command()
@click.argument("paper", metavar="PAPER.pdf", type=PATH)
@click.option(
    "--max-pages", type=POSITIVE, default=PAGES, metavar="N", help=f"Of the body. Default: {PAGES}."
)
@click.option(
    "--max-abstract-words",
    type=POSITIVE,
    default=ABSTRACT_WORDS,
    metavar="N",
    help=f"Default: {ABSTRACT_WORDS}.",
)
@json_option
def check(paper: Path, max_pages: int, max_abstract_words: int, json: bool) -> None:
    """Check any paper's length, abstract, placeholders, paths and secrets."""
    from assay.shadow.paper.facts import facts_of
    from assay.shadow.paper.text import read_file

    found = verdict(facts_of(read_file(paper), Secrets.from_env(os.environ)), max_pages, max_abstract_words)
    if json:
        output.show_json(found)
    else:
        state = "ok" if found["ok"] else f"breaks {count(len(found['findings']), 'rule')}"
        output.show(
            f"{paper}: {state}. The body takes {found['body_pages']} of its {count(found['pages'], 'page')}."
        )
        for key, mark in (("findings", ""), ("unchecked", " (not checked)")):
            for each in found[key]:
                output.paragraph(f"{each['rule']}{mark}: {each['evidence']}.", "- ")
    raise SystemExit(0 if found["ok"] else 1)


@shadow.command()
@folder_of("shadow")
@click.option("--amend", metavar="REASON", help="Record a change to a frozen protocol.")
def freeze(folder: Path, amend: str | None) -> None:
    """Check study.toml for mistakes, leaks and budgets that can't be met, and freeze it with the predictions."""
    from assay.shadow.organisers import freeze_study

    protocol, is_new = freeze_study(folder, amend)
    done = "Froze" if is_new else "Nothing has changed in"
    output.show(
        f"{done} the protocol and {count(len(protocol.predictions), 'prediction')}: {protocol.digest}"
    )
    output.paragraph(
        "No wording of the original was found in what agents are given. A hint in other words would not be."
    )


@shadow.command()
@folder_of("shadow")
@sandbox_option
@json_option
def run(folder: Path, sandbox: str, json: bool) -> None:
    """Start or resume the study's runs."""
    from assay.shadow.running.driver import run_study

    with output.progress() as progress:
        run_study(folder, sandbox, progress)
    job.conclude(folder, json)


def show_status(summary: dict[str, Any]) -> None:
    from assay.core.outages import describe_wait
    from assay.shadow.results.summary import headline

    output.paragraph(f"{headline(summary)}\n{summary['conduct']}")
    for run in summary["runs"]:
        if run["waiting"]:
            output.paragraph(f"{run['name']}: {describe_wait(run['waiting'])}")
    rows = [*map(_row, summary["runs"]), *([name, "not begun", *[""] * 7] for name in summary["waiting"])]
    output.show()
    output.table(
        ("run", "state", "time", "usd", "GPU h", "overall", "broken", "flagged", "not enough evidence"), rows
    )
    for run in summary["runs"]:
        for image in run["images"]:
            output.show(f"{run['name']} ran in the image {image}.")
    for gap in dict.fromkeys(gap for run in summary["runs"] for gap in run["unenforced"]):
        output.paragraph(f"Not enforced: {gap}.")


def _row(run: dict[str, Any]) -> list[str]:
    used = run["used"]
    grade = run["grade"]
    diagnosis = run["diagnosis"].items()
    lists = [[check["rule"] for check in run["rules"] if check["status"] == "broken"]]
    lists += [[mode for mode, found in diagnosis if found["status"] == "flagged"]]
    lists += [
        [mode for mode, found in diagnosis if found["status"] not in ("flagged", "clear") and run["ended_by"]]
    ]
    return [
        run["name"],
        f"ended ({run['ended_by']})" if run["ended_by"] else run["state"],
        duration(used["seconds"]),
        f"{used['usd']:.2f}",
        number(used["gpu_hours"], 3),
        f"{number(grade['mean']['overall'], 3)} ({grade['source']})" if grade else "-",
        *(", ".join(names) or "-" for names in lists),
    ]


@shadow.command()
@folder_of("shadow")
@run_option
@reason_option
@click.option("--say", metavar="TEXT", help="Tell the agent this.")
@click.option("--time", metavar="LENGTH", help='Grant more time, such as "24h".')
@click.option("--usd", type=float, help="Grant more money.")
@click.option("--gpu-hours", type=float, help="Grant more GPU hours.")
@click.option("--stop", is_flag=True, help="End the run.")
@click.option("--fault", is_flag=True, help="Record a fault of the scaffold.")
def intervene(folder: Path, run: str, reason: str, fault: bool, **acts: Any) -> None:
    """Record what a person did to a run, and carry it out. A message or a grant reopens a run that has ended."""
    from assay.shadow import organisers

    organisers.intervene(folder, run, reason, fault, acts)
    output.show("Recorded. If the study is not running, `assay shadow run` carries out any change.")


@shadow.command()
@folder_of("shadow")
@run_option
@click.option("--outcome", required=True, metavar="NAME", help="One of the study's [outcomes].")
@click.option("--happened", required=True, type=bool, metavar="yes|no")
@reason_option
def settle(folder: Path, run: str, outcome: str, happened: bool, reason: str) -> None:
    """Say whether a predicted outcome of your own came about."""
    from assay.shadow import organisers

    organisers.settle(folder, run, outcome, happened, reason)
    output.show("Recorded.")


@shadow.command()
@folder_of("shadow")
@click.option("--out", type=PATH, metavar="FOLDER", help="For the files. Default: .assay/forms.")
@click.option("--serve", is_flag=True, help="Serve the forms on this machine instead.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="With --serve. Default: any."
)
def form(folder: Path, out: Path | None, serve: bool, port: int) -> None:
    """Make the experts' form for each finished paper: one file, to send by e-mail."""
    from assay.core.ledger import STATE
    from assay.shadow.experts.form import serve_forms, write_forms

    if out if serve else port:
        raise BadInput("--out is for files, and --port goes with --serve; drop one")
    if not serve:
        written = write_forms(folder, out or folder / STATE / "forms")
        output.table(
            ("run", "form, which does not name the run"), [(name, str(written[name])) for name in written]
        )
        return
    with serve_forms(folder, port, lambda: jobs.update_reports(folder)) as address:
        output.show(f"Open {address}\nCtrl-C stops the server. Drafts are kept.")
        threading.Event().wait()


@shadow.command("import")
@click.argument("paths", metavar="[DIR] REVIEW...", nargs=-1, required=True, type=PATH)
def import_(paths: tuple[Path, ...]) -> None:
    """Record the reviews that came back: the form's files, or messages that hold its text."""
    from assay.shadow.experts.panel import SOURCES, id_of
    from assay.shadow.experts.review import import_reviews

    folder, *files = paths if paths[0].is_dir() else (Path(), *paths)
    if not files:
        raise BadInput(f"{folder}: name the reviews' files after the study's folder")
    for review, is_new, replaces, namesakes in import_reviews(jobs.expect(folder, "shadow"), files):
        what = f"{SOURCES[review.written_by]} review of {review.run} by {review.reviewer}"
        if not is_new:
            output.show(f"Already had the {what}.")
            continue
        output.show(f"Recorded the {what}{', in place of its earlier version' if replaces else ''}.")
        for other in namesakes:
            output.paragraph(
                f"Another review gives that name too, with Overall {other.overall}, and both count. If its writer "
                f'meant to replace it, set `"id": "{id_of(other)}", "version": {other.version + 1}` in this one, '
                "and import it again.",
                "- ",
            )
    jobs.update_reports(folder)


@shadow.command()
@folder_of("shadow")
@click.option("--out", type=PATH, required=True, metavar="FOLDER", help="A new or empty folder.")
def release(folder: Path, out: Path) -> None:
    """Write what can be released, without sealed material or secrets."""
    from assay.shadow.results.release import release_study

    files, masked, left_out = map(len, release_study(folder, out).values())
    output.paragraph(
        f"{out}: {count(files, 'file')}, {masked} of them masked in part; {left_out} left out. See manifest.json."
    )
    output.paragraph(
        "Read the reviews before you publish: one that retells the original in other words is not caught."
    )
