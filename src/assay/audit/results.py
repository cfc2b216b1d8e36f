"""Reading an audit back from its ledger."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from assay.audit.rules.facts import Attempt, AuditRecord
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
