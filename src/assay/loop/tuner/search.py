"""Choosing the next values to try."""

import hashlib
import math
import random
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, product
from typing import Any

import numpy as np

from assay.loop.tuner.find import find_settings
from assay.loop.tuner.model import Array, Model, P, expected_gain
from assay.loop.tuner.scales import Scale, likes_doubling, scale_of
from assay.loop.tuner.setting import Number, Setting, rewrite

_FOCUS = 32  # settings that one proposal considers
_RUNGS = [
    sign * size
    for size in (4, 2.8, 2, 1.4, 1, 0.7, 0.45, 0.28, 0.16, 0.08, 0.03, 0.01, 0.003)
    for sign in (1, -1)
]

Change = dict[Setting, Number]


@dataclass(frozen=True)
class Tuning:
    files: dict[str, str]  # only those that change
    description: str
    memo: dict[str, Any]  # for `Tuner.learn`


@dataclass(frozen=True)
class _Try:
    before: Mapping[str, Number]
    moves: Mapping[str, Number]
    gain: float  # NaN when it failed


class Tuner:
    """Proposes new values for a version's settings. To resume, give a new one every memo again."""

    def __init__(self) -> None:
        self._recent: deque[_Try] = deque(maxlen=int(P["win"]))
        self._seen: set[str] = set()
        self._first: dict[str, Number] = {}
        self._unsigned: set[str] = set()  # these failed on crossing zero

    def learn(self, memo: Mapping[str, Any], gain: float | None) -> None:
        """`gain` is over the parent, higher when better, and None for a crash, time-out or failed guard."""
        self._seen.update(memo.get("seen", ()))
        before, moves = memo.get("from", {}), memo.get("to", {})
        failed = gain is None or not math.isfinite(gain)
        for key, value in moves.items():
            first = self._first.setdefault(key, before[key])
            if failed and (value * first <= 0 if first else value < 0):
                self._unsigned.add(key)
        self._recent.append(_Try(before, moves, math.nan if failed or gain is None else gain))

    def propose(self, files: Mapping[str, str], rng: random.Random, bold: bool = False) -> Tuning | None:
        """A combination never met before, or None when there is none. `bold` takes longer steps."""
        settings = find_settings(files)
        parent = _fingerprint(settings, {})
        self._seen.add(parent)
        focus = self._focus(settings, rng)
        if not focus:
            return None
        for change in self._ideas(settings, focus, rng, bold):
            change = {setting: value for setting, value in change.items() if value != setting.value}
            if (child := _fingerprint(settings, change)) not in self._seen:
                self._seen.add(child)
                memo = {
                    "from": {setting.key: setting.value for setting in (*focus, *change)},
                    "to": {setting.key: value for setting, value in change.items()},
                    "seen": [parent, child],
                }
                return Tuning(rewrite(files, change), _describe(change, settings), memo)
        return None

    def _focus(self, settings: list[Setting], rng: random.Random) -> list[Setting]:
        if len(settings) <= _FOCUS:
            return settings
        paid = {key for tried in self._recent if tried.gain > 0 for key in tried.moves}
        return sorted(settings, key=lambda s: rng.expovariate(s.prior**2 * (8 if s.key in paid else 1)))[
            :_FOCUS
        ]

    def _scale(self, setting: Setting, loose: bool) -> Scale:
        doubling = setting.exponent or (not loose and likes_doubling(setting))
        kind = setting.bounds, doubling, setting.key not in self._unsigned
        first = self._first.get(setting.key, setting.value)
        if type(first) is type(setting.value):
            scale = scale_of(setting.name, first, *kind)
            if scale.low <= setting.value <= scale.high:
                return scale
        return scale_of(setting.name, setting.value, *kind)

    def _ideas(
        self, settings: list[Setting], focus: list[Setting], rng: random.Random, bold: bool
    ) -> Iterator[Change]:
        """Changes, the most promising first."""
        yield from self._promising(focus, rng, bold)
        for attempt in range(200):
            chosen = rng.sample(focus, rng.randint(1, min(len(focus), 2 + attempt // 10)))
            size = 1 + attempt / 10
            yield {s: self._scale(s, attempt > 8).step(s.value, size * rng.gauss(0, 1) ** 3) for s in chosen}
        # Chance finds nothing new, so there are few combinations: go through them.
        enough = len(self._seen) + 1
        choices = [_every_value(self._scale(setting, True), setting.value, enough) for setting in settings]
        for values in islice(product(*choices), enough):
            yield dict(zip(settings, values, strict=True))

    def _promising(self, focus: list[Setting], rng: random.Random, bold: bool) -> Iterator[Change]:
        scales = [self._scale(setting, bold) for setting in focus]
        ladders = [_ladder(scale, setting.value) for scale, setting in zip(scales, focus, strict=True)]
        places = np.array([ladder[1] for ladder in ladders])
        before, after, gains = self._evidence(focus, scales)
        outlook = Model(before, after, gains, np.array([setting.prior for setting in focus])).outlook(places)
        odds = _survival(before, after, gains, places) * self._allowed(
            focus, ladders, before, after, gains, bold
        )
        chance = np.random.default_rng(rng.getrandbits(64))
        odds = (odds * np.exp(P["jit"] * chance.standard_normal(places.shape))).ravel()
        daring = 4 if bold else P.get("dare", 1)

        alone = expected_gain(outlook.mean, daring * outlook.variance) * odds
        for move in np.argsort(-alone)[:6].tolist():
            if not alone[move]:
                return
            change: Change = {}
            mean, variance, free = outlook.mean.copy(), outlook.variance.copy(), odds.copy()
            total_mean = total_variance = worth = 0.0
            for _ in range(int(P["most"])):
                row, rung = divmod(move, len(_RUNGS))
                change[focus[row]] = ladders[row][0][rung]
                total_mean, total_variance = total_mean + mean[move], total_variance + variance[move]
                worth = float(expected_gain(np.array(total_mean), np.array(daring * total_variance)))
                free[row * len(_RUNGS) : (row + 1) * len(_RUNGS)] = 0
                more_mean, more_variance = outlook.beside(move)
                mean, variance = mean + more_mean, variance + more_variance
                joint = expected_gain(total_mean + mean, daring * (total_variance + variance)) * free
                move = int(joint.argmax())
                if joint[move] <= worth * P["cost"]:
                    break
            yield change

    def _evidence(self, focus: list[Setting], scales: list[Scale]) -> tuple[Array, Array, Array]:
        """Where recent tries began and ended, in steps from the parent, and what they gained."""
        columns = {setting.key: column for column, setting in enumerate(focus)}
        tries = [
            tried for tried in self._recent if tried.moves and not columns.keys().isdisjoint(tried.moves)
        ]
        origin = [scale.place(setting.value) for scale, setting in zip(scales, focus, strict=True)]
        before = np.zeros((len(tries), len(focus)))
        for row, tried in enumerate(tries):
            for column, (key, setting) in enumerate(zip(columns, focus, strict=True)):
                if (value := tried.before.get(key, setting.value)) != setting.value:
                    before[row, column] = scales[column].place(value) - origin[column]
        after = before.copy()
        for row, tried in enumerate(tries):
            for key in tried.moves.keys() & columns.keys():
                after[row, columns[key]] = scales[columns[key]].place(tried.moves[key]) - origin[columns[key]]
        return before.clip(-30, 30), after.clip(-30, 30), np.array([tried.gain for tried in tries])

    def _allowed(
        self, focus: Any, ladders: Any, before: Array, after: Array, gains: Array, bold: bool
    ) -> Array:
        places = np.array([ladder[1] for ladder in ladders])
        values = np.array([ladder[0] for ladder in ladders], dtype=float)
        now = np.array([float(s.value) for s in focus])[:, None]
        first = np.array([float(self._first.get(s.key, s.value)) for s in focus])[:, None]
        free = np.array([bool(s.bounds) for s in focus])[:, None]
        paid = np.where((gains > 0)[:, None], np.abs(after - before), 0).max(axis=0, initial=0)
        reach = np.maximum(P["reach"], 1.5 * paid)[:, None] * (2 if bold else 1)
        crossing = (values * now < 0) & (now * first > 0.3 * first**2) & ~free
        allowed: Array = (places != 0) & (np.abs(places) <= reach) & ~crossing
        return allowed


def _survival(before: Array, after: Array, gains: Array, places: Array) -> Array:
    """The chance that each move runs at all. A failure is blamed on its moves that went where none has worked."""
    failed = np.isnan(gains)
    odds = np.ones(places.shape)
    worked = np.concatenate([before, after[~failed]])
    low, high = worked.min(axis=0, initial=0), worked.max(axis=0, initial=0)
    for ends in after[failed]:
        suspects = np.flatnonzero((ends < low) | (ends > high))
        for column in suspects:
            edge = high[column] if ends[column] > 0 else low[column]
            way = ((places[column] - edge) / (ends[column] - edge)).clip(0, 1)
            odds[column] *= 1 - 0.98 * way / len(suspects) ** P["blame"]
    return odds


@lru_cache(maxsize=1024, typed=True)
def _ladder(scale: Scale, value: Number) -> tuple[list[Number], list[float]]:
    """Tidy values near and far on both sides, and how many steps away each is."""
    values = [scale.step(value, size) for size in _RUNGS]
    return values, [scale.place(other) - scale.place(value) for other in values]


def _every_value(scale: Scale, value: Number, most: int) -> Sequence[Number]:
    if scale.grid == "real":
        return [value]
    low, high = math.ceil(scale.low), math.floor(scale.high)
    if scale.grid == "doubling":
        return [1 << power for power in range((low - 1).bit_length(), high.bit_length())]
    return range(max(low, min(int(value), high) - most), min(high, max(int(value), low) + most) + 1)


def _fingerprint(settings: list[Setting], change: Change) -> str:
    moved = {setting.key: value for setting, value in change.items()}
    values = [moved.get(setting.key, setting.value) for setting in settings]
    return hashlib.blake2b(repr(values).encode(), digest_size=8).hexdigest()


def _describe(change: Change, settings: list[Setting]) -> str:
    def label(setting: Setting) -> str:
        return setting.key if sum(other.name == setting.name for other in settings) > 1 else setting.name

    return ", ".join(f"{label(s)} {s.show(s.value)} → {s.show(value)}" for s, value in change.items())
