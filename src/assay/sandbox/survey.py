"""Sorting a user's folder into what is small enough to copy and what is shown through a read-only link."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from assay.errors import BadInput

MAX_COPIED_FILE, MAX_COPIED_IN_ALL, ALWAYS_COPIED = 16 * 2**20, 64 * 2**20, 2**20
# A folder that is past any of these is linked whole.
MAX_COPIED_BYTES, MAX_ENTRIES, MAX_LINKS = 32 * 2**20, 1000, 16
MAX_DEPTH = 100

SECRET = re.compile(r"\.git|\.hg|\.svn|\.jj|\.assay|\.env|\.env\.(?!example|sample).*|\.envrc")
LITTER = re.compile(
    r"__pycache__|\.(pytest|mypy|ruff)_cache|\.ipynb_checkpoints|\.DS_Store|nohup\.out|\..*\.sw[a-p]|.*~"
)
# Tools rebuild such folders, and must be able to write to them.
CACHE_SIGNS = ("CACHEDIR.TAG", "CMakeCache.txt")
ENVIRONMENT_SIGNS = ("pyvenv.cfg", "conda-meta")


@dataclass(frozen=True, slots=True)
class Entry:
    source: str
    kind: Literal["file", "folder", "symlink", "large", "environment"]
    group: str
    size: int = 0
    stamp: str = ""  # changes when the data does


class Survey:
    """`group_of` says whose each path is, or None to leave it out. A folder is linked only if all in it is
    of one group, and never for the group `copied`."""

    def __init__(self, root: str, group_of: Callable[[str], str | None], copied: str = "") -> None:
        self._group_of, self._copied = group_of, copied
        self.secrets: list[str] = []
        self.entries = self._folder(root, "")
        room = MAX_COPIED_IN_ALL
        for path, entry in sorted(self.entries.items(), key=lambda item: item[1].size):
            room -= entry.size
            if room < 0 and entry.size > ALWAYS_COPIED and entry.group != copied:
                self.entries[path] = replace(entry, kind="large")

    def _folder(self, source: str, prefix: str) -> dict[str, Entry]:
        if prefix.count("/") > MAX_DEPTH:
            raise BadInput(f"{source}: folders are nested deeper than the limit of {MAX_DEPTH}")
        found: dict[str, Entry] = {}
        for item in sorted(os.scandir(source), key=lambda item: item.name):
            path, is_folder = prefix + item.name, item.is_dir(follow_symlinks=False)
            if SECRET.fullmatch(item.name) and not _has(item.path, ENVIRONMENT_SIGNS):
                self.secrets.append(item.path)
            elif LITTER.fullmatch(item.name) or not (
                group := self._group_of(path + "/" * os.path.isdir(item))
            ):
                continue
            elif item.is_symlink():
                found[path] = Entry(item.path, "symlink", group, stamp=os.readlink(item.path))
            elif is_folder:
                found |= self._subfolder(item.path, path, group)
            elif item.is_file():
                info = item.stat()
                stamp = f"{info.st_size} {info.st_mtime_ns}"
                small = info.st_size <= MAX_COPIED_FILE
                found[path] = Entry(
                    item.path, "file" if small else "large", group, info.st_size * small, stamp
                )
        return found

    def _subfolder(self, source: str, path: str, group: str) -> dict[str, Entry]:
        if _has(source, ENVIRONMENT_SIGNS):
            return {path: Entry(source, "environment", group)}
        if _has(source, CACHE_SIGNS) or not os.access(source, os.R_OK | os.X_OK):
            return {}
        inside = self._folder(source, path + "/")
        heavy = (
            len(inside) > MAX_ENTRIES
            or sum(entry.size for entry in inside.values()) > MAX_COPIED_BYTES
            or sum(entry.kind == "large" for entry in inside.values()) > MAX_LINKS
        )
        if heavy and group != self._copied and all(entry.group == group for entry in inside.values()):
            return {path: Entry(source, "large", group, stamp=_joined(inside.items()))}
        return {path: Entry(source, "folder", group), **inside}


def left_out(name: str) -> bool:
    return bool(SECRET.fullmatch(name) or LITTER.fullmatch(name))


def _has(folder: str, signs: Iterable[str]) -> bool:
    return any(os.path.exists(f"{folder}/{sign}") for sign in signs)


def _joined(entries: Iterable[tuple[str, Entry]]) -> str:
    stamps = (
        f"{path}\0{entry.stamp}\0" for path, entry in entries if entry.stamp and not path.endswith(".lock")
    )
    return hashlib.sha256(os.fsencode("".join(stamps))).hexdigest()[:16]


def stamp_of(path: str) -> str:
    """Changes when the data at this path does, going by sizes and times."""
    if not os.path.exists(path):
        return "missing"
    if not os.path.isdir(path):
        return f"{os.path.getsize(path)} {os.stat(path).st_mtime_ns}"
    return "" if _has(path, ENVIRONMENT_SIGNS) else _joined(Survey(path, lambda _: "data").entries.items())
