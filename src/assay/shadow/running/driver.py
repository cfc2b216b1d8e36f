"""`assay shadow run`: opening each run that has not ended, and keeping the ledger current meanwhile."""

import os
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from assay.agents import open_agent
from assay.core.context import JobContext, open_job
from assay.core.workers import Pool
from assay.errors import AssayError
from assay.judges import JudgeSpec, open_judge
from assay.models import Wallet
from assay.progress import Progress
from assay.sandbox import Sandbox
from assay.sandbox.site import Site
from assay.shadow import inbox
from assay.shadow.events import RunOpened, RunPaused
from assay.shadow.planning import materials
from assay.shadow.planning.protocol import freeze, read_protocol, recorded_seal
from assay.shadow.planning.spec import Arm, Study
from assay.shadow.record import StudyRecord
from assay.shadow.running.run import OpenRun, StudyHost, workspace_of
from assay.shadow.running.supervisor import RunSupervisor
from assay.shadow.running.transcripts import logs_in
from assay.text.words import duration

INBOX_SECONDS = 0.2


def run_study(folder: Path, sandbox: str, progress: Progress) -> None:
    """A run that cannot go on is paused, and the others go on; the causes are raised at the end."""
    protocol = read_protocol(folder)
    study = protocol.study
    with open_job(folder, "shadow", sandbox, has_images=study.has_images) as job:
        folder = job.folder
        ledger = job.ledger
        site = _open_site(job, study)
        _check_ready(job, site, study)
        if freeze(folder, ledger, protocol, None):
            progress.say(f"Froze the protocol as {protocol.digest[:16]}.")
        host = StudyHost(job, StudyRecord(ledger), recorded_seal(ledger), site, progress)
        faults = _supervise_all(host, min(study.workers, len(study.runs)), progress)
    if faults:
        raise AssayError(
            "".join(f"{name} is paused: {cause}\n" for name, cause in faults.items())
            + "A paused run's clock stands still. Fix the cause, and run the same command to resume."
        )


def _open_site(job: JobContext, study: Study) -> Site:
    logs = logs_in(job.folder)  # raw, and of every run
    logs.mkdir(mode=0o700, exist_ok=True)
    kept = (*materials.sealed_paths(job.folder, study), os.path.realpath(logs))
    return Site(job.folder, study.sandbox, job.scratch, kept)


def _check_ready(job: JobContext, site: Site, study: Study) -> None:
    """A missing program, key, price or image should show now, and not when the second run begins next week."""
    wallet = Wallet(study.budget.usd)
    secrets = job.secrets
    for arm in study.arms.values():
        with open_agent(arm, job.sandbox, wallet, secrets, lambda call: None):
            pass
    if isinstance(study.reviewer, JudgeSpec):
        with open_judge(study.reviewer, wallet, secrets, lambda call: None):
            pass
    job.digest_of(site.image)
    for reviewer in study.command_reviewers:
        job.digest_of(replace(site, limits=reviewer.sandbox).image)
        for name in reviewer.sandbox.env:
            if name not in os.environ:
                raise AssayError(f"a reviewer's `sandbox.env` lists {name}, which is not set; export it")


def _supervise_all(host: StudyHost, workers: int, progress: Progress) -> dict[str, str]:
    """The paused runs, and why. An organiser may reopen a run at any time."""
    pool: Pool[str] = Pool(workers, keep_caller_free=True)
    paused: dict[str, str] = {}

    def note_end(name: str, cause: str | None) -> None:
        if cause:
            paused[name] = cause

    try:
        with host.job.attended(tick=host.tick):
            while True:
                inbox.collect(host.job.ledger, host.add)
                if host.job.asked_to_stop.is_set():
                    return paused
                for name in host.record.study.runs:
                    course = host.record.courses.get(name)
                    is_due = name not in (*pool.under_way, *paused) and not (course and course.end)
                    if is_due and len(pool.under_way) < workers:
                        pool.submit(
                            name, partial(_supervise, host, name, workers, progress), partial(note_end, name)
                        )
                if not pool.under_way:
                    return paused
                pool.collect(INBOX_SECONDS)
    finally:
        pool.abandon()  # each run records its own pause


def _supervise(host: StudyHost, name: str, workers: int, progress: Progress) -> str | None:
    """Why the run had to pause, if it did."""
    if host.job.stopping.is_set():
        return None
    job = host.job
    run = _open(host, name, workers)
    cause = None
    progress.doing(f"Running {', '.join(host.open_runs.copy())}")
    try:
        with ExitStack() as stack:
            stack.enter_context(run.clock.watching_for_pauses())
            paying = run.wallet, job.secrets, run.record_call
            agent = stack.enter_context(open_agent(run.study.arms[run.course.arm], job.sandbox, *paying))
            reviewer = run.study.reviewer
            judge = (
                stack.enter_context(open_judge(reviewer, *paying))
                if isinstance(reviewer, JudgeSpec)
                else None
            )
            RunSupervisor(run, agent, judge).supervise()
    except AssayError as error:
        cause = str(error)
        run.fault(f"the run was paused: {cause}")
    finally:
        with host.lock:
            if run.course.is_open:
                run.add(RunPaused())
            del host.open_runs[name]
    state = f"ended ({run.course.end.why})" if run.course.end else "paused"
    progress.say(f"{name} {state} at {duration(run.course.t)}.")
    return cause


def _open(host: StudyHost, name: str, workers: int) -> OpenRun:
    study = host.record.study
    folder = host.site.folder
    before = host.record.courses.get(name)
    root = workspace_of(folder, name)
    was_killed = bool(before and before.is_open)
    is_there = bool(before) and (root / "task").is_dir()
    desk = host.site.desk_at(root, materials.starting_files(folder, study), fresh=not is_there)
    run = OpenRun(host, name, desk, _opening(host, study.runs[name], workers))
    if was_killed:
        run.fault("Assay was killed, or the machine went down; what was under way was cut short")
    if before and not is_there:
        run.fault("the workspace was gone, and was laid out afresh")
    return run


def exposure_of(study: Study, arm: Arm, sandbox: Sandbox) -> list[str]:
    """The ways in which the arm's agent could reach the original."""
    unenforced = sandbox.unenforced(door=bool(arm.agent or arm.model))
    exposure = {
        "the network was open": study.sandbox.network or arm.login,
        "a reviewer had the network": any(each.sandbox.network for each in study.command_reviewers),
        "the sandbox could not close the network": any(gap.startswith("network") for gap in unenforced),
        "no sandbox hid its files": any(gap.startswith("files") for gap in unenforced),
    }
    return [way for way in exposure if exposure[way]]


def _opening(host: StudyHost, arm_name: str, workers: int) -> RunOpened:
    study = host.record.study
    sandbox = host.job.sandbox
    arm = study.arms[arm_name]
    unenforced = sandbox.unenforced(door=bool(arm.agent or arm.model))
    ways = exposure_of(study, arm, sandbox)
    opening = RunOpened(arm_name, workers, sandbox.name, unenforced, ways, downtime=0.0)
    opening.image = host.job.digest_of(host.site.image)
    for name, reviewer in study.named_command_reviewers.items():
        digest = host.job.digest_of(replace(host.site, limits=reviewer.sandbox).image)
        if digest:
            opening.reviewer_images[name] = digest
    return opening
