"""Versions in a bare git repository. A version's id is that of its tree, so equal files have equal ids."""

import difflib
import os
import shutil
import time
from pathlib import Path

from dulwich.index import commit_tree
from dulwich.object_store import MemoryObjectStore, iter_tree_contents
from dulwich.objects import Blob, Commit, ObjectID
from dulwich.refs import Ref
from dulwich.repo import Repo

from assay.files import File, Files

BRANCH = Ref(b"refs/heads/tries")
AUTHOR = b"Assay <assay@localhost>"
RECENT = 6  # versions held in memory
PLAIN, EXECUTABLE = 0o100644, 0o100755


def _objects(files: Files) -> tuple[ObjectID, MemoryObjectStore]:
    store = MemoryObjectStore()
    entries = []
    for path, file in files.items():
        blob = Blob.from_string(file.content)
        store.add_object(blob)
        entries.append((os.fsencode(path), blob.id, EXECUTABLE if file.executable else PLAIN))
    return commit_tree(store, entries), store


def version_id(files: Files) -> str:
    return _objects(files)[0].decode()


def new_commit(tree: ObjectID, parents: list[ObjectID], message: str) -> Commit:
    commit = Commit()
    commit.tree = tree
    commit.parents = parents
    commit.message = message.encode(errors="replace")
    commit.author = commit.committer = AUTHOR
    commit.author_time = commit.commit_time = int(time.time())
    commit.author_timezone = commit.commit_timezone = 0
    return commit


class Versions:
    def __init__(self, state: Path) -> None:
        self._path = state / "versions.git"
        self._repo = Repo(self._path) if self._path.exists() else self._create()
        self._repo.object_store.fsync_object_files = True  # on disk before the ledger names them
        self._recent: dict[str, Files] = {}

    def _create(self) -> Repo:
        draft = self._path.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        Repo.init_bare(draft, mkdir=True, default_branch=b"tries").close()
        return Repo(draft.rename(self._path))

    def recover(self) -> None:
        """Clears what a killed writer left half-written. Only for the holder of the ledger's lock."""
        for pattern in ("objects/??/*.lock", "refs/heads/*.lock"):
            for stale in self._path.glob(pattern):
                stale.unlink()

    def save(self, files: Files, message: str) -> str:
        """Adds a commit to the branch `tries`, which holds every version in the order of its making."""
        tree, objects = _objects(files)
        commit = new_commit(tree, [self._repo.refs[BRANCH]] if BRANCH in self._repo.refs else [], message)
        for item in (*(objects[name] for name in objects), commit):
            self._repo.object_store.add_object(item)
        self._repo.refs[BRANCH] = commit.id
        self._remember(tree.decode(), files)
        return tree.decode()

    def load(self, version: str) -> Files:
        return self._remember(version, self._recent.pop(version, {}) or self._read(version))

    def _remember(self, version: str, files: Files) -> Files:
        self._recent[version] = files
        if len(self._recent) > RECENT:
            del self._recent[next(iter(self._recent))]
        return files

    def _read(self, version: str) -> Files:
        store = self._repo.object_store
        return {
            os.fsdecode(path): File(store[blob].as_raw_string(), mode == EXECUTABLE)
            for path, mode, blob in iter_tree_contents(store, ObjectID(version.encode()))
        }

    def diff(self, old: str, new: str) -> str:
        return diff(self.load(old), self.load(new))


def diff(old: Files, new: Files) -> str:
    """A unified diff that `git apply` and `patch -p1` accept."""
    lines: list[str] = []
    for path in sorted(path for path in {*old, *new} if old.get(path) != new.get(path)):
        names = [
            f"{side}/{path}" if path in files else os.devnull for side, files in (("a", old), ("b", new))
        ]
        before, after = (files.get(path, File(b"")) for files in (old, new))
        if b"\0" in before.content + after.content:
            lines.append(f"Binary files {names[0]} and {names[1]} differ\n")
        else:
            lines += difflib.unified_diff(_lines(before), _lines(after), names[0], names[1])
    return "".join(line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _lines(file: File) -> list[str]:
    *whole, last = file.content.decode(errors="replace").split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])
