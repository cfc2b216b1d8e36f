"""Choosing the next values to try.

The tuner fits a Gaussian process to the gains of the last 48 tries, with one curve for each setting. The size
of each curve and the noise are fitted too, so settings that do nothing fade out. It proposes the move with
the highest expected gain, and adds a second if that raises the figure by a tenth. Steps lengthen while long
ones pay. A crash, time-out or failed guard counts as a loss, and makes values beyond the last that worked
unlikely. On a plateau it takes longer steps, in up to three settings. No combination is proposed twice. Of
more than 32 settings, each proposal considers a sample.

- The model has no term for settings that interact. It follows a narrow valley by forgetting old tries.
- Under noise, a setting that does nothing can ride along in a kept try and drift. Freeze what you know to be
  idle.
- Python files are parsed by the Python that runs Assay, so newer syntax is an error.
"""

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
from assay.loop.tuner.model import Array, Prospect, TuningEvidence, expected_gain
from assay.loop.tuner.scales import Scale, likes_doubling, scale_of
from assay.loop.tuner.setting import Number, Setting, rewrite

_MEMORY = 48  # tries that the model sees, which keeps its cost flat and lets it forget what no longer holds
_FOCUS = 32  # settings that one proposal considers
_REACH = 1.5  # the longest step, until a long one has paid
_HORIZON = 12  # steps
_SIZES = (5.5, 4, 2.8, 2, 1.35, 1, 0.7, 0.45, 0.28, 0.16, 0.08, 0.03, 0.01, 0.003)
_RUNGS = [sign * size for size in _SIZES for sign in (1, -1)]

Change = dict[Setting, Number]


@dataclass(frozen=True)
class Tuning:
    files: dict[str, str]  # only those that change
    description: str
    memo: dict[str, Any]  # for `Tuner.learn`


@dataclass(frozen=True)
class _Try:
    moves: Mapping[str, Sequence[Number]]  # for each setting, from and to
    gain: float  # NaN when it failed


class Tuner:
    """Proposes new values for a version's settings. To resume, give a new one every memo again."""

    def __init__(self) -> None:
        self._recent: deque[_Try] = deque(maxlen=_MEMORY)
        self._seen: set[str] = set()
        self._first: dict[str, Number] = {}
        self._unsigned: set[str] = set()  # these failed on crossing zero

    def learn(self, memo: Mapping[str, Any], gain: float | None) -> None:
        """`gain` is over the parent, higher when better, and None for a crash, time-out or failed guard."""
        self._seen.update(memo.get("seen", ()))
        moves = memo.get("moves", {})
        gain = gain if gain is not None and math.isfinite(gain) else math.nan
        for key, (old, new) in moves.items():
            first = self._first.setdefault(key, old)
            if math.isnan(gain) and (new * first <= 0 if first else new < 0):
                self._unsigned.add(key)
        self._recent.append(_Try(moves, gain))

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
            child = _fingerprint(settings, change)
            if child not in self._seen:
                self._seen.add(child)  # it may be in flight when the next is asked for
                moves = {setting.key: [setting.value, value] for setting, value in change.items()}
                memo = {"moves": moves, "seen": [parent, child]}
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
            spread = 1.03**attempt
            yield {
                setting: self._scale(setting, loose=bold or attempt > 20).step(
                    setting.value, rng.choice((-spread, spread)) * rng.uniform(0.02, 1.2) ** 2
                )
                for setting in chosen
            }
        # Chance finds nothing new, so there are few combinations: go through them.
        enough = len(self._seen) + 1
        choices = [_every_value(self._scale(setting, True), setting.value, enough) for setting in settings]
        for values in islice(product(*choices), enough):
            yield dict(zip(settings, values, strict=True))

    def _promising(self, focus: list[Setting], rng: random.Random, bold: bool) -> Iterator[Change]:
        """The moves with the most expected gain, each joined by others while they add to it."""
        scales = [self._scale(setting, loose=bold) for setting in focus]
        values, distances = zip(*map(_ladder, scales, (setting.value for setting in focus)), strict=True)
        places = np.array(distances)
        evidence = self._evidence(focus, scales)
        outlook = Prospect(evidence, np.array([setting.prior for setting in focus]), places)
        reach = np.maximum(_REACH, 1.5 * evidence.longest_paid()) * (2 if bold else 1)
        weights = evidence.survival(places) * self._allowed(focus, np.array(values, float), places, reach)
        whim = np.random.default_rng(rng.getrandbits(64)).lognormal(0, 0.1, places.shape)
        daring = 6 if bold else 1
        alone = expected_gain(outlook.mean, daring * outlook.variance) * weights
        for best in np.argsort(-alone * whim, axis=None)[:8].tolist():
            row, rung = divmod(best, len(_RUNGS))
            worth = alone[row, rung]
            change = {}
            free = weights.copy()
            mean = outlook.mean
            variance = outlook.variance
            for _ in range(3 if bold else 2):
                if not free[row, rung]:
                    break
                change[focus[row]] = values[row][rung]
                free *= weights[row, rung]
                free[row] = 0
                # From here on, `mean` and `variance` are of the change so far with one more move.
                mean = mean[row, rung] + outlook.mean
                variance = variance[row, rung] + outlook.variance + 2 * outlook.covariance(row, rung)
                joined = expected_gain(mean, daring * variance) * free
                row, rung = divmod(int((joined * whim).argmax()), len(_RUNGS))
                if joined[row, rung] <= 1.1 * worth:
                    break
                worth = joined[row, rung]
            yield change

    def _evidence(self, focus: list[Setting], scales: list[Scale]) -> TuningEvidence:
        columns = {setting.key: column for column, setting in enumerate(focus)}
        origins = [scale.place(setting.value) for scale, setting in zip(scales, focus, strict=True)]
        tries = [tried for tried in self._recent if not columns.keys().isdisjoint(tried.moves)]
        before, after = np.zeros((2, len(tries), len(focus)))
        for row, tried in enumerate(tries):
            for key, (old, new) in tried.moves.items():
                column = columns.get(key)
                if column is not None:
                    before[row, column] = scales[column].place(old) - origins[column]
                    after[row, column] = scales[column].place(new) - origins[column]
        # A try far from here says little, and one across a zero that is now closed would say nonsense.
        near = np.maximum(np.abs(before), np.abs(after)).max(axis=1) <= _HORIZON
        return TuningEvidence(before[near], after[near], np.array([tried.gain for tried in tries])[near])

    def _allowed(self, focus: list[Setting], values: Array, places: Array, reach: Array) -> Array:
        """The moves within reach, or else the nearest. A sign flips only once gains have led towards zero."""
        lengths = np.where(places == 0, np.inf, np.abs(places))
        allowed: Array = (places != 0) & (lengths <= np.maximum(reach, lengths.min(axis=1))[:, None])
        for row, setting in enumerate(focus):
            first = self._first.get(setting.key, setting.value)
            if not setting.bounds and setting.value * first > 0.3 * first**2:
                allowed[row] *= values[row] * first >= 0
        return allowed


@lru_cache(maxsize=1024, typed=True)
def _ladder(scale: Scale, value: Number) -> tuple[list[Number], list[float]]:
    """Tidy values near and far on both sides, and how many steps away each is."""
    values = [scale.step(value, size) for size in _RUNGS]
    return values, [scale.place(other) - scale.place(value) for other in values]


def _every_value(scale: Scale, value: Number, most: int) -> Sequence[Number]:
    if scale.grid == "real":
        return [value]
    low = math.ceil(scale.low)
    high = math.floor(scale.high)
    if scale.grid == "doubling":
        return [1 << power for power in range((low - 1).bit_length(), high.bit_length())]
    return range(max(low, min(int(value), high) - most), min(high, max(int(value), low) + most) + 1)


def _fingerprint(settings: list[Setting], change: Change) -> str:
    moved = {setting.key: value for setting, value in change.items()}
    values = [moved.get(setting.key, setting.value) for setting in settings]
    return hashlib.blake2b(repr(values).encode(), digest_size=8).hexdigest()


def _describe(change: Change, settings: list[Setting]) -> str:
    def label(setting: Setting) -> str:
        if sum(other.name == setting.name for other in settings) > 1:
            return setting.key
        return setting.name

    return ", ".join(f"{label(s)} {s.show(s.value)} → {s.show(value)}" for s, value in change.items())
