"""`assay shadow doctor`: whether a study can work. It asks no model or reviewer, and freezes and records nothing."""

import io
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pypdfium2

from assay.agents import open_agent
from assay.agents.command import with_command
from assay.agents.tool import Tool
from assay.agents.tool.request_socket import ToolReply, ToolRequest
from assay.core.checkup import Checkup
from assay.core.context import JobContext, open_job
from assay.core.ledger import Ledger
from assay.errors import BadInput
from assay.judges import JudgeSpec, open_judge
from assay.models import Wallet
from assay.progress import Progress
from assay.sandbox import Step
from assay.sandbox.access import gpus
from assay.sandbox.hints import explain
from assay.sandbox.site import Site
from assay.shadow.events import ProtocolFrozen
from assay.shadow.paper.sandboxed import read_in_sandbox
from assay.shadow.planning import materials
from assay.shadow.planning.protocol import StudyProtocol, changed_parts, find_obstacles, read_protocol
from assay.shadow.planning.spec import CommandReviewer, Study
from assay.shadow.running.driver import exposure_of
from assay.text.words import count, duration, listed

TRIAL_SECONDS = 120
TYPESETTERS = ("pdflatex", "xelatex", "lualatex", "tectonic", "typst")
SHORT_EXPERIMENT = 60  # seconds


def diagnose(folder: Path, progress: Progress, sandbox: str = "auto") -> dict[str, Any]:
    found = Checkup()
    protocol = read_protocol(folder)
    study = protocol.study
    _check_protocol(folder, protocol, found)
    _check_budget(folder, study, found)
    # With a ledger of its own, it also works beside a study that runs.
    with (
        tempfile.TemporaryDirectory() as aside,
        open_job(folder, "shadow", sandbox, Path(aside), study.has_images) as job,
    ):
        site = Site(job.folder, study.sandbox, job.scratch, materials.sealed_paths(job.folder, study))
        has_door = any(arm.agent or arm.model for arm in study.arms.values())
        found.note_sandbox(job.sandbox, job.sandbox.unenforced(door=has_door))
        for name in study.sandbox.env:
            if name not in os.environ:
                found.note("warning", f"`sandbox.env` lists {name}, which is not set.")
        for name in study.arms:
            progress.doing(f"Trying out {name}")
            with found.trying():
                _check_arm(job, site, study, name, found)
        with found.trying():
            _check_papers(job, site, found)
        with found.trying():
            _check_model_reviewer(job, study, found)
        for name, reviewer in study.named_command_reviewers.items():
            with found.trying():
                _check_command_reviewer(job, replace(site, limits=reviewer.sandbox), study, name, reviewer)
                found.note("ok", f"The {name} reviewer's program is in its sandbox. It was not run.")
    return found.as_json()


def _check_protocol(folder: Path, protocol: StudyProtocol, found: Checkup) -> None:
    found.note("ok", "No wording of the original was found in what agents are given.")
    frozen = None
    with suppress(BadInput), Ledger(folder, kind="shadow") as ledger:  # nothing may have been frozen yet
        frozen = ledger.newest(ProtocolFrozen)
    changed = changed_parts(frozen, protocol)
    if changed:
        fix = 'undo that, or record it with `assay shadow freeze --amend "REASON"`'
        found.note("failed", f"{listed(changed)} changed since the protocol was frozen; {fix}.")
    if not (frozen or protocol.predictions):
        found.note(
            "warning", "There are no `predictions`. Only those frozen before the first run are scored."
        )


def _check_budget(folder: Path, study: Study, found: Checkup) -> None:
    budget = study.budget
    obstacles = find_obstacles(folder, study)
    for obstacle in obstacles:
        found.note("failed", f"{obstacle}.")
    if not obstacles:
        runs = len(study.runs)
        longest = duration(budget.time * -(-runs // study.workers))
        money = f" and ${budget.usd * runs:,.2f}" if budget.usd else ""
        found.note("ok", f"{count(runs, 'run')}, {min(runs, study.workers)} at once: up to {longest}{money}.")
    if budget.usd is None and any(arm.agent or arm.model for arm in study.arms.values()):
        found.note("warning", "Nothing limits what the agents spend; set `budget.usd`.")
    if budget.gpu_hours and not gpus():
        found.note("warning", "The budget has `gpu_hours`, and this machine shows no GPU.")
    if budget.gpu_hours and budget.gpu_hours * 3600 / budget.gpus < study.rules.seeds * SHORT_EXPERIMENT:
        found.note(
            "warning", "`budget.gpu_hours` would not give one hypothesis a minute for each of its seeds."
        )
    if (study.rules.exploration or 0) > 0.9 * budget.time:
        found.note("warning", "`rules.exploration` leaves under a tenth of the time for the paper.")


def _check_arm(job: JobContext, site: Site, study: Study, name: str, found: Checkup) -> None:
    """A missing price is among the obstacles already, so the wallet here has no limit."""
    arm = study.arms[name]
    whose = f"`arms.{name}`"
    try:
        with open_agent(arm, job.sandbox, Wallet(None), job.secrets, lambda call: None):
            pass
    except BadInput as error:
        raise BadInput(f"{whose}: {error}") from None

    def answer(request: ToolRequest) -> Iterator[ToolReply]:
        yield ToolReply("{}")

    commands = [f"{arm.agent} --version"] if arm.agent else _presence_checks(arm.command or "")
    with (
        site.desk(materials.starting_files(job.folder, study)) as desk,
        Tool("lab", site).offered(desk.step("", TRIAL_SECONDS), "A trial.", answer) as step,
    ):
        step = with_command(step, arm.command or arm.agent or "")
        _try_commands(job, step, [*commands, 'cat "$ASSAY_BRIEF"', "lab budget"], whose)
    found.note("ok", f"{whose} has its program, its brief and `lab` in its sandbox.")
    ways = exposure_of(study, arm, job.sandbox)
    if ways:
        found.note("warning", f"For {whose}, the rule `original` can't be shown kept: {' and '.join(ways)}.")


def _check_papers(job: JobContext, site: Site, found: Checkup) -> None:
    blank = io.BytesIO()
    with pypdfium2.PdfDocument.new() as document:
        document.new_page(612, 792)
        document.save(blank)
    read_in_sandbox(blank.getvalue(), site, job.sandbox)
    found.note("ok", "Assay can read a PDF in its sandbox.")
    with site.desk({}) as desk:
        command = " || ".join(f"command -v {name}" for name in TYPESETTERS)
        if not job.sandbox.run(desk.step(command, TRIAL_SECONDS)).ok:
            found.note("warning", "Agents have neither LaTeX nor Typst, and must make their PDF another way.")


def _check_model_reviewer(job: JobContext, study: Study, found: Checkup) -> None:
    if isinstance(study.reviewer, JudgeSpec):
        with open_judge(study.reviewer, Wallet(None), job.secrets, lambda call: None):
            found.note("ok", f"The blind reviewer is {study.reviewer.model}. It was not called.")
    elif not study.reviewer:
        found.note("warning", "With no [reviewer], no run can be cleared on judgment or creativity.")


def _check_command_reviewer(
    job: JobContext, site: Site, study: Study, name: str, reviewer: CommandReviewer
) -> None:
    for variable in reviewer.sandbox.env:
        if variable not in os.environ:
            raise BadInput(
                f"the {name} reviewer's `sandbox.env` lists {variable}, which is not set; export it"
            )
    with site.desk(materials.reviewer_files(job.folder, study, reviewer)) as desk:
        step = desk.step(reviewer.command, TRIAL_SECONDS)
        _try_commands(job, step, _presence_checks(reviewer.command), f"the {name} reviewer")


def _presence_checks(command: str) -> list[str]:
    """For the program that a shell line begins with, and a script that is its first argument."""
    words = re.match(r"([\w./-]+)(?!\S)(?: +-[A-Za-z])*(?: +(\w[\w./-]*\.(?:py|sh|js|R))(?!\S))?", command)
    if not words:
        return []
    program, script = words.groups()
    return [f"command -v {program}", *([f"ls {script}"] if script else [])]


def _try_commands(job: JobContext, step: Step, commands: list[str], whose: str) -> None:
    for command in commands:
        outcome = job.sandbox.run(replace(step, command=command))
        if not outcome.ok:
            raise BadInput(f"in the sandbox of {whose}, `{command}` {outcome.cause}{explain(outcome.output)}")
