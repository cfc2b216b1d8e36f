"""Kills `assay run` and `assay apply` with SIGKILL at random moments, and checks that nothing is lost.

Each command is forked from this process, which has imported Assay already, so the kills fall in its work and
not in Python's start-up. The seed fixes the delays; where they fall also depends on the machine's speed.
"""

import argparse
import ctypes
import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import closing, suppress
from importlib import import_module
from pathlib import Path

import psutil

import assay
from assay.cli import execute
from assay.core.ledger import Ledger
from assay.core.ledger.versions import Versions, version_id
from assay.loop.results.status import CUT_SHORT

PR_SET_CHILD_SUBREAPER = 36
PATIENCE = 120  # seconds, for a command that is left alone and for processes to end
PARTS = 30
RUN = ("run", "--json", "--seed", "5")

TASK = """\
edit = ["x", "src/"]
private = ["labels"]
[score]
run = "cp x $ASSAY_OUT"
command = "sh score.sh"
metric = "score"
direction = "max"
[proposer]
command = "sh propose.sh"
[budget]
tries = 8
plateau = 0
"""
# The noise follows the seed, so that a resumed run can be compared with an unbroken one.
SCORER = """\
read x _ <$ASSAY_OUT/x
luck=$(echo $ASSAY_SEED $x | cksum | cut -d' ' -f1)
echo "score: $((10 * x + luck % 9 + $(cat labels)))"
"""
# Every try edits, adds and deletes files, and has a folder in place of a file.
PROPOSER = """\
echo $((ASSAY_TRY % 3 * ASSAY_TRY)) $ASSAY_TRY >x
sed -i "1s/.*/try $ASSAY_TRY/" src/parts/*
rm -rf src/gone src/file
mkdir -p src/file src/new/deep
for made in src/file/inner src/new/deep/file; do echo $ASSAY_TRY >$made; done
chmod +x src/file/inner
echo step $ASSAY_TRY
"""
FILES = {
    "assay.toml": TASK,
    "score.sh": SCORER,
    "propose.sh": PROPOSER,
    "labels": "3\n",
    "x": "0\n",
    **dict.fromkeys(("src/gone/file", "src/file"), "0\n"),
    **{f"src/parts/{number}": "try 0\nsecond\nthird\n" for number in range(PARTS)},
}


class Lost(Exception):
    """A check that failed."""


def check(holds: object, otherwise: str) -> None:
    if not holds:
        raise Lost(otherwise)


class Bench:
    def __init__(self, root: Path, seed: int) -> None:
        self.root = root
        self.draws = random.Random(seed)
        self.counts: Counter[str] = Counter()
        self.temporary = root / "tmp"
        self.temporary.mkdir()
        self.finished = self.new_task("finished")
        self.before = tree(self.finished)
        self.run_seconds = self.complete(self.finished, *RUN)
        self.outcome = outcome(self.finished)
        check(assay.status(self.finished)["gain"]["established"], "the unbroken run gained nothing")
        applied = shutil.copytree(self.finished, root / "applied")
        self.apply_seconds = self.complete(applied, "apply")
        self.after = tree(applied)

    def new_task(self, name: str) -> Path:
        for path, text in FILES.items():
            (self.root / name / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name / path).write_text(text)
        return self.root / name

    def kill_a_run(self, most: int) -> None:
        """One run, killed and resumed until it ends, or until `most` kills of runs are made."""
        folder = self.new_task("work/task")
        facts = []
        # Some runs are killed early and often, to meet the start-up and the recovery; others late.
        longest = self.run_seconds * self.draws.choice([0.15, 0.3, 1])
        while self.counts["run"] < most and self.command(folder, RUN, self.draws.uniform(0, longest)):
            self.counts["run"] += 1
            facts = check_record(folder, facts)
            self.counts[f"run, {stage_of(facts)}"] += 1
            check(tree(folder) == self.before, "a run changed the user's files")
            longest *= 1.1  # so that it ends on a machine that has slowed down
            if self.draws.random() < 0.2:
                folder = folder.rename(folder.with_name(f"moved-{self.counts['run']}"))
        self.complete(folder, *RUN)
        check_record(folder, facts)
        check(outcome(folder) == self.outcome, "the resumed run differs from the unbroken one")
        fsck = subprocess.run(["git", "fsck"], cwd=folder / ".assay/versions.git", capture_output=True)
        check(fsck.returncode == 0, f"git fsck: {fsck.stderr.decode()}")
        self.check_clean(folder)
        self.counts["resumed runs"] += 1

    def kill_an_apply(self, most: int) -> None:
        """One apply into a folder that the user has edited, killed up to three times and then finished."""
        folder = shutil.copytree(self.finished, self.root / "work/task")
        facts = check_record(folder, [])
        old = dict(self.before)
        new = dict(self.after)
        told = False
        for _ in range(min(self.draws.randint(1, 3), most - self.counts["apply"])):
            self.edit(folder, old, new)
            if not self.command(folder, ("apply",), self.draws.uniform(0, self.apply_seconds * (1 + told))):
                told = False
                break
            self.counts["apply"] += 1
            facts = check_record(folder, facts)
            found = tree(folder)
            told = CUT_SHORT in assay.status(folder)["warnings"]
            check(told or found in (old, new), "the folder is mixed, and `status` does not say so")
            state = "all old" if found == old else "all new" if found == new else "mixed and told"
            self.counts[f"apply, {state}"] += 1
        self.edit(folder, old, new)
        self.complete(folder, *(RUN if told and self.draws.random() < 0.3 else ("apply",)))
        check(tree(folder) == new, "the folder does not hold the best with the user's edits")
        check_record(folder, facts)
        self.check_clean(folder)
        self.counts["finished applies"] += 1

    def edit(self, folder: Path, *expected: dict) -> None:
        """The user adds a line to a file that the best changes too."""
        path = f"src/parts/{self.draws.randrange(PARTS)}"
        with open(folder / path, "a") as file:
            file.write("the user's\n")
        for files in expected:
            content, mode = files[path]
            files[path] = (content + b"the user's\n", mode)

    def complete(self, folder: Path, *words: str) -> float:
        began = time.monotonic()
        check(not self.command(folder, words, PATIENCE), f"`assay {words[0]}` hangs")
        return time.monotonic() - began

    def command(self, folder: Path, words: tuple[str, ...], seconds: float) -> bool:
        """Whether it had to be killed. Half of the kills take all its processes at once, as a job scheduler does."""
        log = self.root / "output"
        whole_family = self.draws.random() < 0.5
        sys.stdout.flush()
        child = os.fork()
        if not child:
            self.become_assay([words[0], str(folder), *words[1:]], log)
        deadline = time.monotonic() + seconds
        ended = 0
        while not ended and time.monotonic() < deadline:
            time.sleep(0.0005)
            ended, status = os.waitpid(child, os.WNOHANG)
        if not ended:
            family = psutil.Process(child).children(recursive=True) if whole_family else []
            os.kill(child, signal.SIGKILL)
            kill(family)
            status = os.waitpid(child, 0)[1]
        check_no_processes()
        code = os.waitstatus_to_exitcode(status)
        if code not in (0, -signal.SIGKILL):
            raise Lost(f"`assay {words[0]}` ended with {code}: {log.read_text()[-1500:]}")
        return code != 0

    def become_assay(self, arguments: list[str], log: Path) -> None:
        code = 1
        try:
            output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            os.dup2(output, 1)
            os.dup2(output, 2)
            tempfile.tempdir = os.environ["TMPDIR"] = str(self.temporary)
            execute(arguments)
        except SystemExit as ended:
            code = ended.code or 0
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stderr.flush()
            os._exit(code)

    def check_clean(self, folder: Path) -> None:
        kept = {
            ".gitignore",
            "history",
            "history.done",
            "lock",
            "notes",
            "versions.git",
            *(f"ledger.sqlite{end}" for end in ("", "-wal", "-shm")),
        }
        stray = [path for path in (folder / ".assay").iterdir() if path.name not in kept]
        stray += [*(folder / ".assay/versions.git").rglob("*.lock"), *self.temporary.iterdir()]
        check(not stray, f"stray files: {stray}")
        check((folder / ".assay/.gitignore").read_text() == "*\n", "git would see .assay")
        check(CUT_SHORT not in assay.status(folder)["warnings"], "`status` still tells of an apply")


def tree(folder: Path) -> dict:
    """The user's files with their modes, and their folders."""
    found = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        if name.parts[0] != ".assay":
            found[str(name)] = None if path.is_dir() else (path.read_bytes(), path.stat().st_mode)
    return found


def check_record(folder: Path, earlier: list) -> list:
    """The ledger is whole, has all that it had, and names no version that is missing. Returns its events."""
    facts = []
    with suppress(assay.BadInput), Ledger(folder) as ledger:
        facts = list(ledger.events(every_job=True))
        for event in facts:
            ledger.attachments(event.id)
    check(facts[: len(earlier)] == earlier, "the ledger lost a fact")
    if facts:
        with closing(sqlite3.connect(folder / ".assay/ledger.sqlite")) as database:
            check(database.execute("PRAGMA integrity_check").fetchone() == ("ok",), "the ledger is damaged")
        check(assay.status(folder)["state"] != "running", "`status` says that it still runs")
    for version in {event.data["version"] for event in facts if event.kind == "try"}:
        check(version_id(Versions(folder / ".assay").load(version)) == version, "a version is damaged")
    return facts


def stage_of(facts: list) -> str:
    kinds = {event.kind for event in facts}
    if "confirmation" in kinds:
        return "in or after the confirmation"
    return "in the search" if kinds else "before the first fact"


def outcome(folder: Path) -> str:
    """All that must not depend on kills."""
    with Ledger(folder) as ledger:
        tries = [[event.data[key] for key in ("try", "parent", "version")] for event in ledger.events("try")]
        runs = [event.data for event in ledger.events("run")]
    scores = [(run["purpose"], run["try"], run["seed"], run["metrics"].get("score")) for run in runs]
    status = assay.status(folder)
    gain = status["gain"] and status["gain"] | {"others": None}  # time and memory are never the same twice
    return json.dumps([tries, scores, gain, [status[key] for key in ("keeps", "best", "stop_reason")]])


def check_no_processes() -> None:
    """Orphans come to this process, so it sees each one end."""
    deadline = time.monotonic() + PATIENCE
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.002)
        stray = psutil.Process().children(recursive=True)
        names = [process.name() for process in stray]
        kill(stray)
        raise Lost(f"stray processes: {names}")


def kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=1000, help="half of them of each command")
    parser.add_argument("--only", choices=["run", "apply"], help="make only that half")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for module in ("assay.loop.run", "assay.loop.results.apply"):
        import_module(module)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    began = time.monotonic()
    losses = 0
    with tempfile.TemporaryDirectory() as root:
        bench = Bench(Path(root), options.seed)
        for command, episode in (("run", bench.kill_a_run), ("apply", bench.kill_an_apply)):
            if options.only not in (None, command):
                continue
            while bench.counts[command] < options.kills // 2 and losses < 10:
                try:
                    episode(options.kills // 2)
                except Lost as lost:
                    losses += 1
                    print(f"LOST after {bench.counts[command]} kills of `{command}`: {lost}")
                for used in (Path(root, "work"), *bench.temporary.iterdir()):
                    shutil.rmtree(used)
    for name, number in sorted(bench.counts.items()):
        print(f"{number:>5}  {name}")
    kills = bench.counts["run"] + bench.counts["apply"]
    print(f"{kills} kills, {losses} losses, {time.monotonic() - began:.0f} s")
    return 1 if losses else 0


if __name__ == "__main__":
    sys.exit(main())
