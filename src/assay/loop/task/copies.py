"""Finding files that have the same bytes as a private one, such as a forgotten backup of the labels."""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress

from assay.digests import file_digest
from assay.sandbox.files.credentials import is_environment

SHORTEST = 32  # bytes; shorter files are often the same by chance
HEAD = 4096

Alike = tuple[list[str], list[str]]  # originals, and the other files that may be copies of them


def find_copies(kept: Iterable[str], shown: Iterable[str]) -> dict[str, str]:
    """Each copy among the `shown` files and folders, with its original among the `kept`. All are real paths."""
    originals = dict.fromkeys(_files(kept))
    if not originals:
        return {}
    others = [path for path in dict.fromkeys(_files(shown)) if path not in originals]
    groups = [(list(originals), others)]
    for mark in (os.path.getsize, _head, file_digest):  # the cheapest first
        groups = [part for group in groups for part in _split(group, mark)]
    found = {}
    for same, copies in groups:
        for copy in copies:
            original = next((path for path in same if _is_no_chance(copy, path)), None)
            if original:
                found[copy] = original
    return found


def _files(places: Iterable[str]) -> Iterator[str]:
    for place in places:
        paths = [place]
        for parent, folders, names in os.walk(place):
            if is_environment(parent):
                folders.clear()
            else:
                paths += [f"{parent}/{name}" for name in names]
        yield from filter(_has_content, paths)


def _has_content(path: str) -> bool:
    try:
        info = os.lstat(path)
    except OSError:
        return False
    return stat.S_ISREG(info.st_mode) and info.st_size > 0


def _head(path: str) -> int:
    with open(path, "rb") as file:
        return hash(file.read(HEAD))


def _split(group: Alike, mark: Callable[[str], Hashable]) -> list[Alike]:
    """The parts that have one mark, and still hold both an original and another file."""
    parts: dict[Hashable, Alike] = defaultdict(lambda: ([], []))
    for side, paths in enumerate(group):
        for path in paths:
            with suppress(OSError):  # what Assay cannot read, no step can
                parts[mark(path)][side].append(path)
    return [part for part in parts.values() if all(part)]


def _is_no_chance(copy: str, original: str) -> bool:
    """A short file counts only if it is also named like a backup, as `key.txt.bak` or `key (1).txt`."""
    if os.path.getsize(copy) >= SHORTEST:
        return True
    name = os.path.basename(original)
    own_name = os.path.basename(copy)
    stem = os.path.splitext(name)[0]
    return own_name != name and own_name.startswith((name, f"{stem} "))
