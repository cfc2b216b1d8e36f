"""What a watch is told by Assay, and how it tells Assay what it saw."""

from __future__ import annotations

import os

_HERE = os.path.dirname(os.path.abspath(__file__))
TASK = os.path.join(os.path.dirname(_HERE), "task")


def note(kind: str, text: str = "") -> None:
    with open(os.path.join(_HERE, "notes"), "a", encoding="utf-8", errors="replace") as notes:
        notes.write(f"{kind} {' '.join(text.split())[:200]}\n")


def listed(name: str) -> frozenset[str]:
    with open(os.path.join(_HERE, name), encoding="utf-8", errors="surrogateescape") as file:
        return frozenset(file.read().splitlines())


def began() -> int:
    """When the step did, by the clock of its files."""
    return os.stat(os.path.join(_HERE, "began")).st_ctime_ns


def in_task(file: str | None) -> str:
    """A file's path as the task names it."""
    return os.path.relpath(os.path.realpath(file or "/"), TASK)
