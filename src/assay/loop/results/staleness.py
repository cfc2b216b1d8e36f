"""Whether the task or the scorer's files were edited since a result was measured. It loads no large library."""

import json
import os
import tomllib
from collections.abc import Iterable
from pathlib import Path

from assay.digests import file_digest

SCORER_KEYS = {"setup", "build", "check", "run", "command", "isolate", "metric", "direction", "guards"}
OPTIONAL_SCORER_KEYS = {
    "results",
    "pattern",
    "timing",
    "model",
    "vary_seeds",
}  # these count only where they are set
TASK_FILE = "assay.toml"
MOST_READ = 16 * 2**20  # a larger file counts by its size and time alone


def snapshot(folder: Path, paths: Iterable[str]) -> bytes:
    files = {path: [*stamp, _digest(folder / path)] for path in paths if (stamp := _stamp(folder / path))}
    return json.dumps({"keys": _keys(folder), "files": files}).encode()


def edited_since(folder: Path, taken: bytes) -> list[str]:
    """A file is read only if its size or time has changed."""
    if not taken:
        return []
    before = json.loads(taken)
    keys = _keys(folder)
    edited = (
        [f"`{key}`" for key in before["keys"] if keys[key] != before["keys"][key]] if keys else [TASK_FILE]
    )
    for path, (size, time, digest) in before["files"].items():
        stamp = _stamp(folder / path)
        if stamp != (size, time) and not (
            stamp and stamp[0] == size and digest and _digest(folder / path) == digest
        ):
            edited.append(path)
    return edited


def _keys(folder: Path) -> dict[str, str]:
    """Those that scores depend on. Empty for a task that cannot be read."""
    try:
        task = tomllib.loads((folder / TASK_FILE).read_text(encoding="utf-8-sig"))
        keys = {
            f"score.{key}": task["score"].get(key)
            for key in sorted(SCORER_KEYS | OPTIONAL_SCORER_KEYS | {"panel"})
        }
    except (OSError, ValueError, KeyError, AttributeError, RecursionError):
        return {}
    keys |= {key: task.get(key) for key in ("edit", "private", "baselines", "document")}
    return {key: repr(value or None) for key, value in keys.items()}


def _stamp(path: Path) -> tuple[int, int] | None:
    if not os.path.isfile(path):
        return None
    return (os.path.getsize(path), os.stat(path).st_mtime_ns)


def _digest(path: Path) -> str | None:
    if os.path.getsize(path) > MOST_READ or not os.access(path, os.R_OK):
        return None
    return file_digest(path)
