"""A three-way merge of one file's lines: for tries made side by side, and for `assay apply`."""

import difflib
import itertools
import math
from collections import Counter

from assay.files import File

MOST_LINES = 10_000  # of a file that both sides changed; comparing them takes time in the square of this

Change = tuple[int, int, tuple[bytes, ...]]  # these lines of the base give way to those


class Conflict(Exception):
    pass


def merge_file(base: File | None, edited: File | None, onto: File | None) -> File | None:
    """None stands for a file that is not there. Raises Conflict."""
    if edited in (base, onto):
        return onto
    if onto == base:
        return edited
    if base is None or edited is None or onto is None:
        raise Conflict
    executable = onto.executable if edited.executable == base.executable else edited.executable
    return File(_merge_lines(base.content, edited.content, onto.content), executable)


def distance(one: File | None, other: File | None) -> float:
    """The number of lines that only one of them has. Equal files come before all others."""
    if one == other:
        return -1
    if one is None or other is None:
        return math.inf
    lines = Counter(one.content.splitlines())
    lines.subtract(other.content.splitlines())
    return sum(map(abs, lines.values()))


def _merge_lines(base: bytes, edited: bytes, onto: bytes) -> bytes:
    if edited in (base, onto):
        return onto
    if onto == base:
        return edited
    sides = (base, edited, onto)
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
    return b"".join(lines)


def _changes(base: list[bytes], side: list[bytes]) -> list[Change]:
    blocks = difflib.SequenceMatcher(None, base, side).get_opcodes()
    return [(begin, end, tuple(side[a:b])) for tag, begin, end, a, b in blocks if tag != "equal"]
