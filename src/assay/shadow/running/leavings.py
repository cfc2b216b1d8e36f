"""Reading what an agent left in its workspace, while it may be swapping any part of a path for a link."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath

MAX_DEPTH, MAX_FILES = 30, 50_000
# Other people's code. git's objects are packed, and are read through git.
PASSED_OVER = ("node_modules", "__pycache__", ".git")
ENVIRONMENT_SIGNS = ("pyvenv.cfg", "conda-meta")


def read(folder: Path, name: str, most: int) -> bytes | None:
    """Up to one byte past `most` of an ordinary file inside the folder. None for anything else."""
    parts = PurePosixPath(name).parts
    if not parts or ".." in parts or name.startswith("/"):
        return None
    with ExitStack() as opened, suppress(OSError):
        at = os.open(folder, os.O_PATH | os.O_NOFOLLOW)
        opened.callback(os.close, at)
        for part in parts:
            opened.callback(os.close, at := os.open(part, os.O_PATH | os.O_NOFOLLOW, dir_fd=at))
        if stat.S_ISREG(os.fstat(at).st_mode):
            with open(f"/proc/self/fd/{at}", "rb") as file:
                return file.read(min(most, os.fstat(at).st_size) + 1)
    return None


def walk(folder: Path, unread: list[str]) -> Iterator[str]:
    """The ordinary files that are the agent's own. What could not be listed is added to `unread`."""
    files = 0
    for place, folders, names, at in os.fwalk(
        folder, onerror=lambda error: unread.append(str(error.filename))
    ):
        inside = Path(place).relative_to(folder)
        if inside.parts and not set(ENVIRONMENT_SIGNS).isdisjoint([*names, *folders]):
            folders.clear()
            continue
        folders[:] = sorted(set(folders) - set(PASSED_OVER))
        if len(inside.parts) >= MAX_DEPTH and folders:
            unread.append(f"folders deeper than {MAX_DEPTH}")
            folders.clear()
        for name in sorted(names):
            if (files := files + 1) > MAX_FILES:
                unread.append(f"files past the first {MAX_FILES:,}")
                return
            with suppress(OSError):
                if stat.S_ISREG(os.stat(name, dir_fd=at, follow_symlinks=False).st_mode):
                    yield str(inside / name)
