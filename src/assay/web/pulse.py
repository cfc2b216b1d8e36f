"""A short text that changes whenever a job's page would."""

from pathlib import Path

from assay.errors import AssayError
from assay.ledger import Ledger


def pulse(folder: Path, kind: str) -> str:
    folders = [folder]
    if kind == "audit":
        from assay.audit.lane import find_audits

        folders = find_audits(folder)
    return " ".join(map(_of, folders))


def _of(folder: Path) -> str:
    try:
        with Ledger(folder) as ledger:
            return f"{ledger.latest}{'+' * ledger.in_use}"
    except AssayError:
        return "0"
