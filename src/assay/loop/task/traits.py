"""What a population knows of a version without running it."""

from collections import Counter
from typing import Any

from assay.files import Files, texts
from assay.loop.task.spec import DISTANCE, SIZE, Task
from assay.loop.tuner import find_settings


def traits(task: Task, start: Files, files: Files) -> dict[str, Any]:
    """Facts for the version's first run."""
    if task.search.strategy != "population":
        return {}
    size = sum(len(file.content) for file in files.values())
    found = {SIZE: size, DISTANCE: (_lines(files) - _lines(start)).total()}
    return {"traits": found, "tunable": task.polishes and bool(find_settings(texts(files)))}


def _lines(files: Files) -> Counter[bytes]:
    return Counter(line for file in files.values() for line in file.content.splitlines())
