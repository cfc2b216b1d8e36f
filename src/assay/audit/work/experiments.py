"""Running a registration: the experiment and its control on each seed, each in a fresh sandbox."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from assay.agents.work import see_through
from assay.audit.events import Arm, ExperimentRun, Measured
from assay.audit.measuring.rows import MAX_BYTES, BadRows, Rows
from assay.audit.measuring.statistic import LARGEST, value_of
from assay.audit.registration import Experiment
from assay.audit.results import scripts_of
from assay.audit.rules.facts import ARMS, Attempt, Claim
from assay.audit.rules.measurement import misses
from assay.audit.work.opening import OpenAudit
from assay.core.ledger.store import Attachments
from assay.files import Files
from assay.sandbox import repeated
from assay.sandbox.files.workspace import Folder
from assay.sandbox.hints import explain
from assay.text.metrics import NoScore, OutputReading


@dataclass(frozen=True)
class Series:
    """The runs of one attempt. `keep` must add each to `attempt.runs`."""

    audit: OpenAudit
    attempt: Attempt
    scripts: Files
    salt: str  # from which its seeds come
    keep: Callable[[ExperimentRun, Attachments], object]
    called_off: Callable[[], bool] = lambda: False

    def finish(self, claim: Claim) -> bool:
        """Goes on from the runs that are made, so that an interruption draws no new luck. False if one fails."""
        attempt = self.attempt
        for index in range(attempt.seeds):
            for arm in ARMS:
                if len(attempt.runs_of(arm)) <= index and self._run(arm, index).failure:
                    return False
        repeated_seeds = {run.index for run in attempt.runs if run.is_repeat}
        refuted = [miss for miss in misses(attempt, claim, 1) if miss.target.part.of_every_row]
        for index in sorted({miss.values.index(miss.value) for miss in refuted} - repeated_seeds):
            self._run("experiment", index, is_repeat=True)
        return True

    @repeated
    def _run(self, arm: Arm, index: int, is_repeat: bool = False) -> ExperimentRun:
        """The step sees neither the paper nor the prediction, and cannot replace the authors' code or the data."""
        audit = self.audit
        promise = self.attempt.promise
        audit.seconds_left()
        taken = {path.split("/")[0] for path, node in audit.shared.items() if not isinstance(node, Folder)}
        own = {path: file for path, file in self.scripts.items() if path.split("/")[0] not in taken}
        drawn = hashlib.sha256(f"{self.salt} {self.attempt.number} {index}".encode()).digest()
        seed = int.from_bytes(drawn[:4]) >> 1
        with audit.site.desk({**own, **audit.shared}) as desk:
            file = desk.root / "rows"
            env = {
                "ASSAY_SEED": str(seed),
                "ASSAY_CONTROL": str(int(arm == "control")),
                "ASSAY_ROWS": str(file),
            }
            step = desk.step(promise.command, audit.spec.timeout, env)
            outcome = see_through(audit.job.sandbox.start(step), self.called_off)
            outcome.raise_if_disturbed()
            attached: dict[str, str | bytes] = {"output": outcome.output.replace(str(desk.task), ".")}
            code = outcome.code if outcome.ended == "exit" else None
            run = ExperimentRun(
                self.attempt.number, arm, index, seed, round(outcome.seconds, 3), code, is_repeat=is_repeat
            )
            try:
                if not outcome.ok:
                    run.failure = outcome.cause
                elif promise.metric:
                    run.value = _printed(promise.metric, outcome.stdout)
                else:
                    text = audit.job.secrets.redact(_read_rows(file))
                    attached["rows"] = text.encode()
                    _compute(run, promise, Rows(text))
            except BadRows as fault:
                run.failure = str(fault)
        self.keep(run, attached)
        return run


def measure(audit: OpenAudit, attempt: Attempt, claim: Claim) -> None:
    """Its runs are evidence."""

    def keep(run: ExperimentRun, attached: Attachments) -> None:
        audit.add(run, attached)
        if run.failure:
            hint = explain(str((attached or {})["output"]), "setup")
            audit.progress.warn(f"Registration {attempt.number}: the {run.arm} {run.failure}{hint}")

    audit.progress.doing(f"Registration {attempt.number}: running")
    if Series(audit, attempt, scripts_of(audit.job.ledger, attempt), audit.record.salt, keep).finish(claim):
        audit.add(Measured(attempt=attempt.number))


def _printed(metric: str, output: str) -> float:
    try:
        value = OutputReading().read(output).value(metric)
    except NoScore:
        raise BadRows(f"printed no finite number as `{metric}: …`") from None
    if abs(value) > LARGEST:
        raise BadRows(f"printed a `{metric}` beyond {LARGEST:g}")
    return value


def _read_rows(file: Path) -> str:
    """The step has ended, so the file stays what it is seen to be."""
    if file.is_symlink() or not file.is_file():
        raise BadRows("wrote no file at $ASSAY_ROWS")
    if file.stat().st_size > MAX_BYTES:
        raise BadRows(f"wrote more than {MAX_BYTES // 10**6} MB of rows")
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise BadRows(f"wrote rows that cannot be read ({error.strerror})") from None


def _compute(run: ExperimentRun, promise: Experiment, rows: Rows) -> None:
    run.parts = [value_of(part, rows) for part in promise.parts]
    if any(part.of_every_row for part in promise.parts):
        run.ranges = rows.ranges
