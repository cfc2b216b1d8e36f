"""Worlds whose truth is known, for the keep rule to search. Higher scores are better."""

import functools
import math
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from assay.stats import Sample

TABLE = Path(__file__).with_name("python-2x64.csv")


class World:
    """One search's versions and scorer. A version is whatever the world finds handy."""

    start: Any

    def propose(self, parent: Any) -> Any:
        raise NotImplementedError

    def run(self, version: Any, seed: int) -> float | Sample:
        raise NotImplementedError

    def merge(self, parent: Any, child: Any, onto: Any) -> Any:
        """`onto`, with the edit that made `child` from `parent`. None if the two cannot be merged."""
        raise NotImplementedError

    def features(self, version: Any) -> tuple[float, ...] | None:
        """For a population's grid. None: whatever tells versions apart says nothing of their scores."""
        return None

    def truth(self, version: Any) -> float:
        """The score on average, over all seeds and all data."""
        raise NotImplementedError

    def spread(self, version: Any) -> float:
        """The standard deviation of one score."""
        raise NotImplementedError


def effect(rng: random.Random, size: float, helps: float = 0.15, harms: float = 0.5) -> float:
    """What one edit does: it helps or harms by an exponential amount of mean `size`, or does nothing."""
    kind = rng.random()
    amount = size * rng.expovariate(1)
    if kind < helps:
        return amount
    return -amount if kind > 1 - harms else 0.0


@dataclass
class Additive(World):
    """The effects of edits add up. A version is its true level and its own scale of noise."""

    rng: random.Random
    size: float
    noise: float = 1.0
    helps: float = 0.15
    harms: float = 0.5
    shared: float = 0.0  # the part of the noise's variance that all versions share on one seed
    uneven: float = 0.0  # the standard deviation of the log of a version's noise
    spikes: float = 0.0  # the chance that a run loses 8 more, on average
    drift: float = 0.0  # the step of a random walk that all runs follow, in the order that they are made
    grain: float = 0.0  # scores are rounded to a multiple of this

    def __post_init__(self) -> None:
        self.start = (self.rng.random() * self.grain, self.noise)
        self.dice = random.Random(self.rng.random())  # apart, so that every rule meets the same edits
        self.luck_of = functools.cache(lambda seed: self.dice.gauss())
        self.drifted = 0.0

    def propose(self, parent):
        scale = self.noise * self.rng.lognormvariate(0, self.uneven) if self.uneven else self.noise
        return parent[0] + effect(self.rng, self.size, self.helps, self.harms), scale

    def merge(self, parent, child, onto):
        return onto[0] + (child[0] - parent[0]), onto[1] if child[1] == parent[1] else child[1]

    def run(self, version, seed):
        (value, scale), rng = version, self.dice
        value += scale * math.sqrt(1 - self.shared) * rng.gauss()
        if self.shared:
            value += scale * math.sqrt(self.shared) * self.luck_of(seed)
        if self.spikes and rng.random() < self.spikes:
            value -= 8 * rng.expovariate(1)
        if self.drift:
            self.drifted += self.drift * rng.gauss()
        value += self.drifted
        return round(value / self.grain) * self.grain if self.grain else value

    def truth(self, version):
        level, scale = version
        if not self.grain:
            return level
        # Rounding biases the mean when the noise is finer than the grain.
        floor = math.floor((level - 8 * scale) / self.grain)
        edges = [(floor + step + 0.5) * self.grain for step in range(int(16 * scale / self.grain) + 2)]
        return self.grain * (floor + sum(math.erfc((edge - level) / scale / 2**0.5) / 2 for edge in edges))

    def spread(self, version):
        return math.sqrt(version[1] ** 2 + self.spikes * (2 - self.spikes) * 64 + self.grain**2 / 12)


class Fragile(Additive):
    """One edit in fifty gains 5 on most seeds, and loses 45 on a tenth of them: nothing on average."""

    def __post_init__(self) -> None:
        self.start = (0.0, 0)

    def propose(self, parent):
        if self.rng.random() < 0.02:
            return parent[0], parent[1] + 1
        return parent[0] + effect(self.rng, self.size), parent[1]

    def merge(self, parent, child, onto):
        return onto[0] + (child[0] - parent[0]), onto[1] + child[1] - parent[1]

    def run(self, version, seed):
        bets = sum(-45 if self.rng.random() < 0.1 else 5 for _ in range(version[1]))
        return version[0] + bets + self.rng.gauss()

    def spread(self, version):
        return math.sqrt(1 + 225 * version[1])


class Creeping(Additive):
    """The start has no noise, but one edit in twenty brings some, unannounced, and passes it on."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.start = (0.0, 0.0)

    def propose(self, parent):
        return parent[0] + effect(self.rng, self.size), self.noise if self.rng.random() < 0.05 else parent[1]


@functools.cache
def read_table(path: Path) -> np.ndarray:
    """Losses from a CSV of settings, seed and loss, as scores with an axis a setting and the seed last."""
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    places = [np.unique(column, return_inverse=True)[1] for column in rows.T[:-1]]
    scores = np.full([place.max() + 1 for place in places], np.nan)
    scores[tuple(places)] = -rows[:, -1]
    return scores


class Recorded(World):
    """Real training runs. An edit moves one setting by one step, and a seed picks a recorded one."""

    def __init__(self, rng: random.Random, path: Path = TABLE, part: Any = ...) -> None:
        self.rng = rng
        self.scores = read_table(path)[part]
        *self.sizes, seeds = self.scores.shape
        self.start = tuple(map(rng.randrange, self.sizes))
        dice = random.Random(rng.random())
        self.column_of = functools.cache(lambda seed: dice.randrange(seeds))

    def propose(self, parent):
        while True:
            version = list(parent)
            axis = self.rng.randrange(len(parent))
            options = [at for at in (parent[axis] - 1, parent[axis] + 1) if 0 <= at < self.sizes[axis]]
            if options:
                version[axis] = self.rng.choice(options)
                return tuple(version)

    def merge(self, parent, child, onto):
        places = list(zip(parent, child, onto, strict=True))
        if any(old != new and there != old for old, new, there in places):
            return None
        return tuple(there if new == old else new for old, new, there in places)

    def features(self, version):
        """As the built-in one: the lines that differ from the start's."""
        return (sum(a != b for a, b in zip(version, self.start, strict=True)),)

    def run(self, version, seed):
        return self.scores.item(*version, self.column_of(seed))

    def truth(self, version):
        return float(self.scores[version].mean())

    def spread(self, version):
        return float(self.scores[version].std())


def _redrawn_again(parent, child, onto, redrawn):
    """A merged edit brings its luck on the data with it."""
    return onto[0] + (child[0] - parent[0]), child[1] + math.sqrt(1 - redrawn) * (onto[1] - parent[1])


@dataclass
class Classifier(World):
    """Accuracy on 400 fixed items. A version is its skill, and its own leaning on each item.

    An item is right when skill outweighs its difficulty, the leaning and the seed's luck. An edit redraws
    part of the leanings and its children inherit them, so tries can pile up luck on these very items.
    """

    rng: random.Random
    size: float
    noise: float = 0.0
    redrawn: float = 0.1

    def __post_init__(self) -> None:
        self.draw = functools.partial(np.random.default_rng(self.rng.getrandbits(64)).standard_normal, 400)
        self.difficulty = 0.9 * self.draw()
        self.scale = math.hypot(0.9, 0.4, self.noise)
        self.start = (1.04 * self.scale, self.draw())  # 85% right

    def propose(self, parent):
        skill, leaning = parent
        leaning = math.sqrt(1 - self.redrawn) * leaning + math.sqrt(self.redrawn) * self.draw()
        return skill + effect(self.rng, self.size), leaning

    def merge(self, parent, child, onto):
        return _redrawn_again(parent, child, onto, self.redrawn)

    def run(self, version, seed):
        luck = self.noise * self.draw() if self.noise else 0.0
        return Sample("items", version[0] > self.difficulty + 0.4 * version[1] + luck)

    def truth(self, version):
        return math.erfc(-version[0] / self.scale / 2**0.5) / 2

    def spread(self, version):
        return math.sqrt(self.truth(version) * (1 - self.truth(version)) / 400)


@dataclass
class Backtest(World):
    """The Sharpe ratio of 1,000 fixed days. A version is its true ratio, and its luck on each day.

    Luck has heavy tails and lingers for a day. An edit redraws part of it, and its children inherit that.
    """

    rng: random.Random
    size: float
    redrawn: float = 0.1

    def __post_init__(self) -> None:
        self.generator = np.random.default_rng(self.rng.getrandbits(64))
        self.start = (0.0, self.draw())

    def draw(self) -> np.ndarray:
        shocks = self.generator.standard_t(5, 1001) * math.sqrt(3 / 5)
        return (shocks[1:] + 0.2 * shocks[:-1]) / math.hypot(1, 0.2)

    def propose(self, parent):
        luck = math.sqrt(1 - self.redrawn) * parent[1] + math.sqrt(self.redrawn) * self.draw()
        return parent[0] + effect(self.rng, self.size), luck

    def merge(self, parent, child, onto):
        return _redrawn_again(parent, child, onto, self.redrawn)

    def run(self, version, seed):
        return Sample("returns", version[0] / math.sqrt(250) + version[1], 250)

    def truth(self, version):
        return version[0]

    def spread(self, version):
        return 0.6


@dataclass
class Traps(World):
    """Deb and Goldberg's trap function. An edit flips one switch, and a version is the switches that are on.

    Within a group of four, each switch that is turned on costs 1, until the fourth brings 8 instead. So every single
    edit from the start loses, and the way to the top leads downhill.
    """

    rng: random.Random
    groups: int = 2
    noise: float = 0.0

    def __post_init__(self) -> None:
        self.start, self.dice = frozenset(), random.Random(self.rng.random())

    def propose(self, parent):
        return parent ^ {self.rng.randrange(4 * self.groups)}

    def merge(self, parent, child, onto):
        return (onto | (child - parent)) - (parent - child)

    def features(self, version):
        return (len(version),)  # as the built-in one: the lines that differ from the start's

    def run(self, version, seed):
        return self.truth(version) + self.noise * self.dice.gauss()

    def truth(self, version):
        on = Counter(switch // 4 for switch in version)
        return sum(5 if count == 4 else -count for count in on.values())

    def spread(self, version):
        return self.noise


def _of(world: type[World], *args: Any, **settings: Any) -> Callable[[random.Random], World]:
    return lambda rng: world(rng, *args, **settings)


MAIN = {
    "null": _of(Additive, 0),
    "faint": _of(Additive, 1),
    "typical": _of(Additive, 3),
    "spiky": _of(Additive, 3, spikes=0.05),
    "loud": _of(Additive, 20),
    "recorded": _of(Recorded),
    "drifting": _of(Additive, 3, drift=0.3),
    "drifting null": _of(Additive, 0, drift=0.3),
    "whole numbers": _of(Additive, 3, noise=0.5, grain=1),
    "whole numbers null": _of(Additive, 0, noise=0.3, grain=1),
    "no noise": _of(Additive, 3, noise=0),
    "rare failures": _of(Fragile, 3),
}
VARIANTS = {
    "shared 50%": _of(Additive, 1, shared=0.5),
    "shared 95%": _of(Additive, 1, shared=0.95),
    "shared null": _of(Additive, 0, shared=0.9),
    "uneven": _of(Additive, 3, uneven=0.5),
    "uneven null": _of(Additive, 0, uneven=0.5),
    "spiky null": _of(Additive, 0, spikes=0.05),
    "few help": _of(Additive, 3, helps=0.03, harms=0.7),
    "no idle edits": _of(Additive, 2, helps=0.3, harms=0.7),
    "all harm": _of(Additive, 0.3, helps=0),
    "coarse": _of(Additive, 1, noise=0.2, grain=1),
    "creeping": _of(Creeping, 3),
    "creeping null": _of(Creeping, 0),
    "recorded, low rates": _of(Recorded, part=np.s_[:2]),
    "recorded, high rates": _of(Recorded, part=np.s_[2:]),
    "recorded, one init": _of(Recorded, part=np.s_[..., :1, :]),
    "recorded, one rate": _of(Recorded, part=np.s_[1:2]),
}
DECEPTIVE = {"traps": _of(Traps), "noisy traps": _of(Traps, noise=0.5)}
FIXED_DATA = {
    "items": _of(Classifier, 0.15),
    "items and seeds": _of(Classifier, 0.15, noise=0.25),
    "items null": _of(Classifier, 0),
    "items null, small edits": _of(Classifier, 0, redrawn=0.005),
    "items null, unrelated tries": _of(Classifier, 0, redrawn=1),
    "items and seeds null": _of(Classifier, 0, noise=0.1),
    "returns": _of(Backtest, 0.3),
    "returns null": _of(Backtest, 0),
    "returns null, small edits": _of(Backtest, 0, redrawn=0.005),
}
