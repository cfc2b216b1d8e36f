"""Whether a true speed-up is established, and an idle edit is not, while a neighbour comes and goes.

The real part runs `assay run` on a real loop of arithmetic, beside real busy processes. Keep the machine otherwise
quiet. The simulated part drives the same rule through many more searches, in seeded worlds.
"""

import argparse
import itertools
import math
import multiprocessing
import random
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from timing_worlds import WORLDS, search

from assay.loop.run import run
from assay.progress import Progress

RUNS, SPEED_UP, AT = 100, 0.1, 3  # the speed-up is try 3
# The same work, timed whole or in parts.
SCORER = """import timeit
steps = int(open("work").readline())
print("seconds:", min(timeit.repeat("sum(x * x for x in range(%d))" % (steps // {parts}), number=1, repeat={parts})))
"""
SCORERS = {"one timing": 1, "least of 20": 20}
STEPS = 1_000_000


def come_and_go(seed, spell):
    """All neighbours of one seed keep the same hours."""
    rng = random.Random(seed)
    until = time.time()
    while True:
        until += rng.expovariate(1 / spell)
        time.sleep(max(0, until - time.time()))
        until += rng.expovariate(1 / spell)
        while time.time() < until:
            pass


@contextmanager
def neighbour(processes, spell, seed=0):
    busy = [multiprocessing.Process(target=come_and_go, args=(seed, spell)) for _ in range(processes)]
    for process in busy:
        process.start()
    try:
        yield
    finally:
        for process in busy:
            process.kill()


def real_search(parts, speed_up, tries):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "work").write_text(f"{STEPS}\n")
        (folder / "score.py").write_text(SCORER.format(parts=parts))
        faster = f"[ $ASSAY_TRY = {AT} ] && echo {round(STEPS * (1 - speed_up))} >work"
        (folder / "assay.toml").write_text(
            'edit = ["work"]\n'
            "[score]\n"
            f'command = "{sys.executable} -S score.py"\n'
            'metric = "seconds"\n'
            'direction = "min"\n'
            f'[proposer]\ncommand = "{faster}; echo $ASSAY_TRY >>work"\n[budget]\nruns = {RUNS}\ntries = {tries}\n'
        )
        return run(folder, Progress())


def real(options):
    heading = "| scorer | true speed-up | tries at most | searches | with a keep | established | runs | gain found |"
    print(heading + "\n" + "|---" * 8 + "|")
    with neighbour(options.processes, options.spell):
        for scorer, speed_up, tries in itertools.product(options.scorers, (SPEED_UP, 0), options.tries):
            ended = [real_search(SCORERS[scorer], speed_up, tries) for _ in range(options.searches)]
            gains = [each["gain"] for each in ended if each["gain"] and each["gain"]["established"]]
            percents = [gain["percent"]["estimate"] for gain in gains]
            found = f"{statistics.median(percents):.1f}%" if gains else "-"
            kept = sum(bool(each["keeps"]) for each in ended)
            runs = statistics.fmean(each["runs"] for each in ended)
            cells = [scorer, f"{speed_up:.0%}", tries, len(ended), kept, len(gains), f"{runs:.0f}", found]
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def simulated(options):
    print(
        "| machine | tries at most | 10%: established | its interval holds the truth | 0%: established |\n"
        + "|---" * 5
        + "|"
    )
    for name, machine in WORLDS.items():
        for tries in options.tries:
            seeds = range(options.repeats)
            edits = [1] * (AT - 1) + [1 - SPEED_UP]
            faster = [search(machine(random.Random(seed)), edits, RUNS, tries) for seed in seeds]
            idle = [search(machine(random.Random(seed)), [], RUNS, tries) for seed in seeds]
            found, false = (statistics.fmean(each.established for each in side) for side in (faster, idle))
            covered = statistics.fmean(holds_truth(each) for each in faster if each.gain)
            print(f"| {name} | {tries} | {found:.0%} | {covered:.0%} | {false:.1%} |", flush=True)


def holds_truth(outcome):
    low = outcome.gain.percent["low"]
    high = outcome.gain.percent["high"]
    return (
        (-math.inf if low is None else low)
        <= 100 * (1 - outcome.work)
        <= (math.inf if high is None else high)
    )


def main():
    parts = {"real": real, "simulated": simulated}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--scorers", nargs="+", choices=SCORERS, default=list(SCORERS))
    parser.add_argument("--tries", nargs="+", type=int, default=[10, 100])
    parser.add_argument("--searches", type=int, default=20, help="real ones, for each row")
    parser.add_argument("--repeats", type=int, default=400, help="simulated searches, for each figure")
    parser.add_argument("--processes", type=int, default=multiprocessing.cpu_count(), help="of the neighbour")
    parser.add_argument(
        "--spell", type=float, default=4, help="the mean seconds that it stays, or stays away"
    )
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
