"""A scratch folder that is brought to an exact state before each step, by changing only what differs."""

import os
import shutil
import stat
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from assay.files import File, folders_above


@dataclass(frozen=True)
class Copy:
    source: str


@dataclass(frozen=True)
class Link:
    target: str


@dataclass(frozen=True)
class Folder:
    mtime_ns: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Restored:
    """The bytes of `source`, with a mode and a time of their own."""

    source: str
    mode: int
    mtime_ns: int

    def write(self, path: str) -> None:
        os.chmod(shutil.copyfile(self.source, path), self.mode)
        os.utime(path, ns=(self.mtime_ns, self.mtime_ns))


Node = File | Copy | Restored | Link | Folder
Tree = Mapping[str, Node]
Stamp = tuple[int, ...]


def remove(path: str | Path) -> None:
    """Deletes whatever a step left there, however deep it goes or whichever modes it has."""
    try:
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        elif os.path.lexists(path):
            os.unlink(path)
    except (OSError, RecursionError):
        subprocess.run(["chmod", "-R", "u+rwX", "--", path], capture_output=True)
        subprocess.run(["rm", "-rf", "--", path], capture_output=True)


def _stamp(info: os.stat_result) -> Stamp:
    if stat.S_ISDIR(info.st_mode):
        return info.st_mode, info.st_ino
    return info.st_mode, info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns


class Workspace:
    def __init__(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self.root = str(root)
        self._placed: dict[str, tuple[Node, Stamp]] = {}
        # Files from memory are newer than the task's own and older than anything built from them.
        self._born = time.time()

    def lay(self, tree: Tree) -> None:
        """Afterwards the folder holds this tree and nothing else."""
        wanted = dict(tree)
        for path, node in tree.items():
            # A version's file takes the place of a folder of the task, and of the folders in it.
            if isinstance(node, Folder) and any(isinstance(tree.get(up), File) for up in folders_above(path)):
                del wanted[path]
        for path in list(wanted):
            while (path := path.rpartition("/")[0]) and not isinstance(wanted.get(path), Folder):
                wanted[path] = Folder()
        os.chmod(self.root, 0o700)
        kept: dict[str, tuple[Node, Stamp]] = {}
        for path, info in self._walk(kept.__contains__):
            if self._placed.get(path) == (wanted.get(path), _stamp(info)):
                kept[path] = self._placed[path]
            else:
                remove(f"{self.root}/{path}")
        self._placed = kept
        for path in sorted(wanted.keys() - kept.keys()):
            self._create(f"{self.root}/{path}", wanted[path])
            kept[path] = wanted[path], _stamp(os.lstat(f"{self.root}/{path}"))
        for path, node in wanted.items():
            if isinstance(node, Folder):  # its times would otherwise carry a note from the last step
                stamp = node.mtime_ns or int(self._born * 1e9)
                os.utime(f"{self.root}/{path}", ns=(stamp, stamp))
        os.utime(self.root, (self._born, self._born))

    def changes(self) -> dict[str, os.stat_result | None]:
        """What was touched since `lay`, parents first: its state now, or None if it is gone."""
        found = dict(self._walk(lambda path: True))
        touched = {
            path: info for path, info in found.items() if self._placed.get(path, ())[1:] != (_stamp(info),)
        }
        return {**touched, **dict.fromkeys(self._placed.keys() - found.keys())}

    def capture(self, store: Path) -> Tree:
        """The folder as a step left it, as a tree to lay again. Its new files move to `store`."""
        store.mkdir(parents=True)
        tree = {path: node for path, (node, _) in self._placed.items()}
        for number, (path, info) in enumerate(self.changes().items()):
            tree.pop(path, None)
            if info is None:
                continue
            if stat.S_ISDIR(info.st_mode):
                tree[path] = Folder()
            elif stat.S_ISLNK(info.st_mode):
                tree[path] = Link(os.readlink(f"{self.root}/{path}"))
            elif stat.S_ISREG(info.st_mode):
                with suppress(PermissionError):
                    os.rename(f"{self.root}/{path}", saved := f"{store}/{number}")
                    os.chmod(saved, info.st_mode | stat.S_IRUSR)
                    tree[path] = Copy(saved)
        return tree

    def _walk(self, enter: Callable[[str], bool]) -> Iterator[tuple[str, os.stat_result]]:
        """Never follows a link. `enter` is asked about a folder after the caller has seen it."""
        folders = [""]
        while folders:
            folder = folders.pop()
            entries = []
            with suppress(OSError), os.scandir(f"{self.root}/{folder}") as listing:
                entries = [(folder + entry.name, entry.stat(follow_symlinks=False)) for entry in listing]
            for path, info in entries:
                yield path, info
                if stat.S_ISDIR(info.st_mode) and enter(path):
                    folders.append(path + "/")

    def _create(self, path: str, node: Node) -> None:
        match node:
            case Folder():
                os.mkdir(path)
            case Link(target):
                os.symlink(target, path)
            case Copy(source):
                shutil.copy2(source, path)
            case Restored():
                node.write(path)
            case File(content, executable):
                mode = 0o755 if executable else 0o644
                with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                    file.write(content)
                os.utime(path, (self._born, self._born))
