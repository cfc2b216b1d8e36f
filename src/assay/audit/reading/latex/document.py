"""A document in the course of being read, and the parts found in it so far."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from assay.audit.paper import Doubt, Paper, Part
from assay.audit.reading.latex.state import Group, Macro, State
from assay.audit.reading.latex.stream import Stream
from assay.audit.reading.sources import Sources

_REFERENCE = re.compile(r"\\(?:ref|eqref|getrefnumber) \*?([^\s']+)")
_PLAIN_NUMBER = re.compile(r"[\w.'* ()-]{1,30}")
PART_PIECES = 4_000  # so that parts within parts cannot multiply the text without end


class Theorem(NamedTuple):
    kind: str
    counter: str | None  # None if it has no number


@dataclass
class SourceRow:
    """The line of a displayed formula that is being read."""

    group: Group
    numbered: bool
    many: bool
    start: int
    place: tuple[str, int]
    skipped: bool = False
    tag: str | None = None


class Document:
    def __init__(self, sources: Sources, main: str) -> None:
        self.sources = sources
        self.main = main
        self.stream = Stream(sources.name)
        self.state = State(self.stream)
        self.theorems: dict[str, Theorem] = {}
        self.theorem_styles: dict[str, dict[str, str]] = {}
        self.restatable: dict[str, str] = {}
        self.flags = {r"\iftrue": True, r"\iffalse": False}
        self.branches: list[bool] = []  # for each open conditional, whether its test was understood
        self.labels: dict[str, str] = {}
        self.verbatim = {"verbatim", "Verbatim", "lstlisting", "minted", "alltt"}
        self.hidden = {"comment", "filecontents", "CCSXML"}
        self.options: dict[str, list[str]] = {}  # of each class and package loaded
        self.missing_class: str | None = None  # as a reason for doubt
        self.row: SourceRow | None = None
        self.started = self.ended = False
        self.bytes_read = 0
        self.unsure: dict[str | None, str] = {}  # why a counter may be off; None for all of them
        self._parts: list[Part] = []
        self._doubts: dict[tuple[str | None, str | None], Doubt] = {}

    @property
    def where(self) -> str:
        return "{}:{}".format(*self.stream.place)

    def defines(self, command: str) -> bool:
        name = command.removeprefix("\\")
        counter = name.startswith("c@") and self.state.counter(name[2:]) in self.state.values
        return counter or command in self.state.macros or name in self.theorems

    def doubt(self, reason: str, kind: str | None = None, number: str | None = None) -> None:
        self._doubts.setdefault((kind, number), Doubt(reason, kind, number))

    def touch(self, counter: str) -> None:
        """Note that a counter changes here, perhaps in a branch that LaTeX would not take."""
        if not all(self.branches):
            reason = f"{self.where} is under a condition that could not be decided"
            self.unsure.setdefault(self.state.counter(counter), reason)

    def count(self, kind: str, counter: str, text: str = "") -> int:
        self.touch(counter)
        self.state.step(counter)
        return self.record(kind, self.state.printed(rf"\the{counter}"), text, counter)

    def record(self, kind: str, number: str, text: str, counter: str = "") -> int:
        """Gives the part's position, by which its text can be filled in later."""
        self.state.define(r"\@currentlabel", Macro(number))
        shown = self.state.macros.get(rf"\the{counter}", Macro("")).body
        rests_on = [self.state.counter(name) for name in (counter, *re.findall(r"\\the([a-z]+)", shown))]
        reason = next(filter(None, map(self.unsure.get, (*rests_on, None))), None)
        if reason:
            self.doubt(reason, kind)
        file, line = self.stream.place
        self._parts.append(Part(kind, number, text, file=file, line=line, certain=not reason))
        return len(self._parts) - 1

    def fill(self, position: int, start: int, place: tuple[str, int] | None = None) -> None:
        text = "".join(self.stream.pieces[start : start + PART_PIECES]).strip()
        self.stream.spend(len(text))
        part = self._parts[position]
        file, line = place or (part.file, part.line)
        self._parts[position] = replace(part, text=text, file=file, line=line)

    def fill_on_close(self, position: int, group: Group) -> None:
        group.on_close.append(lambda: self.fill(position, group.start))

    def paper(self) -> Paper:
        """A part that is restated under its own number appears once, where it got that number."""
        parts: dict[str, tuple[int, Part]] = {}
        for position, part in sorted(enumerate(self._parts), key=lambda each: "\\" in each[1].number):
            number = _REFERENCE.sub(lambda found: self.labels.get(found[1], "?"), part.number).strip(". ")
            if _PLAIN_NUMBER.fullmatch(number):
                parts.setdefault(f"{part.kind} {number}", (position, replace(part, number=number)))
            elif number:
                self.doubt(f"the number at {part.place} could not be worked out", part.kind)
        ordered = tuple(part for _, part in sorted(parts.values(), key=lambda each: each[0]))
        return Paper("source", "".join(self.stream.pieces).strip(), ordered, tuple(self._doubts.values()))


Handler = Callable[[Document, str], None]


class Commands(dict[str, Handler]):
    """What to do at each command. A handler is given the command, and reads its own arguments."""

    def on(self, names: str) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.update({f"\\{name}": handler for name in names.split()})
            return handler

        return register
