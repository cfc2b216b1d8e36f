"""One writer for each folder. The kernel frees the lock when its holder dies, however it dies."""

import struct
import sys
from pathlib import Path
from typing import BinaryIO

from assay.errors import AssayError

NEEDS_LINUX = (
    "this needs Linux, so use a Linux virtual machine or container; "
    "here Assay can only show a job's results, as `status`, `log`, `diff`, `report` and `export` do"
)


def take(path: Path) -> BinaryIO | None:
    """The open file that holds the lock, or None if another has it."""
    if sys.platform != "linux":
        raise AssayError(NEEDS_LINUX)
    file = path.open("ab")
    try:
        _ask(file, "F_OFD_SETLK")
    except (BlockingIOError, PermissionError):
        file.close()
        return None
    return file


def is_held(path: Path) -> bool:
    """Asks without taking the lock, so that a reader never turns a writer away."""
    if sys.platform != "linux" or not path.exists():
        return False
    with path.open("rb") as file:
        return _ask(file, "F_OFD_GETLK")


def _ask(file: BinaryIO, command: str) -> bool:
    """About a lock on the whole file. Returns whether the answer names one."""
    import fcntl

    request = struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 0, 0)
    (kind,) = struct.unpack_from("h", fcntl.fcntl(file, getattr(fcntl, command), request))
    return bool(kind != fcntl.F_UNLCK)
