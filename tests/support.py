"""What the tests share."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

ROOT = Path(__file__).resolve().parents[1]


def require(condition, reason):
    """Skip where something optional is missing, but never in CI, which installs it all."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need(*names):
    """Programs or Python packages."""
    for name in names:
        require(shutil.which(name) or find_spec(name), f"{name} is not installed")


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def alive(mark):
    """The processes whose command line holds this word."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if mark in process.cmdline():
                found.append(process)
    return found


def unique_sleep():
    """A long time to sleep for, by which `alive` finds the sleeper."""
    return f"300.{time.time_ns()}"


def git(folder, *arguments):
    identity = ["-c", "user.name=Tests", "-c", "user.email=tests@localhost", "-c", "commit.gpgsign=false"]
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


def toml(table):
    def value(item):
        if isinstance(item, dict):
            return (
                "{"
                + ", ".join(f"{key} = {value(inner)}" for key, inner in item.items() if inner is not None)
                + "}"
            )
        if isinstance(item, list):
            return f"[{', '.join(map(value, item))}]"
        return json.dumps(item)

    return "".join(f"{key} = {value(item)}\n" for key, item in table.items() if item is not None)


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Project:
    """A task's folder, and Assay's command line on it."""

    def __init__(self, folder, capsys):
        self.folder = folder
        self._capsys = capsys
        self.table = {}
        folder.mkdir()

    def write(self, files):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text).lstrip("\n"))
        return self

    def task(self, **changes):
        """Tables are merged with what is there; None removes a key."""
        for key, value in changes.items():
            merge = isinstance(value, dict) and isinstance(self.table.get(key), dict)
            self.table[key] = self.table[key] | value if merge else value
        (self.folder / "assay.toml").write_text(toml(self.table))
        return self

    def tries(self, *scripts):
        """A proposer that runs these shell scripts, one a try."""
        self.write({f"tries/{number}.sh": script for number, script in enumerate(scripts, 1)})
        budget = {"tries": len(scripts), "plateau": 0}
        return self.task(proposer={"command": "sh tries/$ASSAY_TRY.sh"}, budget=budget)

    def number(self, noise=0):
        """Two steps, in which the score is the number in the file `x`, with seeded noise if asked for."""
        self.write({"x": "1\n", "score.sh": 'echo "score: $(cat $ASSAY_OUT/x)"\n'})
        score = {"run": "cp x $ASSAY_OUT", "command": "sh score.sh", "metric": "score", "direction": "max"}
        if noise:
            scorer = f"""
                import os, random
                x = open(os.environ["ASSAY_OUT"] + "/x").read()
                luck = random.Random(os.environ["ASSAY_SEED"] + x).gauss(0, {noise})
                print("score:", float(x.split()[0]) + luck)
                """
            self.write({"score.py": scorer})
            score["command"] = "python -S score.py"
        return self.task(edit=["x"], score=score)

    def assay(self, command, *arguments, code=0):
        from assay.cli import execute

        self._capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            execute([command, str(self.folder), *map(str, arguments)])
        ran = Ran(ended.value.code or 0, *self._capsys.readouterr())
        assert code in (None, ran.code), ran.out + ran.err
        return ran

    def run(self, *arguments, code=0):
        return self.assay("run", "--json", *arguments, code=code).json

    def refused(self, command="run", *arguments):
        return self.assay(command, *arguments, code=2).err

    def status(self):
        return self.assay("status", "--json").json

    def log(self):
        return [json.loads(line) for line in self.assay("log", "--json").out.splitlines()]

    def statuses(self):
        return [row["status"] for row in self.log()[1:]]

    def events(self, *kinds, **where):
        from assay.core.ledger import Ledger

        with Ledger(self.folder) as ledger:
            return [event.data for event in ledger.events(*kinds, where=where)]

    def printed(self, number, step="proposer"):
        """What a step of this try wrote."""
        lines = self.assay("log", "--try", number, "--json").out.splitlines()
        return "\n".join(json.loads(line)["outputs"].get(step, "") for line in lines)

    def spawn(self, *arguments, **options):
        command = [sys.executable, "-m", "assay", "run", str(self.folder), "--json", *map(str, arguments)]
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
        return subprocess.Popen(command, **options)
