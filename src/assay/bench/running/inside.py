"""Tasks that are done in a folder of their image, such as /app.

Each step is a new container. So that folder is copied out to a desk, and mounted in its old place for every step.
"""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from assay.bench.benchmark import Inside
from assay.bench.running.context import BenchContext, HarnessFailure
from assay.sandbox import Step
from assay.sandbox.backends.containers.docker import Docker
from assay.sandbox.backends.containers.images import ask
from assay.sandbox.hints import tail
from assay.sandbox.site import Desk

COPY_SECONDS = 1800
ROOTS_HOME = {"HOME": "/root"}  # where an image's own scripts expect its tools


def as_root(step: Step) -> Step:
    assert step.image
    return replace(step, image=replace(step.image, is_writable=True))


def workdir_of(context: BenchContext) -> str | None:
    """The WORKDIR of the task's image, where the engine can tell."""
    engine = context.job.sandbox
    image = context.job.digest_of(context.site.image)
    if not (image and isinstance(engine, Docker)):
        return None
    return ask([engine.program, "image", "inspect", "--format", "{{.Config.WorkingDir}}", image])


def fill_desk(desk: Desk, inside: Inside, context: BenchContext) -> None:
    """Adds the image's files. Those that the desk has already stay as they are."""
    theirs = shlex.quote(inside.folder)
    command = f"mkdir -p {theirs} && cp -a . {theirs}/ && cp -a {theirs}/. ."
    outcome = context.run(desk, command, COPY_SECONDS, as_root)
    if not outcome.ok:
        raise HarnessFailure(f"{inside.folder} could not be copied out of the image: {tail(outcome.output)}")


def mounted(step: Step, inside: Inside, folders: Mapping[str, Path], env: Mapping[str, str]) -> Step:
    """The step in the image's folder. `folders` are more to mount, by their paths in the container."""
    copies = {inside.folder: step.cwd} | {path: str(source) for path, source in folders.items()}
    step = as_root(step).writing(*copies)
    return replace(step, cwd=inside.folder, copies=copies, env={**step.env, **inside.env, **env})
