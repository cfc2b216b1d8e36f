"""What is known of a judge, to go with each of its answers."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from assay.core.ledger import Ledger
from assay.errors import BadInput
from assay.judges.question import A, Question
from assay.judges.spec import JudgeSpec
from assay.models.spec import split_model
from assay.text.words import count

CALIBRATION = "calibration"

_FAMILIES = {
    "claude": r"claude|\b(opus|sonnet|haiku)\b",
    "gpt": r"gpt|codex|\bo\d\b",
    "gemini": r"gemini|gemma",
    "mistral": r"(mis|mix|minis|magis|codes|devs)tral",
    "deepseek": r"deepseek",
    "qwen": r"qwen|qwq",
    "llama": r"llama",
}


def family(model: str) -> str:
    """By the model's name, since one provider may serve many families."""
    name = split_model(model)[1].lower().rpartition("/")[2]
    known = (family for family, pattern in _FAMILIES.items() if re.search(pattern, name))
    return next(known, re.split("[^a-z]", name)[0] or name)


def stored_calibration(state: Path, fingerprint: str) -> dict[str, Any] | None:
    """The latest. Reading needs no lock."""
    events = []
    with suppress(BadInput), Ledger(state.parent) as ledger:  # there may be no ledger yet
        events = list(ledger.events(CALIBRATION, every_job=True, where={"fingerprint": fingerprint}))
    return events[-1].data if events else None


def note(
    judge: JudgeSpec, question: Question[A], answers: str, state: Path, writer: str | None
) -> dict[str, Any]:
    """`answers` names what the question yields, such as "verdicts"."""
    fingerprint = question.fingerprint(judge)
    calibration = stored_calibration(state, fingerprint)
    shares_family = writer is not None and family(writer) == family(judge.model)
    standing = _standing(calibration) if calibration else "are uncalibrated"
    kin = "; it shares a model family with the writer, and may favour its text" if shares_family else ""
    return {
        "name": judge.called,
        "model": judge.model,
        "fingerprint": fingerprint,
        "calibration": calibration,
        "shares_family": shares_family,
        "text": f"The {answers} of {judge.called} {standing}{kin}.",
    }


def _standing(found: dict[str, Any]) -> str:
    (low, high), kappa = found["intervals"]["accuracy"], found["intervals"]["kappa"]
    parts = [
        f"matched the labels {found['accuracy']:.0%} of the time (95% interval {low:.0%} to {high:.0%}) "
        f"on {count(found['items'], 'item')}"
    ]
    if found["failed"]:
        parts.append(f"leaving out {count(found['failed'], 'failed answer')}")
    if found["basis"] == "recorded":
        parts.append("in predictions that Assay did not see made")
    chance = "which is not shown to beat chance"
    parts.append(f"with kappa {found['kappa']:.2f}" if kappa and kappa[0] > 0 else chance)
    return ", ".join(parts)
