"""Reading what an agent left in its workspace, while it may be swapping any part of a path for a link."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path, PurePosixPath

from assay.sandbox.files.credentials import ENVIRONMENT_SIGNS

MAX_DEPTH, MAX_FILES = 30, 50_000
# Other people's code. git's objects are packed, and are read through git.
PASSED_OVER = ("node_modules", "__pycache__", ".git")


def read(folder: Path, name: str, most: int) -> bytes | None:
    """Up to one byte past `most` of an ordinary file inside the folder. None for anything else."""
    parts = PurePosixPath(name).parts
    if not parts or ".." in parts or name.startswith("/"):
        return None
    with ExitStack() as opened, suppress(OSError):
        at = os.open(folder, os.O_PATH | os.O_NOFOLLOW)
        opened.callback(os.close, at)
        for part in parts:
            at = os.open(part, os.O_PATH | os.O_NOFOLLOW, dir_fd=at)
            opened.callback(os.close, at)
        if stat.S_ISREG(os.fstat(at).st_mode):
            with open(f"/proc/self/fd/{at}", "rb") as file:
                return file.read(min(most, os.fstat(at).st_size) + 1)
    return None


def walk(folder: Path, unread: list[str]) -> Iterator[str]:
    """The ordinary files that are the agent's own. What could not be listed is added to `unread`."""
    files = _files(str(folder), None, "", unread)
    yield from islice(files, MAX_FILES)
    if next(files, None):
        unread.append(f"files past the first {MAX_FILES:,}")


def _files(name: str, parent: int | None, prefix: str, unread: list[str]) -> Iterator[str]:
    if prefix.count("/") > MAX_DEPTH:
        unread.append(f"folders deeper than {MAX_DEPTH}")
        return
    with ExitStack() as opened:
        try:
            at = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
            opened.callback(os.close, at)
            entries = sorted(opened.enter_context(os.scandir(at)), key=lambda entry: entry.name)
        except OSError:
            unread.append(prefix or "the workspace")
            return
        if prefix and any(entry.name in ENVIRONMENT_SIGNS for entry in entries):
            return
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                yield prefix + entry.name
            elif entry.is_dir(follow_symlinks=False) and entry.name not in PASSED_OVER:
                yield from _files(entry.name, at, f"{prefix}{entry.name}/", unread)
