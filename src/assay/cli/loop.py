"""The commands of a loop."""

import sys
from pathlib import Path
from typing import Any

import click

from assay.cli import output
from assay.cli.options import cluster_options, folder_of, json_option, sandbox_option, workers_option
from assay.errors import AssayError
from assay.jobs import write_report
from assay.loop.results import summary
from assay.text.words import listed, number, printable


@click.command()
@folder_of("loop")
@sandbox_option
@json_option
def doctor(folder: Path, sandbox: str, json: bool) -> None:
    """Try the task out, and estimate what its budget buys."""
    from assay.loop.doctor import diagnose
    from assay.loop.results.apply import finish_apply

    with output.progress() as progress:
        finish_apply(folder, progress)
        found = diagnose(folder, progress, sandbox)
    output.end_with_checkup(found, json)


@click.command()
@folder_of("loop")
@click.option("--seed", type=int, metavar="N", help="Fixes the seeds and the tuner's choices.")
@click.option("--new", is_flag=True, help="Start afresh from the folder's files.")
@click.option("--again", type=int, metavar="N", help="First score this old try once more, as a new one.")
@click.option("--overrule", type=int, metavar="N", help="Bring back this try, which was taken for a cheat.")
@click.option("--allow-notify", is_flag=True, help="Consent, once, to the task's `notify` command.")
@workers_option
@cluster_options
@json_option
def run(
    folder: Path,
    seed: int | None,
    new: bool,
    again: int | None,
    overrule: int | None,
    allow_notify: bool,
    workers: int,
    sandbox: str,
    json: bool,
) -> None:
    """Start or resume the loop, and confirm its best on fresh seeds."""
    from assay.loop.results.apply import finish_apply
    from assay.loop.results.status import read_status
    from assay.loop.run import CutShort, run

    _ask_for_consent(folder, allow_notify)
    failure = None
    try:
        with output.progress() as progress:
            finish_apply(folder, progress)
            status = run(
                folder, progress, sandbox, seed=seed, new=new, workers=workers, again=again, overrule=overrule
            )
    except CutShort as error:
        status = read_status(folder)
        failure = error
    output.show_json(status) if json else _conclude(folder, status)
    if failure:
        raise failure
    if not status["scored"] and status["stop_reason"] != "asked":
        fix = "`assay log` gives the reasons" if status["tries"] else "none was made"
        raise AssayError(f"no try could be scored; {fix}, and `assay doctor` tries out the task")


@click.command("try")
@folder_of("loop")
@click.option("-m", "--message", default="", help="What you changed.")
@click.option("--finish", is_flag=True, help="Make no try: confirm the best, and stop.")
@sandbox_option
@json_option
def try_(folder: Path, message: str, finish: bool, sandbox: str, json: bool) -> None:
    """Score the folder's edits, and say what to do next."""
    from assay.loop.by_hand import try_edits
    from assay.loop.results.apply import finish_apply
    from assay.loop.steering.sending import queue_edit

    if not finish and queue_edit(folder, message or "(no description)"):
        queued = (
            "Your edit is the next try of the `assay run` that is running; `assay log` will show how it did."
        )
        output.show_json({"try": None, "queued": True, "next": queued}) if json else output.show(queued)
        return
    with output.progress() as progress:
        finish_apply(folder, progress)
        tried = try_edits(folder, message, progress, sandbox, finish=finish)
    if json:
        output.show_json(tried)
        return
    status = tried["run"]
    if tried["try"] is not None:
        scores = [
            _score(tried, status),
            f"the best is try {status['best']['try']}, with {number(status['best']['score'])}",
        ]
        output.show(
            f"Try {tried['try']}: {'; '.join(filter(None, [tried['status'], tried.get('reason'), *scores]))}."
        )
        if tried["feedback"]:
            output.show(tried["feedback"])
    if status["stop_reason"]:
        show_status(status)
    output.show(f"Next: {tried['next']}")


@click.command()
@folder_of("loop")
@click.option("--try", "tried", type=int, metavar="N", help="Show one try's runs and output.")
@json_option
def log(folder: Path, tried: int | None, json: bool) -> None:
    """List the tries."""
    from assay.loop.results.log import read_log, read_outputs

    if tried is not None:
        for event in read_outputs(folder, tried):
            output.show_json(event) if json else _show_event(event)
        return
    rows, status = read_log(folder)
    for row in rows if json else ():
        output.show_json(row)
    if not json:
        cells = [(str(row["try"]), row["status"], _score(row, status), _described(row)) for row in rows]
        output.table(("try", "status", status["metric"], "description"), cells)
        if status["sandbox"] == "none":
            output.show("These were scored without a sandbox.")


@click.command()
@folder_of("loop")
@click.option("--try", "tried", type=int, metavar="N", help="This try against its parent.")
def diff(folder: Path, tried: int | None) -> None:
    """Show the best against the start."""
    from assay.loop.results.log import read_diff

    text = read_diff(folder, tried)
    output.show(text.removesuffix("\n")) if sys.stdout.isatty() else click.echo(text.encode(), nl=False)


@click.command()
@folder_of("loop")
@sandbox_option
@json_option
def holdout(folder: Path, sandbox: str, json: bool) -> None:
    """Open the holdout, once, for start, best and baselines."""
    from assay.loop.confirming.holdout import open_holdout

    with output.progress() as progress:
        status = open_holdout(folder, progress, sandbox)
    if json:
        output.show_json(
            status["holdout"] | {key: status[key] for key in ("sandbox", "unenforced", "scoring")}
        )
        return
    _conclude(folder, status)


@click.command()
@folder_of("loop")
@click.option("--try", "tried", type=int, metavar="N", help="This try, whatever its result.")
def apply(folder: Path, tried: int | None) -> None:
    """Write the best version into the folder, merged with your newer edits."""
    from assay.loop.results.apply import apply
    from assay.loop.results.status import read_status

    number, written, merged = apply(folder, output.Printed(None), tried)
    name = f"try {number}" if number else "the start"
    output.show(f"Wrote {name}: {', '.join(written)}." if written else f"The folder holds {name} already.")
    if merged:
        output.paragraph(
            f"Your edits to {listed(merged)} are merged in. That combination has not been scored."
        )
    status = read_status(folder)
    if tried is None:
        output.paragraph(summary.conclusion(status))
    for warning in status["warnings"]:
        output.paragraph(warning, "Warning: ")


@click.command()
@folder_of("loop")
@click.option("--try", "tried", type=int, metavar="N", required=True, help="The try to label.")
@click.option(
    "--as",
    "kind",
    type=click.Choice(["taste", "error", "proof", "nothing"], case_sensitive=False),
    required=True,
)
def label(folder: Path, tried: int, kind: str) -> None:
    """Correct the kind that a model gave to an edit of a document."""
    from assay.loop.documents.kinds import relabel

    was = relabel(folder, tried, kind)
    output.show(
        f"Try {tried} is now labelled {kind}; it was {was or 'unlabelled'}. `assay report` shows the effect."
    )


@click.command()
@folder_of("loop")
@click.option(
    "--runs",
    type=click.IntRange(12),
    metavar="N",
    help="At most. By default, as the edits and the noise need.",
)
@click.option("--undo", is_flag=True, help="Go back to the whole best.")
@sandbox_option
@json_option
def trim(folder: Path, runs: int | None, undo: bool, sandbox: str, json: bool) -> None:
    """Drop the best's edits that its gain does not need."""
    from assay.loop.results.status import read_status
    from assay.loop.trimming import trim as trimming

    with output.progress() as progress:
        if undo:
            trimming.undo(folder, progress)
            status = read_status(folder) | {"trimming": "The best is whole again."}
        else:
            status = trimming.trim(folder, progress, sandbox, runs)
    if json:
        output.show_json(status)
        return
    output.paragraph(status["trimming"])
    _conclude(folder, status)


COMMANDS = [doctor, run, try_, log, diff, trim, holdout, apply, label]


def _ask_for_consent(folder: Path, is_given: bool) -> None:
    from assay.loop.steering import notify
    from assay.loop.task.spec import load_task

    command = load_task(folder).notify
    if not command or notify.is_allowed(folder, command):
        return
    if not is_given and sys.stdin.isatty() and sys.stderr.isatty():
        question = (
            f"The task asks to run this outside the sandbox, as you, to notify you:\n  {command!r}\nAllow it?"
        )
        is_given = click.confirm(printable(question), err=True)
    if is_given:
        notify.allow(folder, command)


def _conclude(folder: Path, status: dict[str, Any]) -> None:
    output.show()
    show_status(status)
    output.show(f"\nReport: {write_report(folder)}")


def show_status(status: dict[str, Any]) -> None:
    output.paragraph(summary.conclusion(status))
    output.paragraph(summary.state(status))
    if status["now"]:
        output.paragraph(summary.outlook(status["now"]))
    for warning in status["warnings"]:
        output.paragraph(warning, "Warning: ")
    output.show()
    output.table(
        (status["metric"], "start", f"best (try {status['best']['try']})", "gain"), summary.rows(status)
    )
    others = summary.other_rows(status["gain"] or {})
    if others:
        output.show()
        output.table(("other metrics", "start", "best", "change (95% interval)"), others)
    if status["trim"]:
        output.show()
        output.table(("edits that stay", "where", "share of the gain"), summary.edit_rows(status["trim"]))
    baselines = summary.baseline_rows(status)
    if baselines:
        output.show()
        output.table(("baseline", "development", "holdout", "the best's gain over it there"), baselines)
    wanted = summary.wanted(status)
    if wanted:
        output.show("\nEvidence that the judges asked for:")
        for judge, wish in wanted.items():
            output.paragraph(f"{wish} ({judge})", "- ")
    image = f", with the image {status['image'][:19]}" if status["image"] else ""
    output.show(f"\nScoring is {status['scoring']}; the sandbox is {status['sandbox']}{image}.")
    for limit in summary.limits(status):
        output.paragraph(limit, "- ")


def _score(row: dict[str, Any], status: dict[str, Any]) -> str:
    if not row["metrics"]:
        return ""
    if row["scale"] != status["scale"]:
        return "(earlier scorer)"
    score = number(row["metrics"][status["metric"]])
    if "percent_of_parent" in row:
        return f"{score} ({row['percent_of_parent'] - 100:+.1f}% beside its parent)"
    return score


def _described(row: dict[str, Any]) -> str:
    kind = f"[{row['kind']}, {row['kind_by']}-labelled] " if "kind" in row else ""
    return f"{kind}{row['description']}" + (f" ({row['reason']})" if "reason" in row else "")


def _show_event(event: dict[str, Any]) -> None:
    keys = ("purpose", "description", "parent", "seed", "status", "reason")
    facts = [f"{key} {event[key]}" for key in keys if event.get(key) is not None]
    facts += [f"{name} {number(value, 4)}" for name, value in (event.get("metrics") or {}).items()]
    if event.get("ratio") is not None:
        facts.append(f"{event['ratio']:.3f} times the run of try {event['beside']} beside it")
    output.show(f"{event['event']}: {', '.join(facts)}")
    for step, text in event["outputs"].items():
        output.show("\n".join(f"  {step} | {line}" for line in text.splitlines()))
