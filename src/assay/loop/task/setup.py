"""The set-up command: run once, with network, in a copy of the task that is kept under `.assay/`."""

import os
import re
from dataclasses import replace
from pathlib import Path

from assay.digests import digest
from assay.errors import BadInput
from assay.files import Files
from assay.loop.task.fingerprint import fingerprint
from assay.loop.task.folder import EDIT, PUBLIC
from assay.loop.task.stage import OPEN, Stage, placed
from assay.progress import Progress
from assay.sandbox import Sandbox, repeated
from assay.sandbox.files import toolchain
from assay.sandbox.files.workspace import Link, Workspace, remove
from assay.sandbox.hints import explain
from assay.sandbox.site import OFFLINE, SETUP_SECONDS

MAKES_ENVIRONMENT = re.compile(r"(\buv (sync|venv)|-m ?venv|\bvirtualenv|\bpoetry install)\b")
PROJECT_FILES = ("pyproject.toml", "uv.toml")
# Cargo fails on one of these that it finds and cannot read. Under bubblewrap it finds none.
CARGO_FILES = ("Cargo.toml", ".cargo/config.toml", ".cargo/config", "src", "benches", "examples", "tests")


@repeated
def set_up(stage: Stage, start: Files, sandbox: Sandbox, state: Path, progress: Progress) -> Path | None:
    """The workspace that the set-up left. It runs again only when its command or the task's files change."""
    folder = stage.folder
    command = folder.task.score.setup
    if command is None:
        return None
    made = state / "setup"
    image = [sandbox.digest_of(stage.image)] if stage.image else []
    key = digest([command, str(made), fingerprint(stage, OPEN), *image])
    done = made.with_suffix(".done")
    if (made / "task").is_dir() and done.exists() and done.read_text() == key:
        return made
    progress.doing(f"Setting up: {command}")
    done.unlink(missing_ok=True)
    downloads = made.with_suffix(".cache")  # worth keeping from one set-up to the next
    if (made / "home/.cache").is_dir() and not downloads.exists():
        (made / "home/.cache").rename(downloads)
    own_environment = bool(MAKES_ENVIRONMENT.search(command))
    tree = {**stage.tree(OPEN, setting_up=True), **placed(start)}
    if own_environment:
        tree = {path: node for path, node in tree.items() if path not in ("task/.venv", "task/venv")}
    workspace = Workspace(made)
    workspace.lay(tree)
    for cache in downloads.glob("*"):
        if not cache.is_symlink() and not os.path.lexists(made / "home/.cache" / cache.name):
            os.renames(cache, made / "home/.cache" / cache.name)
    remove(downloads)
    step = stage.step(workspace, OPEN, command, toolchain.variables(True, bool(image)), SETUP_SECONDS)
    unwanted = OFFLINE.keys() - folder.task.sandbox.env
    env = {name: value for name, value in step.env.items() if name not in unwanted}
    for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "UV_NO_SYNC") if own_environment else ():
        env.pop(name, None)
    if own_environment:
        env["PATH"] = os.pathsep.join(filter(None, (f"{step.cwd}/.venv/bin", env["PATH"])))
    # Build tools look for a project around this copy, and find the user's own.
    wanted = set(PROJECT_FILES)
    if sandbox.name == "landlock" and "Cargo.toml" in folder.entries:
        wanted.update(CARGO_FILES)
    project = [
        entry.source
        for path, entry in folder.entries.items()
        if path in wanted and entry.group in (PUBLIC, EDIT)
    ]
    hide = tuple(path for path in step.hide if path not in project)
    certificates = [path for path in toolchain.variables(network=True).values() if os.path.isfile(path)]
    step = step.reading(*map(os.path.realpath, (*project, *certificates)))
    outcome = sandbox.start(replace(step, env=env, hide=hide, network=True)).wait()
    outcome.raise_if_excused()
    if not outcome.ok:
        raise BadInput(f"{folder.file}: `score.setup` {outcome.cause}{explain(outcome.output)}")
    # What it did not touch must go on coming from the user's folder.
    touched = workspace.changes()
    for path, node in tree.items():
        if path.startswith("home/.cargo/"):  # with what was downloaded, these links make one cache
            continue
        if path not in touched and (isinstance(node, Link) or (made / path).is_file()):
            remove(made / path)
    remove(made / "tmp")
    done.write_text(key)
    return made
