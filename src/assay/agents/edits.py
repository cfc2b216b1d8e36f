"""Edits to files, and the markers that confine them."""

import re

START, END = "EVOLVE-BLOCK-START", "EVOLVE-BLOCK-END"
# Alone on a comment line, in any language; prose that mentions a marker is not one.
_MARKER = re.compile(rf"\W*(?:REM\s+)?({START}|{END})\b")


def _fixed_lines(text: str) -> list[tuple[int, str]]:
    """The markers and the lines outside them, numbered. Blank lines and trailing space do not count."""
    fixed, inside = [], False
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if marker := _MARKER.match(line):
            inside = marker[1] == START
        if marker or (line.strip() and not inside):
            fixed.append((number, line.rstrip()))
    return fixed


def outside_markers(before: str, after: str) -> str | None:
    """Why an edit breaks a file's EVOLVE-BLOCK markers. A file without any may change anywhere."""
    if START not in before:
        return None
    old, new = _fixed_lines(before), _fixed_lines(after)
    old_markers, new_markers = ([m[1] for _, x in lines if (m := _MARKER.match(x))] for lines in (old, new))
    if START not in old_markers:
        return None
    if old_markers != new_markers:
        return "an EVOLVE-BLOCK marker was added, removed or moved"
    for (_, was), (number, now) in zip(old, new, strict=False):
        if was != now:
            return f"line {number} changed outside the EVOLVE-BLOCK markers"
    return None if len(old) == len(new) else "the end of the file changed, outside the EVOLVE-BLOCK markers"
