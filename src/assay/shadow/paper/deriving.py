"""What a careful author works out from printed numbers: summaries over seeds, and comparisons of two figures.

So many figures can be worked out that a match may be chance. It keeps a number from being flagged, and no more.
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from assay.shadow.paper.numbers import Reported, Values
from assay.text.numbers import PRINTED

LAST = 20  # numbers of an output, where its results usually stand
MOST_OPERANDS = 300

_SIGNED = re.compile(rf"-?{PRINTED}")


def last_numbers(output: str) -> Values:
    return np.array(_SIGNED.findall(output[-200 * LAST :])[-LAST:], dtype=float)


def summarise(groups: Iterable[Sequence[Values]]) -> Values:
    """Each group has the last numbers of an experiment's runs, which are lined up from the end."""
    found = [np.empty(0)]
    for runs in groups:
        width = min(map(len, runs))
        if len(runs) > 1 and width:
            table = np.array([run[-width:] for run in runs])
            found += _summaries(table[:, np.ptp(table, axis=0) > 0])
    return np.unique(np.abs(np.concatenate(found)))


def _summaries(table: Values) -> list[Values]:
    """Of each column: its centre, its spread, and the usual interval for its mean."""
    mean = table.mean(axis=0)
    deviation = table.std(axis=0, ddof=1)
    error = deviation / np.sqrt(len(table))
    spreads = [deviation, table.std(axis=0), error, 1.96 * error]
    return [mean, np.median(table, axis=0), *spreads, mean - 1.96 * error, mean + 1.96 * error]


def find_derived(numbers: Sequence[Reported], printed: Values, summaries: Values) -> set[str]:
    """Those of a paper's numbers that follow from what was printed, as they are written."""
    operands = {}
    for number in numbers:
        exact = _find(number, printed) or _find(number, summaries)
        if exact:
            operands[number.written] = (float(number.written), exact)  # an author may work from either
    everywhere = _compare([value for pair in list(operands.values())[:MOST_OPERANDS] for value in pair])
    derived = set(operands)
    for number in numbers:
        if number.written in operands:
            continue
        beside = [operands[other] for other in number.beside if other in operands]
        counts = [float(other) for other in number.beside if other.isdigit()]
        near = [_compare([value for pair in beside for value in pair]), _compare(counts)]
        if len(beside) > 1:
            near += _summaries(np.array(beside))
        if _find(number, np.unique(np.concatenate(near))) or (number.compares and _find(number, everywhere)):
            derived.add(number.written)
    return derived


def _compare(operands: list[float]) -> Values:
    """The difference, the ratio and the relative change of each pair."""
    values = np.unique([value for value in operands if value])
    one, other = np.meshgrid(values, values)
    differ = one != other
    one, other = one[differ], other[differ]
    gap = np.abs(one - other)
    return np.unique(np.concatenate([gap, one / other, gap / other]))


def _find(number: Reported, values: Values) -> float | None:
    """One of the sorted values that rounds to the number, as it is or as a percentage."""
    value = float(number.written)
    margin = 0.500001 * 10.0 ** -len(number.written.partition(".")[2])
    for scale in (1, 0.01):
        low, high = np.searchsorted(values, [(value - margin) * scale, (value + margin) * scale])
        if low < high:
            return float(values[low]) / scale
    return None
