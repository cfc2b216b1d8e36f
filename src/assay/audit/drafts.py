"""Registrations as they lie in a folder: a `claim.toml`, and the scripts beside it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from assay.audit.registration import REGISTRATION_FILE, Registration
from assay.audit.rules.facts import AuditRecord
from assay.config import parse_toml, read_text
from assay.core.ledger.versions import version_id
from assay.errors import BadInput
from assay.files import File, Files
from assay.sandbox.files.survey import Survey, left_out

MAX_FILES, MAX_BYTES = 200, 2 * 2**20


@dataclass(frozen=True)
class Draft:
    registration: Registration
    scripts: Files
    version: str


def unregistered(drafts: dict[str, Draft], record: AuditRecord, equipment: str) -> dict[str, Draft]:
    """Those that are new or changed, and those whose run failed under settings that have changed since."""
    known = {
        attempt.version
        for attempt in record.attempts
        if attempt.retracted or not attempt.failure or attempt.equipment == equipment
    }
    first = {draft.version: inside for inside, draft in reversed(drafts.items())}
    return {
        at: draft for at, draft in drafts.items() if draft.version not in known and first[draft.version] == at
    }


def draft_folders(root: Path, skipped: set[str]) -> Iterator[str]:
    """At any depth, as paths from `root`. Links are not followed, since an agent may have made them."""
    for folder, folders, files in os.walk(root):
        inside = os.path.relpath(folder, root)
        if REGISTRATION_FILE in files:
            yield inside
        folders[:] = sorted(
            name
            for name in folders
            if not left_out(name)
            and inside.count("/") < 20
            and os.path.normpath(f"{inside}/{name}") not in skipped
            and not any(os.path.exists(f"{folder}/{name}/{sign}") for sign in ("pyvenv.cfg", "audit.toml"))
        )


def read_draft(root: Path, inside: str, skipped: set[str], name: str) -> Draft:
    """`name` stands for the registration's file in messages."""

    def wanted(path: str) -> str | None:
        if os.path.normpath(f"{inside}/{path}") in skipped:
            return None
        return "script"

    entries = Survey(str(root / inside), wanted, copied="script").entries
    plain = {path: entry for path, entry in entries.items() if entry.kind in ("file", "large")}
    if REGISTRATION_FILE not in plain:
        raise BadInput(f"{name}: is not a plain file")
    if len(plain) > MAX_FILES or sum(os.path.getsize(entry.source) for entry in plain.values()) > MAX_BYTES:
        raise BadInput(
            f"{name}: its folder is past the limit of {MAX_FILES} files or {MAX_BYTES >> 20} MB; "
            "keep only the scripts there"
        )
    odd = next((path for path in plain if not path.isprintable()), None)
    if odd:
        raise BadInput(f"{name}: the file {odd[:60]!a} beside it has an unusable name")
    registration = parse_toml(name, read_text(root / inside / REGISTRATION_FILE), Registration)
    scripts = {path: File.read(entry.source) for path, entry in plain.items() if path != REGISTRATION_FILE}
    promise = {REGISTRATION_FILE: File(registration.model_dump_json().encode())}
    return Draft(registration, scripts, version_id(scripts | promise))
