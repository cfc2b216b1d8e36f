"""One writer for each folder. The kernel frees the lock when its holder dies, however it dies."""

import fcntl
import struct
from pathlib import Path
from typing import BinaryIO

_WHOLE_FILE = struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 0, 0)


def take(path: Path) -> BinaryIO | None:
    """The open file that holds the lock, or None if another has it."""
    file = path.open("ab")
    try:
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, _WHOLE_FILE)
    except (BlockingIOError, PermissionError):
        file.close()
        return None
    return file


def is_held(path: Path) -> bool:
    """Asks without taking the lock, so that a reader never turns a writer away."""
    if not path.exists():
        return False
    with path.open("rb") as file:
        (holder,) = struct.unpack_from("h", fcntl.fcntl(file, fcntl.F_OFD_GETLK, _WHOLE_FILE))
    return bool(holder != fcntl.F_UNLCK)
