"""A Harbor task as a loop's task: its tests are the scorer, and the files that its Dockerfile copies are edited."""

import fnmatch
import glob
import posixpath
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from assay.bench.harbor import config
from assay.bench.harbor.config import DOCKERFILE, INSTRUCTION, TEST
from assay.config import read_text
from assay.integrations.init.draft import TaskDraft, settle
from assay.integrations.init.instructions import Instructed

SCORER = "assay-score.sh"
NEW_FILES = "work"  # for a task that starts with no files of its own
MOST_FILES = 200
# What builds or measures is no part of a solution.
FIXED = ("Makefile", "Dockerfile", "*.lock", "*test*", "*eval*", "*bench*", "*score*", "*verif*")
SCRIPT = """\
#!/bin/bash
# Runs this Harbor task's tests on a version. A loop's step cannot write to {folder}, /tests or /logs, so they are
# laid out under one temporary folder, and those paths are changed to match in every text file there.
set -eu
task=$PWD
root=$(mktemp -d)
folder={quoted}
mkdir -p "$root$folder" "$root/tests" "$root/logs/verifier"
if [ -d "$folder" ]; then cp -R --preserve=mode,timestamps "$folder/." "$root$folder"; fi
cp -RL tests/. "$root/tests"
lay() {{ mkdir -p "$(dirname "$root$2")"; rm -f "$root$2"; if [ -e "$1" ]; then cp -L "$1" "$root$2"; fi; }}
{laying}
if [ -d {new} ]; then cp -RL {new}/. "$root$folder"; fi
chmod -R u+w "$root"

paths={paths}
change="s#$paths#\\1$root\\2\\3#g"
# Twice, since one character can end a path and begin the next.
grep -rIlZE "$paths" "$root" | xargs -0r sed -Ei -e "$change" -e "$change"

cd "$root$folder"
chmod +x "$root/tests/test.sh"
{variables}bash -c "$root/tests/test.sh" >&2 || true

cd "$root/logs/verifier"
if [ -f reward.json ]; then
    cp reward.json "$task/reward.json"
else
    reward=$(cat reward.txt)
    echo "{{\\"reward\\": $reward}}" > "$task/reward.json"
fi
"""


@dataclass
class HarborDraft(TaskDraft):
    image: str = ""


def draft_harbor(folder: Path) -> TaskDraft | None:
    if not (config.is_task(folder) and (folder / INSTRUCTION).is_file() and (folder / TEST).is_file()):
        return None
    task = config.read_config(folder)
    written, copies = config.read_dockerfile(folder)
    workdir = config.choose_folder(task.environment.workdir, written)
    instruction = read_text(folder / INSTRUCTION).strip()
    places = _editable(_places(folder, copies, workdir), instruction)

    draft = HarborDraft("Harbor", command=f"bash {SCORER}", results="reward.json")
    draft.edit = [glob.escape(source) for source in places] or [f"{NEW_FILES}/**"]
    draft.private = [f"{name}/" for name in ("tests", "solution") if (folder / name).is_dir()]
    draft.timeout = f"{task.verifier_seconds:g}s"
    draft.image = DOCKERFILE if (folder / DOCKERFILE).is_file() else task.environment.docker_image or ""
    where = [f"{target} is {source} here." for source, target in places.items()]
    where = where or [f"What you put in {NEW_FILES}/ is laid over {workdir}."]
    draft.goal = f"{instruction}\n\nRaise the reward that the tests give. {' '.join(where)}"
    if not (folder / SCORER).exists():
        draft.scripts[SCORER] = _script(task, workdir, places)

    settle(draft, "metric", [Instructed("reward", TEST)])
    settle(draft, "direction", [Instructed("max", "Harbor's format")])
    draft.notes += [
        f"The tests need the task's image: `sandbox.image` must be {draft.image or 'filled in'}.",
        "The tests run the candidate's code, so the score is self-reported. A reward of only 0 or 1 gives a loop "
        "nothing to climb.",
        f"{SCORER} runs the tests on a copy of {workdir}, not as root. Tests that install packages, or that "
        "write elsewhere, need that moved into the Dockerfile.",
        "Narrow `edit` to what the task lets an agent change.",
    ]
    needed = config.unsupported(folder, task)
    if needed:
        draft.notes.append(f"The task needs {needed}, which a loop does not give.")
    if any("${" in value for value in (task.environment.env | task.verifier.env).values()):
        draft.notes.append("List the variables that task.toml takes from your shell under `score.env`.")
    return draft


def _places(folder: Path, copies: list[config.Copied], workdir: str) -> dict[str, str]:
    """Each of the task's files that the Dockerfile puts under the working folder, with its path there."""
    context = folder / "environment"
    places: dict[Path, str] = {}
    for pattern, target in copies:
        for name in sorted(glob.glob(pattern, root_dir=context)):
            source = context / name
            if source.is_dir():
                files = sorted(filter(Path.is_file, source.rglob("*")))
                places |= {file: posixpath.join(target, file.relative_to(source)) for file in files}
            else:
                places[source] = target + source.name if target.endswith("/") else target
    return {
        str(source.relative_to(folder)): target
        for source, target in places.items()
        if target.startswith(f"{workdir}/") and source.resolve().is_relative_to(context)
    }


def _editable(places: dict[str, str], instruction: str) -> dict[str, str]:
    """Those that the instruction names, if it names any, but none that it calls read-only."""

    def is_fixed(target: str) -> bool:
        name = posixpath.basename(target)
        lines = [line for line in instruction.splitlines() if name in line]
        is_read_only = any(re.search(r"(?i)read.only", line) for line in lines if line.count("`") <= 2)
        return is_read_only or any(fnmatch.fnmatch(name, pattern) for pattern in FIXED)

    free = {source: target for source, target in places.items() if not is_fixed(target)}
    named = {source: target for source, target in free.items() if posixpath.basename(target) in instruction}
    return dict(list((named or free).items())[:MOST_FILES])


def _script(task: config.HarborConfig, workdir: str, places: dict[str, str]) -> str:
    variables = task.environment.env | task.verifier.env
    settings = [shlex.quote(f"{name}={value}") for name, value in variables.items() if "${" not in value]
    paths = "|".join((workdir.replace(".", r"\."), "/tests", "/logs"))
    return SCRIPT.format(
        folder=workdir,
        quoted=shlex.quote(workdir),
        laying="\n".join(shlex.join(["lay", source, target]) for source, target in places.items()),
        new=NEW_FILES,
        paths=shlex.quote(f"(^|:-|[^[:alnum:]_./~}})-])({paths})($|[^[:alnum:]_.-])"),
        variables=f"env {' '.join(settings)} " if settings else "",
    )
