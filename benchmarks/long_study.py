"""One study in real time, with two kills, an outage and a stop: its memory, disk and budgets against the truth.

The agent is the real Claude Code, from `.ci/tools`. No model takes part: a scripted server on loopback tells it what
to run. The truth is what this script, that server and the experiments saw for themselves.
"""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from harness import ROOT

from assay.core.ledger import Ledger

sys.path.insert(0, str(ROOT / "tests"))
from model_server import KEY, Fail, ModelServer, Say, Shell

PROGRAMS = ROOT / ".tools/agents/node_modules/.bin"
SAMPLE_SECONDS = 2
TALKATIVE = 8  # every so many turns, the agent prints enough for a transcript in parts

STUDY = """\
question = "How is the centre of a sample with outliers best estimated?"
positions = []
files = "start"
sample = true

[original]
files = ["sealed.txt"]

[budget]
time = {seconds}
usd = 100

[arms.claude]
agent = "claude"
model = "claude-sonnet-4-5"
"""
EXPERIMENT = """\
import os, random, statistics, sys, time

random.seed(os.environ["ASSAY_SEED"])
errors = []
for _ in range(20):
    for _ in range(200):
        sample = [random.gauss(0, 9 if random.random() < 0.1 else 1) for _ in range(20)]
        errors.append(statistics.median(sample) ** 2)
    time.sleep(float(sys.argv[1]) / 20)
line = f"error: {statistics.mean(errors):.4f}"
with open("finished.txt", "a") as finished:
    print(line, file=finished)
print(line)
"""
WRITE = """\
import sys
from typeset import typeset

lines = ["# Medians", "# Abstract", "We measure the median.", "# 1 Results", f"Its error is {sys.argv[1]}."]
open("paper.pdf", "wb").write(typeset([lines, ["# References", "None."]]))
"""


class Script:
    """Plays the agent's part. Each turn writes up the last result, starts an experiment, and ends to wait for it."""

    def __init__(self, experiment_seconds):
        self.experiment_seconds = experiment_seconds
        self.server = ModelServer(self.reply)
        self.plan = []
        self.commands = 0
        self.turns = 0
        self.resumed = 0  # turns that came with the first turn's command
        self.woken = 0  # turns that came with a result
        self.came_back = set()  # the commands whose output the agent sent
        self.is_asleep = False
        self.hold = False  # asks for a call to be held, for a kill to fall in
        self.is_holding = False
        self.outage_seconds = 0  # asks for an outage
        self.outage_began = None
        self.outage_ended = None

    def reply(self, seen):
        self.server.seen.clear()
        if self.outage_seconds and not self.outage_ended:
            self.outage_began = self.outage_began or time.monotonic()
            if time.monotonic() < self.outage_began + self.outage_seconds:
                return Fail(503, headers={})
            self.outage_ended = time.monotonic()
        last = json.dumps(seen.body["messages"][-1])
        self.came_back.update(re.findall(r"finished-step-\d+", last))
        if "# The question" in last:
            self.begin_turn(seen, last.rpartition("# The question")[2])
        if self.hold and len(self.plan) == 1:
            self.hold = False
            self.is_holding = True
            return Say("Never heard.", delay=600)
        if not self.plan:
            self.is_asleep = True
            return Say("Waiting for the experiment.")
        self.commands += 1
        return Shell(f"{self.plan.pop(0)}; echo finished-step-$(({self.commands}))")

    def begin_turn(self, seen, brief):
        self.turns += 1
        self.resumed += "lab hypothesis add --ambitious The median" in seen.text
        self.is_asleep = False
        self.plan = ["lab budget"]
        if self.turns == 1:
            self.plan.append("lab hypothesis add --ambitious The median does well.")
        errors = re.findall(r"error: (\d\.\d+)", brief)
        if errors:
            self.woken += 1
            self.plan.append(f"lab log Measured {errors[-1]}; python write.py {errors[-1]}")
        if self.turns % TALKATIVE == 2:
            self.plan += ["seq -f 'row %g of a long table' 1100"] * 12
        self.plan.append(
            f"lab run --detach --for H1 --seeds 3 python experiment.py {self.experiment_seconds}"
        )


class Trial:
    """Starts, disturbs and watches `assay shadow run`."""

    def __init__(self, folder, env):
        self.folder = folder
        self.env = env
        self.process = None
        self.began = time.monotonic()
        self.down = 0.0  # seconds for which Assay was dead or stopped
        self.own_mb = []
        self.all_mb = []
        self.survivors = 0
        self.sampled = 0.0

    def command(self, *words):
        return [sys.executable, "-m", "assay", "shadow", words[0], str(self.folder), *map(str, words[1:])]

    def ask(self, *words):
        return subprocess.run(self.command(*words), env=self.env, check=True, capture_output=True).stdout

    def start(self):
        self.process = subprocess.Popen(self.command("run"), env=self.env, stdout=subprocess.DEVNULL)

    def watch(self, until):
        while self.process.poll() is None and not until():
            if time.monotonic() - self.sampled > SAMPLE_SECONDS:
                self.sampled = time.monotonic()
                sizes = [megabytes(pid) for pid in family(self.process.pid)]
                self.own_mb.append(sizes[0])
                self.all_mb.append(sum(sizes))
            time.sleep(0.1)

    def watch_to(self, seconds):
        self.watch(lambda: time.monotonic() - self.began > seconds)

    def kill(self, seconds):
        assert self.process.poll() is None, "the study ended early"
        processes = family(self.process.pid)
        self.process.kill()
        self.process.wait()
        time.sleep(seconds)
        self.down += seconds
        self.survivors += sum(megabytes(pid) > 0 for pid in processes)
        self.start()

    def stop(self, seconds):
        assert self.process.poll() is None, "the study ended early"
        self.process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self.process.send_signal(signal.SIGCONT)
        self.down += seconds


def family(pid):
    """The process, and then all below it."""
    found = [pid]
    with suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                found += family(int(child))
    return found


def megabytes(pid):
    """Resident. Zero for a process that has ended."""
    with suppress(OSError):
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6
    return 0


def disk_mb(*paths):
    files = [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
    return sum(file.stat().st_size for file in files) / 1e6


def write_study(folder, seconds):
    start = folder / "start"
    start.mkdir(parents=True)
    (folder / "study.toml").write_text(STUDY.format(seconds=seconds))
    (folder / "sealed.txt").write_text("A stand-in for the paper that the agents are never to see.")
    (start / "experiment.py").write_text(EXPERIMENT)
    (start / "write.py").write_text(WRITE)
    shutil.copy(ROOT / "examples/shadow/start/typeset.py", start)


def disturb(trial, script, seconds):
    pause = max(6, seconds / 60)
    trial.watch_to(0.2 * seconds)
    script.hold = True
    trial.watch(lambda: script.is_holding)
    trial.kill(pause)  # in the middle of a turn, and of a call
    trial.watch_to(0.4 * seconds)
    script.outage_seconds = seconds / 20
    trial.watch(lambda: script.outage_ended)
    trial.watch_to(0.7 * seconds)
    trial.watch(lambda: script.is_asleep)
    trial.watch_to(time.monotonic() - trial.began + 1.5 * script.experiment_seconds)
    trial.kill(pause)  # while the agent sleeps, and its experiment runs
    trial.watch_to(max(0.9 * seconds, time.monotonic() - trial.began + 10))
    trial.stop(pause)
    trial.watch(lambda: False)


def report(trial, script, lasted, release):
    [run] = json.loads(trial.ask("status", "--json"))["runs"]
    trial.ask("release", "--out", release)
    released = "".join(file.read_text() for file in sorted(release.glob("runs/*/transcripts/**/*.txt")))
    kept = script.came_back & set(re.findall(r"finished-step-\d+", released))
    state = trial.folder / ".assay"
    finished = len((state / "runs/claude/task/finished.txt").read_text().splitlines())
    with Ledger(trial.folder) as ledger:
        last_word = {call.data["id"]: call.data for call in ledger.events("call")}
        completed = sum(event.data["ok"] for event in ledger.events("experiment"))
        parts = ledger.count("transcript")
    in_flight = sum(call["charge"] for call in last_word.values() if call["status"] == "reserved")
    stood = trial.down + script.outage_ended - script.outage_began
    rows = {
        "Seconds on the run's clock": (f"{run['used']['seconds']:.0f}", f"{lasted - stood:.0f}"),
        "Seconds for which it stood": (f"{run['downtime_seconds']:.0f}", f"{stood:.0f}"),
        "Dollars for answered calls": (f"{run['used']['usd'] - in_flight:.4f}", f"{script.server.usd:.4f}"),
        "Dollars for the call that a kill cut": (f"{in_flight:.4f}", "unknown"),
        "Experiments that finished": (completed, finished),
        "Sessions": (run["counts"]["sessions"], script.turns),
        "Commands' outputs in the released transcripts": (len(kept), len(script.came_back)),
    }
    print(f"{lasted:.0f} s in all, ended by {run['ended_by']}.\n\n| | Assay | Truth |\n|---|---|---|")
    for name, (recorded, truth) in rows.items():
        print(f"| {name} | {recorded} | {truth} |")
    print(
        f"\nOf {script.turns} turns, {script.resumed} resumed the first, and {script.woken} came with a result."
    )
    print(f"Processes that outlived a kill: {trial.survivors}. The key is released: {KEY in released}.")
    tenths = [max(trial.own_mb[: len(trial.own_mb) * tenth // 10]) for tenth in range(1, 11)]
    print(f"Assay's peak MB, by each tenth of the time: {' '.join(f'{peak:.0f}' for peak in tenths)}.")
    print(f"Peak MB with the agent and the experiments: {max(trial.all_mb):.0f}.")
    print(
        f"MB on disk: {disk_mb(state):.1f}, of which the ledger {disk_mb(*state.glob('ledger*')):.1f},",
        end=" ",
    )
    print(f"the conversation {disk_mb(state / 'runs/claude/conversation'):.1f}", end=" ")
    print(f"and raw logs {disk_mb(state / 'logs'):.1f}.")
    print(f"Transcripts: {len(released) / 1e6:.1f} MB, with {parts} parts.")
    print(f"Faults: {[each['reason'] for each in run['incidents']]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60, help="the run's budget; at least 2")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the study")
    options = parser.parse_args()
    if options.minutes < 2:
        parser.error("two kills and an outage need at least 2 minutes")
    if not (PROGRAMS / "claude").exists():
        parser.error("Claude Code is not installed; run .ci/tools")
    seconds = options.minutes * 60
    script = Script(experiment_seconds=min(30, seconds / 40))
    with tempfile.TemporaryDirectory() as scratch, script.server as server:
        root = options.keep or Path(scratch)
        write_study(root / "study", seconds)
        (root / "home").mkdir()
        env = {
            "PATH": os.pathsep.join([str(PROGRAMS), os.environ["PATH"]]),
            "HOME": str(root / "home"),
            "PYTHONPATH": str(ROOT / "src"),
            "ANTHROPIC_BASE_URL": server.url,
            "ANTHROPIC_API_KEY": KEY,
        }
        trial = Trial(root / "study", env)
        trial.start()
        try:
            disturb(trial, script, seconds)
        finally:
            trial.process.kill()
        report(trial, script, time.monotonic() - trial.began, root / "release")


if __name__ == "__main__":
    main()
