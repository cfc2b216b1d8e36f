"""Reading what an agent left. It may be a link, a pipe or huge, and may change while it is read."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from assay.sandbox.files.workspace import Copy, Folder, Link, Node, remove

MAX_ANSWER_BYTES, MAX_BYTES, MAX_FILES, MAX_DEPTH = 20_000_000, 10**9, 100_000, 40
LONGEST_PATH = 1000  # bytes
LONG_AGO = 10**9  # the time of every copied file, so that an agent cannot make one look freshly computed


class Unusable(Exception):
    """The agent's fault, which fails its task and no other."""


class Absent(Unusable):
    pass


class Submitted(NamedTuple):
    """Anything but a folder. It can be opened only until the walk moves on."""

    path: str
    info: os.stat_result
    parent: int

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def open(self) -> BinaryIO:
        if not stat.S_ISREG(self.info.st_mode):
            raise Unusable(f"{self.name} is a link or another kind of special file")
        try:
            descriptor = os.open(self.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=self.parent)
        except (PermissionError, FileNotFoundError) as error:
            raise Unusable(f"{self.name} cannot be read ({error.strerror})") from None
        except OSError:
            if os.path.samestat(self.info, os.lstat(self.name, dir_fd=self.parent)):
                raise  # the machine's trouble, not the agent's
            raise Unusable(f"{self.name} was replaced while it was read") from None
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise Unusable(f"{self.name} was replaced while it was read")
        return open(descriptor, "rb")

    def excerpt(self, limit: int) -> str:
        """All of it, or its beginning and its end."""
        with suppress(Unusable), self.open() as file:
            excess = self.info.st_size - limit
            if excess <= 0:
                return file.read(limit).decode(errors="replace")
            head = file.read(limit // 2)
            file.seek(excess, os.SEEK_CUR)
            return (head + b"\n[%d bytes left out]\n" % excess + file.read(limit // 2)).decode(
                errors="replace"
            )
        return ""


def walk(root: Path, wanted: Callable[[str], bool] = lambda path: True) -> Iterator[Submitted]:
    """A folder's files before those below it. Never follows a link. A folder's path ends in a slash."""
    yield from _walk(os.path.realpath(root), None, "", wanted)


def _walk(name: str, parent: int | None, prefix: str, wanted: Callable[[str], bool]) -> Iterator[Submitted]:
    try:
        folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    except (PermissionError, FileNotFoundError, NotADirectoryError):
        return
    try:
        found = {}
        with os.scandir(folder) as listing:
            for entry in islice(listing, 10 * MAX_FILES):
                with suppress(PermissionError, FileNotFoundError):
                    if len(os.fsencode(prefix + entry.name)) <= LONGEST_PATH:
                        found[entry.name] = entry.stat(follow_symlinks=False)
        for each in sorted(found, key=lambda each: (stat.S_ISDIR(found[each].st_mode), each)):
            if not stat.S_ISDIR(found[each].st_mode):
                if wanted(prefix + each):
                    yield Submitted(prefix + each, found[each], folder)
            elif prefix.count("/") < MAX_DEPTH and wanted(f"{prefix}{each}/"):
                yield from _walk(each, folder, f"{prefix}{each}/", wanted)
    finally:
        os.close(folder)


def read_answer(root: Path, name: str, limit: int = MAX_ANSWER_BYTES) -> bytes:
    """The first file of this name in the folder or below it."""
    for left in walk(root, lambda path: path.endswith("/") or path.rpartition("/")[2] == name):
        if left.info.st_size > limit:
            raise Unusable(f"{name} is larger than the limit of {limit:,} bytes")
        with left.open() as file:
            return file.read(limit)
    raise Absent(f"there is no {name}")


def laid_again(root: Path, at: str) -> dict[str, Node]:
    """All that `copy_out` took, for another workspace. Where a link leads is never looked at."""
    tree: dict[str, Node] = {at: Folder()}
    for left in walk(root):
        source = root / left.path
        tree[f"{at}/{left.path}"] = Link(os.readlink(source)) if source.is_symlink() else Copy(str(source))
    return tree


def copy_out(root: Path, to: Path, wanted: Callable[[str], bool], is_exact: bool = False) -> str:
    """Copies files and, as they are, links. Returns a digest of what was copied.

    An exact copy also keeps modes, times and empty folders, for tests that look at those.
    """
    remove(to)
    to.mkdir(parents=True)
    digest = hashlib.sha256()
    room = MAX_BYTES
    folders: list[str] = []

    def noting(path: str) -> bool:
        is_wanted = wanted(path)
        if is_exact and is_wanted and path.endswith("/") and len(folders) < MAX_FILES:
            folders.append(path)
        return is_wanted

    for number, left in enumerate(walk(root, noting), 1):
        room -= left.info.st_size
        if room < 0 or number > MAX_FILES:
            remove(to)
            raise Unusable(f"the submission is past the limit of {MAX_BYTES:,} bytes or {MAX_FILES:,} files")
        copy = to / left.path
        copy.parent.mkdir(parents=True, exist_ok=True)
        digest.update(ascii((left.path, left.info.st_mode, left.info.st_size)).encode())
        if stat.S_ISLNK(left.info.st_mode):
            with suppress(OSError):  # it may be a link no more
                target = os.readlink(left.name, dir_fd=left.parent)
                copy.symlink_to(target)
                digest.update(os.fsencode(target))
            continue
        with suppress(Unusable), left.open() as source:
            with copy.open("xb") as file:
                while chunk := source.read(min(2**20, left.info.st_size - file.tell())):
                    digest.update(chunk)
                    file.write(chunk)
            if is_exact:
                copy.chmod(left.info.st_mode & 0o777 | stat.S_IRUSR)
                os.utime(copy, ns=(left.info.st_atime_ns, left.info.st_mtime_ns))
            else:
                copy.chmod(0o755 if left.info.st_mode & stat.S_IXUSR else 0o644)
                os.utime(copy, (LONG_AGO, LONG_AGO))
    for path in folders:
        digest.update(os.fsencode(path))
        (to / path).mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # it may be gone
            (to / path).chmod(os.lstat(root / path).st_mode & 0o777 | stat.S_IRWXU)
    return digest.hexdigest()[:16]
