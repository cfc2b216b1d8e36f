"""Running a registration: the experiment, its control and the probes, each in a fresh sandbox."""

import hashlib

from assay.audit.events import Arm, ExperimentRun, Measured
from assay.audit.results import scripts_of
from assay.audit.rules.facts import ARMS, Attempt, RecordedRun
from assay.audit.rules.probes import COMMAND, LiteralChange, changes
from assay.audit.work.opening import OpenAudit
from assay.files import Files, texts
from assay.sandbox import repeated
from assay.sandbox.files.workspace import Folder
from assay.sandbox.hints import explain
from assay.text.metrics import NoScore, OutputReading

LARGEST = 1e100


def measure(audit: OpenAudit, attempt: Attempt) -> None:
    """Goes on from the runs on record, so that an interruption draws no new luck."""
    promise = attempt.promise
    scripts = scripts_of(audit.job.ledger, attempt)
    for index in range(attempt.seeds):
        for arm in ARMS:
            if len(attempt.values(arm)) <= index and _run(audit, attempt, scripts, arm, index).failure:
                return
    probed = sum(bool(run.changed) for run in attempt.runs)
    for change in changes(attempt, {**texts(scripts), COMMAND: promise.command})[probed:]:
        _run(audit, attempt, scripts, change.arm, 0, change)
    audit.add(Measured(attempt=attempt.number))


@repeated
def _run(
    audit: OpenAudit,
    attempt: Attempt,
    scripts: Files,
    arm: Arm,
    index: int,
    change: LiteralChange | None = None,
) -> RecordedRun:
    """The step sees neither the paper nor the prediction, and cannot replace the authors' code or the data."""
    promise = attempt.promise
    audit.seconds_left()
    audit.progress.doing(f"Registration {attempt.number}: running")
    command = change.text if change and change.path == COMMAND else promise.command
    if change and change.path != COMMAND:
        scripts = {**scripts, change.path: scripts[change.path].with_text(change.text)}
    taken = {path.split("/")[0] for path, node in audit.shared.items() if not isinstance(node, Folder)}
    own = {path: file for path, file in scripts.items() if path.split("/")[0] not in taken}
    seed = int.from_bytes(
        hashlib.sha256(f"{audit.record.salt} {attempt.number} {index}".encode()).digest()[:4]
    )
    env = {"ASSAY_SEED": str(seed >> 1), "ASSAY_CONTROL": str(int(arm == "control"))}
    with audit.site.desk({**own, **audit.shared}) as desk:
        outcome = audit.job.sandbox.run(desk.step(command, audit.spec.timeout, env))
        output = outcome.output.replace(str(desk.task), ".")
    value = None
    failure = None if outcome.ok else outcome.cause
    try:
        value = OutputReading().read(outcome.stdout).value(promise.metric) if outcome.ok else None
    except NoScore:
        failure = f"printed no finite number as `{promise.metric}: …`"
    if value and abs(value) > LARGEST:
        value = None
        failure = f"printed a `{promise.metric}` beyond {LARGEST:g}"
    if failure and not change:
        audit.progress.warn(f"Registration {attempt.number}: the {arm} {failure}{explain(output, 'setup')}")
    changed, shift = (change.described, change.shift) if change else (None, 0)
    code = outcome.code if outcome.ended == "exit" else None
    run = ExperimentRun(
        attempt.number, arm, index, seed >> 1, round(outcome.seconds, 3), value, failure, changed, shift, code
    )
    audit.add(run, {"output": output})
    return attempt.runs[-1]
