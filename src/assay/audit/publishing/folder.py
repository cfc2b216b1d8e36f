"""Publishing to a folder, with one subfolder for each logbook."""

import ctypes
import errno
import fcntl
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from assay.audit.publishing.target import check_name, check_ours, marked
from assay.errors import AssayError

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


class FolderTarget:
    def __init__(self, path: Path) -> None:
        self._root = Path(os.path.realpath(os.path.expanduser(path)))
        self.address = str(self._root)

    def exists(self, name: str) -> bool:
        return any(map(os.path.lexists, (self._root / check_name(name), self._aside(name))))

    def create(self, name: str) -> None:
        with self._holding(name) as page:
            page.mkdir(exist_ok=True)

    def upload(self, name: str, files: Mapping[str, bytes]) -> str:
        files = marked(files)
        with self._holding(name) as page:
            if not page.is_dir():
                raise AssayError(f"{page}: is gone; publish again to create it")
            if not _holds(page, files):
                fresh = self._fresh(name)
                for path, content in files.items():
                    _store(fresh / path, content)
                if not _exchange(fresh, page):
                    page.rename(self._aside(name))
                    fresh.rename(page)
                self._tidy(name)
        return str(page)

    @contextmanager
    def _holding(self, name: str) -> Iterator[Path]:
        """The page, which is Assay's or absent, with other publishers kept waiting."""
        page = self._root / check_name(name)
        try:
            self._root.mkdir(parents=True, exist_ok=True)
            lock = os.open(self._root, os.O_RDONLY | os.O_DIRECTORY)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX)
                self._tidy(name)
                _check(page)
                yield page
            finally:
                os.close(lock)
        except OSError as error:
            place = error.filename or page
            raise AssayError(f"{place}: {error.strerror}; fix that, or publish elsewhere") from None

    def _tidy(self, name: str) -> None:
        """After an upload, or one that was cut short."""
        if self._aside(name).exists() and not os.path.lexists(self._root / name):
            self._aside(name).rename(self._root / name)
        for leftover in (self._fresh(name), self._aside(name)):
            if leftover.exists():
                shutil.rmtree(leftover)

    def _fresh(self, name: str) -> Path:
        return self._root / f".assay-new-{name}"

    def _aside(self, name: str) -> Path:
        return self._root / f".assay-old-{name}"


def _check(page: Path) -> None:
    if page.is_symlink() or (page.exists() and not page.is_dir()):
        raise AssayError(
            f"{page}: is a file or a link, so it is left as it is; move it, or publish elsewhere"
        )
    names = os.listdir(page) if page.exists() else []
    check_ours(str(page), names)
    if ".git" in names:
        raise AssayError(f"{page}: replacing it would delete its .git; keep the repository one folder up")


def _holds(page: Path, files: Mapping[str, bytes]) -> bool:
    there = {
        str(path.relative_to(page)): path
        for path in page.rglob("*")
        if path.is_symlink() or not path.is_dir()
    }
    return there.keys() == files.keys() and all(
        not path.is_symlink()
        and path.is_file()
        and path.stat().st_size == len(files[name])
        and path.read_bytes() == files[name]
        for name, path in there.items()
    )


def _store(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _exchange(one: Path, other: Path) -> bool:
    """Swaps two folders in one step. False where the file system cannot, as on NFS."""
    libc = ctypes.CDLL(None, use_errno=True)
    if not hasattr(libc, "renameat2"):
        return False
    if libc.renameat2(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE) == 0:
        return True
    code = ctypes.get_errno()
    if code in (errno.EINVAL, errno.ENOSYS):
        return False
    raise OSError(code, os.strerror(code), str(other))
