"""Reading an audit back from its ledger."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from assay.audit.events import TurnLost, TurnTaken
from assay.audit.rules.facts import Attempt, AuditRecord, Claim
from assay.core.ledger import Ledger
from assay.errors import BadInput
from assay.files import File, Files
from assay.secrets import Secrets


@contextmanager
def open_record(folder: Path, secrets: Secrets | None = None) -> Iterator[tuple[Ledger, AuditRecord]]:
    """With `secrets`, for writing."""
    if secrets:
        with Ledger(folder, kind="audit"):  # a writer would make a ledger where there is none
            pass
    with Ledger(folder, secrets, "audit") as ledger:
        record = AuditRecord.of(ledger)
        if not record.claims:
            raise BadInput(f"{folder}: no claim has been read yet; start with `assay audit run`")
        yield ledger, record


def scripts_of(ledger: Ledger, attempt: Attempt) -> Files:
    contents = ledger.attachments(attempt.event)
    return {path: File(contents.get(path, b""), executable) for path, executable in attempt.scripts.items()}


def transcripts(ledger: Ledger, claim: Claim | None) -> list[dict[str, Any]]:
    """The agent's turns at a claim or, for None, the clean room's, with those that an outage cut."""
    return [
        {
            "ended": turn.ended if isinstance(turn, TurnTaken) else "unavailable",
            "reason": turn.reason,
            "transcript": ledger.attachment(turn.event_id, "transcript").decode(),
        }
        for turn in ledger.read(TurnTaken, TurnLost)
        if isinstance(turn, TurnTaken | TurnLost) and turn.claim == (claim and claim.text)
    ]
