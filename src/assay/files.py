"""Files held in memory: what a version is made of."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

from assay.errors import BadInput


class File(NamedTuple):
    content: bytes
    executable: bool = False

    @classmethod
    def read(cls, path: str | Path) -> Self:
        with open(path, "rb") as file:
            return cls(file.read(), bool(os.fstat(file.fileno()).st_mode & 0o100))

    @property
    def text(self) -> str:
        """Lossless, so that `with_text` gives the same bytes back."""
        return self.content.decode(errors="surrogateescape")

    def with_text(self, text: str) -> Self:
        return self._replace(content=text.encode(errors="surrogateescape"))


Files = Mapping[str, File]


def folders_above(path: str) -> list[str]:
    """For "a/b/c", these are "a" and "a/b"."""
    return [path[:end] for end, mark in enumerate(path) if mark == "/"]


def refuse_dangling_link(path: Path) -> None:
    """For a folder that is about to be made, where the system would only say that it exists."""
    for place in (path, *path.parents):
        if place.is_symlink() and not os.path.exists(place):
            raise BadInput(
                f"{place}: is a link to {os.readlink(place)}, which is not there; restore that, or remove the link"
            )


def texts(files: Files) -> dict[str, str]:
    return {path: file.text for path, file in files.items() if b"\0" not in file.content}
