"""LaTeX as a stream of commands, through the files that it inputs and the macros that it expands."""

import re
from dataclasses import dataclass

from assay.audit.reading import limits
from assay.errors import BadInput

COMMAND = r"\\(?:[A-Za-z@]+|.)"
STYLES = (".sty", ".cls")  # their tricks may only look unbalanced
_TOKEN = re.compile(rf"{COMMAND}|[{{}}]", re.S)
_SINGLE = re.compile(rf"{COMMAND}|[^}}]", re.S)
_BRACKETS = re.compile(r"\\.|[{}\]]", re.S)
_SPACE = re.compile(r"\s*")


@dataclass
class _Frame:
    text: str
    file: str | None  # None in a macro's expansion
    depth: int
    at: int = 0
    line: int = 1


class Stream:
    def __init__(self, name: str) -> None:
        self._name = name
        self._frames: list[_Frame] = []
        self._files: list[_Frame] = []
        self._expansions = self._expanded = 0
        self.depth = 0  # of the macro that gave the last token
        self.place = ("", 1)  # of the last token read from a file
        self.pieces: list[str] = []  # what was read from the files, as written

    @property
    def open_files(self) -> list[str]:
        return [frame.file for frame in self._files if frame.file]

    def fault(self, cause: str) -> BadInput:
        return BadInput(f"{self._name}: {self.place[0]}, line {self.place[1]}: {cause}")

    def open(self, file: str, text: str) -> None:
        frame = _Frame(text, file, 0)
        self._frames.append(frame)
        self._files.append(frame)

    def end_file(self) -> None:
        if self._files:
            self._files[-1].at = len(self._files[-1].text)

    def push(self, text: str) -> None:
        self.spend(len(text))
        self._frames.append(_Frame(text, None, self.depth + 1))

    def spend(self, size: int) -> None:
        self._expansions, self._expanded = self._expansions + 1, self._expanded + size
        if self._expansions > limits.EXPANSIONS or self._expanded > limits.EXPANDED_BYTES:
            raise self.fault("its macros expand past the limit; give the PDF instead")

    def token(self) -> str | None:
        """The next command or brace."""
        while self._frames:
            frame = self._frames[-1]
            found = _TOKEN.search(frame.text, frame.at)
            if found:
                self._advance(found.start())
                self.depth = frame.depth
                if frame.file:
                    self.place = frame.file, frame.line
                return self._advance(found.end())
            self._pop()
        return None

    def take(self, pattern: str) -> str:
        """What matches next, after any space; empty if nothing does."""
        found = self._ahead(re.compile(pattern, re.S))
        return self._advance(found.end()).strip() if found else ""

    def peek(self, pattern: str) -> str:
        found = self._ahead(re.compile(pattern, re.S))
        return found[0] if found else ""

    def star(self) -> bool:
        return bool(self.take(r"\*"))

    def argument(self) -> str:
        if self.take(r"\{"):
            return self._closed_by("}")
        return self.take(_SINGLE.pattern)

    def optional(self) -> str | None:
        return self._closed_by("]") if self.take(r"\[") else None

    def until(self, end: str, *, consume: bool = True) -> str:
        frame = self._frames[-1]
        stop = frame.text.find(end, frame.at)
        if stop < 0:
            raise self.fault(f"{end} is missing; add it")
        text = frame.text[frame.at : stop]
        if consume:
            self._advance(stop + len(end))
        else:
            self.spend(len(text))
        return text

    def _closed_by(self, closer: str) -> str:
        frame = self._frames[-1]
        depth = 0
        for found in _BRACKETS.finditer(frame.text, frame.at):
            if found[0] == closer and depth == 0:
                return self._advance(found.end())[:-1]
            depth += (found[0] == "{") - (found[0] == "}")
        if frame.file and not frame.file.endswith(STYLES) and closer == "}":
            raise self.fault("a { is never closed; close it")
        self.spend(len(frame.text) - frame.at)
        return ""

    def _ahead(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        while self._frames:
            frame = self._frames[-1]
            space = _SPACE.match(frame.text, frame.at)
            if space and space.end() < len(frame.text):
                return pattern.match(frame.text, space.end())
            if frame.file:  # an argument never comes from beyond its file's end
                break
            self._pop()
        return None

    def _advance(self, to: int) -> str:
        frame = self._frames[-1]
        text = frame.text[frame.at : to]
        frame.at = to
        if frame.file:
            frame.line += text.count("\n")
            self.pieces.append(text)
        return text

    def _pop(self) -> None:
        self._advance(len(self._frames[-1].text))
        if self._frames.pop().file:
            self._files.pop()
