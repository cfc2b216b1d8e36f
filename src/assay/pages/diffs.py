"""A unified diff as files of numbered lines in their syntax colours."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from typing import Literal

from markupsafe import Markup, escape

from assay.text.words import printable

COLOURED_LINES = 300  # of one diff. Later ones are plain, since colouring takes time
WIDEST = 2000  # characters of a line
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
Kind = Literal["added", "removed", "same", "place"]
_KINDS: dict[str, Kind] = {"+": "added", "-": "removed"}


@dataclass
class DiffLine:
    kind: Kind
    text: str
    old: int | None = None  # its number before, and after
    new: int | None = None
    html: Markup | None = None

    @property
    def shown(self) -> Markup:
        text = self.html or escape(printable(self.text[:WIDEST]))
        if len(self.text) <= WIDEST:
            return text
        return text + Markup('<i class="soft"> … and {:,} more characters</i>').format(
            len(self.text) - WIDEST
        )


@dataclass
class DiffFile:
    name: str
    lines: list[DiffLine] = field(default_factory=list)

    def count(self, kind: Kind) -> int:
        return sum(line.kind == kind for line in self.lines)

    @property
    def side_by_side(self) -> Iterator[tuple[DiffLine | None, DiffLine | None]]:
        for is_change, run in groupby(self.lines, lambda line: line.kind in ("added", "removed")):
            lines = list(run)
            if is_change:
                yield from zip_longest(
                    *([line for line in lines if line.kind == kind] for kind in ("removed", "added"))
                )
            else:
                yield from zip(lines, lines, strict=True)


@dataclass(frozen=True)
class Diff:
    files: list[DiffFile]
    left_out: int  # lines


def read_diff(diff: str, most: int | None = None) -> Diff:
    """A hunk's header says how many lines are its own, so a removed `-- comment` is never taken for a file's name."""
    files: list[DiffFile] = []
    old = new = old_left = new_left = 0
    before = ""
    texts = diff.removesuffix("\n").split("\n") if diff else []
    for text in texts[:most]:
        if text.startswith("\\") and files:
            files[-1].lines.append(DiffLine("place", text[2:]))
        elif old_left > 0 or new_left > 0:
            line = DiffLine(_KINDS.get(text[:1], "same"), text[1:].removesuffix("\r"))
            if line.kind != "added":
                line.old, old, old_left = old, old + 1, old_left - 1
            if line.kind != "removed":
                line.new, new, new_left = new, new + 1, new_left - 1
            files[-1].lines.append(line)
        elif hunk := _HUNK.match(text):
            old, old_left, new, new_left = (int(number or 1) for number in hunk.groups())
            files = files or [DiffFile("")]
            if files[-1].lines:
                files[-1].lines.append(DiffLine("place", "…"))
        elif text.startswith("--- "):
            before = text[4:].removeprefix("a/")
        elif text.startswith("+++ "):
            files.append(
                DiffFile(f"{before} (deleted)" if text[4:] == "/dev/null" else text[4:].removeprefix("b/"))
            )
        else:
            files.append(DiffFile(text))  # that binary files differ
    _colour(files)
    return Diff(files, len(texts) - len(texts[:most]))


def highlighted(name: str, lines: list[str]) -> list[Markup]:
    """Each line of a piece of the file of this name."""
    from pygments import highlight
    from pygments.formatters import HtmlFormatter
    from pygments.lexers import get_lexer_for_filename
    from pygments.util import ClassNotFound

    plain = [printable(line[:WIDEST].replace("\r", "\ufffd")) for line in lines]
    try:
        lexer = get_lexer_for_filename(name, stripnl=False)
    except ClassNotFound:
        return list(map(escape, plain))
    marked = highlight("\n".join(plain) + "\n", lexer, HtmlFormatter(nowrap=True)).split("\n")[:-1]
    if len(marked) != len(plain):
        return list(map(escape, plain))
    return list(map(Markup, marked))


def _colour(files: list[DiffFile]) -> None:
    room = COLOURED_LINES
    for file in files:
        for is_gap, run in groupby(file.lines[: max(0, room)], lambda line: line.kind == "place"):
            hunk = list(run)
            for other in () if is_gap else ("added", "removed"):
                side = [line for line in hunk if line.kind != other]
                for line, html in zip(
                    side, highlighted(file.name, [line.text for line in side]), strict=False
                ):
                    line.html = html
        room -= len(file.lines)
