"""Many papers: every audit below a folder, worked, counted and published together."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from assay.audit.folder import AuditFolder
from assay.audit.spec import AUDIT_FILE
from assay.core.ledger import STATE
from assay.errors import AssayError, BadInput
from assay.sandbox.files.credentials import ENVIRONMENT_SIGNS
from assay.sandbox.files.survey import left_out

FAULTS = (AssayError, OSError, sqlite3.Error)  # of one audit, which stop no other


def find_audits(root: Path) -> list[Path]:
    """No list is kept: an audit is wherever its file or its staged logbook is, at any depth and behind links."""
    found = []
    seen = set()
    inputs = set[Path]()
    for folder, folders, files in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if (
            real in seen
            or Path(folder) in inputs
            or any(sign in (*files, *folders) for sign in ENVIRONMENT_SIGNS)
        ):
            folders.clear()
            continue
        seen.add(real)
        if AUDIT_FILE in files or os.path.isdir(f"{folder}/{STATE}/logbook"):
            found.append(Path(folder))
            with suppress(*FAULTS):  # the authors' code may hold an audit.toml, which must not be run
                inputs |= {Path(folder, name) for name in AuditFolder(Path(folder)).inputs}
        folders[:] = sorted(
            name
            for name in folders
            if not left_out(name) and not root.resolve().is_relative_to(Path(folder, name).resolve())
        )
    if not found:
        raise BadInput(f"{root}: no {AUDIT_FILE} is in or below it; `assay audit init PAPER` writes one")
    return found
