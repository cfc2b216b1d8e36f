"""A git revision as another version of a folder's files."""

import glob
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from assay.errors import BadInput
from assay.files import File, Files
from assay.loop.task.folder import TaskFolder, named_files
from assay.loop.task.spec import TASK_FILE, Task
from assay.text.words import listed

PLAIN, EXECUTABLE = "100644", "100755"


class Revision:
    def __init__(self, folder: Path, name: str) -> None:
        if not folder.is_dir():
            raise BadInput(f"{folder}: no such folder")
        self._folder = folder
        self._name = name
        self.commit = (
            self._git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").decode().strip()
        )
        self._differing = self._listed("diff", "--name-only", "--no-renames", "--relative", self.commit)
        self.notes: list[str] = []
        if len(self._listed("diff", "--name-only", "--no-renames", self.commit)) > len(self._differing):
            self.notes.append("Files outside this folder differ too, and were not compared.")

    def survey(self, task: Task) -> TaskFolder:
        """With every file that differs as an editable one, so that each side can have its own."""
        own = TaskFolder(self._folder, task, own_code=True) if (self._folder / TASK_FILE).exists() else None
        shared = self._shared(own) if own else set()
        if shared:
            self.notes.append(f"Both sides were scored with the folder's {listed(sorted(shared))}.")
        edit = self._plain(path for path in self._differing if path not in shared)
        # A folder that has lost a file must not be shown whole, as it is now. One editable file sees to that.
        for gone in filter(self._is_gone, self._differing):
            edit += [path for path in self._neighbours(gone) if not (own and own.is_kept(path))][:1]
        patterns = [glob.escape(path).replace("[[]", "\\[") for path in edit or self._any_file(own)]
        patterns = [*task.edit, *patterns] if own else patterns
        return TaskFolder(self._folder, task.model_copy(update={"edit": patterns}), own_code=True)

    def version_of(self, folder: TaskFolder) -> Files:
        """Files that git does not track, such as data or a new benchmark, are there for both sides."""
        modes = {
            entry.partition("\t")[2]: entry.split()[0] for entry in self._listed("ls-tree", "-r", self.commit)
        }
        links = [path for path in self._differing if modes.get(path, PLAIN) not in (PLAIN, EXECUTABLE)]
        if links:
            raise BadInput(
                f"links or submodules differ from the base ({listed(links)}), and only files can be compared"
            )
        named = named_files(folder.task.score.command)
        older = dict(folder.editable)
        for path in self._differing:
            if path not in modes and path not in named:
                older.pop(path, None)
            elif path in modes and (path in older or (self._is_gone(path) and not folder.is_kept(path))):
                content = self._git("cat-file", "--filters", f"{self.commit}:./{path}")
                older[path] = File(content, modes[path] == EXECUTABLE)
        return older

    def _shared(self, own: TaskFolder) -> set[str]:
        """Those that differ, and that belong to the yardstick."""
        scorers = {path for path in named_files(own.task.score.command) if not own.may_edit(path)}
        return {path for path in self._differing if path in scorers or path == TASK_FILE or own.is_kept(path)}

    def _any_file(self, own: TaskFolder | None) -> list[str]:
        """A task needs something to edit, even where nothing differs."""
        if own:
            return []
        tracked = self._plain(self._listed("ls-files"))
        tracked.sort(key=lambda path: (path.startswith("."), os.path.getsize(self._folder / path)))
        return tracked[:1] or [TASK_FILE]

    def _neighbours(self, gone: str) -> list[str]:
        above = next(parent for parent in Path(gone).parents if (self._folder / parent).is_dir())
        return self._plain(str(above / name) for name in sorted(os.listdir(self._folder / above)))

    def _is_gone(self, path: str) -> bool:
        return not os.path.lexists(self._folder / path)

    def _plain(self, paths: Iterable[str]) -> list[str]:
        return [
            path
            for path in paths
            if (self._folder / path).is_file() and not (self._folder / path).is_symlink()
        ]

    def _listed(self, command: str, *arguments: str) -> list[str]:
        return [os.fsdecode(name) for name in self._git(command, "-z", *arguments).split(b"\0") if name]

    def _git(self, *arguments: str) -> bytes:
        """It must not refresh the index."""
        command = ["git", "--no-optional-locks", "-c", "diff.autoRefreshIndex=false", *arguments]
        done = subprocess.run(command, cwd=self._folder, capture_output=True)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            raise BadInput(
                f"{self._folder}: git cannot find the revision {self._name!r} ({cause}). In CI, fetch it first"
            )
        return done.stdout
