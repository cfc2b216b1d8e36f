"""Assay beside a greedy loop in equal wall time, on a real trainer: a small network on scikit-learn's digits.

The proposer is a script and no model. It waits for 0.4 of a run, and changes one setting at random.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import assay
from assay.loop.doctor import diagnose
from assay.progress import Progress

SETTINGS = {"RATE": 0.002, "FORGETTING": 0.5, "DECAY": 0.02, "SPREAD": 0.01, "BLUR": 0.5, "FLOOR": 0.01}
TRAINER = """import os
import numpy as np
from settings import *

draws = np.random.default_rng(int(os.environ["ASSAY_SEED"]))
images, labels = np.load("images.npy"), np.load("labels.npy")
weights = [SPREAD * draws.standard_normal(shape) for shape in ((64, 64), (64, 10))]
speeds = [0, 0]
STEPS = 4000
for step in range(STEPS):
    batch = draws.integers(1200, size=32)
    given = images[batch] + BLUR * draws.standard_normal((32, 64))
    hidden = np.maximum(given @ weights[0], 0)
    scores = hidden @ weights[1]
    errors = np.exp(scores - scores.max(1, keepdims=True))
    errors /= errors.sum(1, keepdims=True)
    errors[np.arange(32), labels[batch]] -= 1
    slopes = given.T @ (errors @ weights[1].T * (hidden > 0)) / 32, hidden.T @ errors / 32
    for layer in (0, 1):
        speeds[layer] = max(0, 1 - FORGETTING) * speeds[layer] + slopes[layer] + DECAY * weights[layer]
        weights[layer] -= RATE * (FLOOR + 1 - step / STEPS) * speeds[layer]
scores = np.maximum(images[1200:] @ weights[0], 0) @ weights[1]
scores -= scores.max(1, keepdims=True)
print("loss:", np.mean(np.log(np.exp(scores).sum(1)) - scores[np.arange(len(scores)), labels[1200:]]))
"""
PROPOSER = """import os, random, time
time.sleep({wait})
draws = random.Random("{seed} " + os.environ["ASSAY_TRY"])
lines = open("settings.py").read().splitlines()
at = draws.randrange(len(lines))
name, value = lines[at].split(" = ")
lines[at] = f"{{name}} = {{float(value) * 2 ** draws.uniform(-1, 1):.4g}}"
open("settings.py", "w").write("\\n".join(lines) + "\\n")
"""
PYTHON = f"OPENBLAS_NUM_THREADS=1 {sys.executable} -B"
FRESH_SEEDS = range(10**6, 10**6 + 3)


def shell(folder, command, **env):
    env = os.environ | {name: str(value) for name, value in env.items()}
    return subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True, text=True).stdout


def loss(folder, seed):
    return float(shell(folder, f"{PYTHON} train.py", ASSAY_SEED=seed).split()[-1])


def greedy(folder, seconds, seed):
    deadline = time.monotonic() + seconds
    settings = folder / "settings.py"
    best, kept = loss(folder, seed), settings.read_text()
    tries = 0
    while time.monotonic() < deadline:
        tries += 1
        shell(folder, f"{PYTHON} -S propose.py", ASSAY_TRY=tries)
        score = loss(folder, seed)
        if score < best and time.monotonic() < deadline:
            best, kept = score, settings.read_text()
        settings.write_text(kept)
    return tries


def by_assay(folder, seconds, seed, overlap):
    (folder / "assay.toml").write_text(
        f'edit = ["settings.py"]\n[score]\ncommand = "{PYTHON} train.py"\nmetric = "loss"\ndirection = "min"\n'
        f'[proposer]\ncommand = "{PYTHON} -S propose.py"\n[search]\noverlap = {json.dumps(overlap)}\n'
        f"[budget]\ntime = {seconds}\n"
    )
    diagnose(folder, Progress())
    status = assay.run(folder, seed=seed)
    assay.apply(folder, try_number=status.best.number)
    return status.tries


def play(start, runs, seed):
    """For each player: its tries, and its true gain."""
    began = time.monotonic()
    before = statistics.fmean(loss(start, fresh) for fresh in FRESH_SEEDS)
    run = (time.monotonic() - began) / len(FRESH_SEEDS)
    seconds = runs * 1.4 * run
    found = {}
    for player, overlap in (("greedy", None), ("Assay", False), ("Assay, overlap", True)):
        folder = shutil.copytree(start, start.with_name(f"{seed} {overlap}"))
        (folder / "propose.py").write_text(PROPOSER.format(wait=0.4 * run, seed=seed))
        tries = greedy(folder, seconds, seed) if overlap is None else by_assay(folder, seconds, seed, overlap)
        found[player] = tries, before - statistics.fmean(loss(folder, fresh) for fresh in FRESH_SEEDS)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=35, help="that greedy has time for")
    parser.add_argument("--seeds", type=int, default=6)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(2) as pool:
        start = Path(scratch, "start")
        start.mkdir()
        digits = load_digits()
        np.save(start / "images.npy", digits.data / 16)
        np.save(start / "labels.npy", digits.target)
        (start / "train.py").write_text(TRAINER)
        (start / "settings.py").write_text("".join(f"{name} = {value}\n" for name, value in SETTINGS.items()))
        games = list(
            pool.map(play, [start] * options.seeds, [options.runs] * options.seeds, range(options.seeds))
        )
    print("| player | tries | true gain in loss | of greedy's |\n|---|---|---|---|")
    unit = statistics.fmean(game["greedy"][1] for game in games)
    for player in games[0]:
        tries, gains = zip(*(game[player] for game in games), strict=True)
        gain = f"{statistics.fmean(gains):.2f} ± {statistics.stdev(gains) / len(gains) ** 0.5:.2f}"
        print(f"| {player} | {statistics.fmean(tries):.0f} | {gain} | {statistics.fmean(gains) / unit:.0%} |")


if __name__ == "__main__":
    main()
