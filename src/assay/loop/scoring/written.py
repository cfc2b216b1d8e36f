"""Finding the files of `score.results` that a step wrote itself."""

import os
import re
import stat
from pathlib import Path, PurePosixPath

from assay.loop.task.folder import globs
from assay.sandbox.files.workspace import Folder, Link, Tree, Workspace, remove

_IN_OUT = re.compile(r"\$\{?ASSAY_OUT\}?/")


class ResultFiles:
    """`pattern` is a glob from the task's folder, or from `$ASSAY_OUT`."""

    def __init__(self, pattern: str | None) -> None:
        self._in_out = bool(pattern and _IN_OUT.match(pattern))
        self._pattern = os.path.normpath(_IN_OUT.sub("", pattern)) if pattern else None
        self._glob = globs([self._pattern] if self._pattern else [])

    def cleared(self, tree: Tree) -> Tree:
        """The step's tree without such files, which a build may have left, and with a folder for them."""
        if self._pattern is None or self._in_out:
            return tree
        kept = {path: node for path, node in tree.items() if not self._matches(path, "task/")}
        for folder in reversed(PurePosixPath("task", self._pattern).parents[:-1]):
            if re.search(r"[*?[]", folder.name) or isinstance(kept.get(str(folder)), Link):
                break
            kept.setdefault(str(folder), Folder())
        return kept

    def clear_out(self, out: Workspace) -> None:
        """The candidate must not write the scorer's file for it."""
        if self._in_out:
            for path in self._found(out, "").values():
                remove(path)

    def written(self, workspace: Workspace, out: Workspace) -> dict[str, Path]:
        """By name, the oldest first."""
        if self._pattern is None:
            return {}
        if self._in_out:
            return self._found(out, "")
        return self._found(workspace, "task/")

    def _found(self, workspace: Workspace, prefix: str) -> dict[str, Path]:
        """Plain files only: a link would be read here, outside the sandbox."""
        times = {
            path: info.st_mtime_ns
            for path, info in workspace.changes().items()
            if info and stat.S_ISREG(info.st_mode) and self._matches(path, prefix)
        }
        return {
            path.removeprefix(prefix): Path(workspace.root, path)
            for path in sorted(times, key=times.__getitem__)
        }

    def _matches(self, path: str, prefix: str) -> bool:
        return path.startswith(prefix) and self._glob.match_file(path.removeprefix(prefix))
