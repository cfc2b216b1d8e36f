"""The difference between the start and the best, as edits that can each be left out."""

import difflib
import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from assay.files import File, Files, folders_above
from assay.text.line_merge import MOST_LINES

MOST_EDITS = 60  # past this, those of one try count as one


class Piece(NamedTuple):
    """These lines of the start's file give way to `lines`. With no lines at all, it is the whole file."""

    path: str
    begin: int
    end: int
    lines: tuple[bytes, ...] | None
    origin: int  # the try that made it
    place: int = 0  # among those that are put in at one line


Edit = tuple[Piece, ...]


def find_edits(lineage: Sequence[tuple[int, Files]]) -> list[Edit]:
    """`lineage` goes from the start to the best. The edits are in the order of their tries."""
    start = lineage[0][1]
    best = lineage[-1][1]
    changed = sorted(path for path in {*start, *best} if start.get(path) != best.get(path))
    pieces = [piece for path in changed for piece in _pieces(path, lineage)]
    order = {number: place for place, (number, _) in enumerate(lineage)}
    pieces.sort(key=lambda piece: order[piece.origin])
    if len(pieces) <= MOST_EDITS:
        return [(piece,) for piece in pieces]
    return [tuple(group) for _, group in itertools.groupby(pieces, lambda piece: piece.origin)]


def make_version(start: Files, best: Files, edits: Sequence[Edit], every: Collection[Edit]) -> Files | None:
    """The start with these edits. None if a file and a folder would have one name."""
    chosen = {piece for edit in edits for piece in edit}
    pieces = sorted((piece for edit in every for piece in edit), key=lambda piece: (*piece[:3], piece.place))
    version = dict(start)
    for path, group in itertools.groupby(pieces, lambda piece: piece.path):
        of_file = list(group)
        made = [piece for piece in of_file if piece in chosen]
        if made == of_file:
            version.pop(path, None)
            version |= {path: best[path]} if path in best else {}
        elif made:
            lines = start[path].content.splitlines(keepends=True)
            for piece in reversed(made):
                lines[piece.begin : piece.end] = piece.lines or ()
            version[path] = File(b"".join(lines), best[path].executable)
    folders = {folder for path in version for folder in folders_above(path)}
    return None if folders & version.keys() else version


def _pieces(path: str, lineage: Sequence[tuple[int, Files]]) -> Iterator[Piece]:
    states = [(number, files.get(path)) for number, files in lineage]
    old = states[0][1]
    new = states[-1][1]
    before, after = (file.content.splitlines(keepends=True) if file else [] for file in (old, new))
    if (
        not old
        or not new
        or before == after
        or b"\0" in new.content
        or max(len(before), len(after)) > MOST_LINES
    ):
        yield Piece(path, 0, 0, None, _since([(number, file == new) for number, file in states]))
        return
    counts = [(number, file.content.splitlines(keepends=True) if file else []) for number, file in states]

    def origin(line: bytes) -> int:
        """The try since which the line has been there as often as it is in the end."""
        return _since([(number, lines.count(line) == after.count(line)) for number, lines in counts])

    for kind, begin, end, low, high in difflib.SequenceMatcher(
        None, before, after, autojunk=False
    ).get_opcodes():
        if kind == "equal":
            continue
        if end - begin == high - low:  # such as settings, one to a line
            for at, line in enumerate(after[low:high], begin):
                yield Piece(path, at, at + 1, (line,), origin(line))
        elif kind == "delete":
            yield Piece(path, begin, end, (), origin(before[begin]))
        else:
            yield from _block(path, before, begin, end, [(line, origin(line)) for line in after[low:high]])


def _block(
    path: str, before: list[bytes], begin: int, end: int, lines: list[tuple[bytes, int]]
) -> Iterator[Piece]:
    """Lines that different tries put side by side are different edits. The old lines go with the likest of them."""
    first = next((made for line, made in lines if line.strip()), lines[0][1])
    origins = itertools.accumulate(
        lines, lambda last, each: each[1] if each[0].strip() else last, initial=first
    )
    made = zip(list(origins)[1:], (line for line, _ in lines), strict=True)
    runs = [
        (origin, tuple(line for _, line in run))
        for origin, run in itertools.groupby(made, lambda each: each[0])
    ]
    old = before[begin:end]
    likeness = [
        difflib.SequenceMatcher(None, b"".join(old)[:2000], b"".join(run)[:2000]).ratio() for _, run in runs
    ]
    replacing = likeness.index(max(likeness))
    for place, (origin, run) in enumerate(runs):
        yield Piece(
            path,
            begin if place <= replacing else end,
            begin if place < replacing else end,
            run,
            origin,
            place,
        )


def _since(states: Sequence[tuple[int, bool]]) -> int:
    """The first of the last unbroken row of tries in which something holds."""
    row = list(itertools.takewhile(lambda state: state[1], reversed(states[1:])))
    return row[-1][0]
