"""`assay apply`: writing a version into the user's folder, without losing anything that is there."""

import os
import tempfile
from pathlib import Path

from assay.errors import AssayError
from assay.files import File
from assay.ledger import Ledger
from assay.ledger.versions import Versions
from assay.loop.history import History
from assay.loop.reading import chosen, version_of
from assay.loop.status import open_ledger
from assay.secrets import Secrets


def apply(folder: Path, number: int | None = None) -> tuple[int, list[str]]:
    """Writes the best, or a try, all or nothing. Returns its number and the files that changed."""
    with open_ledger(folder), Ledger(folder, Secrets()) as ledger:
        history, versions = History.of(ledger), Versions(ledger.state)
        tried = chosen(history, number)
        wanted = versions.load(version_of(tried))
        # What the folder has held is on record, so writing over that loses nothing.
        events = (*ledger.events("apply"), *ledger.events("try", where={"by_hand": True}))
        held = {history.tries[0].version, *(event.data["version"] for event in events)} - {""}
        known = [versions.load(version) for version in held]
        changes: dict[str, File | None] = {}
        conflicts = []
        for path in sorted({*wanted, *(path for files in known for path in files)}):
            before = {_content(files.get(path)) for files in known}
            place, file = folder.resolve() / path, wanted.get(path)
            plain = place.resolve() == place and (place.is_file() or not place.exists())
            current = File.read(place) if plain and place.exists() else None
            if plain and _content(current) in {*before, _content(file)}:
                changes |= {} if current == file else {path: file}
            elif before != {_content(file)}:  # else no try touched it, and the user's edit stands
                conflicts.append(path)
        if conflicts:
            raise AssayError(
                f"nothing was written: you have edited {', '.join(conflicts)} since the run began. "
                "Merge `assay diff` into your edits, or set them aside and apply again"
            )
        ledger.add("apply", {"try": tried.number, "version": tried.version})
        for path, file in changes.items():
            _write(folder / path, file)
        return tried.number, list(changes)


def _content(file: File | None) -> bytes | None:
    return None if file is None else file.content


def _write(path: Path, file: File | None) -> None:
    if file is None:
        path.unlink()
        return
    mode = path.stat().st_mode & 0o666 if path.exists() else 0o644
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as beside:
        (draft := Path(beside, path.name)).write_bytes(file.content)
        draft.chmod(mode | ((mode & 0o444) >> 2 if file.executable else 0))
        os.replace(draft, path)
