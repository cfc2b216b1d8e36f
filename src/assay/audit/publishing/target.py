"""A place where logbooks are published."""

import re
from collections.abc import Collection, Mapping
from typing import Protocol

from assay.errors import AssayError, BadInput
from assay.text.words import listed, one_line

MARKER_NAME = ".assay-logbook"
MARKER = {MARKER_NAME: b"Assay wrote these files, and replaces them all when it publishes here again.\n"}


class DailyLimit(AssayError):
    """No more new pages today. Pages that exist can still be changed."""


class Target(Protocol):
    """Each call is safe to repeat, whatever became of the last."""

    @property
    def address(self) -> str: ...

    def exists(self, name: str) -> bool: ...

    def create(self, name: str) -> None:
        """An empty page, unless there is one. Refuses a name that holds someone else's files."""

    def upload(self, name: str, files: Mapping[str, bytes]) -> str:
        """Replaces all that a created page holds, and gives its URL or path."""


def check_name(name: str) -> str:
    """The Hub's rules, which also keep a name inside its folder."""
    if len(name) > 96 or not re.fullmatch(r"[A-Za-z0-9_]+(?:[.-][A-Za-z0-9_]+)*", name):
        raise BadInput(
            f"`{one_line(name, 100)}` cannot be a name here; use up to 96 letters, digits and single hyphens"
        )
    return name


def marked(files: Mapping[str, bytes]) -> dict[str, bytes]:
    for path in files:
        if {"", ".", "..", ".git"} & set(path.split("/")) or re.search(r"[\\\0]", path):
            raise BadInput(f"`{one_line(path, 100)}` is no path inside a logbook")
    return MARKER | dict(files)


def check_ours(place: str, paths: Collection[str]) -> None:
    if paths and MARKER_NAME not in paths:
        raise AssayError(
            f"{place}: holds files that Assay did not put there ({listed(sorted(paths), 3)}), "
            "so it is left as it is; move or rename it, or publish elsewhere"
        )
