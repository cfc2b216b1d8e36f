"""A folder as plain data that names each file by its content, and the way back from that to files."""

import glob
import hashlib
import os
import stat
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from assay.sandbox.access import within
from assay.sandbox.files.workspace import Restored, remove

SETTLED_NS = 2 * 10**9  # clocks of file systems are coarse: a younger file may change and keep its stamp
MAX_ENTRIES, MAX_BYTES, MAX_PATH, MAX_DEPTH = 500_000, 20 * 2**30, 3000, 200  # of what one step brings back


class Item(NamedTuple):
    kind: Literal["file", "folder", "link", "special"]
    content: str = ""  # a file's digest, or a link's target
    size: int = 0
    mode: int = 0
    mtime_ns: int = 0


Listing = Mapping[str, Item]  # parents first; "" is the root itself
Changes = Mapping[str, Item | None]  # None: it is gone


def digest(path: str) -> str:
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def item(path: str, info: os.stat_result) -> Item:
    if stat.S_ISREG(info.st_mode):
        return Item("file", digest(path), info.st_size, info.st_mode & 0o777, info.st_mtime_ns)
    if stat.S_ISLNK(info.st_mode):
        return Item("link", os.readlink(path))
    if stat.S_ISDIR(info.st_mode):
        return Item("folder", mtime_ns=info.st_mtime_ns)
    return Item("special")


def inside(root: str, path: str) -> str:
    return f"{root}/{path}" if path else root


class Lister:
    """Lists one file or folder again and again, and reads only what has changed. Of the paths `covered` it
    lists no more than an empty stand-in to mount something on."""

    def __init__(self, root: str, covered: Collection[str]) -> None:
        self._root = root
        self._covered = covered
        self._known: dict[str, tuple[tuple[int, ...], Item]] = {}
        self._lock = threading.Lock()
        self._listing: Listing = {}
        self._name = ""
        self._installed: list[int] = []

    def listing(self) -> Listing:
        with self._lock:
            return self._refresh()

    def named(self, afresh: bool = False) -> tuple[str, Listing]:
        """For what steps only read: the listing, and a name that changes with it."""
        with self._lock:
            # An environment has files by the ten thousand, and changes by gaining or losing a package.
            installed = self._environment()
            if afresh or not installed or installed != self._installed:
                self._refresh()
                self._installed = installed
            self._name = self._name or f"tree-{hashlib.sha256(ascii(self._listing).encode()).hexdigest()}"
            return self._name, self._listing

    def _environment(self) -> list[int]:
        sign = f"{self._root}/pyvenv.cfg"
        if not os.path.exists(sign):
            return []
        sites = glob.glob(f"{glob.escape(self._root)}/lib/*/site-packages")
        return [os.stat(path).st_ctime_ns for path in (sign, *sites)]

    def _refresh(self) -> Listing:
        known = {}
        listing = {}
        settled = time.time_ns() - SETTLED_NS
        for path, info in self._walk():
            if path in self._covered:
                listing[path] = Item("folder" if stat.S_ISDIR(info.st_mode) else "file", mode=0o400)
                continue
            stamp = info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns
            entry = self._known.get(path)
            if entry is None or entry[0] != stamp:
                try:
                    entry = stamp, item(inside(self._root, path), info)
                except (PermissionError, FileNotFoundError):
                    entry = (), Item("file")  # nor could a step read it here
            if info.st_ctime_ns < settled:
                known[path] = entry
            if entry[1].kind != "special":
                listing[path] = entry[1]
        self._known = known
        if listing != self._listing:
            self._listing = listing
            self._name = ""
        return self._listing

    def _walk(self) -> Iterator[tuple[str, os.stat_result]]:
        yield "", os.lstat(self._root)
        folders = [""]
        while folders:
            folder = folders.pop()
            entries = []
            with suppress(OSError), os.scandir(f"{self._root}/{folder}") as found:
                entries = sorted((folder + entry.name, entry.stat(follow_symlinks=False)) for entry in found)
            for path, info in entries:
                yield path, info
                if stat.S_ISDIR(info.st_mode) and path not in self._covered:
                    folders.append(path + "/")


def too_much(sizes: Mapping[str, int]) -> bool:
    """By apparent sizes, since a sparse file would be written out in full."""
    long = any(len(os.fsencode(path)) > MAX_PATH or path.count("/") > MAX_DEPTH for path in sizes)
    return long or len(sizes) > MAX_ENTRIES or sum(sizes.values()) > MAX_BYTES


def apply(root: str, changes: Changes, covered: Collection[str], blob: Callable[[str], str]) -> None:
    """Makes a step's changes here. None reaches past `root`, through a link or into what is `covered`."""
    folders = {""}

    def is_folder(path: str) -> bool:
        if path not in folders and is_folder(os.path.dirname(path)):
            with suppress(OSError):
                folders.update([path] * stat.S_ISDIR(os.lstat(f"{root}/{path}").st_mode))
        return path in folders

    # Parents come first, so no folder changes once it has been found sound.
    for path, new in sorted(changes.items(), key=lambda change: change[0]):
        plain = "\0" not in path and not {"", ".", ".."} & {*path.split("/")}
        if not plain or any(within(path, kept) or within(kept, path) for kept in covered):
            continue
        if not is_folder(os.path.dirname(path)) or (new and new.kind == "folder" and is_folder(path)):
            continue
        target = f"{root}/{path}"
        remove(target)
        if new:
            create(target, new, blob)


def create(path: str, new: Item, blob: Callable[[str], str]) -> None:
    match new.kind:
        case "file":
            Restored(blob(new.content), new.mode & 0o777, new.mtime_ns).write(path)
        case "folder":
            os.mkdir(path)
        case "link":
            os.symlink(new.content, path)
        case "special":
            os.mkfifo(path)  # whoever checks a step's output must find what is no plain file
