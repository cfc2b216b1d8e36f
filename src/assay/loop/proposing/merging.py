"""Carrying an edit over to a version that it was not made for, by a three-way merge of lines."""

import difflib
import itertools

from assay.files import File, Files

MOST_LINES = 10_000  # of a file that both sides changed; comparing them takes time in the square of this

Change = tuple[int, int, tuple[bytes, ...]]  # these lines of the base give way to those


class Conflict(Exception):
    pass


def merge(base: Files, edited: Files, onto: Files) -> Files | None:
    """`onto`, with all that `edited` changed in `base`. None where both changed the same lines."""
    try:
        merged = {
            path: _file(base.get(path), edited.get(path), onto.get(path)) for path in sorted({*edited, *onto})
        }
    except Conflict:
        return None
    files = {path: file for path, file in merged.items() if file is not None}
    folders = {path[:end] for path in files for end, mark in enumerate(path) if mark == "/"}
    return None if folders & files.keys() else files


def _file(base: File | None, edited: File | None, onto: File | None) -> File | None:
    if edited in (base, onto):
        return onto
    if onto == base:
        return edited
    if base is None or edited is None or onto is None:
        raise Conflict
    sides = [file.content for file in (base, edited, onto)]
    if any(b"\0" in side or side.count(b"\n") > MOST_LINES for side in sides):
        raise Conflict
    lines, *others = (side.splitlines(keepends=True) for side in sides)
    changes = sorted({change for side in others for change in _changes(lines, side)})
    for (begin, end, _), (next_begin, _, _) in itertools.pairwise(changes):
        if next_begin < end or next_begin == begin:
            raise Conflict
    for begin, end, new in reversed(changes):
        lines[begin:end] = new
    if any(not line.endswith((b"\n", b"\r")) for line in lines[:-1]):
        raise Conflict  # one side added to a last line that the other left without its end
    return File(
        b"".join(lines), onto.executable if edited.executable == base.executable else edited.executable
    )


def _changes(base: list[bytes], side: list[bytes]) -> list[Change]:
    blocks = difflib.SequenceMatcher(None, base, side).get_opcodes()
    return [(begin, end, tuple(side[a:b])) for tag, begin, end, a, b in blocks if tag != "equal"]
