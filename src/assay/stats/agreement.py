"""How well answers agree with labels, and with each other."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

DRAWS = 4000
Floats = NDArray[np.float64]
Item = tuple[str, Sequence[str]]  # a label, and the answers given for it


@dataclass(frozen=True)
class Agreement:
    n: int  # answers
    items: int
    accuracy: float | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    kappa: float | None = None
    baseline: float | None = None  # the accuracy of always giving the commonest label
    intervals: dict[str, tuple[float, float] | None] | None = None  # 95%, of accuracy, f1 and kappa


def agreement(items: Sequence[Item]) -> Agreement:
    """Accuracy, Cohen's (1960) kappa, and precision, recall and F1 averaged over the classes that occur.

    Intervals come from Rubin's (1981) Bayesian bootstrap over items, which are assumed to be independent;
    the answers for one item are not. One right and one wrong item are added as a prior, so that a few
    perfect answers do not look certain. The draws are fixed, so equal data gives equal intervals.
    """
    kinds = Counter((label, tuple(sorted(answers))) for label, answers in items if answers)
    if not kinds:
        return Agreement(0, 0)
    classes = {name: at for at, name in enumerate(sorted({n for kind in kinds for n in (kind[0], *kind[1])}))}
    size = max(len(classes), 2)
    ordered = sorted(kinds)
    seen = np.array([_tally(size, classes[label], [classes[a] for a in given]) for label, given in ordered])
    counts = np.array([kinds[kind] for kind in ordered], dtype=float)
    whole = np.tensordot(counts, seen, 1)
    answers = round(whole[1].sum())

    cells = [(label, answer) for label in range(size) for answer in range(size)]
    unseen = np.array([_tally(size, label, [answer]) for label, answer in cells]) * answers / counts.sum()
    prior = [1 / size if label == answer else 1 / size / (size - 1) for label, answer in cells]
    weights = np.random.default_rng(0).gamma([*counts, *prior], size=(DRAWS, len(counts) + len(prior)))
    drawn = _figures(np.tensordot(weights, np.concatenate([seen, unseen]), 1), len(classes))

    exact = {name: float(value) for name, value in _figures(whole, len(classes)).items()}
    known = {name: None if math.isnan(value) else value for name, value in exact.items()}
    intervals = {name: _interval(known[name], drawn[name]) for name in ("accuracy", "f1", "kappa")}
    baseline = float(whole[1].max()) / answers
    return Agreement(answers, kinds.total(), **known, baseline=baseline, intervals=intervals)


def flip_rate(repeats: Sequence[Sequence[Hashable]]) -> float | None:
    """The share of pairs of answers to one question that differ. Each entry holds one question's answers."""
    pairs = sum(math.comb(len(answers), 2) for answers in repeats)
    same = sum(math.comb(times, 2) for answers in repeats for times in Counter(answers).values())
    return (pairs - same) / pairs if pairs else None


def sign_test(one: int, other: int) -> float:
    """The chance that a fair coin splits at least this unevenly."""
    return min(1.0, 2 * float(bdtr(min(one, other), one + other, 0.5)))


def _tally(size: int, label: int, answers: Sequence[int]) -> Floats:
    """For each class: the right answers, the labels and the answers."""
    tally = np.zeros((3, size))
    tally[0, label], tally[1, label] = answers.count(label), len(answers)
    tally[2] = np.bincount(answers, minlength=size)
    return tally


def _figures(tallies: Floats, classes: int) -> dict[str, Floats]:
    right, labelled, answered = np.moveaxis(tallies, -2, 0)
    total = labelled.sum(-1)
    accuracy = right.sum(-1) / total
    chance = (labelled * answered).sum(-1) / total**2
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = {"precision": answered, "recall": labelled, "f1": (labelled + answered) / 2}
        macro = {name: np.nan_to_num(right / of)[..., :classes].mean(-1) for name, of in shares.items()}
        return {"accuracy": accuracy, **macro, "kappa": (accuracy - chance) / (1 - chance)}


def _interval(value: float | None, drawn: Floats) -> tuple[float, float] | None:
    if value is None:
        return None
    low, high = np.nanquantile(drawn, [0.025, 0.975])
    return min(value, float(low)), max(value, float(high))
