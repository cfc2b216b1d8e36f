"""The built-in tuner beside a random one-setting step and random search, on synthetic scores.

    python benchmarks/tuner.py [--repeats 40]

Every method runs in a greedy loop: a try becomes the parent when its noisy gain is positive.
A figure is the share of the possible true gain that the parent holds, averaged over repeats.
"""

import argparse
import math
import random
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from assay.loop.tuner import Tuner

Values = dict[str, float]
CHECKPOINTS = (30, 100)


@dataclass(frozen=True)
class World:
    start: Values
    loss: Callable[[Values], float | None]  # 0 at the optimum, None for a crash
    noise: float  # of one gain, as a share of the possible gain


def _offsets(
    rng: random.Random, settings: int, matter: int, far: float = 1.3
) -> tuple[Values, Callable[[Values], list[float]]]:
    """A start, and how far the settings that matter are from their best, in natural logarithms."""
    start = {f"V{i}": rng.choice([0.001, 0.02, 0.3, 1.0, 5.0, 40.0]) for i in range(settings)}
    best = {name: start[name] * math.exp(rng.gauss(0, far)) for name in rng.sample(list(start), matter)}
    return start, lambda values: [math.log(max(values[name] / best[name], 1e-4)) for name in best]


def bowl(settings: int, matter: int, noise: float, far: float = 1.3) -> Callable[[random.Random], World]:
    def make(rng: random.Random) -> World:
        start, offsets = _offsets(rng, settings, matter, far)
        weights = [math.exp(rng.gauss(0, 0.8)) for _ in range(matter)]
        return World(start, lambda v: sum(w * x * x for w, x in zip(weights, offsets(v), strict=True)), noise)

    return make


def valley(rng: random.Random) -> World:
    """Settings that must move together."""
    start, offsets = _offsets(rng, 6, 4)

    def loss(values: Values) -> float:
        a, b, c, d = offsets(values)
        return 4 * (a - b) ** 2 + (a + b) ** 2 / 2 + 4 * (c + d) ** 2 + (c - d) ** 2 / 2

    return World(start, loss, 0.005)


def cliffs(rng: random.Random) -> World:
    """Kinks at the optimum, and a crash soon after it."""
    start, offsets = _offsets(rng, 10, 5)
    sides = [math.copysign(1, x) for x in offsets(start)]

    def loss(values: Values) -> float | None:
        past = [-side * x for side, x in zip(sides, offsets(values), strict=True)]
        return None if max(past) > 0.4 else sum(map(abs, past))

    return World(start, loss, 0.02)


def ripples(rng: random.Random) -> World:
    """Local optima on the way, and a score that levels off far from the best."""
    start, offsets = _offsets(rng, 8, 4)
    return World(
        start, lambda v: sum(math.log1p(x * x) + 0.3 * math.sin(3 * x) ** 2 for x in offsets(v)), 0.02
    )


def shifted(rng: random.Random) -> World:
    """Plain coefficients, whose best values may have the other sign."""
    best = {f"X{i}": rng.uniform(-3, 5) for i in range(5)}
    return World(dict.fromkeys(best, 1.0), lambda v: sum((v[name] - best[name]) ** 2 for name in best), 0.01)


def training(rng: random.Random) -> World:
    """The best rate depends on batch size and momentum, a high one diverges, and a large model times out."""
    start = {"LR": 0.001, "BATCH_SIZE": 32, "HIDDEN": 64, "DEPTH": 2, "DROPOUT": 0.3, "MOMENTUM": 0.9}
    start |= {"WEIGHT_DECAY": 0.01, "EPS": 1e-08, "WARMUP_STEPS": 100, "CLIP": 1.0, "INIT_STD": 0.02, "K": 5}
    rate = rng.gauss(1.2, 0.8)
    dropout = rng.uniform(0.02, 0.2)

    def loss(v: Values) -> float | None:
        if v["MOMENTUM"] >= 1 or v["DROPOUT"] >= 1 or min(v.values()) < 0 or v["HIDDEN"] * v["DEPTH"] > 1500:
            return None
        fast = math.log(v["LR"] * 100 / (1 - v["MOMENTUM"])) - math.log(v["BATCH_SIZE"] / 32) / 2 - rate
        size = math.log(v["HIDDEN"] / 256) ** 2 / 4 + math.log(v["DEPTH"] / 4) ** 2 / 2
        rest = 8 * (v["DROPOUT"] - dropout) ** 2 + math.log(v["BATCH_SIZE"] / 64) ** 2 / 10
        return 100.0 if fast > 1.2 else fast**2 / 2 + size + rest

    return World(start, loss, 0.02)


WORLDS = {
    "bowl, 3 settings, no noise": bowl(3, 3, 0),
    "bowl, 3 of 10 matter, noise 2%": bowl(10, 3, 0.02),
    "bowl, 4 of 20 matter, noise 2%": bowl(20, 4, 0.02),
    "bowl, 12 of 12 matter, noise 1%": bowl(12, 12, 0.01),
    "bowl, 4 of 8 matter, noise 10%": bowl(8, 4, 0.1),
    "valley, 4 of 6 matter, noise 0.5%": valley,
    "cliffs, 5 of 10 matter, noise 2%": cliffs,
    "ripples, 4 of 8 matter, noise 2%": ripples,
    "shifted, 5 settings, noise 1%": shifted,
    "training, 6 of 12 matter, noise 2%": training,
    "near bowl, 4 of 8 matter, noise 5%": bowl(8, 4, 0.05, far=0.25),
    "far bowl, 4 of 8 matter, noise 1%": bowl(8, 4, 0.01, far=4),
}


def _scaled(value: float, factor: float) -> float:
    if isinstance(value, int):
        return max(1, round(value * factor))
    return value * factor


class RandomStep:
    """One setting, times a log-normal factor."""

    def __init__(self, start: Values) -> None:
        self.start = start

    def propose(self, parent: Values, rng: random.Random, bold: bool) -> Values:
        name = rng.choice(list(parent))
        return parent | {name: _scaled(parent[name], math.exp(rng.gauss(0, 1)))}

    def learn(self, gain: float | None) -> None:
        pass


class RandomSearch(RandomStep):
    """Every setting, anywhere within a factor of ten of the start."""

    def propose(self, parent: Values, rng: random.Random, bold: bool) -> Values:
        return {name: _scaled(value, 10 ** rng.uniform(-1, 1)) for name, value in self.start.items()}


def source(values: Values) -> dict[str, str]:
    return {"train.py": "".join(f"{name} = {value!r}\n" for name, value in values.items())}


class BuiltIn:
    def __init__(self, start: Values) -> None:
        self.tuner = Tuner()

    def propose(self, parent: Values, rng: random.Random, bold: bool) -> Values:
        tuning = self.tuner.propose(source(parent), rng, bold)
        assert tuning
        self.memo = tuning.memo
        lines = (line.split(" = ") for line in tuning.files["train.py"].splitlines())
        return {name: type(parent[name])(text) for name, text in lines}

    def learn(self, gain: float | None) -> None:
        self.tuner.learn(self.memo, gain)


METHODS = {"tuner": BuiltIn, "random step": RandomStep, "random search": RandomSearch}


def climb(world: World, method: type, rng: random.Random, tries: int) -> list[float]:
    """The share of the possible gain that the parent holds after each try."""
    proposer = method(world.start)
    parent = world.start
    shares = []
    stalled = 0
    possible = held = world.loss(parent)
    for _ in range(tries):
        child = proposer.propose(parent, rng, stalled >= 15 and stalled % 3 == 0)
        loss = world.loss(child)
        gain = None if loss is None else held - loss + rng.gauss(0, world.noise * possible)
        proposer.learn(gain)
        stalled += 1
        if gain is not None and gain > 0:
            parent = child
            held = loss
            stalled = 0
        shares.append(1 - held / possible)
    return shares


def measure(name: str, method: type, seeds: range, checkpoints: tuple[int, ...] = CHECKPOINTS) -> list[float]:
    climbs = [
        climb(WORLDS[name](random.Random(s)), method, random.Random(-s), max(checkpoints)) for s in seeds
    ]
    return [statistics.mean(shares[tries - 1] for shares in climbs) for tries in checkpoints]


def milliseconds(name: str, tries: int) -> tuple[float, float]:
    """The processor time of a try near the 100th and near the last, the simulation included."""
    world = WORLDS[name](random.Random(0))
    clock = []

    def loss(values: Values) -> float | None:
        clock.append(time.thread_time())
        return world.loss(values)

    climb(World(world.start, loss, world.noise), BuiltIn, random.Random(0), tries)
    return (clock[150] - clock[50]) * 10, (clock[-1] - clock[-101]) * 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=40)
    seeds = range(1000, 1000 + parser.parse_args().repeats)  # the tuner's constants were chosen on others
    print("| score | " + " | ".join(f"{method}, 30 / 100 tries" for method in METHODS) + " |")
    print("|---" * (1 + len(METHODS)) + "|")
    for name in WORLDS:
        cells = (" / ".join(f"{share:.0%}" for share in measure(name, m, seeds)) for m in METHODS.values())
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)
    for name in list(WORLDS)[0:3]:
        print(
            "{}: {:.1f} ms a try at try 100, {:.1f} ms at try 10,000".format(
                name, *milliseconds(name, 10_000)
            )
        )


if __name__ == "__main__":
    main()
