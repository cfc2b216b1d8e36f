"""What the candidate left in `$ASSAY_OUT` is data to the scorer, and nothing else."""

import os
import stat

from assay.loop.scoring.result import Failed
from assay.sandbox.access import within
from assay.sandbox.files.workspace import Workspace


def disarm(out: Workspace) -> None:
    """No file may be run as a program. Raises Failed for a link, which would have the scorer read its own answers."""
    for path, info in out.changes().items():
        if info is None:
            continue
        if stat.S_ISREG(info.st_mode):
            if info.st_mode & 0o111:
                os.chmod(f"{out.root}/{path}", stat.S_IMODE(info.st_mode) & ~0o111)
            continue
        if stat.S_ISDIR(info.st_mode):
            sound = info.st_mode & 0o500 == 0o500 and len(path) < 1000  # else it was not looked into
        else:
            sound = stat.S_ISLNK(info.st_mode) and _stays_in(out.root, path)
        if not sound:
            raise Failed("invalid", f"$ASSAY_OUT/{path[:100]} is not a plain file or folder")


def _stays_in(folder: str, link: str) -> bool:
    """By its text alone: /proc/self, for one, leads elsewhere in the scorer than it does here."""
    target = os.readlink(f"{folder}/{link}")
    return ".." not in target.split("/") and (not os.path.isabs(target) or within(target, folder))
