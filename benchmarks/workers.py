"""What workers buy, and what they cost the one process that coordinates them."""

import argparse
import json
import math
import os
import tempfile
import time
from pathlib import Path

from harness import PROPOSER, STEPS, assay, write_task
from keep_players import WorkerPool as Simulated
from keep_rule import measure
from keep_worlds import MAIN

from assay.loop.budget import Budget
from assay.loop.opening import open_loop
from assay.loop.results.status import read_status
from assay.loop.rule import Left, Measure
from assay.loop.run import run
from assay.loop.scoring.runs import Runs
from assay.progress import Progress

WORKERS = 8
# Every version does the same work, so each keep is false. How long it takes depends on what else is running.
BUSY = (
    "a=$(date +%s%N); awk 'BEGIN {for (i = 0; i < 300000; i++) s += i}'; echo METRIC: $(($(date +%s%N) - a))"
)


def task(folder, command, tries, metric="score", direction="max"):
    (folder / "x").write_text("0 0\n")
    score = f'command = {json.dumps(command)}\nmetric = "{metric}"\ndirection = "{direction}"\n'
    (folder / "assay.toml").write_text(
        f'edit = ["x"]\n[score]\n{score}[proposer]\ncommand = {json.dumps(PROPOSER)}\n'
        f"[budget]\ntries = {tries}\nplateau = 0\n"
    )
    return folder


def speed(new_folder, tries, wait):
    """The whole command is timed: start-up, preflight, search, confirmation."""
    print(
        f"| workers | seconds for {tries} tries of {wait:g} s | runs | times as fast |\n" + "|---" * 4 + "|"
    )
    alone = None
    for workers in (1, WORKERS):
        folder = task(new_folder(), f"sleep {wait}; {STEPS['one command']['command']}", tries)
        seconds = assay("run", folder, "--json", "--workers", workers)[0]
        alone = alone or seconds
        print(
            f"| {workers} | {seconds:.1f} | {read_status(folder)['runs']} | {alone / seconds:.2f} |",
            flush=True,
        )


def equal_gain(repeats, tries=200):
    """By simulation. The pool's budget is raised in steps, and its time read off where it draws level."""
    print("| world | one worker's gain | its time | " + " | ".join(
        f"8 workers, {share} merges fail" for share in ("30% of", "all")) + " |\n" + "|---" * 5 + "|")  # fmt: skip
    for name in ("faint", "typical", "loud", "no noise"):
        alone = measure(MAIN[name], "assay", Left(math.inf, tries), repeats)
        cells = []
        for pool in (Simulated(WORKERS), Simulated(WORKERS, conflicts=1)):
            budget = tries // 2
            before = None
            after = None
            while after is None or before is None or after.gain < alone.gain:
                before = after
                after = measure(MAIN[name], "assay", Left(math.inf, budget), repeats, pool=pool)
                budget += tries // 2
            share = (alone.gain - before.gain) / (after.gain - before.gain)
            took = before.time + share * (after.time - before.time)
            cells.append(f"{took:.0f} ({alone.time / took:.1f} times as fast)")
        print(f"| {name} | {alone.gain:.1f} | {alone.time:.0f} | {' | '.join(cells)} |", flush=True)


def contention(new_folder, searches, tries=40):
    print(
        f"| timing metric, {WORKERS} workers on {os.cpu_count()} cores | searches | keeps | claims |\n"
        + "|---" * 4
        + "|"
    )
    for metric, label in {"time_ns": "named as one", "cost": "not named as one"}.items():
        folders = [
            task(new_folder(), BUSY.replace("METRIC", metric), tries, metric, "min") for _ in range(searches)
        ]
        ends = [run(folder, Progress(), workers=WORKERS) for folder in folders]
        claims = sum(bool(end["gain"] and end["gain"]["established"]) for end in ends)
        print(f"| {label} | {searches} | {sum(end['keeps'] for end in ends)} | {claims} |", flush=True)


def cpu(work):
    """Seconds of this thread, and of all this process's threads, which share one interpreter lock."""
    began = time.thread_time(), time.process_time()
    work()
    return time.thread_time() - began[0], time.process_time() - began[1]


def coordinator(new_folder, tries):
    print("| CPU, ms | deciding thread | whole process |\n|---|---|---|")
    for label, search in {
        "lead": "",
        "population": '[search]\nstrategy = "population"\npolish = false\n',
    }.items():
        spent = []
        for count in (20, 20, 20 + tries):  # the first warms up, and the second is taken off the third
            folder = new_folder()
            write_task(folder, "two steps", count)
            (folder / "assay.toml").write_text((folder / "assay.toml").read_text() + search)
            spent.append(cpu(lambda folder=folder: run(folder, Progress(), workers=WORKERS)))
        each = [f"{1000 * (long - short) / tries:.1f}" for short, long in zip(*spent[1:], strict=True)]
        print(f"| a try with its run, {label} | {' | '.join(each)} |", flush=True)
    with open_loop(folder, Progress(), workers=WORKERS) as loop, loop.open_pool() as pool:
        budget = Budget(loop.journal, loop.project.folder, loop.wallet, WORKERS)
        runs = Runs(loop.journal, loop.project, pool, budget, loop.progress)

        def repeat():
            for seed in range(tries):
                pool.drain(WORKERS - 1)
                flight = pool.flight
                loop.journal.strategy.next(budget.left(flight), flight)
                runs.again(Measure(0, 1000 + seed))
            pool.drain()

        print(f"| a further run | {' | '.join(f'{1000 * seconds / tries:.1f}' for seconds in cpu(repeat))} |")
    for workers in (WORKERS, 1000):
        seconds = cpu(
            lambda n=workers: measure(MAIN["typical"], "assay", Left(math.inf, 10_000), 1, pool=Simulated(n))
        )
        print(
            f"| of a try, the strategy alone, with {workers:,} simulated workers | {seconds[0] / 10:.2f} | - |"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["speed", "equal-gain", "contention", "coordinator"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--tries", type=int, default=400, help="for the speed and the coordinator")
    parser.add_argument("--wait", type=float, default=1, help="seconds that the waiting scorer takes")
    parser.add_argument("--repeats", type=int, default=200, help="simulated searches for each budget")
    parser.add_argument("--searches", type=int, default=20, help="real searches under contention")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:

        def new_folder():
            return Path(tempfile.mkdtemp(dir=scratch))

        for part in options.parts:
            {
                "speed": lambda: speed(new_folder, options.tries, options.wait),
                "equal-gain": lambda: equal_gain(options.repeats),
                "contention": lambda: contention(new_folder, options.searches),
                "coordinator": lambda: coordinator(new_folder, options.tries),
            }[part]()
            print()
