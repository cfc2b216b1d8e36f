"""Deciding whether a step that was stopped on a full disk had filled it, and taking the room back if so."""

import os
import shutil
import stat
from collections.abc import Iterable
from dataclasses import dataclass

from assay.sandbox.files.workspace import remove

# A disk was full already if the step found less than a fiftieth of it free, within these bounds.
LEAST_ROOM, AMPLE_ROOM = 4 * 2**20, 2**30
CLOCK_SLACK = 1  # seconds; a file system's clock may lag


@dataclass(frozen=True)
class Shortage:
    """As the supervisor reports it."""

    folder: str
    found: int  # bytes that were free when the step began
    regained: int  # bytes that came back as it ended, as those of open files without a name do

    def is_due_to(self, written: dict[str, int], made_room: bool) -> bool:
        """Whether the step took half of the room. `made_room`: another's files were removed meanwhile."""
        enough = min(AMPLE_ROOM, max(LEAST_ROOM, shutil.disk_usage(self.folder).total // 50))
        taken = sum(written.values())
        if not made_room:
            taken += self.regained
        return self.found >= enough and 2 * taken >= self.found

    def written(self, folders: Iterable[str], since: float) -> dict[str, int]:
        """The bytes of each file that changed in these folders. One that a step made unreadable counts in full."""
        disk = os.stat(self.folder).st_dev
        sizes = {}
        roots = [folder for folder in folders if os.path.isdir(folder) and os.stat(folder).st_dev == disk]
        waiting = list(roots)
        while waiting:
            folder = waiting.pop()
            try:
                with os.scandir(folder) as listing:
                    entries = [(entry.path, entry.stat(follow_symlinks=False)) for entry in listing]
            except FileNotFoundError:
                continue
            except OSError:
                sizes[folder] = self.found
                continue
            for path, info in entries:
                if stat.S_ISDIR(info.st_mode):
                    waiting.append(path)
                elif info.st_ctime >= since - CLOCK_SLACK:
                    sizes[path] = 512 * info.st_blocks
        return sizes

    def make_room(self, written: dict[str, int]) -> None:
        """Removes the largest files, until half is back. A workspace may last, and its small files are the work."""
        wanted = (sum(written.values()) - self.regained) / 2
        for path in sorted(written, key=written.__getitem__, reverse=True):
            if wanted <= 0:
                break
            remove(path)
            wanted -= written[path]
