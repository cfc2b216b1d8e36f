"""One copy of a paper, as every later check sees it."""

from dataclasses import dataclass
from typing import Literal

SECTION, TABLE, FIGURE, EQUATION, ALGORITHM = "Section", "Table", "Figure", "Equation", "Algorithm"
STRUCTURE = (SECTION, TABLE, FIGURE, EQUATION, ALGORITHM)  # a part of any other kind is a statement


@dataclass(frozen=True)
class Part:
    """Something that the paper numbers. It has a page if read from a PDF, else a file and a line."""

    kind: str
    number: str
    text: str
    page: int | None = None
    file: str | None = None
    line: int | None = None
    certain: bool = True  # that the paper prints this very number

    @property
    def label(self) -> str:
        return f"{self.kind} {self.number}"

    @property
    def place(self) -> str:
        return f"page {self.page}" if self.page else f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Doubt:
    """Why a part may exist though the reader did not find it. None stands for any kind, or any number."""

    reason: str
    kind: str | None = None
    number: str | None = None


@dataclass(frozen=True)
class Paper:
    origin: Literal["source", "pdf"]  # text extracted from a PDF mangles formulas
    text: str
    parts: tuple[Part, ...]
    doubts: tuple[Doubt, ...] = ()

    @property
    def statements(self) -> tuple[Part, ...]:
        return tuple(part for part in self.parts if part.kind not in STRUCTURE)

    def of_kind(self, kind: str) -> tuple[Part, ...]:
        return tuple(part for part in self.parts if part.kind == kind)
