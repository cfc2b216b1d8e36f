"""Sorting what a step may touch into what travels to a node and what the node must have of its own."""

import functools
import os
import shutil
import stat
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from assay.sandbox import access
from assay.sandbox.access import within
from assay.sandbox.backends.ray.listing import Lister, Listing, inside
from assay.sandbox.files import toolchain
from assay.sandbox.step import Step


@dataclass(frozen=True)
class Order:
    """All that a node is told. It gets the files by their names, if it lacks them."""

    steps: Sequence[Step]
    trees: Mapping[str, str]  # the name of the listing of each path that is read, by `where`
    folders: Mapping[str, Listing]  # those that are written
    needs: Sequence[str]  # paths that must be the node's own
    serving: tuple[str, float] | None  # for two steps, the pipe and the grace of `Sandbox.serve`


@dataclass(frozen=True)
class Parcel:
    order: Order
    trees: Mapping[str, tuple[str, Listing]]  # by name, with the path here
    covered: Mapping[str, frozenset[str]]  # inside each folder that is written

    def files(self, trees: Iterable[str] = ()) -> dict[str, tuple[str, int]]:
        """The path and size, by digest, of each file in the written folders and in these trees."""
        return {
            item.content: (inside(root, path), item.size)
            for root, listing in (*self.order.folders.items(), *(self.trees[name] for name in trees))
            for path, item in listing.items()
            if item.kind == "file" and item.content
        }


def where(number: int, path: str) -> str:
    """Two steps of one order may see different parts of the same folder."""
    return f"{number}:{path}"


def bound_here(step: Step) -> bool:
    """Whether the step talks to this machine: through a door, a pipe that is held open, or a socket."""
    if step.local or step.door or not all(map(os.path.isdir, step.write)):
        return True
    if any(Path(path).is_socket() or Path(path).is_fifo() for path in step.read):
        return True
    return any(_listened_to(entry) for folder in step.write for entry in Path(folder).iterdir())


def _listened_to(path: Path) -> bool:
    try:
        is_pipe = stat.S_ISFIFO(path.lstat().st_mode)
        if is_pipe:
            os.close(os.open(path, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW))
    except OSError:
        return False
    return is_pipe


class Packer:
    """What is on Assay's own PATH is the node's to have, unless it lies in the job's folder. All else travels."""

    def __init__(self, folder: Path) -> None:
        path = (*os.environ.get("PATH", os.defpath).split(os.pathsep), os.path.dirname(sys.executable))
        real = (os.path.realpath(entry) for entry in path if os.path.isabs(entry))
        self.path = os.pathsep.join(dict.fromkeys(entry for entry in real if not within(entry, str(folder))))
        self._own = {place for place in toolchain.reach([], self.path) if not within(place, str(folder))}
        self._listers: dict[tuple[str, frozenset[str]], Lister] = {}
        self._lock = threading.Lock()

    def pack(
        self, steps: Sequence[Step], serving: tuple[str, float] | None = None, afresh: bool = False
    ) -> Parcel:
        sent = []
        names = {}
        trees = {}
        folders = {}
        needs = set[str]()
        covers: dict[str, frozenset[str]] = {}
        for number, step in enumerate(steps):
            rules = access.rules(step)
            given = {*step.read, *step.write}
            shown = [path for path, kind in rules.items() if kind != "hide" and path in given]
            travelling = [path for path in shown if rules[path] == "write" or self._travels(path)]
            for root in travelling:
                covered = frozenset(path[len(root) + 1 :] for path in rules if within(path, root)) - {""}
                if rules[root] == "write":
                    covers[root] = covered = covered | covers.get(root, frozenset())
                    folders[root] = self._lister(root, covered).listing()
                else:
                    name, listing = self._lister(root, covered).named(afresh)
                    names[where(number, root)], trees[name] = name, (root, listing)
            used = {
                *filter(os.path.exists, given - self._own),
                *_programs(step.command, step.env.get("PATH")),
            }
            needs |= {path for path in used if _ruling(path, rules) not in (None, *travelling)}
            read, write = ([path for path in shown if rules[path] == kind] for kind in ("read", "write"))
            sent.append(replace(step, read=tuple(read), write=tuple(write)))
        return Parcel(Order(sent, names, folders, sorted(needs), serving), trees, covers)

    def _travels(self, path: str) -> bool:
        return path not in self._own and path not in (*access.SYSTEM, *access.HARDWARE)

    def _lister(self, root: str, covered: frozenset[str]) -> Lister:
        with self._lock:
            if (root, covered) not in self._listers:
                self._listers = {key: kept for key, kept in self._listers.items() if os.path.exists(key[0])}
                self._listers[root, covered] = Lister(root, covered)
            return self._listers[root, covered]


def _ruling(path: str, rules: Mapping[str, access.Access]) -> str | None:
    """The rule that shows this path, if one does."""
    deepest = max((root for root in rules if within(path, root)), key=len, default=None)
    return deepest if deepest and rules[deepest] != "hide" else None


@functools.lru_cache(4096)
def _programs(command: str, path: str | None) -> frozenset[str]:
    found = (shutil.which(word, path=path or "") for word in toolchain.words(command) if "\0" not in word)
    return frozenset(os.path.realpath(program) for program in found if program and os.path.isabs(program))
