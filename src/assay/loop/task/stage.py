"""Who sees what: the scratch folder and the step of the proposer, the candidate and the scorer."""

import copy
import errno
import functools
import os
import re
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from assay.files import File, Files
from assay.loop.task.folder import EDIT, HOLDOUT, HOLDOUT_PRIVATE, PRIVATE, PUBLIC, TaskFolder
from assay.sandbox import Step
from assay.sandbox.files import toolchain
from assay.sandbox.files.home import home_tree, made_at_home
from assay.sandbox.files.survey import Entry
from assay.sandbox.files.toolchain import editable_installs
from assay.sandbox.files.workspace import Copy, Folder, Link, Node, Tree, Workspace
from assay.sandbox.site import own_folders, step_variables
from assay.sandbox.visibility import Visibility, decide_visibility

Sight = frozenset[str]  # the groups of files that a step sees, beside a version

ROOM = 4 * 2**20
SPOILED_HOLDOUT = "spoiled"  # no group of its own: nonsense under the names of the holdout's files
OPEN: Sight = frozenset({PUBLIC})
CANDIDATE_SEES = {"dev": OPEN, "holdout": OPEN | {HOLDOUT}, "spoiled": OPEN | {SPOILED_HOLDOUT}}
SCORER_SEES = {
    "dev": OPEN | {PRIVATE},
    "holdout": OPEN | {PRIVATE, HOLDOUT, HOLDOUT_PRIVATE},
    "spoiled": OPEN | {PRIVATE, SPOILED_HOLDOUT},
}
SPOILED = b'\x01 ) ] } "spoiled by Assay, to see whether the score notices\n'


def placed(version: Files) -> Tree:
    return {f"task/{path}": file for path, file in version.items()}


class Stage:
    """A workspace holds `task` (where a step starts), `home` and `tmp`.

    The task's small files are frozen when the stage is made, so that editing them meanwhile changes no score.
    """

    def __init__(self, folder: TaskFolder, scratch: Path, made: Path | None = None) -> None:
        """`made` is the workspace in which the set-up ran."""
        self.folder = folder
        self.scratch = scratch
        self._made = made
        self._task = folder.task
        self._workspaces: list[Workspace] = []
        self._worker: int | None = None
        frozen = scratch / "frozen"
        frozen.mkdir(parents=True)
        self.nodes = {
            path: self._node(path, entry, f"{frozen}/{number}")
            for number, (path, entry) in enumerate(folder.entries.items())
            if entry.group != EDIT
        }
        self._variables = step_variables(self._task.sandbox, folder.root, self._environment())
        unseen = (entry.source for entry in folder.entries.values() if entry.group not in (PUBLIC, EDIT))
        self.image = self._task.sandbox.image_in(folder.root, [*unseen, *folder.secrets, *folder.ignored])
        self._tools = self._reach([])
        commands = [*self._task.score.commands, self._task.proposer_command]
        self._installs = editable_installs(self._reach(commands))
        # Steps come by the thousand, and differ little.
        self.tree, self._access = functools.cache(self._tree), functools.cache(self._find_access)

    def for_worker(self, name: str, number: int, variables: Mapping[str, str]) -> "Stage":
        """The same frozen files, with workspaces of its own."""
        own = copy.copy(self)
        own.scratch = self.scratch / name
        own._workspaces = []
        own._worker = number
        own._variables = {**self._variables, **variables}
        own.scratch.mkdir()
        return own

    def workspace(self, name: str) -> Workspace:
        workspace = Workspace(self.scratch / name)
        self._workspaces.append(workspace)
        return workspace

    def check_room(self) -> None:
        """A step that failed on a full disk is not to blame, unless it filled the disk itself."""
        if shutil.disk_usage(self.scratch).free < ROOM:
            for workspace in self._workspaces:
                workspace.lay({})
            if shutil.disk_usage(self.scratch).free < ROOM:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.scratch))

    def step(
        self,
        workspace: Workspace,
        sight: Sight,
        command: str,
        env: Mapping[str, str],
        seconds: float,
        granted: tuple[str, ...] = (),
    ) -> Step:
        """`granted` are folders of Assay's own that the step may read."""
        root = workspace.root
        limits = self._task.sandbox
        read, hide, sealed = self._access(sight, command, granted)
        variables = own_folders(root) | self._variables
        imports = self._import_path(root)
        if imports:
            variables["PYTHONPATH"] = os.pathsep.join(imports)
        variables["PATH"] = os.pathsep.join(self._redirected(self._variables["PATH"], root))
        return Step(
            command,
            cwd=f"{root}/task",
            env={**variables, **env},
            read=read,
            write=(root,),
            hide=hide,
            sealed=sealed,
            network=limits.network,
            devices=True,
            seconds=seconds,
            memory_mb=limits.memory,
            worker=self._worker,
            image=self.image,
        )

    def linked_data(self, groups: Collection[str]) -> dict[str, str]:
        """The data that steps read where it lies, by name, with its real path."""
        found = {path: os.path.realpath(path) for path in self._task.sandbox.paths(self.folder.root)}
        found = found if PUBLIC in groups else {}
        found |= {path: path for path, group in self.folder.outside.items() if group in groups}
        for path, node in self.nodes.items():
            entry = self.folder.entries[path]
            if isinstance(node, Link) and os.path.isabs(node.target) and entry.group in groups:
                found[path] = node.target
        return found

    def _reach(self, commands: list[str]) -> set[str]:
        """In an image, the programs are the image's, but for an environment that the set-up made."""
        if not self.image:
            return toolchain.reach(commands, self._variables["PATH"])
        return {self._variables["VIRTUAL_ENV"]} if "VIRTUAL_ENV" in self._variables else set()

    def _local(self, real: str) -> str | None:
        return self.folder.local(real, self._made and self._made / "task")

    def _node(self, path: str, entry: Entry, frozen: str) -> Node:
        if entry.kind == "file":
            return Copy(shutil.copy2(entry.source, frozen))
        if entry.kind == "folder":
            return Folder()
        real = os.path.realpath(entry.source)
        if entry.kind == "symlink" and (target := self._local(real)):
            return Link(os.path.relpath(target, os.path.dirname(path) or "."))
        # A stray link to the home folder, or to a parent of the task, must not open all of it.
        wide = any(inner.is_relative_to(real) for inner in (Path.home().resolve(), self.folder.root))
        return Link("unlisted-in-sandbox.read" if wide else real)

    def _tree(self, sight: Sight, setting_up: bool = False) -> Tree:
        entries = self.folder.entries
        tree: dict[str, Node] = dict.fromkeys(("task", "home", "tmp"), Folder())
        tree |= {f"task/{path}": node for path, node in self.nodes.items() if entries[path].group in sight}
        for path, node in self.nodes.items() if SPOILED_HOLDOUT in sight else ():
            if entries[path].group in (HOLDOUT, HOLDOUT_PRIVATE):
                tree[f"task/{path}"] = node if isinstance(node, Folder) else File(SPOILED)
        shown = [*self._task.sandbox.paths(self.folder.root), *self.folder.outside]
        hidden = [path for path, group in self.folder.outside.items() if group not in sight]
        hidden += self.folder.secrets
        tree |= home_tree(self._made, shown, hidden, setting_up, bool(self.image))
        for target, module in self._installs:
            if module and (inside := self._local(target)):
                link = f"imports/{module.replace('.', '/')}{'.py' * inside.endswith('.py')}"
                tree[link] = Link(os.path.relpath(f"task/{inside}", os.path.dirname(link)))
        return tree

    def _environment(self) -> str | None:
        """The task's own virtual environment or, for `uv run`, that of the project around it."""
        for name in (".venv", "venv"):
            node = self.nodes.get(name)
            if isinstance(node, Link) and os.path.exists(f"{node.target}/pyvenv.cfg"):
                is_made = self._made and Path(node.target).is_relative_to(self._made.resolve())
                if is_made or not self._task.sandbox.image:
                    return node.target
        if not self._task.sandbox.image and any(
            re.search(r"\buv run\b", command) for command in self._task.score.commands
        ):
            around = (folder / ".venv" for folder in self.folder.root.parents)
            return next((str(venv.resolve()) for venv in around if (venv / "pyvenv.cfg").exists()), None)
        return None

    def _redirected(self, search_path: str, root: str) -> list[str]:
        """Folders of the task on a search path stand for the step's own copies."""
        return [
            f"{root}/task/{inside}" if (inside := self._copied(path)) else path
            for path in search_path.split(":")
        ]

    def _copied(self, path: str) -> str | None:
        inside = self._local(path) if os.path.isabs(path) else None
        if inside == "." or inside in self.folder.entries:
            return inside
        return None

    def _import_path(self, root: str) -> list[str]:
        inside = [(self._local(target), module) for target, module in self._installs]
        found = [f"{root}/imports" if module else f"{root}/task/{path}" for path, module in inside if path]
        given = self._variables.get("PYTHONPATH")
        if given:
            found = self._redirected(given, root) + found
        return list(dict.fromkeys(found))

    def _find_access(self, sight: Sight, command: str, granted: tuple[str, ...]) -> Visibility:
        folder = self.folder
        entries = folder.entries.values()
        unseen = {*(entry.group for entry in entries), *folder.outside.values()} - sight
        kept = [entry.source for entry in entries if entry.group in unseen - {EDIT}]
        editable = [entry.source for entry in entries if entry.group == EDIT]
        tools = self._reach([command]) if command else self._tools
        installed = [target for target, _ in self._installs if not self._local(target)]
        return decide_visibility(
            folder.root,
            self.scratch.parent,
            tools=[path for path in tools if not self._copied(path) or os.path.isfile(path)],
            shown=[*self.linked_data(sight).values(), *map(str, made_at_home(self._made)), *installed],
            kept=[*kept, *self.linked_data(unseen).values()],
            secrets=folder.secrets,
            hidden=[*folder.ignored, *editable, str(folder.root)],
            granted=[*self.linked_data(sight - OPEN).values(), *granted],
        )
