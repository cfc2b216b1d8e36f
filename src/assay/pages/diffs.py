"""A unified diff as files of numbered lines in their syntax colours."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from typing import Literal

from markupsafe import Markup, escape

from assay.core.ledger import versions
from assay.files import Files
from assay.text.words import printable

COLOURED_FILES, COLOURED_LINES = 10, 3000  # later ones are plain, since colouring takes time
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


def diff_of(old: Files, new: Files, most: int | None = None) -> Diff:
    found = read_diff(versions.diff(old, new), most)
    for file in found.files[:COLOURED_FILES]:
        _colour(file, old, new)
    return found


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


def _colour(file: DiffFile, old: Files, new: Files) -> None:
    """From the top of each side, since a hunk may begin inside a string."""
    removed = {line.old: line for line in file.lines if line.old and not line.new}
    present = {line.new: line for line in file.lines if line.new}
    for side, lines in ((old, removed), (new, present)):
        if not lines or file.name not in side:
            continue
        last = min(max(lines), COLOURED_LINES)
        source = side[file.name].content.decode(errors="replace").split("\n")[:last]
        marked = highlighted(file.name, [text.removesuffix("\r") for text in source])
        for number in lines.keys() & range(1, len(marked) + 1):
            lines[number].html = marked[number - 1]
