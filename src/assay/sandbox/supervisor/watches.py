"""What the supervisor watches of the machine while a step runs: pauses, and the room on its disks.

A pause is known by what happens to the supervisor, and never by
the state of the step, so a step that stops itself gains nothing.
"""

import os
import signal
import time
from contextlib import suppress

FROZEN_SECONDS = 2  # a sleep that lasts this much too long, and not for want of a core, was a pause
SUSPENDED_SECONDS = 0.1
RESERVE = 256 * 2**20  # bytes that a step must leave, so that the ledger can still be written
RESERVE_SHARE = 8  # or, if that is less, one part in this many of the room that it found


class Pauses:
    """`lost` is how much of `time.monotonic` went by in them. That clock stands still in a suspended machine."""

    def __init__(self, needs_assay: bool) -> None:
        """A step that calls the gateway is also held up when Assay alone is stopped, as by Ctrl-Z."""
        self._needs_assay = needs_assay
        self._continued = False
        signal.signal(signal.SIGCONT, self._note_continued)
        self._suspended = _suspended_seconds()
        self._queued = _queued_seconds()
        self._looked = time.monotonic()
        self.seen = False
        self.lost = 0.0

    def look(self, now: float, overslept: float) -> None:
        queued = _queued_seconds()
        frozen = overslept - (queued - self._queued) > FROZEN_SECONDS
        if self._continued or frozen or (self._needs_assay and _is_stopped(os.getppid())):
            self._continued = False
            self.seen = True
            self.lost += now - self._looked
        if _suspended_seconds() - self._suspended > SUSPENDED_SECONDS:
            self.seen = True
        self._looked = now
        self._queued = queued

    def _note_continued(self, *_: object) -> None:
        self._continued = True


class Disks:
    """Those that hold the folders which a step may write."""

    def __init__(self, folders: list[str]) -> None:
        self._found: dict[str, int] = {}  # the room at the start
        self._full = ""
        self._left = 0
        for folder in folders:
            with suppress(OSError):
                if os.statvfs(folder).f_blocks:  # some kinds do not tell
                    self._found[folder] = _room(folder)

    def are_full(self) -> bool:
        for folder, found in self._found.items():
            with suppress(OSError):
                left = _room(folder)
                if left <= min(RESERVE, found // RESERVE_SHARE):
                    self._full = folder
                    self._left = left
                    return True
        return False

    def shortage(self) -> tuple[str, int, int] | None:
        """Once the step has ended: the full folder, the room that the step found, and what came back at its end."""
        if not self._full:
            return None
        regained = 0
        with suppress(OSError):
            regained = max(0, _room(self._full) - self._left)
        return self._full, self._found[self._full], regained


def _room(folder: str) -> int:
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize


def _suspended_seconds() -> float:
    """Since the machine started. A delay between two readings of the clocks can only make this too low."""
    clock = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)  # on macOS, that is the one that goes on
    return max(time.clock_gettime(clock) - time.monotonic() for _ in range(3))


def _queued_seconds() -> float:
    """How long this process has waited for a core."""
    with suppress(OSError), open("/proc/self/schedstat", "rb", buffering=0) as file:
        return int(file.read().split()[1]) / 1e9
    return 0.0


def _is_stopped(pid: int) -> bool:
    with suppress(OSError), open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
        return file.read().rpartition(b")")[2].split()[0] == b"T"
    return False
