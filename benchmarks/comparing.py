"""How often identical code is called better or worse, on a machine whose load drifts.

`assay compare` beside hyperfine and pytest-benchmark, each as its own documentation has it compare. It needs both.
"""

import argparse
import json
import math
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import neighbour
from timing_worlds import Machine

from assay.loop.comparing import Terms, compare
from assay.loop.rule import Score
from assay.loop.rule.sequential import judge, looks
from assay.progress import Progress

WORK = (
    "def work():\n    return sum(x * x for x in range(200_000))\n\nif __name__ == '__main__':\n    work()\n"
)
TEST = "from work import work\n\ndef test_work(benchmark):\n    benchmark(work)\n"
COMMAND = f"{sys.executable} -S work.py"


def by_assay(folder, runs):
    found = compare(folder, "HEAD", Terms(COMMAND, runs=runs), Progress())
    return found["verdict"] in ("better", "worse")


def by_hyperfine(folder, runs):
    """It always names a winner. This counts those whose stated ratio is more than its stated ± from 1."""
    command = ["hyperfine", "-N", "--runs", str(runs // 2), "--export-json", "times.json", COMMAND, COMMAND]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    fast, slow = sorted(
        json.loads((folder / "times.json").read_text())["results"], key=lambda each: each["mean"]
    )
    ratio = slow["mean"] / fast["mean"]
    return ratio - 1 > ratio * math.hypot(*(each["stddev"] / each["mean"] for each in (fast, slow)))


def by_pytest_benchmark(folder, runs):
    """`--benchmark-compare-fail=mean:5%`, which tells only of a loss."""
    with tempfile.TemporaryDirectory() as storage:
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            f"--benchmark-storage={storage}",
            "--benchmark-max-time=0.1",
        ]
        command.append(f"--benchmark-min-rounds={runs // 2}")
        subprocess.run([*command, "--benchmark-save=base"], cwd=folder, check=True, capture_output=True)
        again = [*command, "--benchmark-compare", "--benchmark-compare-fail=mean:5%"]
        return bool(subprocess.run(again, cwd=folder, capture_output=True).returncode)


def simulated(seed, runs):
    draws = random.Random(seed)
    machine = Machine(draws, spell=draws.choice((3, 10, 30)))
    planned = looks(runs // 2)
    pairs = []
    for count in planned:
        while len(pairs) < count:
            pairs.append(draws.sample([Score(0, 0, -machine.time(1.0)) for _ in range(2)], 2))
        if judge(pairs, len(planned), True, 0)[0] in ("better", "worse"):
            return True
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=40)
    parser.add_argument("--simulated", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=40, help="of both sides together")
    options = parser.parse_args()
    tools = {"assay compare": by_assay, "hyperfine": by_hyperfine, "pytest-benchmark": by_pytest_benchmark}
    wrong = dict.fromkeys(tools, 0)
    with tempfile.TemporaryDirectory() as name, neighbour(2, spell=1.5):
        folder = Path(name)
        (folder / "work.py").write_text(WORK)
        (folder / "test_work.py").write_text(TEST)
        identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@localhost"]
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "The base"]):
            subprocess.run(["git", *command], cwd=folder, check=True, capture_output=True)
        for _ in range(options.repeats):
            for tool, differs in tools.items():
                wrong[tool] += differs(folder, options.runs)
    print("| tool | comparisons | that found a difference |\n|---|---|---|")
    for tool, count in wrong.items():
        print(f"| {tool} | {options.repeats} | {count} |", flush=True)
    count = sum(simulated(seed, options.runs) for seed in range(options.simulated))
    print(f"| assay compare, simulated | {options.simulated} | {count} |")


if __name__ == "__main__":
    main()
