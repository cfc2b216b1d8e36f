"""Reading the files that benchmark tools and trainers write. The format is told from the content."""

import csv
import gzip
import io
import math
import re
import statistics
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from assay.config import json_object
from assay.text.metrics import NoScore, OutputReading, Report, flattened
from assay.text.metrics.reports import make_report
from assay.text.metrics.units import MEGABYTES, SECONDS, Unit, parse_unit
from assay.text.metrics.values import PrintedValue, read_quantity
from assay.text.words import listed

MAX_BYTES = 64 * 2**20
OVERALL = ("seconds", "time", "geomean")  # each names the geometric mean of all benchmarks

_GO_LINE = re.compile(r"^(Benchmark\S*+)\s++\d++\s++([\d.]++) ns/op", re.MULTILINE)
_GO_PACKAGE = re.compile(r"^pkg: (\S+)", re.MULTILINE)
_PYPERF_UNITS = {"second": Unit(SECONDS, 1), "byte": Unit(MEGABYTES, 1e-6), "integer": Unit("", 1)}


class Timing(NamedTuple):
    name: str
    full_name: str
    samples: list[float]  # none if it failed
    unit: Unit = Unit(SECONDS, 1)


class Results(NamedTuple):
    reports: dict[str, Report]
    benchmarks: list[str]

    def report(self, name: str) -> Report:
        if name not in self.reports:
            offered = listed([f"`{each[:80]}`" for each in self.reports], 8) or "no number"
            raise NoScore(f"`score.results` holds no `{name}`; it has {offered}")
        return self.reports[name]


def read_results(files: Mapping[str, Path]) -> Results:
    """`files` are those that a run wrote, by their names in the task, the oldest first.

    The benchmarks of all files count together. Of other files, such as a trainer's checkpoints, the newest counts.
    """
    criterion = {name: path for name, path in files.items() if name.endswith("/new/estimates.json")}
    benchmarks: list[Timing] = []
    newest: dict[str, Report] = {}
    for name, path in (criterion or files).items():
        try:
            text = _text(path)
            fields = json_object(text)
            found = list(_benchmarks(name, text, fields))
            if not found:
                newest = {report.label: report._replace(line=name) for report in _metrics(name, text, fields)}
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, csv.Error):
            raise NoScore(
                f"`score.results` cannot be read: {name[:100]} is not whole, or of no known format"
            ) from None
        benchmarks += found
    if benchmarks:
        return _summarise(benchmarks)
    return Results(newest, [])


def _text(path: Path) -> str:
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise ValueError from None
    if len(content) > MAX_BYTES:
        raise NoScore(f"a file of `score.results` is past the limit of {MAX_BYTES >> 20} MB")
    return content.decode("utf-8-sig", errors="replace")


def _summarise(benchmarks: list[Timing]) -> Results:
    """Each by its median, which a spell of load sways least."""
    reports: dict[str, Report] = {}
    names = []
    short = Counter(benchmark.name for benchmark in benchmarks)
    for benchmark in benchmarks:
        name = benchmark.name if short[benchmark.name] == 1 else benchmark.full_name
        if name in reports:
            raise NoScore(f"two benchmarks in `score.results` are named `{name[:80]}`")
        median = statistics.median(benchmark.samples or [math.nan])
        if not 0 < median < math.inf:
            raise NoScore(f"the benchmark `{name[:80]}` failed, or has no time")
        value = median * benchmark.unit.factor
        reports[name] = Report(name, value, benchmark.unit.base, "the median of that benchmark")
        names.append(name)
    overall = {}
    if len({report.unit for report in reports.values()}) == 1:
        mean = statistics.geometric_mean(report.value or 0 for report in reports.values())
        how = f"the geometric mean of {listed(names, 3)}"
        overall = {name: Report(name, mean, benchmarks[0].unit.base, how) for name in OVERALL}
    in_full = {each.full_name: reports[name] for each, name in zip(benchmarks, names, strict=True)}
    return Results(overall | reports | in_full, sorted(names))


def _benchmarks(name: str, text: str, fields: dict[str, Any] | None) -> Iterator[Timing]:
    match fields:
        case None:
            yield from _go(text)
        case {"benchmarks": [{"stats": _}, *_] as rows}:
            yield from map(_pytest, rows)
        case {"benchmarks": [{"runs": _}, *_] as rows}:
            yield from (_pyperf(row, fields.get("metadata", {})) for row in rows)
        case {"benchmarks": list(rows), "context": _}:
            yield from _google(rows)
        case {"results": [{"command": _}, *_] as rows}:
            yield from map(_hyperfine, rows)
        case {"median": {"point_estimate": nanoseconds}}:
            label = name.removesuffix("/new/estimates.json").rpartition("criterion/")[2]
            yield Timing(label, label, [float(nanoseconds)], parse_unit("ns"))


def _pytest(row: dict[str, Any]) -> Timing:
    return Timing(str(row["name"]), str(row["fullname"]), [float(row["stats"]["median"])])


def _hyperfine(row: dict[str, Any]) -> Timing:
    failed = any(code != 0 for code in row.get("exit_codes", ()))
    samples = [] if failed else [float(row["median"])]
    return Timing(str(row["command"]), str(row["command"]), samples)


def _pyperf(row: dict[str, Any], inherited: dict[str, Any]) -> Timing:
    metadata = inherited | row.get("metadata", {})
    samples = [float(value) for run in row["runs"] for value in run.get("values", ())]
    name = str(metadata["name"])
    return Timing(name, name, samples, _PYPERF_UNITS[metadata.get("unit", "second")])


def _google(rows: list[dict[str, Any]]) -> Iterator[Timing]:
    """Of the aggregates only the median counts, and only where the repetitions themselves are left out."""
    times: dict[str, list[float]] = defaultdict(list)
    medians: dict[str, list[float]] = {}
    for row in rows:
        name = str(row.get("run_name") or row["name"])
        if row.get("error_occurred") or row.get("skipped"):
            yield Timing(name, name, [])
            return
        if "real_time" not in row:  # a fit of the complexity
            continue
        seconds = float(row["real_time"]) * parse_unit(row["time_unit"]).factor
        if row.get("run_type") != "aggregate":
            times[name].append(seconds)
        elif row["aggregate_name"] == "median":
            medians[name] = [seconds]
    for name, samples in (medians | times).items():
        yield Timing(name, name, samples)


def _go(text: str) -> Iterator[Timing]:
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    parts = ["", *_GO_PACKAGE.split(text)]
    for package, lines in zip(parts[::2], parts[1::2], strict=True):
        for name, nanoseconds in _GO_LINE.findall(lines):
            times[package, name].append(float(nanoseconds))
    if times and re.search(r"^(--- FAIL|FAIL\b|panic:)", text, re.MULTILINE):
        raise NoScore("`go test` failed, as `score.results` shows")
    # Go adds the number of processors to each name.
    endings = {name.rpartition("-")[2] for _, name in times}
    suffix = f"-{min(endings)}" if len(endings) == 1 and min(endings).isdigit() else ""
    for (package, name), samples in times.items():
        yield Timing(name.removesuffix(suffix), f"{package}.{name}".lstrip("."), samples, parse_unit("ns"))


def _metrics(name: str, text: str, fields: dict[str, Any] | None) -> Iterator[Report]:
    """In the order of the file, so that a later value of a name replaces an earlier one."""
    if fields is not None:
        yield from flattened(fields)
        for entry in fields.get("log_history", ()):  # of Transformers' Trainer
            yield from flattened(entry)
    elif name.lower().endswith((".csv", ".tsv")):
        yield from _last_cells(text)
    elif name.lower().endswith(".json") and json_object(text.partition("\n")[0]) is None:
        raise ValueError
    else:
        log = OutputReading().read(text)
        yield from map(log.report, log.offered())


def _last_cells(text: str) -> Iterator[Report]:
    """Lightning's rows are sparse: an empty cell says nothing."""
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    header = [cell.strip() for cell in next(rows, [])]
    last: dict[str, str] = {}
    for row in rows:
        last |= {name: cell.strip() for name, cell in zip(header, row, strict=False) if cell.strip()}
    for name, cell in last.items():
        quantity: PrintedValue | None = read_quantity(cell)
        yield make_report(name, quantity)
