"""Steps that see the files laid out for them, the user's toolchains and `[sandbox]`, and nothing else of a job.

What becomes of a file in a step's copy:

- Ordinary files, git-ignored or not: Copied once, as they were when `assay run` began.
- A file over 16 MB; a folder with over 1,000 entries or 32 MB; a virtual environment: A read-only link. If it
  is old output that the step must replace, list it under `ignore`.
- What `ignore` names: Left out. Behind a link of yours, or in a folder with over 10,000 entries or 256 MB, it
  is listed but cannot be opened. A pattern that matches nothing gets a warning.
- `__pycache__`, folders with `CACHEDIR.TAG` or `CMakeCache.txt`: Left out, to be rebuilt.
- The task's `.venv` or `venv`, yours or made by `setup`: First on PATH. `uv run` uses it without syncing.
- An editable install (`pip install -e`) of the task: Redirected to the copy, through `PYTHONPATH`.
"""

import functools
import getpass
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from assay.errors import BadInput
from assay.sandbox import Image, Sandbox, Step, repeated
from assay.sandbox.access import within
from assay.sandbox.files import caches, toolchain
from assay.sandbox.files.credentials import credentials_in
from assay.sandbox.files.home import home_tree, made_at_home
from assay.sandbox.files.survey import MAX_COPIED_FILE, Survey, stamp_of
from assay.sandbox.files.workspace import Copy, Folder, Link, Node, Tree, Workspace, remove
from assay.sandbox.hints import explain
from assay.sandbox.spec import SandboxSpec
from assay.sandbox.visibility import decide_visibility

SETUP_SECONDS = 2 * 3600
# Without these, a tool that has all it needs in its cache would first try the network, again and again.
OFFLINE = {"HF_HUB_OFFLINE": "1", "CARGO_NET_OFFLINE": "true"}

_credentials_in = functools.cache(credentials_in)  # a job has many desks, and a folder may be vast


@dataclass(frozen=True)
class Shown(Link):
    """A link to data that is too large to copy, and that the step may read where it lies."""

    hidden: tuple[str, ...] = field(default=(), compare=False, repr=False)  # real paths inside it


def tree_of(source: Path, at: str = "", wanted: Callable[[str], bool] = lambda path: True) -> dict[str, Node]:
    """A file or a folder, placed `at` a path. Links inside it are copied, and open nothing.

    `wanted` is asked about each path inside, a folder's with a slash at its end.
    """
    real = os.path.realpath(source)
    if not os.path.isdir(real):
        return {at or source.name: Copy(real) if os.path.getsize(real) <= MAX_COPIED_FILE else Shown(real)}
    unwanted: set[str] = set()

    def group(path: str) -> str:
        # A group of its own, so that no folder that holds it is shown whole.
        if wanted(path) and os.path.dirname(path.rstrip("/")) not in unwanted:
            return "wanted"
        unwanted.add(path.rstrip("/"))
        return "unwanted"

    tree: dict[str, Node] = {at: Folder()} if at else {}
    for path, entry in Survey(real, group).entries.items():
        nodes: Tree = {"file": Copy(entry.source), "folder": Folder(), "symlink": Link(entry.stamp)}
        if entry.group == "wanted":
            tree[os.path.join(at, path)] = nodes.get(entry.kind) or Shown(entry.source, entry.hidden)
    return tree


def under(folder: str, tree: Tree) -> dict[str, Node]:
    return {f"{folder}/{path}": node for path, node in tree.items()}


def step_variables(limits: SandboxSpec, folder: Path, environment: str | None) -> dict[str, str]:
    """`folder` is the job's, and `environment` the virtual environment to activate."""
    found = toolchain.variables(limits.network, in_image=bool(limits.image))
    found |= dict.fromkeys(("USER", "LOGNAME"), _user_name())
    if not limits.network:
        found |= OFFLINE
    passed = set(limits.env) - caches.replaced_variables(limits.paths(folder))
    found |= {name: os.environ[name] for name in sorted(passed) if name in os.environ}
    # Assay's own interpreter comes last, for machines on which `python` names nothing.
    path = [*os.environ.get("PATH", os.defpath).split(os.pathsep), os.path.dirname(sys.executable)]
    if limits.image:
        path = []  # the back end adds the image's
    if environment:
        path.insert(0, f"{environment}/bin")
        found |= {"VIRTUAL_ENV": environment, "UV_PROJECT_ENVIRONMENT": environment, "UV_NO_SYNC": "1"}
    real = (os.path.realpath(folder) if os.path.isabs(folder) else folder for folder in path)
    return found | {"PATH": os.pathsep.join(dict.fromkeys(real))}


def _user_name() -> str:
    """Programs name their caches by it, and a step cannot ask a directory service."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "user"


def own_folders(root: str) -> dict[str, str]:
    return {"HOME": f"{root}/home", "TMPDIR": f"{root}/tmp", "UV_CACHE_DIR": f"{root}/tmp/uv"}


@dataclass(frozen=True)
class Desk:
    """A workspace that holds `task` (where a step starts), `home` and `tmp`."""

    site: "Site"
    root: Path
    shown: tuple[str, ...]
    hidden: tuple[str, ...]  # inside what is shown

    @property
    def task(self) -> Path:
        return self.root / "task"

    def briefed(self, brief: str) -> dict[str, str]:
        """Writes an agent's brief beside its task, and gives the variable that names it."""
        file = self.root / "brief.md"
        file.write_text(brief, encoding="utf-8", errors="replace")
        return {"ASSAY_BRIEF": str(file)}

    def step(self, command: str, seconds: float, env: Mapping[str, str] | None = None) -> Step:
        site = self.site
        venv = self.task / ".venv"
        # One that a step made counts too, but no link of a step's making opens anything.
        usable = (venv / "pyvenv.cfg").exists() and (
            not venv.is_symlink() or str(venv.resolve()) in self.shown
        )
        variables = step_variables(site.limits, site.folder, str(venv.resolve()) if usable else None)
        # A study's steps have another HOME, and share this one's caches.
        variables.setdefault("HF_HOME", f"{self.root}/home/{caches.HUGGING_FACE}")
        outside = [path for path in variables["PATH"].split(os.pathsep) if not within(path, str(self.root))]
        # An agent may have written the command, so naming a file by its path must not open it.
        programs = [word for word in toolchain.words(command) if "/" not in word]
        tools = set() if site.image else toolchain.reach(programs, os.pathsep.join(outside))
        read, hide, sealed = decide_visibility(
            site.folder, site.scratch, tools=tools, shown=self.shown, kept=site.kept, secrets=self.hidden
        )
        return Step(
            command,
            cwd=str(self.task),
            env={**own_folders(str(self.root)), **variables, **(env or {})},
            read=read,
            write=(str(self.root),),
            hide=hide,
            sealed=sealed,
            network=site.limits.network,
            devices=True,
            computes=True,
            seconds=seconds,
            memory_mb=site.limits.memory,
            image=site.image,
        )


@dataclass(frozen=True)
class Site:
    """`kept` lists real paths that no step sees, even inside a folder that is shown."""

    folder: Path
    limits: SandboxSpec
    scratch: Path
    kept: tuple[str, ...] = ()
    made: Path | None = None

    @property
    def image(self) -> Image | None:
        return self.limits.image_in(self.folder, self.kept)

    @contextmanager
    def desk(self, files: Tree) -> Iterator[Desk]:
        """A fresh workspace with these files in its `task`, removed afterwards. Safe to use from any thread."""
        root = Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            yield self.desk_at(root, files)
        finally:
            remove(root)

    def desk_at(self, root: Path, files: Tree, fresh: bool = True, setting_up: bool = False) -> Desk:
        """A workspace that lasts. Unless `fresh`, it stays as earlier steps left it."""
        listed = self.limits.paths(self.folder)
        tree: dict[str, Node] = dict.fromkeys(("task", "home", "tmp"), Folder())
        if fresh:
            tree |= home_tree(self.made, listed, self.kept, setting_up, bool(self.image))
            Workspace(root).lay(tree | under("task", files))
        large = [node for node in files.values() if isinstance(node, Shown)]
        read = [os.path.realpath(path) for path in listed]
        shown = [*(node.target for node in large), *read, *map(os.path.realpath, made_at_home(self.made))]
        hidden = [path for node in large for path in node.hidden]
        hidden += [path for folder in read for path in _credentials_in(folder) if path not in read]
        return Desk(self, root, tuple(shown), tuple(hidden))

    @repeated
    def set_up(self, command: str, files: Tree, place: Path, sandbox: Sandbox) -> tuple["Site", Tree]:
        """Runs a command once, with network, and again only when it or the files change.

        Returns the site for later steps, and the files as the command left them.
        """
        stamps = [(path, node, _stamp(node)) for path, node in sorted(files.items())]
        image = [sandbox.digest_of(self.image)] if self.image else []
        key = hashlib.sha256(ascii((command, str(place), stamps, *image)).encode()).hexdigest()
        done = place.with_name(f"{place.name}.done")
        if not (place.is_dir() and done.exists() and done.read_text() == key):
            done.unlink(missing_ok=True)
            online = replace(self, limits=self.limits.model_copy(update={"network": True}))
            step = online.desk_at(place, files, setting_up=True).step(command, SETUP_SECONDS)
            certificates = filter(os.path.isfile, toolchain.variables(network=True).values())
            outcome = sandbox.start(step.reading(*map(os.path.realpath, certificates))).wait()
            outcome.raise_if_excused()
            if not outcome.ok:
                raise BadInput(f"{self.folder}: `setup` {outcome.cause}{explain(outcome.output, 'setup')}")
            done.write_text(key)
        shown = {path: node for path, node in files.items() if isinstance(node, Shown)}
        return replace(self, made=place), tree_of(place / "task") | shown


def _stamp(node: Node) -> str:
    return stamp_of(node.source) if isinstance(node, Copy) else ""
