"""Finding the edits in a model's reply: SEARCH/REPLACE blocks, and whole files in fences."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

_SEARCH, _DIVIDER, _REPLACE = (re.compile(rf"{x}\s*") for x in ("<{5,9} ?SEARCH", "={7}", ">{5,9} ?REPLACE"))
_FENCE = re.compile(r"(`{3,}+|~{3,}+)([^`]*)")
_LABEL = re.compile(r"^[#*`\s]*(?:(?:file|path)(?:name)?:)?[*`\s]*", re.I)
_PATH = re.compile(r"[\w./~-]*[./][\w-]+")


class BadEdit(Exception):
    """What is wrong with a reply, in words for the model that wrote it."""


@dataclass(frozen=True)
class FileEdit:
    file: str | None  # None: the reply does not say
    search: str | None  # None: `replacement` is the whole file
    replacement: str


@dataclass(frozen=True)
class ModelReply:
    summary: str
    edits: list[FileEdit]


def parse(text: str, files: Sequence[str]) -> ModelReply:
    """`files` are names that count as paths whatever they look like."""
    lines = text.replace("\r\n", "\n").split("\n")
    edits: list[FileEdit] = []
    summary = ""
    file = None
    fence = None
    numbered = enumerate(lines)
    for number, line in numbered:
        if _SEARCH.fullmatch(line):
            search = _until(_DIVIDER, numbered, "a SEARCH block has no ======= line")
            edits.append(
                FileEdit(file, search, _until(_REPLACE, numbered, "a block has no >>>>>>> REPLACE line"))
            )
            file = None
        elif fence and fence.fullmatch(line):
            fence = None
        elif opening := _FENCE.fullmatch(line):
            file = _path(opening[2].strip().split(" ")[-1].split(":")[-1], files) or file
            fence = re.compile(rf"{opening[1]}{opening[1][0]}*\s*")
            # Blocks come in fences too, with at most a path and blank lines before the first.
            inside = takewhile(lambda ahead: not _FENCE.fullmatch(ahead), lines[number + 1 : number + 5])
            if not any(map(_SEARCH.fullmatch, inside)):
                edits.append(FileEdit(file, None, _until(fence, numbered, "a fence is not closed")))
                file = None
                fence = None
        elif line.strip():
            file = _path(line, files)
            summary = summary or ("" if file else line.strip("#* \t"))
    # Beside edits that say what they are for, a bare fence is an illustration.
    meant = [edit for edit in edits if edit.file or edit.search is not None]
    if meant:
        return ModelReply(summary, meant)
    if not edits:
        raise BadEdit("the reply holds no SEARCH/REPLACE block and no file in a fence")
    return ModelReply(summary, [max(edits, key=lambda edit: len(edit.replacement))])


def _until(end: re.Pattern[str], numbered: Iterator[tuple[int, str]], fault: str) -> str:
    taken: list[str] = []
    for _, line in numbered:
        if end.fullmatch(line):
            return "".join(taken)
        taken.append(line + "\n")
    raise BadEdit(fault)


def _path(line: str, files: Sequence[str]) -> str | None:
    name = _LABEL.sub("", line).rstrip("*`: \t")
    if name in files or (len(name) < 1000 and _PATH.fullmatch(name)):
        return name
    return None
