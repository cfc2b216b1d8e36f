"""One long conversation with an agent: a folder that lasts from try to try, from which the program resumes."""

import os
import tempfile
from pathlib import Path

from assay.digests import digest
from assay.sandbox.files.workspace import Workspace, remove


class Conversation:
    """Of one proposer on one worker."""

    def __init__(self, folder: Path, salt: str) -> None:
        self.folder = folder
        self._began = folder.with_suffix(".began")  # whose it is, and the count of tries when it began
        self._job = digest(salt)
        # Programs file a conversation under the folder that they work in, so that stays the same after a restart.
        place = Path(tempfile.gettempdir()).resolve() / f"assay-{digest([salt, str(folder)])[:20]}"
        remove(place)
        place.mkdir(mode=0o700)
        self.desk = Workspace(place)

    @property
    def has_begun(self) -> bool:
        return bool(os.listdir(self.folder))

    def go_on(self, tries: int, idle: int, patience: int) -> None:
        """It starts afresh once `patience` of its own tries have brought no keep."""
        job, _, began = (self._began.read_text() if self._began.exists() else "").partition(" ")
        is_ours = job == self._job and began.isdigit() and self.folder.is_dir()
        if not is_ours or min(idle, tries - int(began)) >= patience:
            self.start_afresh(tries)

    def start_afresh(self, tries: int) -> None:
        remove(self.folder)
        self.folder.mkdir(mode=0o700, parents=True)
        self._began.write_text(f"{self._job} {tries}")

    def close(self) -> None:
        remove(self.desk.root)
