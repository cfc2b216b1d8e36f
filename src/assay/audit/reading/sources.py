"""The files of a paper's LaTeX source, and which of them is the main one."""

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Protocol

from assay.audit.reading import limits
from assay.config import json_object
from assay.errors import BadInput
from assay.text.words import one_line

_CLASS = re.compile(
    rb"^[^%\n]{0,200}\\document(?:class|style)\b(?![^\n]{0,200}\{(?:standalone|subfiles)\})", re.M
)


class Sources(Protocol):
    @property
    def name(self) -> str: ...

    def paths(self) -> list[str]: ...

    def read(self, path: str) -> bytes | None:
        """None if there is no such file."""


@dataclass(frozen=True)
class Unpacked:
    name: str
    files: Mapping[str, bytes]

    def paths(self) -> list[str]:
        return list(self.files)

    def read(self, path: str) -> bytes | None:
        return self.files.get(path)


@dataclass(frozen=True)
class SourceFolder:
    root: Path

    @property
    def name(self) -> str:
        return str(self.root)

    def paths(self) -> list[str]:
        found = list(islice(self.root.rglob("*"), limits.FILES + 1))
        if len(found) > limits.FILES:
            raise BadInput(
                f"{self.root}: more than the limit of {limits.FILES:,} files; name the main .tex file"
            )
        return [path.relative_to(self.root).as_posix() for path in found]

    def read(self, path: str) -> bytes | None:
        if len(path) > 250 or not (file := self.root / path).is_file():
            return None
        if not file.resolve().is_relative_to(self.root.resolve()):
            raise BadInput(f"{file}: a link that leads out of the paper's folder; put the file itself there")
        with file.open("rb") as opened:
            return opened.read(limits.TEXT_BYTES + 1)


def escapes(path: str) -> bool:
    return bool(re.match(r"/|[A-Za-z]:/|\.\.(/|$)", posixpath.normpath(path.replace("\\", "/"))))


def main_file(sources: Sources) -> str:
    paths = sorted(path for path in sources.paths() if not re.search(r"(^|/)(\.|__MACOSX)", path))
    declared = _declared(sources, paths)
    if declared:
        return declared
    tex = [path for path in paths if path.lower().endswith((".tex", ".ltx"))]
    whole = [path for path in tex if _CLASS.search(sources.read(path) or b"")]
    if not whole:
        raise BadInput(
            f"{sources.name}: no .tex file here has a \\documentclass; give the paper's source or PDF"
        )
    usual = [path for path in whole if posixpath.basename(path) in ("main.tex", "ms.tex")]
    chosen = usual or whole
    if len(chosen) > 1:
        raise BadInput(
            f"{sources.name}: several files could be the paper ({one_line(', '.join(chosen), 200)}); "
            "name the main .tex file, unpacking the archive first if this is one"
        )
    return chosen[0]


def _declared(sources: Sources, paths: list[str]) -> str | None:
    """The main file according to arXiv's own note."""
    notes = [path for path in paths if posixpath.basename(path) == "00README.json"]
    if len(notes) == 1:
        note = json_object((sources.read(notes[0]) or b"").decode("utf-8-sig", errors="replace")) or {}
        with suppress(LookupError, TypeError, AttributeError):
            for entry in note["sources"]:
                path = posixpath.join(posixpath.dirname(notes[0]), entry["filename"])
                if entry.get("usage") == "toplevel" and path in paths:
                    return path
    return None
