"""Reading what a scorer printed: its metrics, its feedback and its per-item values. docs/loops.md has the rules."""

import difflib
import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from assay.config import json_object
from assay.stats import Sample
from assay.text.metrics.reports import Report, labels_in, make_report, name_pattern, reports_in
from assay.text.metrics.values import NUMBER, read_quantity, to_float

__all__ = ["MAX_METRICS", "NoScore", "OutputReading", "Report", "flattened", "sound"]

MAX_METRICS, MAX_FEEDBACK, MAX_ITEMS, MAX_LINE = 50, 2000, 1_000_000, 2000
MIN_ITEMS = 2
LINES_SEARCHED = 2000  # from the end, for names to suggest

_NAME = r"[^\W\d][\w./@+-]{0,99}+"
_PAIR = re.compile(rf"({_NAME})\s*+[:=]\s*+({NUMBER})%?(?![^\s,;|])(?!,\d)")
_ONLY_PAIRS = re.compile(rf"(?:{_PAIR.pattern}[\s,;|]*+)+")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*+[A-Za-z]")
# What follows this is the text of an isolated candidate's exception, which must not pass for a score.
_CANDIDATES_WORDS = "in the candidate, "


class NoScore(Exception):
    """The output holds no usable score. The message quotes nothing of it."""


@dataclass
class OutputReading:
    """A metric that is asked for by name is found anywhere.

    `metrics` has only those of lines that hold nothing but metrics, as any other line may quote private data.
    """

    metrics: dict[str, float] = field(default_factory=dict)
    feedback: str = ""
    _lines: list[str] = field(default_factory=list)
    _series: dict[str, Any] = field(default_factory=dict)

    def read(self, output: str) -> "OutputReading":
        for line in re.split(r"[\r\n\x08]+", _COLOUR.sub("", output)):
            line = line.strip().removeprefix("METRIC ").lstrip()
            if line[:9].lower() == "feedback:":
                self._add_feedback(line[9:])
                continue
            if line.startswith("{"):
                self._read_object(json_object(line) or {})
            else:
                line = line.partition(_CANDIDATES_WORDS)[0]
                self._read_pairs(line)
            self._lines.append(line)
        return self

    def value(self, name: str) -> float:
        """For a caller that expects a number without a unit."""
        report = self.report(name)
        if report.unit not in ("", "%"):
            raise NoScore(f"the last `{name}` that the scorer printed has a unit; print a plain number")
        return sound(report)

    def mentions(self, name: str) -> bool:
        return any(report.likeness != "other" for report in self._backwards(name))

    def count(self, name: str, most: int) -> int:
        """Its reports."""
        same = (report for report in self._backwards(name) if report.likeness == "same")
        return len(list(itertools.islice(same, most)))

    def report(self, name: str) -> Report:
        """The last report of this name, whether or not it can be read."""
        longer: dict[str, Report] = {}
        for report in self._backwards(name):
            if report.likeness == "same":
                later = [each for each in longer.values() if each.likeness == "unsure"]
                if any(each.value != report.value for each in later):
                    raise _ambiguous(name)
                return report
            if report.likeness != "other":
                longer.setdefault(report.label.lower(), report)
        if len(longer) > 1:
            raise _ambiguous(name)
        if not longer:
            raise NoScore(f"the scorer printed no `{name}`")
        return next(iter(longer.values()))._replace(label=name)

    def match(self, name: str, pattern: str) -> Report:
        """By the user's own pattern, whose first group is where the value stands."""
        compiled = re.compile(pattern)
        for line in reversed(self._lines):
            matches = list(compiled.finditer(line))
            if matches:
                last = matches[-1]
                if last[1] is None:
                    return Report(name, None, line=line)
                start = last.end(1) - len(last[1].lstrip())
                return make_report(name, read_quantity(line, start) or read_quantity(last[1]), line)
        raise NoScore("the scorer printed no line that matches `score.pattern`")

    def offered(self) -> dict[str, Report]:
        """All that a task could name as its metric, the latest first. It is for the user alone."""
        found: dict[str, Report] = {}
        for line in reversed(self._lines[-LINES_SEARCHED:]):
            for report in _all_reports(line):
                if len(found) < MAX_METRICS and report.value is not None:
                    found.setdefault(report.label, report)
        return found

    def nearest(self, name: str, most: int = 5) -> list[str]:
        """The lines that look most like a report of this name. They are for the user alone."""

        def likeness(line: str) -> float:
            if name.lower() in line.lower():
                return 1.0
            labels = (label.lower() for label in labels_in(line))
            return max((difflib.SequenceMatcher(None, name.lower(), x).ratio() for x in labels), default=0)

        latest: dict[str, str] = {}  # of each form of line
        for line in reversed(self._lines[-LINES_SEARCHED:]):
            latest.setdefault(re.sub(r"[\d.]+", "", line[:MAX_LINE]), line[:MAX_LINE])
        return sorted(filter(None, latest.values()), key=likeness, reverse=True)[:most]

    def sample(self, metric: str, score: float) -> Sample | None:
        """The items or returns behind the score, which must be their mean or their Sharpe ratio."""
        if not self._series:
            return None
        kind = "returns" if "returns" in self._series else "items"
        values = self._series[kind]
        periods = self._series.get("periods_per_year", 252)
        if not MIN_ITEMS <= len(values) <= MAX_ITEMS:
            raise NoScore(f"`{kind}` should hold from {MIN_ITEMS} to {MAX_ITEMS:,} numbers")
        numbers = np.array([_number(value) for value in (periods, *values)], dtype=float)
        if not np.isfinite(numbers).all() or numbers[0] <= 0:
            raise NoScore(f"`{kind}` should hold finite numbers only, and `periods_per_year` be positive")
        sample = Sample("returns" if kind == "returns" else "items", numbers[1:], float(numbers[0]))
        # The margin lets a scorer round the metric, or divide by n where Assay divides by n - 1.
        if not math.isclose(sample.statistic(), score, rel_tol=0.01, abs_tol=0.005):
            meant = "mean" if kind == "items" else f"Sharpe ratio, at {periods} `periods_per_year`,"
            raise NoScore(f"`{metric}` should be the {meant} of `{kind}`, and is not")
        return sample

    def _backwards(self, name: str) -> Iterator[Report]:
        pattern = name_pattern(name)
        last_word = re.split(r"[ .]", name.lower())[-1]
        for line in reversed(self._lines):
            if last_word not in line.lower():
                continue
            fields = json_object(line) if line.startswith("{") else None
            if fields is None:
                yield from _one_for_each_label(list(reports_in(line, name, pattern)))
            else:
                yield from _reports_in_object(fields, name, line)

    def _read_object(self, fields: dict[str, Any]) -> None:
        for name, value in fields.items():
            if name == "feedback" and isinstance(value, str):
                self._add_feedback(value)
            elif name in ("items", "returns") and isinstance(value, list):
                self._series = {name: value, "periods_per_year": fields.get("periods_per_year", 252)}
            elif name != "periods_per_year":
                self._add_metric(name[:100], _number(value))

    def _read_pairs(self, line: str) -> None:
        if len(line) <= MAX_LINE and _ONLY_PAIRS.fullmatch(line):
            for name, number in _PAIR.findall(line):
                self._add_metric(name, to_float(number))

    def _add_metric(self, name: str, value: float | None) -> None:
        if value is not None and (name in self.metrics or len(self.metrics) < MAX_METRICS):
            self.metrics[name] = value

    def _add_feedback(self, text: str) -> None:
        self.feedback = f"{self.feedback}\n{text.strip()}".strip()[:MAX_FEEDBACK]


def sound(report: Report) -> float:
    """The report's value, if that is a score."""
    if report.value is None:
        raise NoScore(f"the last `{report.label}` that the scorer gave is not one plain number")
    if not math.isfinite(report.value):
        raise NoScore(f"`{report.label}` is {report.value}, which is no score")
    return report.value


def flattened(fields: dict[str, Any], line: str = "", prefix: str = "") -> Iterator[Report]:
    """The fields of a JSON object. An inner one is named as in `test.accuracy`."""
    for key, value in fields.items():
        if isinstance(value, dict) and value:
            yield from flattened(value, line, f"{prefix}{key}.")
        elif isinstance(value, str):
            yield make_report(prefix + key, read_quantity(value.strip()), line)
        else:
            yield Report(prefix + key, _number(value), line=line)


def _reports_in_object(fields: dict[str, Any], name: str, line: str) -> Iterator[Report]:
    if isinstance(fields.get(name), dict):
        yield Report(name, None, line=line)
    reports = list(flattened(fields, line))
    yield from (report for report in reports if report.label == name)
    for report in reports:
        if report.label.lower() == name.lower():
            yield report
        elif report.label.endswith(f".{name}"):
            yield report._replace(likeness="split")


def _all_reports(line: str) -> Iterator[Report]:
    fields = json_object(line) if line.startswith("{") else None
    if fields is not None:
        yield from flattened(fields, line)
        return
    for label in labels_in(line[:MAX_LINE]):
        for report in reports_in(line[:MAX_LINE], label, name_pattern(label)):
            if report.likeness == "same":
                yield report


def _one_for_each_label(reports: list[Report]) -> Iterator[Report]:
    """The last first. A label with two values in one line, as for two sets of data, cannot be read."""
    found: dict[str, Report] = {}
    for report in reversed(reports):
        last = found.setdefault(report.label, report)
        if last is not report and last.value != report.value:
            found[report.label] = last._replace(value=None)
    yield from found.values()


def _ambiguous(name: str) -> NoScore:
    return NoScore(f"the scorer printed several metrics that end in `{name}`; name one in full")


def _number(value: object) -> float | None:
    if not isinstance(value, int | float):
        return None
    if isinstance(value, float) or value.bit_length() < 1000:
        return float(value)
    return math.inf
