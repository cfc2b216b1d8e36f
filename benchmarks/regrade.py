"""Times `assay bench grade paperbench` on a graded tree for every rubric, start-up included.

    python benchmarks/regrade.py [PAPERBENCH_DATA]

The target is 2 s for the 23 official rubrics. The verdicts are random; the scores are checked against a sum made here.
"""

import json
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET, REPEATS = 2.0, 7
DATA = Path(__file__).resolve().parents[2] / "shared/data/paperbench"


def graded(node, chance):
    children = [graded(child, chance) for child in node["sub_tasks"]]
    weight = sum(child["weight"] for child in children)
    earned = sum(child["weight"] * child["score"] for child in children)
    score = earned / (weight or 1) if children else float(chance.random() < 0.5)
    return node | {"sub_tasks": children, "score": score, "valid_score": True, "explanation": "Random."}


def main():
    data = Path(sys.argv[1]) if sys.argv[1:] else DATA
    chance = random.Random(0)
    scores = {}
    times = []
    with tempfile.TemporaryDirectory() as answers:
        for rubric in sorted(data.glob("papers/*/rubric.json")):
            tree = graded(json.loads(rubric.read_text()), chance)
            name = rubric.parent.name
            Path(answers, name).mkdir()
            Path(answers, name, "graded.json").write_text(json.dumps(tree, indent=4))
            scores[name] = tree["score"]
        command = [
            "-m",
            "assay",
            "bench",
            "grade",
            "paperbench",
            "--tasks",
            data,
            "--answers",
            answers,
            "--json",
        ]
        for _ in range(REPEATS):
            started = time.perf_counter()
            printed = subprocess.run([sys.executable, *command], check=True, stdout=subprocess.PIPE).stdout
            times.append(time.perf_counter() - started)
    tasks = json.loads(printed)["tasks"]
    seconds = statistics.median(times)
    assert all(math.isclose(tasks[name]["score"], score) for name, score in scores.items())
    leaves = sum(task["leaves"] for task in tasks.values())
    processor = sum(os.times()[2:4]) / REPEATS
    print(
        f"{len(tasks)} rubrics, {leaves:,} leaves: {seconds:.2f} s, the median of {REPEATS} (target {TARGET} s)"
    )
    print(f"{processor:.2f} s of processor time each, at a load of {os.getloadavg()[0]:.1f}")
    return seconds >= TARGET


if __name__ == "__main__":
    sys.exit(main())
