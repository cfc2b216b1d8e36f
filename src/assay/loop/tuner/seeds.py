"""Hard-coded seeds in source of any language. They hide seed noise, and changing one is no improvement."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_FROM_ASSAY = "ASSAY_SEED"
_PROSE = (".md", ".rst", ".txt", ".csv", ".tsv", ".log", ".lock", ".html", ".tex")
_HINTS = ("seed", "rand", "rng", "mt19937", "pcg64")
_LITERAL = r"""["']?(?P<value>(?:0x[\da-f]+|\d[\d_]*)(?:[ \t]*(?:[-+*^]|\*\*|<<)[ \t]*\d+)*)(?:u?l{0,2}|u\d\d)(?![\w.])"""
_NAME = r"(?:\w*seed(?:s|_?val(?:ue)?|_?num(?:ber)?|_?\d+)?|random[_-]?(?:state|key)|rng(?:_?key|_?state)?)"
_CALL = (
    r"(?:\w*seed|seed_?(?:everything|all|rng|from_u64|sequence)|\w*seed_all|set_?\w*seeds|srand(?:om|48)?"
    r"|default_rng|randomstate|prngkey|random\.key|(?-i:Random)|pcg64|rng|rand\.newsource"
    r"|(?:mt19937(?:_64)?|default_random_engine)(?: \w+)?)"
)
_PINS = [
    re.compile(rf"(?<!\w){pattern}{_LITERAL}", re.IGNORECASE)
    for pattern in (
        rf"""(?P<name>{_NAME})["']?\]?(?: ?: ?[\w\[\]| ]{{1,30}}?)?\s*(?::?=|:|<-)\s*(?:[\[(] ?)?""",
        rf"(?P<name>{_CALL})\s*[({{]\s*\[?",
        rf"(?:--|define )(?:[a-z]+-)*(?P<name>{_NAME})[ =]+",
        rf"""(?P<name>{_NAME})["'], ?(?:[^()]{{0,80}}default ?= ?)?""",
    )
]
_HOW_MANY = re.compile(r"(?:n|num|max|min|number_of|use|no|has)_?seeds?$|.*per_seed", re.IGNORECASE)
_COMMENT = re.compile(r"(?:^|\s)(?:#(?!define)|//|/\*|\* ).*")
_PASSED = re.compile(rf"(?<!\w)(?:{_CALL}\(|{_NAME} ?= ?)([a-z_]\w*) ?(?:[,);]|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Pinned:
    file: str
    line: int
    text: str


def pinned_seeds(files: Mapping[str, str]) -> list[Pinned]:
    """The lines that fix a seed. A default beside ASSAY_SEED fixes nothing."""
    found = []
    for file, text in sorted(files.items()):
        if not file.lower().endswith(_PROSE):
            lines = text.split("\n")
            numbers = sorted({number for number, _ in _pins(lines)})
            found += [Pinned(file, number, lines[number - 1].strip()[:200]) for number in numbers]
    return found


def changes_seed(before: str, after: str) -> bool:
    """Whether an edit gives a hard-coded seed another value, or puts one in place of ASSAY_SEED."""
    old, new = before.split("\n"), after.split("\n")
    was, now = (Counter(value for _, value in _pins(lines)) for lines in (old, new))
    if not now - was:
        return False
    if _reads_assay_seed(old) and not _reads_assay_seed(new):
        return True
    # A seed that is only added comes with new code, and one that is repeated is still the same seed.
    return bool(was - now and now.keys() - was.keys())


def _code(line: str) -> str:
    return _COMMENT.sub("", line[:1000].lstrip()).strip()


def _reads_assay_seed(lines: list[str]) -> bool:
    return any(_FROM_ASSAY in line and _FROM_ASSAY in _code(line) for line in lines)


def _pins(lines: list[str]) -> Iterator[tuple[int, str]]:
    """The line and the value of each hard-coded seed."""
    for number, line in enumerate(lines, 1):
        lowered = line.lower()
        if any(hint in lowered for hint in _HINTS) and _FROM_ASSAY not in line:
            code = _code(line)
            pins = {pin.start("value"): pin for pattern in _PINS for pin in pattern.finditer(code)}
            yield from ((number, pin["value"]) for pin in pins.values() if not _HOW_MANY.match(pin["name"]))
