"""What a step may touch, as the mounts of a container."""

import csv
import io
import os
from pathlib import Path
from typing import NamedTuple

from assay.digests import digest
from assay.sandbox import access
from assay.sandbox.step import Step

THE_IMAGES_OWN = (*access.SYSTEM, "/usr/local")


class Mount(NamedTuple):
    source: str
    target: str
    is_writable: bool

    def __str__(self) -> str:
        """As all three engines take it after --mount: a line of CSV."""
        fields = ["type=bind", f"source={self.source}", f"destination={self.target}"]
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(fields if self.is_writable else [*fields, "ro"])
        return line.getvalue()


def mounts_of(step: Step, stand_ins: Path) -> list[Mount]:
    """Parents first. What is hidden is covered by an empty stand-in, which is made in this folder."""
    own = {path for path in step.read if path not in THE_IMAGES_OWN}
    rules = access.nested(step, read=own, secrets=())
    mounts = []
    for path, kind in rules.items():
        source = access.source(step, path)
        if kind == "hide":
            inside = [each for each in rules if each != path and access.within(each, path)]
            source = _stand_in(step, path, inside, stand_ins)
        mounts.append(Mount(source, path, kind == "write"))
    return mounts


def _stand_in(step: Step, path: str, inside: list[str], folder: Path) -> str:
    """A file that will not open, or a folder with nothing but the places of what is shown inside it."""
    places = {os.path.relpath(each, path): os.path.isdir(access.source(step, each)) for each in inside}
    places["."] = os.path.isdir(access.source(step, path))
    stand_in = folder / digest(places)
    for place, is_folder in places.items():
        made = stand_in / place
        made.parent.mkdir(parents=True, exist_ok=True)
        if is_folder:
            made.mkdir(exist_ok=True)
        elif not made.exists():
            made.touch(mode=0)
    return str(stand_in)
