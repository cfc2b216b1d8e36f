"""The metrics beside the score: how each has changed, and whether the guards that are relative to the start hold."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from assay.loop.rule.gain import CHANCE, SKEW_ALLOWANCE
from assay.loop.task.guards import Guard
from assay.stats import mean_of
from assay.text.metrics.units import is_timing
from assay.text.words import number

Metrics = Mapping[str, float]
MetricPairs = Sequence[tuple[Metrics, Metrics]]  # of the start and of another version, on one seed

MOST_SHOWN = 20
BEYOND_LUCK = 8  # standard deviations of the start's runs
MORE_PAIRS = 2  # for a try whose first run may only have been unlucky


class StartsValues:
    """What the start's runs say of the guarded metrics, by which a try's first run is judged."""

    def __init__(self, guards: Sequence[Guard], runs: Sequence[Metrics]) -> None:
        self._values = {guard: [run[guard.metric] for run in runs if guard.metric in run] for guard in guards}

    def broken(self, metrics: Metrics) -> list[Guard]:
        known = ((guard, values) for guard, values in self._values.items() if values)
        return [
            guard
            for guard, values in known
            if not guard.holds(metrics[guard.metric], statistics.fmean(values))
        ]

    def may_be_luck(self, guard: Guard, metrics: Metrics) -> bool:
        """The machine's speed may have changed by any amount since the start was timed."""
        values = self._values[guard]
        if len(values) < 2 or is_timing(guard.metric, guard.unit):
            return True
        return -guard.slack(metrics[guard.metric], statistics.fmean(values)) < BEYOND_LUCK * self._noise(
            guard
        )

    def still_broken(self, guard: Guard, pairs: MetricPairs) -> bool:
        """By runs beside the start. The last of them gives the try the benefit of one standard error."""
        start, own = _means(guard.metric, pairs)
        doubt = self._noise(guard) * math.sqrt(2 / len(pairs)) if len(pairs) == MORE_PAIRS else 0.0
        return not guard.holds(own, start) and guard.slack(own, start) <= -doubt

    def reason(self, guard: Guard, metrics: Metrics, pairs: MetricPairs) -> str:
        if pairs:
            return _breach(guard, *_means(guard.metric, pairs))
        return _breach(guard, statistics.fmean(self._values[guard]), metrics[guard.metric])

    def _noise(self, guard: Guard) -> float:
        values = self._values[guard]
        return statistics.stdev(values) if len(values) > 1 else 0.0


def changes(pairs: MetricPairs, score: str) -> dict[str, dict[str, float | None]]:
    """Of each other metric that all the runs gave, with a 95% interval."""
    runs = [run for pair in pairs for run in pair]
    names = [name for name in (runs[0] if runs else ()) if name != score and all(name in run for run in runs)]
    found = {}
    for name in names[:MOST_SHOWN]:
        start, own = _means(name, pairs)
        estimate, low, high = _interval([after[name] - before[name] for before, after in pairs])
        found[name] = {"start": start, "best": own, "estimate": estimate, "low": low, "high": high}
    return found


def judge_guards(guards: Sequence[Guard], pairs: MetricPairs) -> list[dict[str, Any]]:
    """Each `holds` or is `broken` by its whole interval, or else is `likely` or `unlikely` by its mean."""
    judged = []
    for guard in guards if pairs else ():
        start, own = _means(guard.metric, pairs)
        _, low, high = _interval(
            [guard.slack(after[guard.metric], before[guard.metric]) for before, after in pairs]
        )
        if guard.holds(own, start):
            verdict = "holds" if low is not None and low >= -1e-12 * abs(start) else "likely"
        else:
            verdict = "broken" if high is not None and high <= 0 else "unlikely"
        judged.append({"guard": str(guard), "verdict": verdict, "reason": _breach(guard, start, own)})
    return judged


def with_other_metrics(
    gain: dict[str, Any], guards: Sequence[Guard], pairs: MetricPairs, score: str
) -> dict[str, Any]:
    """A guard that the means break blocks the claim. More pairs may lift that, unless it is clear."""
    judged = judge_guards(guards, pairs)
    verdicts = [{"guard": each["guard"], "verdict": each["verdict"]} for each in judged]
    gain = gain | {"others": changes(pairs, score), "guards": verdicts}
    failed = sorted(
        (each for each in judged if each["verdict"] in ("broken", "unlikely")),
        key=lambda each: each["verdict"],
    )
    if failed and not gain["blocked"]:
        may_pass = failed[0]["verdict"] == "unlikely"
        gain |= {"established": False, "blocked": f"it {failed[0]['reason']}", "uneven": may_pass}
    return gain


def _means(name: str, pairs: MetricPairs) -> tuple[float, float]:
    return statistics.fmean(start[name] for start, _ in pairs), statistics.fmean(
        own[name] for _, own in pairs
    )


def _interval(gaps: list[float]) -> tuple[float, float | None, float | None]:
    mean = mean_of(gaps)
    margin = mean.margin(SKEW_ALLOWANCE * CHANCE)
    if not math.isfinite(margin):
        return mean.value, None, None
    return mean.value, mean.value - margin, mean.value + margin


def _breach(guard: Guard, start: float, own: float) -> str:
    return f"broke the guard {guard}, with {number(own)} against the start's {number(start)}"
