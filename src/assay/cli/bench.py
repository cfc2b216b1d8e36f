"""The commands that run and grade replication benchmarks."""

import sys
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from assay import jobs
from assay.cli import job, output
from assay.cli.options import PATH, cluster_options, folder_of, json_option, sandbox_option, workers_option
from assay.errors import BadInput
from assay.text.words import count, one_line

if TYPE_CHECKING:
    from assay.bench.results.record import BenchRecord

tasks_option = click.option(
    "--tasks", type=PATH, required=True, help="CORE-Bench's split file, or else the benchmark's data folder."
)
split_option = click.option(
    "--split", metavar="NAME", help="A split of PaperBench, or a source of ReplicationBench."
)
only_option = click.option("--only", metavar="ID", multiple=True, help="This task alone. May be repeated.")
out_option = click.option(
    "--out", type=PATH, metavar="FILE", help="Save the card: a page if .html, or else JSON."
)


@click.group(commands=[job.status, job.report])
def bench() -> None:
    """Run and grade replication benchmarks."""


@bench.command()
@click.argument("name")
@folder_of("bench")
@tasks_option
@split_option
@only_option
def init(name: str, folder: Path, tasks: Path, split: str | None, only: tuple[str, ...]) -> None:
    """Write a bench.toml for a benchmark's files, and say what its tasks need.

    NAME is core-bench, paperbench, replicationbench or harbor.
    """
    from assay.bench.starting import start_bench

    notes = start_bench(folder, name, tasks, split, only)
    output.show_draft(folder / "bench.toml", "bench", notes)


@bench.command()
@folder_of("bench")
@sandbox_option
@json_option
def doctor(folder: Path, sandbox: str, json: bool) -> None:
    """Try out each task's environment and data, the agent and the judge."""
    from assay.bench.running.doctor import diagnose

    with output.progress(resumes=False) as progress:
        found = diagnose(folder, progress, sandbox)
    output.end_with_checkup(found, json)


@bench.command()
@click.argument("name")
@tasks_option
@click.option(
    "--answers",
    type=PATH,
    metavar="DIR",
    required=True,
    multiple=True,
    help="A folder of answers, an Inspect log or a folder of logs. Repeat it for several attempts.",
)
@split_option
@only_option
@click.option("--variant", metavar="NAME", help="What the answers were made under, such as hard or code-dev.")
@click.option("--judge", metavar="NAME", help="Who graded PaperBench's leaves.")
@click.option("--human", is_flag=True, help="People's attempts, each with its time in DIR/ID/attempt.toml.")
@out_option
@json_option
def grade(
    name: str,
    tasks: Path,
    answers: tuple[Path, ...],
    split: str | None,
    only: tuple[str, ...],
    variant: str | None,
    judge: str | None,
    human: bool,
    out: Path | None,
    json: bool,
) -> None:
    """Grade answers that were produced elsewhere.

    NAME is core-bench, paperbench or replicationbench. A task's answer is DIR/ID/report.json, graded.json or
    submission.json. A task without one counts as failed; choose fewer tasks with --split or --only.
    Of Inspect's .eval logs each sample is an attempt, and a task without one is left out.
    """
    from assay.bench import grading, grading_logs
    from assay.bench.benchmark import open_benchmark

    benchmark = open_benchmark(name)
    chosen = benchmark.tasks(tasks, split, only)
    if not benchmark.can_grade:
        raise BadInput(f"{benchmark.title}'s tasks are graded by running their tests; use `assay bench run`")
    logs = grading_logs.find_logs(answers, chosen, benchmark.answer)
    if logs and (judge or human):
        raise BadInput("--judge and --human are not for Inspect's logs; leave them out")
    if logs:
        record = grading_logs.grade_logs(benchmark, chosen, logs, variant)
    else:
        record = grading.grade(benchmark, chosen, answers, variant, judge, human)
    _show(record, json, out)


@bench.command()
@folder_of("bench")
@workers_option
@click.option("--new", is_flag=True, help="Start afresh.")
@cluster_options
@json_option
def run(folder: Path, workers: int, new: bool, sandbox: str, json: bool) -> None:
    """Start or resume the run that DIR/bench.toml describes."""
    from assay.bench.running.run import run

    with output.progress() as progress:
        record, failure = run(folder, progress, workers, sandbox, new)
    if not json:
        output.show()
    _show(record, json)
    if not json:
        output.show(f"\nReport: {jobs.write_report(folder)}")
    if failure:
        output.fail(f"{failure}. Nothing was scored for that; run the command again to resume")
        sys.exit(failure.exit_status)


@bench.command()
@click.argument("source", metavar="FILE|DIR", type=PATH)
@click.option(
    "--people", type=PATH, metavar="FILE", help="A card of people's attempts, as the human baseline."
)
@out_option
@json_option
def card(source: Path, people: Path | None, out: Path | None, json: bool) -> None:
    """Show a saved card, or give a card or a run a human baseline."""
    from assay.bench.results.card import with_people
    from assay.bench.results.history import read_record

    record = read_record(source)
    _show(with_people(record, read_record(people), str(people)) if people else record, json, out)


@bench.command()
@click.argument("first", type=PATH)
@click.argument("second", type=PATH)
@json_option
def compare(first: Path, second: Path, json: bool) -> None:
    """Pair two runs or saved results by paper. Refuses if their protocols differ."""
    from assay.bench.results import card_text
    from assay.bench.results.card import compare
    from assay.bench.results.history import read_record

    found = compare(read_record(first), read_record(second))
    if json:
        output.show_json(found)
        return
    for line in card_text.comparison(found):
        output.paragraph(line)


@bench.command()
@click.argument("name", required=False)
@json_option
def reference(name: str | None, json: bool) -> None:
    """List the published figures, each under its protocol."""
    from assay.bench.published import published
    from assay.bench.results import card_text

    groups = published(name)
    if json:
        output.show_json({"protocols": groups})
        return
    output.paragraph(
        "Figures under different headings measure different things. Assay measured none of them."
    )
    for group in groups:
        output.show(f"\n{card_text.title(group)}, {group['date']}")
        output.paragraph(
            f"Tasks: {group['tasks']}. Authors' code: {group['code']}. Credit: {group['credit']}. "
            f"Judge: {group['judge']}. Source: {group['source']}.",
            "  ",
        )
        for each in group["scores"]:
            error = f" ± {100 * each['error']:.1f}" if "error" in each else ""
            output.show(f"  {each['score']:6.1%}{error}  {each['entrant']}")


@bench.command()
@click.argument("name")
@tasks_option
@split_option
@only_option
@json_option
def validate(name: str, tasks: Path, split: str | None, only: tuple[str, ...], json: bool) -> None:
    """Check tasks: missing files, answers left in what an agent is shown, and scores that mean nothing."""
    from assay.bench.benchmark import open_benchmark

    chosen = open_benchmark(name).tasks(tasks, split, only)
    findings = [
        {"task": task} | finding._asdict()
        for task in chosen
        for finding in dict.fromkeys(chosen[task].validate())
    ]
    errors = sum(finding["level"] == "error" for finding in findings)
    if json:
        output.show_json({"ok": not errors, "tasks": list(chosen), "findings": findings})
    else:
        for finding in findings:
            output.paragraph(f"{finding['task']}: {finding['text']}", f"{finding['level']:9}")
        totals = count(errors, "error"), count(len(findings) - errors, "warning")
        output.show(f"{count(len(chosen), 'task')}: {', '.join(totals)}.")
    sys.exit(1 if errors else 0)


@bench.command()
@folder_of("bench")
@click.option("--tasks", type=PATH, help="PaperBench's data folder, for --answers.")
@click.option("--answers", type=PATH, metavar="DIR", help="Another judge's trees, as DIR/PAPER/graded.json.")
@json_option
def calibrate(folder: Path, tasks: Path | None, answers: Path | None, json: bool) -> None:
    """Measure the judge of DIR/bench.toml on JudgeEval, for the cards of that folder."""
    from assay.bench.paperbench import judge_eval
    from assay.bench.results import card_text

    if bool(tasks) != bool(answers):
        raise BadInput("--tasks and --answers go together; without both, the judge of bench.toml is run")
    with output.progress() as progress:
        found = (
            judge_eval.recorded(tasks, answers)
            if tasks and answers
            else judge_eval.calibrate(folder, progress)
        )
    if json:
        output.show_json(found)
    else:
        for name, figures in {"All": found, **found["categories"]}.items():
            output.show(
                f"{name}: {card_text.measured(figures) if figures['n'] else 'the judge graded no leaf'}."
            )
    sys.exit(0 if found["n"] else 1)


def show_status(card: dict[str, Any]) -> None:
    from assay.bench.results import card_text

    for line in (card_text.headline(card), *card_text.cautions(card)):
        output.paragraph(line)
    output.show()
    for name, text in card_text.facts(card):
        output.paragraph(text, f"{name:16}")
    if card["stamina"]:
        output.paragraph(card_text.stamina(card), f"{'Stamina':16}")
    rows = card_text.rows(card)
    if rows:
        output.show()
        output.table(list(rows[0]), [[one_line(text, 300) for text in row.values()] for row in rows])


def _show(record: "BenchRecord", json: bool, out: Path | None = None) -> None:
    from assay.bench.results.card import card_of

    card = card_of(record)
    if out:
        as_page = out.suffix.lower() in (".html", ".htm")
        if as_page:
            from assay.bench.report import draw
        output.save(out, draw(card) if as_page else dumps(card))
    if json:
        output.show_json(card)
    else:
        show_status(card)
