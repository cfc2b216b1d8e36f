"""Sorting a user's folder into what is small enough to copy and what is shown through a read-only link."""

import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from assay.errors import BadInput
from assay.sandbox.files import credentials

MAX_COPIED_FILE, MAX_COPIED_IN_ALL, ALWAYS_COPIED = 16 * 2**20, 64 * 2**20, 2**20
# A folder that is past any of these is linked whole.
MAX_COPIED_BYTES, MAX_ENTRIES, MAX_LINKS = 32 * 2**20, 1000, 16
# One that holds an unwanted file is still copied up to these. Past them it is linked, with that file closed.
MAX_SIFTED_BYTES, MAX_SIFTED_ENTRIES, MAX_SIFTED_LINKS = 256 * 2**20, 10_000, 500
MAX_DEPTH = 100

HISTORIES = (".git", ".hg", ".svn", ".jj", ".assay")
LITTER = re.compile(
    r"__pycache__|\.(pytest|mypy|ruff)_cache|\.ipynb_checkpoints|\.DS_Store|nohup\.out|\..*\.sw[a-p]|.*~"
)
# Tools rebuild such folders, and must be able to write to them.
CACHE_SIGNS = ("CACHEDIR.TAG", "CMakeCache.txt")


@dataclass(frozen=True, slots=True)
class Entry:
    source: str
    kind: Literal["file", "folder", "symlink", "large", "environment"]
    group: str
    size: int = 0
    stamp: str = ""  # changes when the data does
    hidden: tuple[str, ...] = ()  # in a large folder: the real paths of what was left out


class Survey:
    """`group_of` says whose each path is, or None to leave it out. A folder is linked only if all in it is
    of one group, and never for the group `copied`. Credentials are left out, but for the paths in `named`."""

    def __init__(
        self, root: str, group_of: Callable[[str], str | None], copied: str = "", named: Collection[str] = ()
    ) -> None:
        self._group_of = group_of
        self._copied = copied
        self._named = named
        self.secrets: list[str] = []  # credentials and histories
        self.omitted: list[str] = []  # all that was left out, by its path from the root
        self._unwanted: list[str] = []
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
            path = prefix + item.name
            is_folder = item.is_dir(follow_symlinks=False)
            group = self._group_of(path + ("/" if os.path.isdir(item) else ""))
            if self._is_secret(item, path):
                self.secrets.append(item.path)
                self.omitted.append(path)
            elif LITTER.fullmatch(item.name):
                self.omitted.append(path)
            elif not group:
                self._unwanted.append(item.path)
                self.omitted.append(path)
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

    def _is_secret(self, item: os.DirEntry[str], path: str) -> bool:
        if item.name in HISTORIES:
            return True
        if path in self._named:
            return False
        if item.is_symlink() and credentials.leads_to_credential(item.path):
            return True
        return credentials.is_credential(item.path)

    def _subfolder(self, source: str, path: str, group: str) -> dict[str, Entry]:
        if credentials.is_environment(source):
            return {path: Entry(source, "environment", group)}
        if _has(source, CACHE_SIGNS) or not os.access(source, os.R_OK | os.X_OK):
            return {}
        first_secret = len(self.secrets)
        first_unwanted = len(self._unwanted)
        inside = self._folder(source, path + "/")
        secrets = self.secrets[first_secret:]
        unwanted = self._unwanted[first_unwanted:]
        if unwanted:
            heavy = _is_past(inside, MAX_SIFTED_ENTRIES, MAX_SIFTED_BYTES, MAX_SIFTED_LINKS)
        else:
            heavy = _is_past(inside, MAX_ENTRIES, MAX_COPIED_BYTES, MAX_LINKS)
        if heavy and group != self._copied and all(entry.group == group for entry in inside.values()):
            # A link opens nothing by itself, and its target may be a file that is wanted.
            hidden = tuple(place for place in (*secrets, *unwanted) if not os.path.islink(place))
            return {path: Entry(source, "large", group, stamp=_joined(inside.items()), hidden=hidden)}
        return {path: Entry(source, "folder", group), **inside}


def _is_past(inside: dict[str, Entry], entries: int, size: int, links: int) -> bool:
    return (
        len(inside) > entries
        or sum(entry.size for entry in inside.values()) > size
        or sum(entry.kind == "large" for entry in inside.values()) > links
    )


def left_out(name: str) -> bool:
    return name in HISTORIES or bool(credentials.NAMES.fullmatch(name) or LITTER.fullmatch(name))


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
    if credentials.is_environment(path):
        return ""
    return _joined(Survey(path, lambda _: "data").entries.items())
