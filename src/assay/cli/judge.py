"""The commands that put a panel of judges to work, and measure it."""

import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from assay.cli import output
from assay.cli.options import PATH, json_option
from assay.errors import AssayError, BadInput
from assay.text.words import count, number, one_line

if TYPE_CHECKING:
    from assay.judges import JudgeSpec, Panel
    from assay.judges.panel_use import PanelUse

Report = dict[str, Any]
FIGURES = ("accuracy", "f1", "kappa")
QUIET = 10  # seconds between lines of progress
panel_option = click.option(
    "--panel", type=PATH, metavar="FILE", help="By default panel.toml, here or beside the input."
)


@click.group()
def judge() -> None:
    """Have models rate a document, and measure how far to trust them."""


@judge.command()
@click.argument("doc", type=PATH)
@panel_option
@json_option
def score(doc: Path, panel: Path | None, json: bool) -> None:
    """Score a document, and show the judges' noise."""
    from assay.judges.score import score

    text = _read(doc)
    seated = _panel(panel, doc)
    with _panel_use(seated, seated.judges()) as panel_use:
        report = score(panel_use, text)
    output.show_json(report) if json else _show_score(report)
    _end(panel_use, report["n"] > 0)


@judge.command()
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
@panel_option
@json_option
def compare(a: Path, b: Path, panel: Path | None, json: bool) -> None:
    """Ask which of two documents is better, in both orders."""
    from assay.judges.compare import compare

    texts = (_read(a), _read(b))
    seated = _panel(panel, a)
    with _panel_use(seated, seated.judges()) as panel_use:
        report = compare(panel_use, *texts)
    output.show_json(report) if json else _show_comparison(report, {"a": a, "b": b})
    _end(panel_use, all(each["n"] for each in report["judges"]))


@judge.command()
@click.argument("labels", type=PATH)
@click.option(
    "--judge", "name", metavar="NAME", help="The judge to run, or the one that made the predictions."
)
@panel_option
@json_option
def calibrate(labels: Path, name: str | None, panel: Path | None, json: bool) -> None:
    """Measure a judge against labels, from its predictions or by running it."""
    from assay.judges import calibration
    from assay.judges.labels import read_labels

    read = read_labels(labels)
    panel_use = None
    to_run = read.kind != "predictions"
    if to_run or name or panel:
        seated = _panel(panel, labels)
        spec = calibration.choose_judge(seated, name, to_run)
        with _panel_use(seated, [spec] if to_run else []) as panel_use:
            report = (
                calibration.calibrate(panel_use, read)
                if to_run
                else calibration.credit(panel_use, spec, read)
            )
    else:
        report = calibration.recorded(read)
    output.show_json(report) if json else _show_calibration(report)
    _end(panel_use, report["n"] > 0)


def _read(path: Path) -> str:
    from assay.judges.panel import read_document

    text = read_document(path)
    if not text.strip():
        raise BadInput(f"{path}: is empty, so there is nothing to judge")
    return text


def _panel(named: Path | None, beside: Path) -> "Panel":
    from assay.judges.panel import find_panel, load_panel

    return load_panel(find_panel(named, beside))


@contextmanager
def _panel_use(panel: "Panel", judges: Sequence["JudgeSpec"]) -> Iterator["PanelUse"]:
    from assay.judges.panel_use import open_panel

    said = time.monotonic()

    def tick(done: int, of: int) -> None:
        nonlocal said
        if time.monotonic() - said > QUIET:
            said = time.monotonic()
            progress.doing(f"Asked {done:,} of {of:,}")

    with output.progress() as progress, open_panel(panel, judges, tick) as panel_use:
        if judges:
            progress.doing(f"Asking {count(len(judges), 'judge')}")
        try:
            yield panel_use
        except KeyboardInterrupt:
            progress.say("Interrupted. The calls so far are on record; the same command starts again.")
            sys.exit(130)


def _end(panel_use: "PanelUse | None", has_result: bool) -> None:
    if panel_use and panel_use.halt:
        raise panel_use.halt
    if not has_result:
        raise AssayError("too many answers are missing for a result")


def _show_score(report: Report) -> None:
    worst, best = report["scale"]
    if report["n"]:
        noise = "one round shows no noise" if report["n"] == 1 else f"spread {number(report['spread'], 2)}"
        rounds = count(report["n"], "round")
        output.show(f"Score {report['score']:.2f} on a scale of {worst} to {best}, over {rounds}; {noise}.")
    else:
        output.show("No score: in no round did every judge answer.")
    rows = [
        (
            each["name"],
            _fixed(each["score"]),
            _fixed(each["spread"]),
            _share(each["flip_rate"]),
            ", ".join(f"{verdict} {times}" for verdict, times in each["verdicts"].items()),
            ", ".join(f"{name} {mean:.1f}" for name, mean in each["dimensions"].items()),
        )
        for each in report["judges"]
    ]
    output.show()
    output.table(("judge", "score", "spread", "flips", "verdicts", "dimensions"), rows)
    for each in report["judges"]:
        lines = [
            f'Error at "{one_line(e["quote"], 200)}": {one_line(e["problem"], 400)}' for e in each["errors"]
        ]
        if each["dropped"]:
            lines.append(f"Dropped: {count(each['dropped'], 'error')} that did not quote the document.")
        lines += [f"Would change its mind: {one_line(wish, 400)}" for wish in each["would_change_mind"]]
        _show_judge(each, lines)
    _show_cost(report)


def _show_comparison(report: Report, paths: dict[str, Path]) -> None:
    side = report["preferred"]
    finding = f"The judges prefer {paths[side]}." if side else "No preference is shown."
    held = f"A held in both orders in {report['a']} of {count(report['n'], 'round')}, and B in {report['b']}."
    output.show(f"{finding} {held}\n")
    rows = [
        (
            each["name"],
            *(str(each[key]) for key in ("a", "b", "first", "second")),
            _fixed(each["position_bias"], "+"),
            _share(each["flip_rate"]),
        )
        for each in report["judges"]
    ]
    output.table(("judge", "A", "B", "shown first", "shown second", "position bias", "flips"), rows)
    for each in report["judges"]:
        _show_judge(each, [])
    _show_cost(report)


def _show_judge(judge: Report, lines: list[str]) -> None:
    output.show()
    output.paragraph(judge["text"])
    for line in (*_missing(Counter(judge["failures"])), *lines):
        output.paragraph(line, "- ")


def _show_calibration(report: Report) -> None:
    groups = [("all", report), *report["categories"].items()]
    rows = [
        (one_line(name, 40), f"{of['n']:,}", f"{of['failed']:,}", *(_ranged(of, key) for key in FIGURES))
        for name, of in groups
    ]
    output.table(("", "n", "failed", "accuracy", "macro F1", "kappa"), rows)
    lines = _missing(report.get("failures", {}))
    lines.append(f"Gold labels: {', '.join(f'{name} ({n:,})' for name, n in report['gold'].items())}.")
    if report["n"]:
        lines.append(
            f"Intervals are 95%, over {count(report['items'], 'item')}. "
            f"Always giving the commonest label would score {report['baseline']:.3f}."
        )
    if report["n"] and report["failed"]:
        of_all = report["accuracy"] * report["n"] / (report["n"] + report["failed"])
        lines.append(f"Failed answers are left out. Counted as wrong, they would make accuracy {of_all:.3f}.")
    unknown = report["unknown_labels"]
    if unknown:
        lines.append(f"Predicted, but no item's gold label: {one_line(', '.join(unknown), 200)}.")
    orders = report.get("orders")
    if orders:
        lines.append(
            f"The two orders agreed on {_share(orders['consistent'])} of pairs, and both were right on "
            f"{_share(orders['right_in_both'])}. Position bias: {_fixed(orders['position_bias'], '+')}."
        )
    stored = report["stored"]
    lines.append(f"Stored for the {report['measures']} of {report['judge']}." if stored else "Not stored.")
    output.show()
    for line in lines:
        output.paragraph(line)
    _show_cost(report)


def _show_cost(report: Report) -> None:
    if report.get("usd"):
        output.show(f"\nCost: ${report['usd']:.4f}")


def _missing(failures: dict[str, int]) -> list[str]:
    return [f"Missing, {count(times, 'answer')}: {cause}" for cause, times in failures.items()]


def _ranged(figures: Report, name: str) -> str:
    if figures[name] is None:
        return "unknown"
    low, high = figures["intervals"][name]
    return f"{figures[name]:.3f} ({low:.2f} to {high:.2f})"


def _fixed(value: float | None, sign: str = "") -> str:
    return "unknown" if value is None else f"{value:{sign}.2f}"


def _share(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.0%}"
