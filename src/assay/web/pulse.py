"""A short text that changes whenever a job's page would."""

import zlib
from contextlib import suppress
from pathlib import Path

from assay import jobs
from assay.core.ledger import Ledger
from assay.errors import AssayError


def pulse(folder: Path) -> str:
    folders = [folder]
    with suppress(AssayError):  # the page says what is wrong
        if jobs.kind_of(folder) == "audit":
            from assay.audit.batch import find_audits

            folders = find_audits(folder)
    return str(zlib.crc32(repr(list(map(_progress, folders))).encode()))


def _progress(folder: Path) -> tuple[int, bool] | None:
    with suppress(AssayError), Ledger(folder) as ledger:
        return ledger.latest, ledger.in_use
    return None
