"""From `assay init` to `assay apply`, on public projects that are fetched as it runs.

The proposer is scripted, and no model: its edits are known to be idle, harmful and good. The first project runs under
the real Claude Code, against a scripted provider that is overloaded, cuts streams and imposes a limit that resets.
It needs pip, apt, a C compiler, hyperfine, PyTorch and `.ci/tools`. The exit status is 1 if any outcome is wrong.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))

from model_server import Fail, ModelServer, Say, Shell  # noqa: E402

PROPOSER = """
import os, pathlib
kind, name, old, new = EDITS[int(os.environ["ASSAY_TRY"]) - 1]
file = pathlib.Path(name)
text = file.read_text()
assert old in text
file.write_text(text.replace(old, new, 1))
print(kind)
"""
PASSED_ON = re.compile(r"PATH|LANG|PIP_\w+|SSL_CERT_\w+|\w+_CA_BUNDLE|(?i:(https?|no)_proxy)")
LIMIT_SECONDS = 45


def source_package(requirement, into):
    download = ["download", "--quiet", "--no-deps", "--ignore-requires-python", requirement]
    download += ["--no-binary", requirement.split("=")[0]]
    subprocess.run([sys.executable, "-m", "pip", *download], cwd=into, check=True, capture_output=True)


def debian_source(name, into):
    """From this machine's own mirror, with lists of our own, so that its apt is left as it was."""
    ask = [
        "apt-get",
        "indextargets",
        "--format",
        "$(REPO_URI) $(RELEASE)",
        "Label: Debian",
        "Component: main",
    ]
    mirror = subprocess.run(ask, check=True, capture_output=True, text=True).stdout.splitlines()[0]
    (into / "sources.list").write_text(f"deb-src {mirror} main\n")
    for folder in ("lists/partial", "parts", "cache"):
        (into / folder).mkdir(parents=True)
    places = {
        "Etc::SourceList": "sources.list",
        "Etc::SourceParts": "parts",
        "State::Lists": "lists",
        "Cache": "cache",
    }
    apt = ["apt-get", *(f"--option=Dir::{key}={into / place}" for key, place in places.items())]
    for verb in (["update"], ["source", "--download-only", name]):
        subprocess.run([*apt, *verb], cwd=into, check=True, capture_output=True)


@dataclass
class Project:
    fetch: Callable
    name: str
    edits: list  # kind, file, old text, new text
    options: list = field(default_factory=list)  # of `assay init`
    lines: dict = field(default_factory=dict)  # of the task, written by hand
    under_claude: bool = False


BASE58, TRAINER = "base58/__init__.py", "examples/logistic_regression_hpo/logistic_regression_implicit.py"
PROJECTS = {
    "library": Project(
        source_package,
        "base58==2.1.1",
        [
            ("idle", BASE58, "def scrub_input(", "# Text becomes bytes.\ndef scrub_input("),
            ("harmful", BASE58, "map[char]", "dict(map)[char]"),
            ("harmful", BASE58, "while i:", "while i > 1:"),
            (
                "good",
                BASE58,
                "    result = []\n",
                "    result = acc.to_bytes((acc.bit_length() + 7) // 8, 'little')\n    acc = 0\n",
            ),
            (
                "idle",
                BASE58,
                "def b58decode_check(",
                "# The last four bytes are a checksum.\ndef b58decode_check(",
            ),
        ],
        # The drafted line installs the project's `tests` extra, one of whose plug-ins today's pytest refuses.
        lines={"setup": "python3 -m venv .venv && pip install pyhamcrest pytest pytest-benchmark"},
        under_claude=True,
    ),
    "trainer": Project(
        source_package,
        "betty-ml==0.2.1rc1",
        [
            ("idle", TRAINER, "class Child(", "# The inner problem.\nclass Child("),
            ("harmful", TRAINER, "lr=0.1)", "lr=0.001)"),
            ("good", TRAINER, "lr=0.1)", "lr=0.5)"),
            ("idle", TRAINER, "class Parent(", "# The outer problem.\nclass Parent("),
        ],
        options=["--command", f"python {TRAINER}", "--metric", "loss"],
    ),
    "program": Project(
        debian_source,
        "bzip2",
        [
            (
                "idle",
                "huffman.c",
                '#include "bzlib_private.h"',
                '#include "bzlib_private.h" /* for the types */',
            ),
            ("harmful", "blocksort.c", "nblock < 10000", "nblock < 10000000"),
            ("harmful", "bzlib_private.h", "#define BZ_N_ITERS  4", "#define BZ_N_ITERS  1"),
            ("good", "blocksort.c", "nblock * ((wfact-1) / 3)", "nblock * ((wfact-1) / 29)"),
            (
                "idle",
                "compress.c",
                '#include "bzlib_private.h"',
                '#include "bzlib_private.h" /* for the types */',
            ),
        ],
        lines={
            "command": "hyperfine -N --runs 3 --export-json $ASSAY_OUT/times.json "
            "'./bzip2 -c sample1.ref sample2.ref sample3.ref'"
        },
    ),
}


class UnsteadyProvider:
    """Each conversation runs the proposer's script, and ends. Some requests meet a fault first."""

    def __init__(self, script):
        self.command = f"python3 -c {shlex.quote(script)}"
        self.requests = 0
        self.resets = 0.0
        self.faults = {"overloads": 0, "cut streams": 0, "refusals at the limit": 0}

    def __call__(self, seen):
        self.requests += 1
        if self.requests == 11:
            self.resets = time.time() + LIMIT_SECONDS
        if time.time() < self.resets:
            self.faults["refusals at the limit"] += 1
            return Fail(
                429,
                "You have reached your usage limit",
                {"Retry-After": f"{self.resets - time.time() + 1:.0f}"},
            )
        if self.requests in (2, 3, 4):
            self.faults["overloads"] += 1
            return Fail(529, "Overloaded")
        if self.requests in (7, 14):
            self.faults["cut streams"] += 1
            return Say("I will", broken="cut", delay=0.1)
        if seen.tool_results:
            return Say("Made the edit")
        return Shell(self.command)


def assay(*arguments, env):
    command = [sys.executable, "-m", "assay", *map(str, arguments)]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"assay {arguments[0]} ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def unpack(project, scratch):
    downloads = scratch / "downloads"
    downloads.mkdir()
    project.fetch(project.name, downloads)
    shutil.unpack_archive(next(downloads.glob("*.tar.gz")), scratch / "unpacked", filter="data")
    return next((scratch / "unpacked").iterdir())


def fill_in(task, lines, proposer, tries):
    text = task.read_text()
    for key, value in lines.items():
        text = re.sub(rf"(?m)^{key} = .*", f"{key} = {json.dumps(value)}", text, count=1)
    task.write_text(text.replace("tries = 100", f"tries = {tries}") + f"[proposer]\n{proposer}\n")


def measure(project, scratch):
    """A row of the table, and whether all came out as it should."""
    folder = unpack(project, scratch)
    home = scratch / "home"
    home.mkdir()
    env = {name: value for name, value in os.environ.items() if PASSED_ON.fullmatch(name)} | {
        "HOME": str(home)
    }
    env["OMP_NUM_THREADS"] = "1"  # on a shared machine, more threads mostly wait for each other
    tools = [os.path.dirname(sys.executable), str(ROOT / ".tools/agents/node_modules/.bin")]
    env["PATH"] = os.pathsep.join([*tools, env["PATH"]])
    script = f"EDITS = {project.edits!r}{PROPOSER}"
    provider = UnsteadyProvider(script)
    began = time.monotonic()
    with ExitStack() as stack:
        if project.under_claude:
            env |= stack.enter_context(ModelServer(provider)).env
            proposer = 'agent = "claude"'
        else:
            (scratch / "propose.py").write_text(script)
            proposer = f'command = "python3 {scratch}/propose.py"'
        assay("init", folder, *project.options, env=env)
        fill_in(folder / "assay.toml", project.lines, proposer, len(project.edits))
        status = json.loads(assay("run", folder, "--json", env=env))
    log = [json.loads(line) for line in assay("log", folder, "--json", env=env).splitlines()][1:]
    gain = status["gain"] or {}
    if gain:
        assay("apply", folder, env=env)

    applied = {kind for kind, name, _, new in project.edits if new in (folder / name).read_text()}
    outcomes = ", ".join(f"{edit[0]}: {row['status']}" for edit, row in zip(project.edits, log, strict=True))
    found = gain.get("percent") or gain
    unit = "%" if gain.get("percent") else ""
    shown = (
        "{estimate:.3g}{0} ({low:.3g} to {high:.3g})".format(unit, **found)
        if gain.get("established")
        else "none"
    )
    cells = [project.name, outcomes, shown, status["runs"], f"{time.monotonic() - began:.0f}"]
    right = gain.get("established") and "good" in applied and "harmful" not in applied
    if project.under_claude:
        cells[0] += f", through {', '.join(f'{count} {fault}' for fault, count in provider.faults.items())}"
        right = right and all(provider.faults.values())
    return cells, right


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--projects", nargs="+", choices=PROJECTS, default=list(PROJECTS))
    parser.add_argument("--keep", type=Path, help="work in this folder, and leave it")
    options = parser.parse_args()
    print("| project | tries | gain established | runs | seconds |\n" + "|---" * 5 + "|")
    wrong = []
    with tempfile.TemporaryDirectory() as temporary:
        for name in options.projects:
            scratch = (options.keep or Path(temporary)).resolve() / name
            scratch.mkdir(parents=True)
            cells, right = measure(PROJECTS[name], scratch)
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)
            if not right:
                wrong.append(name)
    if wrong:
        sys.exit(f"Wrong: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
