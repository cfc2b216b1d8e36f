"""Changing several of the user's files, all or nothing.

A journal in `.assay/` holds each file as it was and as it is to be, from before the first change until after
the last. Whatever cuts the work short, `undo` can then put back what was changed. It loads no large library.
"""

import json
import os
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple, Self

from assay.core.ledger import STATE
from assay.errors import AssayError
from assay.files import File, folders_above
from assay.text.line_merge import Conflict, distance, merge_file

JOURNAL = f"{STATE}/applying.json"
DRAFT = ".assay-draft-{}"


class Saved(NamedTuple):
    """A file as the journal holds it."""

    text: str
    mode: int

    @property
    def file(self) -> File:
        return File(self.text.encode(errors="surrogateescape"))


Side = dict[str, Saved | None]  # None: there is no such file


@dataclass(frozen=True)
class UndoLog:
    number: int  # the try that is being written
    after: int  # the ledger's last event when that began
    old: Side
    new: Side
    folders: dict[str, int]  # those around and under the old files, with their modes

    @classmethod
    def plan(cls, root: Path, changes: Mapping[str, File | None], number: int, after: int) -> Self:
        old = {path: _read(root, path) for path in changes}
        new = {path: _saved(file, old[path]) for path, file in changes.items()}
        places = {place for path in changes for place in (*folders_above(path), *_tree(root, path))}
        folders = {place: _mode(root, place) for place in sorted(places) if _is_folder(root, place)}
        return cls(number, after, old, new, folders)

    @classmethod
    def load(cls, root: Path) -> Self | None:
        try:
            table = json.loads((root / JOURNAL).read_bytes())
            for side in ("old", "new"):
                table[side] = {path: saved and Saved(*saved) for path, saved in table[side].items()}
            journal = cls(**table)
        except FileNotFoundError:
            return None
        except (ValueError, TypeError, KeyError, AttributeError):
            journal = None
        if journal is None or not all(map(_is_inside, (*journal.old, *journal.new, *journal.folders))):
            raise AssayError(
                f"{root / JOURNAL}: is damaged; remove it, and check your files against `assay diff`"
            )
        return journal

    def save(self, root: Path) -> None:
        draft = (root / JOURNAL).with_suffix(".new")
        _write(draft, Saved(json.dumps(asdict(self)), 0o600))
        draft.replace(root / JOURNAL)
        _sync([draft.parent])


def is_unfinished(root: Path) -> bool:
    return os.path.exists(root / JOURNAL)


def write(root: Path, journal: UndoLog) -> None:
    """If it fails, the folder is as it was. If not, the journal stays until `close`."""
    try:
        journal.save(root)
        _change(root, journal.old, journal.new, strict=True)
        _prune(root, journal.new, keep=())
    except BaseException:
        undo(root, journal)
        close(root)
        raise


def undo(root: Path, journal: UndoLog) -> None:
    """Takes back what the journal has written. Edits that the user has made since stay."""
    for index, path in enumerate(journal.old):
        for folder in ("", *folders_above(path)):
            if _is_folder(root, folder) and os.path.lexists(root / folder / DRAFT.format(index)):
                os.unlink(root / folder / DRAFT.format(index))
    gone = [folder for folder in journal.folders if not _is_folder(root, folder)]
    before = dict(journal.new)
    after = dict(journal.old)
    for path, old in journal.old.items():
        current = _read(root, path)
        new = journal.new[path]
        if old and new and current and current.text not in (old.text, new.text):
            before[path] = current
            after[path] = _without_change(current, old, new)
    _change(root, before, after, strict=False)
    _prune(root, journal.old, keep=journal.folders)
    for folder in gone:
        if _is_folder(root, os.path.dirname(folder)) and not os.path.lexists(root / folder):
            (root / folder).mkdir()
        if _is_folder(root, folder):
            (root / folder).chmod(journal.folders[folder])


def close(root: Path) -> None:
    (root / JOURNAL).with_suffix(".new").unlink(missing_ok=True)
    (root / JOURNAL).unlink(missing_ok=True)


def read_plain(root: Path, path: str) -> File | None:
    """None unless it is a plain file that no link leads to."""
    if stat.S_ISREG(_kind(root, path)):
        return File.read(root / path)
    return None


def obstacles(root: Path, path: str, changes: Mapping[str, object]) -> list[str]:
    """What stands in the way of a file at this path, and is not among the files that are to change."""
    places = [*folders_above(path), *_tree(root, path)]
    found = []
    for place in places:
        kind = _kind(root, place)
        if kind and not stat.S_ISDIR(kind) and not (stat.S_ISREG(kind) and place in changes):
            found.append(place)
    return found


def _without_change(edited: Saved, old: Saved, new: Saved) -> Saved:
    """A file that the user edited after a kill, which may have come before or after that file was written."""
    if distance(new.file, edited.file) < distance(old.file, edited.file):
        with suppress(Conflict):
            merged = merge_file(new.file, old.file, edited.file)
            assert merged
            return Saved(merged.text, old.mode)
    return edited


def _change(root: Path, before: Side, after: Side, strict: bool) -> None:
    """Changes the files that are as `before` has them. With `strict`, all must be.

    Every draft is written first, so a full disk or a closed folder shows before any file has changed.
    """
    due = {path: saved for path, saved in after.items() if _holds(root, path, before[path])}
    due = {path: saved for path, saved in due.items() if not saved or not obstacles(root, path, due)}
    drafts = {}
    for index, path in enumerate(after):
        saved = due.get(path)
        if saved:
            drafts[path] = _nearest_folder(root, path) / DRAFT.format(index)
            _write(drafts[path], saved)
    for path in after if strict else ():
        if path not in due or not _holds(root, path, before[path]):
            raise AssayError(f"nothing was written: {path} changed meanwhile; apply again")
    for path in due.keys() - drafts.keys():
        (root / path).unlink()
    for path, draft in drafts.items():
        if _is_folder(root, path):
            for folder in reversed(_tree(root, path)):
                (root / folder).rmdir()
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(root / path)
    _sync({_nearest_folder(root, path) for path in due})


def _prune(root: Path, side: Side, keep: Iterable[str]) -> None:
    """Removes the folders that lost their last file."""
    emptied = {folder for path, saved in side.items() if not saved for folder in folders_above(path)}
    for folder in sorted(emptied.difference(keep), reverse=True):
        if _is_folder(root, folder):
            with suppress(OSError):
                (root / folder).rmdir()


def _saved(file: File | None, old: Saved | None) -> Saved | None:
    """With the permissions of the file that it replaces."""
    if file is None:
        return None
    mode = old.mode if old else 0o644
    if not file.executable:
        mode &= ~0o111
    elif not mode & 0o100:
        mode |= 0o100 | (mode & 0o444) >> 2
    return Saved(file.text, mode)


def _read(root: Path, path: str) -> Saved | None:
    file = read_plain(root, path)
    return file and Saved(file.text, _mode(root, path))


def _holds(root: Path, path: str, saved: Saved | None) -> bool:
    """By content, since some file systems keep no modes."""
    found = _read(root, path)
    if found is None or saved is None:
        return found is saved
    return found.text == saved.text


def _write(path: Path, saved: Saved) -> None:
    path.unlink(missing_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(saved.file.content)
        file.flush()
        os.fchmod(file.fileno(), saved.mode)
        os.fsync(file.fileno())


def _sync(folders: Iterable[Path]) -> None:
    """So that the new names outlast a power cut, where the file system offers that."""
    for folder in folders:
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _kind(root: Path, path: str) -> int:
    """Its `st_mode`, without following any link; 0 if nothing is there."""
    try:
        if all(stat.S_ISDIR(os.lstat(root / folder).st_mode) for folder in folders_above(path)):
            return os.lstat(root / path).st_mode
    except FileNotFoundError:
        pass
    return 0


def _mode(root: Path, path: str) -> int:
    return stat.S_IMODE(_kind(root, path))


def _is_folder(root: Path, path: str) -> bool:
    return stat.S_ISDIR(_kind(root, path))


def _is_inside(path: str) -> bool:
    return not os.path.isabs(path) and ".." not in path.split("/")


def _nearest_folder(root: Path, path: str) -> Path:
    existing = [folder for folder in folders_above(path) if _is_folder(root, folder)]
    return root / max(existing, key=len, default="")


def _tree(root: Path, path: str) -> list[str]:
    """The path and all that is under it, parents first."""
    found = [path]
    for place in found:
        if _is_folder(root, place):
            found += [f"{place}/{name}" for name in sorted(os.listdir(root / place))]
    return found
