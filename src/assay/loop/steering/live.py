"""What a running loop is doing, and what is left of its budget. It is no fact, so it stands in a file of its own."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from assay.progress import Forwarding, Progress

FILE = "now"
BYTES = 2048  # written whole and in place, which is quick enough for every step


def read_now(state: Path) -> dict[str, Any] | None:
    """For a loop that is running."""
    with suppress(OSError, ValueError):
        now: dict[str, Any] = json.loads((state / FILE).read_bytes())
        counted_at = now.pop("counted_at")
        if now["left"] and now["left"]["seconds"] is not None:
            now["left"]["seconds"] = max(0.0, now["left"]["seconds"] - (time.time() - counted_at))
        return now
    return None


class Live(Forwarding):
    def __init__(self, state: Path, progress: Progress) -> None:
        super().__init__(progress)
        self._path = state / FILE
        self._path.unlink(missing_ok=True)
        self._file: int | None = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o644)
        self._now: dict[str, Any] = {"left": None, "ends_at": None, "counted_at": 0}

    def doing(self, activity: str) -> None:
        super().doing(activity)
        self._now |= {"doing": activity[:100], "since": time.time()}
        if self._file is not None:
            with suppress(OSError):  # a full disk is for the ledger to report
                os.pwrite(self._file, json.dumps(self._now).encode().ljust(BYTES), 0)

    def count(self, left: dict[str, float | None], ends_in: float | None) -> None:
        """It is written with the next activity."""
        now = time.time()
        self._now |= {"left": left, "ends_at": None if ends_in is None else now + ends_in, "counted_at": now}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        file, self._file = self._file, None
        assert file is not None
        os.close(file)
        self._path.unlink(missing_ok=True)
