"""What Assay itself costs: a try beyond its bare commands, a long run, a large ledger, and starting up."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from assay.core.ledger import Ledger
from assay.sandbox import AUTOMATIC
from assay.secrets import Secrets

ROOT = Path(__file__).resolve().parents[1]
PEERS = {"OpenEvolve": "openevolve==0.4.1", "GEPA": "gepa==0.1.4"}
WINDOW = 500  # tries at each end of the long run

# Scattered scores on a slow rise, so that leads and keeps go on to the end.
PROPOSER = "echo $((ASSAY_TRY * 7919 % 1009 + ASSAY_TRY / 10)) $ASSAY_TRY >x; echo try $ASSAY_TRY"
STEPS = {
    "one command": {"command": "read a b <x; echo score: $a"},
    "two steps": {
        "run": "read a b <x; echo $a >$ASSAY_OUT/x",
        "command": "read a <$ASSAY_OUT/x; echo score: $a",
    },
}


def write_task(folder, steps, tries):
    score = "".join(f"{key} = {json.dumps(command)}\n" for key, command in STEPS[steps].items())
    (folder / "x").write_text("0 0\n")
    (folder / "assay.toml").write_text(
        f'edit = ["x"]\n[score]\n{score}metric = "score"\ndirection = "max"\n'
        f"[proposer]\ncommand = {json.dumps(PROPOSER)}\n[budget]\ntries = {tries}\nplateau = 0\n"
    )


def assay(*arguments):
    """Seconds and peak megabytes of one command."""
    began = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(
        [sys.executable, "-m", "assay", *map(str, arguments)], stdout=quiet, stderr=quiet
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def bare(commands):
    """Seconds for these commands, one after another, with no harness."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "x").write_text("0 0\n")
        env = {"ASSAY_TRY": "1", "ASSAY_OUT": folder}
        began = time.perf_counter()
        for command in list(commands) * 200:
            subprocess.run(["/bin/sh", "-c", command], cwd=folder, env=env, capture_output=True, check=True)
    return (time.perf_counter() - began) / 200


def cost(folder, steps, first, last):
    """Milliseconds a try, between two tries of a recorded run, beyond all the commands that ran there."""
    with Ledger(folder) as ledger:
        begin, end = (ledger.last("try", where={"try": number}) for number in (first, last))
        runs = sum(event.id < end.id for event in ledger.events("run", after=begin.id))
    spent = end.at - begin.at - runs * bare(STEPS[steps].values()) - (last - first) * bare([PROPOSER])
    return 1000 * spent / (last - first)


def tries_table(scratch, tries):
    print(f"| Loop, over {tries:,} tries | Isolation | ms a try |\n|---|---|---|")
    for name in AUTOMATIC:
        for steps in STEPS:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            write_task(folder, steps, tries)
            assay("run", folder, "--sandbox", name, "--json")
            print(f"| Assay, {steps} | {name} | {cost(folder, steps, 1, tries):.1f} |", flush=True)


def peers_python():
    python = ROOT / ".tools/peers/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run(
        [python, "-m", "pip", "install", "--quiet", *PEERS.values()], check=True, capture_output=True
    )
    return python


def peers_rows(tries):
    python = peers_python()
    for name, package in PEERS.items():
        said = subprocess.check_output([python, ROOT / "benchmarks/peers.py", name, str(tries)], text=True)
        print(f"| {name} {package.partition('==')[2]} | none | {float(said.split()[-1]):.1f} |", flush=True)


def pad(folder, total):
    """Repeats the run's discarded tries under new numbers until the ledger holds `total`."""
    with Ledger(folder, Secrets()) as ledger, ledger.together():
        led = {event.data["lead"] for event in ledger.events("move")}
        made = {event.data["try"]: event.data for event in ledger.events("try")}
        runs = [event.data for event in ledger.events("run", where={"first": True})]
        runs = [run for run in runs[-WINDOW:] if run["try"] and run["try"] not in led]
        for number in range(len(made), total + 1):
            run = runs[number % len(runs)]
            ledger.add("try", made[run["try"]] | {"try": number}, {"proposer": f"try {number}"})
            ledger.add("run", run | {"try": number}, {"command": f"score: {run['metrics']['score']}"})
        mark = ledger.state / "history.done"  # as if the proposer's history had been kept up meanwhile
        mark.write_text(f"{mark.read_text().split()[0]} {ledger.latest:020}")


def long_run(scratch, tries, recorded):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    write_task(folder, "two steps", tries)
    memory = assay("run", folder, "--json")[1]
    early = cost(folder, "two steps", 1, WINDOW)
    late = cost(folder, "two steps", tries - WINDOW, tries)
    print(
        f"\nOne run of {tries:,} tries with two steps: {early:.1f} ms a try over the first {WINDOW}, ", end=""
    )
    print(f"{late:.1f} ms over the last ({late / early:.2f} times), and {memory:.0f} MB.", flush=True)
    around = (cost(folder, "two steps", middle - 49, middle + 49) for middle in (50, min(5000, tries - 49)))
    print("Around try 50: {:.1f} ms. Around try 5,000: {:.1f} ms.".format(*around), flush=True)
    pad(folder, recorded)
    write_task(folder, "two steps", recorded + 10)
    print(f"\n| With {recorded:,} tries recorded | Seconds | MB |\n|---|---|---|")
    for command in (["run", "--json"], ["status"], ["log"], ["report"]):
        seconds, memory = assay(*command, folder)
        name = (
            "`run`: resume, ten more tries and any confirmation" if command[0] == "run" else f"`{command[0]}`"
        )
        print(f"| {name} | {seconds:.2f} | {memory:.0f} |", flush=True)


def start_up(scratch):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    write_task(folder, "two steps", 100)
    assay("run", folder, "--json")
    print("\n| Start-up, median of 11 | Seconds |\n|---|---|")
    for name, command in {"--help": ["--help"], "status": ["status", folder]}.items():
        print(f"| `assay {name}` | {statistics.median(assay(*command)[0] for _ in range(11)):.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tries", type=int, default=1000, help="for each row of the first table")
    parser.add_argument("--long", type=int, default=10_000, help="tries of the long run; 0 leaves it out")
    parser.add_argument("--recorded", type=int, default=50_000, help="tries to pad the long run's ledger to")
    parser.add_argument("--no-peers", action="store_true", help="do not install and run OpenEvolve and GEPA")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tries_table(scratch, options.tries)
        if not options.no_peers:
            peers_rows(options.tries)
        if options.long:
            long_run(scratch, options.long, options.recorded)
        start_up(scratch)
