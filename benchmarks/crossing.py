"""What an isolated call costs: its two formats beside pickle, and what a scorer's clock reads.

python benchmarks/crossing.py
"""

import json
import pickle
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from assay.loop.scoring.calls import assay_columns as columns
from assay.loop.scoring.calls import assay_wire as wire

REPEATS = 15
SOLVE = """
import bisect

def nothing():
    pass
def search(values):
    return bisect.bisect_left(values, 400_000)
def transpose(rows):
    return [list(column) for column in zip(*rows)]
def double(array):
    return array * 2
def count(size):
    return list(range(size))
"""
SCORE = """
import json, random, statistics, time
import numpy as np
import solve

CALLS = {
    "nothing": [],
    "search": [list(range(500_000))],
    "transpose": [[[random.random() for _ in range(300)] for _ in range(300)]],
    "double": [np.ones(1_000_000)],
    "count": [500_000],
}
def seconds(name):
    function = getattr(solve, name)
    began = time.perf_counter()
    result = function(*CALLS[name])
    return time.perf_counter() - began
medians = {name: statistics.median(seconds(name) for _ in range(15)) for name in CALLS}
print(json.dumps(medians))
"""
TASK = """
goal = "None."
edit = ["solve.py"]
[score]
isolate = ["solve.py"]
command = "python score.py"
metric = "search"
direction = "min"
[proposer]
command = "echo >>solve.py"
[budget]
tries = 1
"""


def samples() -> dict[str, object]:
    draw = random.Random(0)
    return {
        "500,000 ints": list(range(500_000)),
        "500,000 digits": [draw.randrange(10) for _ in range(500_000)],
        "500,000 floats": [draw.random() for _ in range(500_000)],
        "100,000 strings": [f"word{number}" for number in range(100_000)],
        "100,000 mixed values": [draw.choice([number, 0.5, str(number), None]) for number in range(100_000)],
        "300 x 300 floats": [[draw.random() for _ in range(300)] for _ in range(300)],
        "100,000 pairs": [(number, draw.random()) for number in range(100_000)],
        "30,000 ragged lists": [list(range(draw.randrange(12))) for _ in range(30_000)],
        "dict of 100,000": {f"key{number}": number for number in range(100_000)},
        "dict of 30,000 lists": {number: [number, number + 1, number + 2] for number in range(30_000)},
        "30,000 records": [{"id": number, "name": str(number), "at": [0.5, 1.5]} for number in range(30_000)],
        "array of 1,000,000": np.arange(1_000_000.0),
        "10,000 small arrays": [np.arange(8.0) for _ in range(10_000)],
    }


def by_pickle(value: object) -> object:
    return pickle.loads(pickle.dumps(value, protocol=5))


def as_argument(value: object) -> object:
    return wire.unpickle_request(wire.pickle_request(value, lambda _: None), lambda *_: None)


def as_result(value: object) -> object:
    return columns.unpack(b"".join(columns.pack(value, wire.describe_column)), wire.rebuild_column)


def compare_formats() -> None:
    print("| Packed and unpacked | pickle, ms | As an argument | As a result |\n|---|---|---|---|")
    for name, value in samples().items():
        times = {by_pickle: [], as_argument: [], as_result: []}
        for _ in range(REPEATS):
            for way, taken in times.items():
                began = time.process_time()
                way(value)
                taken.append(time.process_time() - began)
        pickled, argument, result = map(min, times.values())
        print(f"| {name} | {pickled * 1000:.1f} | {argument / pickled:.1f}x | {result / pickled:.1f}x |")


def output_of(folder: str, *arguments: str) -> str:
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True).stdout


def compare_clocks() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {"solve.py": SOLVE, "score.py": SCORE, "assay.toml": TASK}.items():
            Path(folder, name).write_text(text)
        direct = json.loads(output_of(folder, "score.py"))
        output_of(folder, "-m", "assay", "run")
        isolated = json.loads(output_of(folder, "-m", "assay", "log", "--json").splitlines()[0])["metrics"]
    print("\n| Timed call | In one process, ms | Isolated, ms |\n|---|---|---|")
    for name, seconds in direct.items():
        print(f"| {name} | {seconds * 1000:.3f} | {isolated[name] * 1000:.3f} |")


if __name__ == "__main__":
    compare_formats()
    compare_clocks()
