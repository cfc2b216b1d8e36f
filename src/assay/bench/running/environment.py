"""What each task is run in. A task that cannot be run here, by any agent, is found out before an agent is set on it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from assay.bench.benchmark import Needs, Posed
from assay.bench.running.context import BenchContext
from assay.bench.running.plan import BenchPlan, tree_digest
from assay.digests import digest
from assay.errors import AssayError, BadInput
from assay.sandbox.access import gpus, within
from assay.sandbox.files.workspace import Folder, Node, Tree
from assay.sandbox.site import Shown, Site
from assay.text.words import listed


@dataclass(frozen=True)
class Environment:
    site: Site
    posed: Posed
    files: Tree  # all that the agent starts with
    made: Tree  # those of them that `setup` added
    image: str | None  # its digest
    key: str  # changes with what attempts at this task must share


def prepare_all(plan: BenchPlan, context: BenchContext) -> dict[str, Environment | AssayError]:
    """For each task that someone is to attempt: its environment, or why it has none."""
    found: dict[str, Environment | AssayError] = {}
    for name in sorted({turn.task for turn in plan.turns}):
        try:
            found[name] = _prepare(plan, name, context)
        except AssayError as error:
            found[name] = error
    return found


def _prepare(plan: BenchPlan, name: str, context: BenchContext) -> Environment:
    needs = plan.needs[name]
    is_forced = plan.spec.table_of(name).force
    if not is_forced:
        _check_machine(plan, name, context)
        if not plan.spec.setup_of(name):  # the user's own may fetch the data
            _check_data(plan, name, context.data(name), context)
    site = replace(context.site, limits=plan.limits_of(name))
    if site.image:
        context.progress.doing(f"Getting the image of {name}")
    image = context.job.digest_of(site.image)
    posed = plan.tasks[name].pose(context.at(site, {}))
    given = {**plan.files, **context.data(name), **posed.files}
    files: Tree = given
    if needs.setup:
        context.progress.doing(f"Setting up {name}")
        place = context.job.ledger.state / "setup" / name
        place.parent.mkdir(exist_ok=True)
        site, files = site.set_up(needs.setup, given, place, context.job.sandbox)
        files = _with_copies(files, posed.files, context)
        if not is_forced:
            _check_data(plan, name, files, context)
    made = {path: node for path, node in files.items() if path not in given}
    key = digest(plan.tasks[name].key, needs.setup, needs.image, needs.seconds, tree_digest(posed.files))
    return Environment(site, posed, files, made, image, key)


def _with_copies(files: Tree, posed: Tree, context: BenchContext) -> Tree:
    """A set-up leaves what is large read-only, but the task's own files are the agent's to change."""
    copied: dict[str, Node] = dict(files)
    for path, node in files.items():
        if isinstance(node, Shown) and path in posed:
            del copied[path]
            copied |= context.copies(Path(node.target), path)
    return copied


def _check_machine(plan: BenchPlan, name: str, context: BenchContext) -> None:
    needs = plan.needs[name]
    if needs.unsupported:
        raise _lacking(name, f"it needs {needs.unsupported}")
    if needs.gpu and not plan.spec.worker.gpu:
        raise _lacking(name, "it needs a GPU; set `agent.gpu = true`")
    if needs.gpu and not (context.job.sandbox.is_remote or gpus()):
        raise _lacking(name, "it needs a GPU, and this machine shows none")


def _check_data(plan: BenchPlan, name: str, files: Tree, context: BenchContext) -> None:
    given = _data_names(files)
    folder = f"{plan.spec.data}/{name}" if plan.spec.data else f"the folder {name} under `data`"
    for dataset in plan.needs[name].datasets:
        if dataset.is_online and context.has_network:
            continue
        missing = [file for file in dataset.files if file not in given]
        if missing or not given:
            which = f" ({listed(missing)})" if missing else ""
            other_fix = ", or set `sandbox.network = true`" if dataset.is_online else ""
            raise _lacking(
                name, f"the data set {dataset.name}{which} is missing; put it in {folder}{other_fix}"
            )


def _data_names(files: Tree) -> set[str]:
    """Of the files at any depth of the agent's folder `data`."""
    names = set()
    for path, node in files.items():
        if not within(path, "data") or isinstance(node, Folder):
            continue
        names.add(os.path.basename(path))
        if isinstance(node, Shown):
            names |= {file for _, _, inside in os.walk(node.target) for file in inside}
    return names


def _lacking(name: str, cause: str) -> BadInput:
    return BadInput(f"{cause}. To run it all the same, set `force = true` under [task.{name}]")


def describe(needs: Needs, environment: Environment) -> str:
    where = (
        f"in {needs.image} ({environment.image:.19})" if environment.image else "with this machine's programs"
    )
    return f"{where}, after `{needs.setup}`" if needs.setup else where
