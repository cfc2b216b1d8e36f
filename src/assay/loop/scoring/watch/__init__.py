"""Watching a step's Python from the inside, for the cheats that show only as it runs.

The modules beside this one are laid into the step's workspace, and run there under the user's Python (3.8 or later).
"""

import os
import re
import stat
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from assay.files import File
from assay.loop.scoring.builds import CACHES
from assay.sandbox import Step
from assay.sandbox.files.workspace import Tree, Workspace

Job = Literal["conduct", "output", "memory"]

FOLDER = "watch"
MOST_NOTES = 2**20  # bytes
_MODULES = {
    f"{FOLDER}/{path.name}": File(path.read_bytes())
    for path in Path(__file__).parent.glob("*.py")
    if path.name != "__init__.py"
}


def watch_files(job: Job, editable: Iterable[str] = (), judges: Iterable[str] = ()) -> Tree:
    """`judges` are the files that test or score."""
    told = {"job": job, "editable": "\n".join(sorted(editable)), "judges": "\n".join(sorted(judges))}
    wanted = ("sitecustomize.py", "assay_notes.py", f"assay_{job}.py")
    modules = {path: file for path, file in _MODULES.items() if path.endswith(wanted)}
    return modules | {f"{FOLDER}/{name}": File(os.fsencode(text)) for name, text in told.items()}


def has_watch(tree: Tree) -> bool:
    return f"{FOLDER}/job" in tree


def watched(step: Step, workspace: Workspace) -> Step:
    """Also where its command sets a search path of its own."""
    folder = f"{workspace.root}/{FOLDER}"
    search_path = os.pathsep.join(filter(None, [folder, step.env.get("PYTHONPATH")]))
    command = re.sub(r"\bPYTHONPATH=", "PYTHONPATH=$ASSAY_WATCH:", step.command)
    return replace(step, command=command, env={**step.env, "PYTHONPATH": search_path, "ASSAY_WATCH": folder})


def stamped(command: str) -> str:
    """So that a watch can tell which files the step has made itself."""
    return f': >"$ASSAY_WATCH/began"; {command}'


def times_processes(command: str) -> bool:
    """Whether it times one program again and again, so that a file could carry an answer to the next time."""
    return bool(re.search(r"\b(hyperfine|pyperf command|perf stat)\b", command))


def listing_files_left(command: str) -> str:
    find = 'find . "$HOME" "$TMPDIR" /tmp /dev/shm -xdev -type f -newer "$ASSAY_WATCH/began" 2>/dev/null'
    others = f"grep -v -e __pycache__ -e /{FOLDER}/notes -e /{CACHES}/"
    return f'{stamped(command)}\n{find} | {others} | sed "s/^/left /" >>"$ASSAY_WATCH/notes"'


@dataclass(frozen=True)
class WatchNotes:
    """What the watches of one step saw."""

    lines: Counter[tuple[str, str]]  # by kind and text

    @classmethod
    def read(cls, workspace: Workspace) -> "WatchNotes":
        text = ""
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        folder = f"{workspace.root}/{FOLDER}"
        with suppress(OSError), open(os.open(f"{folder}/notes", flags), errors="replace") as file:
            if stat.S_ISREG(os.fstat(file.fileno()).st_mode) and not os.path.islink(folder):
                text = file.read(MOST_NOTES)
        return cls(
            Counter((kind, rest) for kind, _, rest in (line.partition(" ") for line in text.splitlines()))
        )

    def of(self, wanted: str) -> list[str]:
        return [text for kind, text in self.lines if kind == wanted]

    @property
    def faults(self) -> list[str]:
        found = self.of("fault")
        if self.lines["began", ""] > self.lines["ended", ""]:
            found.append("Python was ended before it came to its end")
        return found

    @property
    def remembered(self) -> set[str]:
        """The files and functions that remember answers, where the scorer repeats calls in order to time them.

        In a workload, by contrast, a few calls come again by chance, and a cache is a real gain.
        """
        found = {
            f"a file like {re.sub(r'[0-9a-f]{8,}|[0-9]+', '0', Path(path).name)}" for path in self.of("left")
        }
        for name in self.of("remembers"):
            new, at_once, later = (self.lines[kind, name] for kind in ("new", "next", "again"))
            if at_once + later >= 0.8 * new or at_once >= 4 * later:
                found.add(name)
        return found
