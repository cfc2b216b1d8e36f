"""What organisers do to a study. Each act is recorded with its reason."""

import math
import os
from pathlib import Path
from typing import Any

from assay.config import read_seconds
from assay.core.ledger import Ledger
from assay.errors import BadInput
from assay.secrets import Secrets
from assay.shadow.events import FaultNoted, Graded, Intervened, Settled
from assay.shadow.inbox import post
from assay.shadow.planning.protocol import StudyProtocol, freeze, read_protocol, recorded_seal
from assay.shadow.record import StudyRecord

LONGEST = 4_000  # characters


def freeze_study(folder: Path, reason: str | None) -> tuple[StudyProtocol, bool]:
    """The protocol, and whether it was new."""
    protocol = read_protocol(folder)
    with Ledger(folder, Secrets.from_env(os.environ), "shadow") as ledger:
        return protocol, freeze(folder, ledger, protocol, reason)


def intervene(folder: Path, run: str, reason: str, fault: bool, acts: dict[str, Any]) -> None:
    """`acts` may hold `say`, `stop`, and more `time`, `usd` or `gpu_hours`. With none, it only records."""
    with Ledger(folder, kind="shadow") as ledger:
        course = StudyRecord(ledger).course(run)
        seal = recorded_seal(ledger)
    acts = {key: value for key, value in acts.items() if value is not None and value is not False}
    _check_text("--reason", reason)
    if "time" in acts:
        acts["time"] = read_seconds("--time", acts["time"])
    if not all(0 < acts.get(key, 1) < math.inf for key in ("usd", "gpu_hours")):
        raise BadInput("--usd and --gpu-hours add to a budget; give a number above 0")
    if "usd" in acts and course.limits.usd is None:
        raise BadInput(f"{course.name} has no limit on money to raise")
    if "say" in acts:
        _check_text("--say", acts["say"])
        masked = seal.scrub(acts["say"], figures=True)
        if masked != acts["say"]:
            raise BadInput(f"--say draws on the original; reword what is masked here: {masked}")
    if fault and acts:
        raise BadInput("--fault only records; change the run in a second command")
    if "stop" in acts and (len(acts) > 1 or course.end):
        raise BadInput(
            f"{course.name} has ended already" if course.end else "--stop goes with no other change"
        )
    intervention = Intervened(reason, "organiser", run=course.name, **acts)
    if course.end and intervention.reopens:
        if course.all(Graded):
            raise BadInput(
                f"{course.name} has been reviewed, so it cannot be reopened; add a run with `runs`"
            )
        short = course.end.why
        if short in ("time", "usd") and short not in acts:
            raise BadInput(f"{course.name} has used up its budget; grant more with --{short}")
    post(folder, FaultNoted(reason, "organiser", run=course.name) if fault else intervention)


def settle(folder: Path, run: str, outcome: str, happened: bool, reason: str) -> None:
    with Ledger(folder, kind="shadow") as ledger:
        record = StudyRecord(ledger)
    _check_text("--reason", reason)
    if outcome not in record.study.outcomes:
        own = ", ".join(record.study.outcomes) or "none"
        raise BadInput(f"{outcome!r:.60} is not an outcome for organisers to settle; [outcomes] lists {own}")
    post(folder, Settled(outcome, happened, reason, run=record.course(run).name))


def _check_text(option: str, text: str) -> None:
    if not 0 < len(text.strip()) <= LONGEST:
        raise BadInput(f"{option} takes from 1 to {LONGEST:,} characters")


def tell(folder: Path, text: str) -> None:
    """An intervention in each run that has begun and not ended."""
    with Ledger(folder, kind="shadow") as ledger:
        names = [name for name, course in StudyRecord(ledger).courses.items() if not course.end]
    if not names:
        raise BadInput(f"{folder}: no run is under way; `assay shadow intervene --say` can reopen one")
    for name in names:
        intervene(folder, name, "said with `assay tell`", False, {"say": text})
