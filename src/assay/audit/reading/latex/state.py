"""What LaTeX knows at one point of a document: macros, groups and counters."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from assay.audit.reading import limits
from assay.audit.reading.latex.stream import COMMAND, Stream
from assay.audit.screening.labels import roman

_STYLES: dict[str, Callable[[int], str]] = {
    "arabic": str,
    "alph": lambda value: chr(96 + value) if 0 < value < 27 else "",
    "Alph": lambda value: chr(64 + value) if 0 < value < 27 else "",
    "roman": lambda value: roman(value).lower() if 0 < value < 5000 else "",
    "Roman": lambda value: roman(value) if 0 < value < 5000 else "",
}
_PRINTED = re.compile(
    rf"\\@?(arabic|[aA]lph|[rR]oman|value)\s*(?:\{{?\\c@(\w+)\}}?|\{{([\w@*-]+)\}})|({COMMAND})\s*|[{{}}$^]"
)
_FORMATTING = re.compile(
    r"\\(text\w*|math\w*|\w+(series|shape|family)|bf|it|sc|rm|sf|em|emph|normalfont|mbox|protect|relax|upn"
    r"|ensuremath|xspace|noindent|number|numexpr|ignorespaces|[,;!/@])"
)


class Macro(NamedTuple):
    body: str
    parameters: int = 0
    default: str | None = None
    closer: str | None = None  # as in \def\a#1\b{…}


@dataclass
class Group:
    name: str  # an environment's, or a brace
    start: int  # among the stream's pieces
    shadowed: dict[str, Macro | None] = field(default_factory=dict)
    on_close: list[Callable[[], None]] = field(default_factory=list)


class State:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self.macros: dict[str, Macro] = {}
        self.groups: list[Group] = []
        self.values: dict[str, int] = {}
        self.aliases: dict[str, str] = {}
        self.resets: dict[str, set[str]] = defaultdict(set)

    def define(self, name: str, macro: Macro, *, everywhere: bool = False) -> None:
        for group in self.groups if everywhere else ():
            group.shadowed.pop(name, None)
        if self.groups and not everywhere:
            self.groups[-1].shadowed.setdefault(name, self.macros.get(name))
        self.macros[name] = macro

    def begin(self, name: str) -> Group:
        if len(self.groups) >= limits.GROUPS:
            raise self._stream.fault(
                f"more than {limits.GROUPS} braces and environments are open; close them"
            )
        group = Group(name, max(0, len(self._stream.pieces) - 1))
        self.groups.append(group)
        return group

    def end(self, name: str) -> None:
        """An environment's end also closes what was left open in it."""
        closable = self.groups[-1:] if name == "{" else self.groups
        if not any(group.name == name for group in reversed(closable)):
            return
        while True:
            for action in self.groups[-1].on_close:
                action()
            group = self.groups.pop()
            for macro, earlier in group.shadowed.items():
                if earlier is None:
                    self.macros.pop(macro, None)
                else:
                    self.macros[macro] = earlier
            if group.name == name:
                return

    def new_counter(self, name: str, within: str | None = None, *, prefixed: bool = False) -> None:
        self.values[name] = 0
        prefix = rf"\the{within}." if within and prefixed else ""
        self.define(rf"\the{name}", Macro(rf"{prefix}\arabic{{{name}}}"), everywhere=True)
        if within:
            self.resets[self.counter(within)].add(name)

    def alias(self, name: str, counter: str) -> None:
        if name != counter:
            self.aliases[name] = self.counter(counter)
            self.define(rf"\the{name}", Macro(rf"\the{counter}"), everywhere=True)

    def counter(self, name: str) -> str:
        return self.aliases.get(name, name)

    def value(self, name: str) -> int:
        return self.values.get(self.counter(name), 0)

    def set(self, name: str, value: int) -> None:
        self.values[self.counter(name)] = value

    def step(self, name: str) -> None:
        self.set(name, self.value(name) + 1)
        waiting = [self.counter(name)]
        done = {self.counter(name)}
        while waiting:
            for child in self.resets[waiting.pop()] - done:
                self._stream.spend(0)
                self.set(child, 0)
                done.add(child)
                waiting.append(child)

    def printed(self, text: str, depth: int = 0) -> str:
        """As it would be typeset, but for commands that are not understood, which stay."""

        def replace(found: re.Match[str]) -> str:
            style = found[1]
            if style:
                return _STYLES.get(style, str)(self.value(found[2] or found[3]))
            command = found[4]
            if not command or _FORMATTING.fullmatch(command):
                return ""
            macro = self.macros.get(command)
            if macro and not macro.parameters and depth < limits.NESTING:
                self._stream.spend(len(macro.body))
                return self.printed(macro.body, depth + 1)
            return {r"\prime": "'", r"\ast": "*", r"\star": "*", "\\ ": " "}.get(command, command + " ")

        return " ".join(_PRINTED.sub(replace, text).replace("~", " ").split())

    def integer(self, text: str) -> int | None:
        """Of a number, or a sum of numbers and counters."""
        plain = self.printed(text).replace(" ", "")
        if not re.fullmatch(r"[+-]?\d{1,9}([+-]\d{1,9})*", plain):
            return None
        return sum(map(int, re.findall(r"[+-]?\d+", plain)))
