"""Applying a model's edits to files, and the markers that confine every proposer's.

A reply holds SEARCH/REPLACE blocks or whole files in fences, each under a line with its path. Either all of
its edits apply or none does; the model is then told why, and has three replies in all. In a file with
`EVOLVE-BLOCK-START` and `EVOLVE-BLOCK-END` lines, any proposer may change only what lies between them. Files
over 1 MB, and any beyond a million characters in all, are not shown.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path, PurePosixPath

from assay.agents.reply import BadEdit, FileEdit

LARGEST_FILE = 1_000_000

START, END = "EVOLVE-BLOCK-START", "EVOLVE-BLOCK-END"
# Alone on a comment line, in any language; prose that mentions a marker is not one.
_MARKER = re.compile(rf"\W*(?:REM\s+)?({START}|{END})\b")


def _fixed_lines(text: str) -> list[tuple[int, str]]:
    """The markers and the lines outside them, numbered. Blank lines and trailing space do not count."""
    fixed = []
    inside = False
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        marker = _MARKER.match(line)
        if marker:
            inside = marker[1] == START
        if marker or (line.strip() and not inside):
            fixed.append((number, line.rstrip()))
    return fixed


def lines_outside_markers(text: str) -> set[int]:
    fixed = _fixed_lines(text) if START in text else []
    marked = any((marker := _MARKER.match(line)) and marker[1] == START for _, line in fixed)
    return {number for number, _ in fixed} if marked else set()


def outside_markers(before: str, after: str) -> str | None:
    """Why an edit breaks a file's EVOLVE-BLOCK markers. A file without any may change anywhere."""
    if START not in before:
        return None
    old = _fixed_lines(before)
    new = _fixed_lines(after)
    old_markers, new_markers = ([m[1] for _, x in lines if (m := _MARKER.match(x))] for lines in (old, new))
    if START not in old_markers:
        return None
    if old_markers != new_markers:
        return "an EVOLVE-BLOCK marker was added, removed or moved"
    for (_, was), (number, now) in zip(old, new, strict=False):
        if was != now:
            return f"line {number} changed outside the EVOLVE-BLOCK markers"
    if len(old) == len(new):
        return None
    return "the end of the file changed, outside the EVOLVE-BLOCK markers"


def read_source(folder: Path, name: str) -> str | None:
    """None unless it is a text file of moderate size, reached through no link."""
    path = folder / name
    try:
        if path.resolve() != path or not path.is_file() or path.stat().st_size > LARGEST_FILE:
            return None
        text = path.read_bytes().decode()
    except (OSError, RuntimeError, ValueError):
        return None
    return None if "\0" in text else text


def apply(
    edits: Sequence[FileEdit], folder: Path, files: Sequence[str], may_edit: Callable[[str], bool]
) -> None:
    """All of them, or BadEdit and none. This runs outside the sandbox, so it trusts no name."""
    before = {name: text for name in files if (text := read_source(folder, name)) is not None}
    after = dict(before)
    name = None
    for edit in edits:
        name = _checked(edit.file, folder, may_edit) if edit.file else _guess(edit, after, name)
        if name not in after and (folder / name).exists():
            raise BadEdit(f"{name} is not one of the text files that were shown")
        after[name] = _edited(name, after.get(name, ""), edit)
    changed = {name: text for name, text in after.items() if text != before.get(name)}
    for name, text in changed.items():
        reason = outside_markers(before.get(name, ""), text)
        if reason:
            raise BadEdit(f"{name}: {reason}")
        if any(str(parent) in after or (folder / parent).is_file() for parent in PurePosixPath(name).parents):
            raise BadEdit(f"{name} lies under a file")
    for name, text in changed.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode(errors="replace"))


def _checked(name: str, folder: Path, may_edit: Callable[[str], bool]) -> str:
    path = PurePosixPath(name)
    plain = name.isprintable() and len(name.encode()) < 256 and not path.is_absolute()
    if not plain or {"..", ".git"} & set(path.parts) or not may_edit(str(path)):
        raise BadEdit(f"{name!r:.100} is not a file that may be edited")
    if any((folder / step).is_symlink() for step in (path, *path.parents)):
        raise BadEdit(f"{name} is reached through a link")
    return str(path)


def _guess(edit: FileEdit, texts: dict[str, str], previous: str | None) -> str:
    """Which file an edit without a name is for."""
    fitting = [name for name, text in texts.items() if len(texts) == 1 or _matches(edit.search, text)]
    if previous in fitting:
        return previous
    if len(fitting) == 1:
        return fitting[0]
    if edit.search and not fitting:
        raise BadEdit(f"no file holds the SEARCH lines that begin {edit.search.strip()[:80]!r}")
    raise BadEdit("an edit does not say which file it is for; put the file's path on the line before it")


def _edited(name: str, text: str, edit: FileEdit) -> str:
    replacement = edit.replacement.replace("\n", "\r\n") if "\r\n" in text else edit.replacement
    if edit.search is None or not (edit.search.strip() or text.strip()):
        return replacement
    found = _matches(edit.search, text)
    if len(found) != 1:
        fault = (
            f"occur {len(found)} times; add lines around them"
            if found
            else "are not there; copy them exactly"
        )
        raise BadEdit(f"{name}: the SEARCH lines that begin {edit.search.strip()[:80]!r} {fault}")
    start, end = found[0]
    if not text.endswith("\n", start, end):
        replacement = replacement.removesuffix("\n").removesuffix("\r")
    return text[:start] + replacement + text[end:]


def _matches(search: str | None, text: str) -> list[tuple[int, int]]:
    """As whole lines if there are such, else anywhere. Space at the end of a line does not count."""
    if not search or not search.strip():
        return []
    wanted = [line.rstrip(" \t\r") for line in search.removesuffix("\n").split("\n")]
    needle = "\n".join(wanted)
    lines = text.split("\n")
    plain = "\n".join(line.rstrip(" \t\r") for line in lines)
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    whole = list(_places(f"\n{needle}\n", f"\n{plain}\n", len(needle) + 1))
    if whole:
        return [(starts[row], min(starts[row + len(wanted)], len(text))) for row, _ in whole]
    spans = []
    for row, column in _places(needle, plain, len(needle)):
        last = starts[row + len(wanted) - 1] if len(wanted) > 1 else starts[row] + column
        spans.append((starts[row] + column, last + len(wanted[-1])))
    return spans


def _places(needle: str, text: str, step: int) -> Iterator[tuple[int, int]]:
    """The line and column of each occurrence, from 0."""
    row = line_start = seen = 0
    at = text.find(needle)
    while at >= 0:
        row += text.count("\n", seen, at)
        line_start = max(line_start, text.rfind("\n", seen, at) + 1)
        seen = at
        yield row, at - line_start
        at = text.find(needle, at + step)
