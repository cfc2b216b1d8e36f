"""One writer for each folder. The kernel frees the lock when its holder dies, however it dies."""

import fcntl
import socket
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from assay.errors import AssayError

QUIET_SECONDS = 60
ASKING_SECONDS = 0.01  # for which a reader may hold the lock, where it cannot ask without taking it


def take(path: Path) -> BinaryIO | None:
    """The open file that holds the lock, or None if another has it."""
    file = path.open("ab")
    if _takes(file):
        return file
    file.close()
    return None


@contextmanager
def claimed_for_this_machine(note: Path, ledger: Path) -> Iterator[None]:
    """Some shared file systems keep each machine's locks to itself. But a running job often writes its ledger."""
    here = socket.gethostname()
    holder = note.read_text() if note.exists() else here
    signs_of_life = [path.stat().st_mtime for path in (note, ledger) if path.exists()]
    if holder != here and time.time() - max(signs_of_life) < QUIET_SECONDS:
        raise AssayError(
            f"{note.parents[1]}: another Assay is running here, on {holder}. If it was killed, try again in a minute"
        )
    note.write_text(here)
    try:
        yield
    finally:
        note.unlink(missing_ok=True)


def is_held(path: Path) -> bool:
    """On Linux it asks without taking the lock, so that a reader never turns a writer away."""
    if not path.exists():
        return False
    with path.open("rb") as file:
        if sys.platform == "linux":
            return _ask(file, fcntl.F_OFD_GETLK)
        return not _flocks(file, fcntl.LOCK_SH)


def _takes(file: BinaryIO) -> bool:
    if sys.platform == "linux":
        try:
            _ask(file, fcntl.F_OFD_SETLK)
        except (BlockingIOError, PermissionError):
            return False
        except OSError as error:
            raise AssayError(
                f"{file.name}: this file system has no locks ({error.strerror}), without which a ledger is not safe. "
                "Move the folder; Lustre has them if it is mounted with `flock`"
            ) from None
        return True
    for _ in range(10):
        if _flocks(file, fcntl.LOCK_EX):
            return True
        time.sleep(ASKING_SECONDS)
    return False


def _ask(file: BinaryIO, command: int) -> bool:
    """About a lock on the whole file. Returns whether the answer names one."""
    request = struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 0, 0)
    (kind,) = struct.unpack_from("h", fcntl.fcntl(file, command, request))
    return bool(kind != fcntl.F_UNLCK)


def _flocks(file: BinaryIO, kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
