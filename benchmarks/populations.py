"""A population beside the single lead on deceptive tasks, and both beside OpenEvolve.

The proposer is a script and no model. The deceptive tasks are run twice: simulated, and for real in sandboxes.
"""

import argparse
import json
import math
import random
import re
import statistics
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from harness import ROOT, peers_python
from keep_rule import measure, percent
from keep_worlds import DECEPTIVE, Traps

from assay.loop.results.apply import apply
from assay.loop.rule import Left
from assay.loop.run import run
from assay.progress import Progress

POPULATION = '[search]\nstrategy = "population"\n'
SCORE = '[score]\ncommand = {}\nmetric = "score"\ndirection = "max"\n'

# One line a switch. The proposer flips one, and the scorer is `Traps.truth`.
FLIP = """awk -v s=${{ASSAY_TRY}}{seed:04} 'BEGIN {{srand(s); rand(); n = 1 + int(8 * rand())}} NR == n {{$2 = 1 - $2}} 1' x >y; mv y x"""  # noqa: E501
TRAP = """awk '{on[int((NR - 1) / 4)] += $2} END {for (g in on) s += on[g] == 4 ? 5 : -on[g]; print "score:", s}' x"""

# Rastrigin's function of six numbers, negated: a bowl with a dent at each whole number, and 0 at its top.
EVALUATOR = """
import math, os, random, sys

def truth(text):
    numbers = [float(line.split("=")[1]) for line in text.splitlines() if "=" in line]
    return -sum(x * x + 10 - 10 * math.cos(2 * math.pi * x) for x in numbers)

def score(path):
    text = open(path).read()
    luck = random.Random("{seed}" + os.environ.get("ASSAY_SEED", "") + text).gauss(0, {noise})
    return truth(text) + luck

def evaluate(path):
    with open(__file__ + ".runs", "a") as runs:
        runs.write(".")
    return dict(combined_score=score(path))

if __name__ == "__main__":
    print("score:", score("program.py"))
"""
CURRENT = re.compile(r"# (?:Current Program|Files that you may edit)\n.*?```\w*\n(.*?)```", re.S)


def truth(text):
    exec(EVALUATOR.format(seed=0, noise=0), scope := {"__name__": "evaluator"})
    return scope["truth"](text)


@contextmanager
def scripted_model(seed):
    """A chat server on loopback. Its nth reply makes the same random change to whatever program it is shown."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            rng = random.Random(f"{seed}/{len(calls)}")
            calls.append(rng)
            line = rng.choice(CURRENT.findall(request["messages"][-1]["content"])[-1].strip().splitlines())
            name, value = line.split(" = ")
            changed = f"{name} = {float(value) + rng.gauss(0, rng.choice((0.1, 1))):.4f}"
            text = f"Change {name}\n\nprogram.py\n<<<<<<< SEARCH\n{line}\n=======\n{changed}\n>>>>>>> REPLACE"
            choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
            usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
            head = {"id": "1", "object": "chat.completion", "created": 1, "model": "scripted"}
            body = json.dumps(head | {"choices": [choice], "usage": usage}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", calls
        server.shutdown()


def by_assay(folder, file, task, seed):
    """The best's text, and the status."""
    (folder / "assay.toml").write_text(f'edit = ["{file}"]\n{task}')
    status = run(folder, Progress(), seed=seed)
    apply(folder)
    return (folder / file).read_text(), status


def contest(player, seed, noise, tries):
    """The true score of what one player reports as its best, its calls of the model, and its scorer runs."""
    with tempfile.TemporaryDirectory() as scratch, scripted_model(seed) as (url, calls):
        folder = Path(scratch)
        rng = random.Random(seed)
        (folder / "program.py").write_text("".join(f"X{n} = {rng.uniform(-4, 4):.4f}\n" for n in range(6)))
        (folder / "evaluator.py").write_text(EVALUATOR.format(seed=seed, noise=noise))
        if player == "OpenEvolve":
            command = [ROOT / ".tools/peers/bin/python", ROOT / "benchmarks/peers.py", "evolve"]
            best = subprocess.check_output([*command, str(tries), folder, url, str(seed)], text=True)
            return truth(best), len(calls), (folder / "evaluator.py.runs").stat().st_size
        task = (
            SCORE.format('"python -S evaluator.py"')
            + f'[proposer]\nmodel = "openai:scripted"\nbase_url = "{url}"\n'
        )
        task += f"[budget]\nplateau = 0\ntries = {tries}\n" + f"runs = {tries + 1}\n" * (
            "equal runs" in player
        )
        if "population" in player:
            task += f"{POPULATION}polish = false\n"
        best, status = by_assay(folder, "program.py", task, seed)
        return truth(best), len(calls), status["runs"]


def mean_and_error(values):
    return f"{statistics.fmean(values):.2f} ± {statistics.stdev(values) / math.sqrt(len(values)):.2f}"


def beside_openevolve(seeds, noises, tries):
    peers_python()
    print(
        "| noise | player | true score | over OpenEvolve's | seeds won | model calls | runs |\n"
        + "|---" * 7
        + "|"
    )
    for noise in noises:
        for player in ("OpenEvolve", "population", "population, equal runs", "lead"):
            scores, calls, runs = zip(
                *(contest(player, seed, noise, tries) for seed in range(seeds)), strict=True
            )
            if player == "OpenEvolve":
                theirs = scores
                versus = "- | -"
            else:
                gaps = [ours - other for ours, other in zip(scores, theirs, strict=True)]
                versus = f"{mean_and_error(gaps)} | {sum(gap > 0 for gap in gaps)} of {seeds}"
            spent = f"{statistics.fmean(calls):.0f} | {statistics.fmean(runs):.0f}"
            print(f"| {noise} | {player} | {mean_and_error(scores)} | {versus} | {spent} |", flush=True)


def real_traps(search, seed, tries):
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "x").write_text("".join(f"{n} 0\n" for n in range(8)))
        task = (
            SCORE.format(json.dumps(TRAP)) + f"[proposer]\ncommand = {json.dumps(FLIP.format(seed=seed))}\n"
        )
        best, _ = by_assay(
            Path(scratch), "x", f"{task}[budget]\nplateau = 0\ntries = {tries}\n{search}", seed
        )
    return Traps(random.Random()).truth({n for n, line in enumerate(best.splitlines()) if line.endswith("1")})


def deceptive(repeats, seeds, tries):
    print("| task | strategy | searches | true gain, of 10 | false keeps |\n" + "|---" * 5 + "|")
    for name, world in DECEPTIVE.items():
        for label, rule in {"lead": "assay", "population": "population"}.items():
            result = measure(world, rule, Left(math.inf, tries), repeats)
            print(
                f"| {name} | {label} | {repeats} | {result.gain:.2f} | {percent(result.false_keeps)} |",
                flush=True,
            )
    for label, search in {"lead": "", "population": POPULATION}.items():
        gains = [real_traps(search, seed, tries) for seed in range(seeds)]
        print(f"| traps, by `assay run` | {label} | {seeds} | {mean_and_error(gains)} | - |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=(parts := ["deceptive", "openevolve"]), default=parts)
    parser.add_argument("--repeats", type=int, default=500, help="simulated searches a row")
    parser.add_argument("--seeds", type=int, default=10, help="real searches a row")
    parser.add_argument("--noise", type=int, nargs="+", default=[0, 3], help="of a score, beside OpenEvolve")
    options = parser.parse_args()
    if "deceptive" in options.parts:
        deceptive(options.repeats, options.seeds, tries=200)
    if "openevolve" in options.parts:
        beside_openevolve(options.seeds, options.noise, tries=100)
