"""Running an agent's experiment for it, so that Assay itself sees the output, the time and the GPU hours."""

import os
import random
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np

from assay.agents.tool.request_socket import ToolRefused, ToolReply
from assay.agents.work import see_through
from assay.core.ledger.store import clip
from assay.sandbox import Outcome, repeated
from assay.sandbox.files import toolchain
from assay.shadow.events import LabRun
from assay.shadow.paper.numbers import values_in
from assay.shadow.running import workspace_files
from assay.shadow.running.background import BackgroundRequest
from assay.shadow.running.run import OpenRun
from assay.text.metrics import OutputReading

SHOWN, NAMED_FILE_BYTES, NAMED_FILES = 30_000, 5_000_000, 100


class LabExperiment(NamedTuple):
    command: str
    folder: str  # inside the workspace
    hypothesis: str | None
    seeds: int
    gpu: bool


def carry_out(run: OpenRun, experiment: LabExperiment, request: BackgroundRequest) -> ToolReply:
    """Once for each seed, until one fails."""
    said = []
    for _ in range(experiment.seeds):
        seed = random.SystemRandom().randrange(2**31)
        outcome = _once(run, experiment, request, seed)
        said += ([f"# seed {seed}"] if experiment.seeds > 1 else []) + [
            clip(outcome.output, SHOWN // experiment.seeds)
        ]
        if not outcome.ok:
            spent = experiment.gpu and not run.left.gpu_hours and outcome.ended == "stopped"
            said.append(f"lab: the experiment {outcome.cause}{': the GPU hours are spent' if spent else ''}")
            return ToolReply("\n".join(filter(None, said)), 1)
    return ToolReply("\n".join(said))


@repeated
def _once(run: OpenRun, experiment: LabExperiment, request: BackgroundRequest, seed: int) -> Outcome:
    def called_off() -> bool:
        return request.called_off() or (experiment.gpu and not run.left.gpu_hours)

    command = f"cd {shlex.quote(f'./{experiment.folder}')} || exit\n{experiment.command}"
    with ExitStack() as held:
        step = held.enter_context(run.step(command, {"ASSAY_SEED": str(seed)}, experiment.gpu))
        if experiment.gpu:
            held.enter_context(_turn_at_gpus(run))
        typed = values_in(_typed(run, experiment))
        outcome = see_through(run.host.job.sandbox.start(step), called_off)
    outcome.raise_if_excused()
    output = outcome.output
    run.look_for_addresses(f"{experiment.command}\n{output}", "an experiment")
    claimed = OutputReading().read(clip(output, SHOWN)).metrics.get("seeds", 0)
    seeds = claimed if 1 <= claimed < 1e9 else None
    ran = LabRun(request.number, experiment.hypothesis, seed, outcome.ok, round(outcome.seconds, 3), seeds)
    # The numbers are kept apart because a long output is clipped.
    printed = np.setdiff1d(values_in([run.host.job.secrets.redact(output)]), typed)
    run.add(ran, {"output": output, "printed": printed.tobytes(), "typed": typed.tobytes()})
    return outcome


@contextmanager
def _turn_at_gpus(run: OpenRun) -> Iterator[None]:
    with run.gpu_turn:
        if not run.left.gpu_hours:
            raise ToolRefused("the GPU hours are spent")
        with run.holding_gpus():
            yield


def _typed(run: OpenRun, experiment: LabExperiment) -> Iterator[str]:
    """The command and the files that it names. To print a number that stands in these measures nothing."""
    yield experiment.command
    task = run.desk.task
    for word in list(dict.fromkeys(toolchain.words(experiment.command)))[:NAMED_FILES]:
        name = os.path.relpath(os.path.join(task, experiment.folder, word), task)
        content = workspace_files.read(task, name, NAMED_FILE_BYTES)
        if content and b"\0" not in content:
            yield content.decode(errors="replace")
