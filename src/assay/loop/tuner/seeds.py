"""Hard-coded seeds in source of any language. They hide seed noise, and changing one is no improvement.

They are literals such as `seed = 42`, `srand(42)` and `--seed 1`. A default beside `ASSAY_SEED` is not one.
`assay doctor` lists them. A try from any proposer is void if it gives one another value, or puts a literal in
place of `ASSAY_SEED`. Adding a seed with new code, moving one and removing one are allowed. The search is by
pattern, so a seed that is computed, or passed by position to your own function, escapes it.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

_FROM_ASSAY = "ASSAY_SEED"
_PROSE = (".md", ".rst", ".txt", ".csv", ".tsv", ".log", ".lock", ".html", ".tex")
_HINTS = ("seed", "rand", "rng", "mt19937", "pcg64", "philox", "sfc64")
_WIDEST = 500  # characters of a line

_NAME = r"\w{0,40}seed(?:s|_?val(?:ue)?|_?\d+)?|random[_-]?(?:state|key)|rng_?(?:key|state)"
_CALL = (
    r"\w{0,40}seed(?:s|_?(?:everything|all|rng|from_u64|sequence))?|srand(?:om|48)?|default_rng|randomstate"
    r"|prngkey|random\.key|(?-i:Random)|pcg64|philox|sfc64|rng|newsource"
    r"|(?:mt19937(?:_64)?|default_random_engine)(?: \w+)?"
)
_WHOLE = r"(?:0x[\da-f]+|\d[\d_]*)(?: ?(?:[-+*^,]|\*\*|<<) ?\d+)*"
_VALUE = rf"""["']?(?:(?P<literal>{_WHOLE})(?:u?l{{0,2}}|u\d\d)(?![\w.]| ?\*)|(?P<source>[a-z_$][\w.]*))"""
_USES = [
    re.compile(form + _VALUE, re.IGNORECASE)
    for form in (
        rf"""\b(?P<name>{_NAME})["']?\]?(?: ?: ?[\w\[\]| ]{{1,30}}?)?"""
        r" ?(?::?=|:(?!.{1,12} = )|<-|(?<= )(?:or|in)(?= [\[(]?\d)) ?(?:[\w.]*field\((?:default=)?|[\[(])? ?",
        rf"\b(?P<name>{_CALL}) ?[({{] ?\[?",
        rf"(?:--|define )(?:[a-z]+-){{0,3}}(?P<name>{_NAME})[ =]",
        rf"""\b(?P<name>{_NAME})["'], ?(?=["']?\d)""",
    )
]
_SEED_NUMBER = re.compile(r"(?<![\w.])(?:0x[\da-f]+|\d(?:_?\d)*)", re.IGNORECASE)
# An option's default, which may stand some lines below its name.
_DEFAULT = re.compile(
    rf"""["'](?:--(?:[a-z]+-){{0,3}})?(?:{_NAME})["'],(?:(?!add_argument|option\(|\n\n).){{0,400}}?"""
    rf"\bdefault ?= ?\[?(?P<literal>{_WHOLE})(?![\w.])",
    re.IGNORECASE | re.DOTALL,
)
_HOW_MANY = re.compile(r"(?:n|num|max|min|number_of|use|no|has)_?seeds?$|.*per_seed", re.IGNORECASE)
_COMMENT = re.compile(r"(?:^| )(?:#(?!define)|//|/\*).*|^\* .*")
_CONSTANT = re.compile(rf"\n(\w+)(?:: int)? ?= ?({_WHOLE})[ \t]*(?=[#;\r\n]|$)")


@dataclass(frozen=True)
class Pinned:
    file: str
    line: int
    text: str


@dataclass(frozen=True)
class _Use:
    """A place where a seed is given."""

    line: int
    name: str
    literal: str | None  # None where it comes from a variable or from ASSAY_SEED


def pinned_seeds(files: Mapping[str, str]) -> list[Pinned]:
    """The lines that fix a seed. A default beside ASSAY_SEED fixes nothing."""
    found = []
    for file, text in sorted(files.items()):
        if not file.lower().endswith(_PROSE):
            lines = text.split("\n")
            numbers = sorted({use.line for use in _uses(text) if use.literal})
            found += [Pinned(file, number, lines[number - 1].strip()[:200]) for number in numbers]
    return found


def with_other_seeds(text: str, offset: int) -> str:
    """Each hard-coded seed is moved by the same offset, so that those that differ still do, and the others agree."""

    def moved(number: re.Match[str]) -> str:
        digits = number[0].replace("_", "")
        return str((int(digits, 16 if digits.lower().startswith("0x") else 10) + offset) % 2**31)

    lines = text.split("\n")
    done: dict[int, int] = {}  # how far each line has been rewritten
    for use in _uses(text):
        if not use.literal:
            continue
        row = use.line - 1
        place = max(lines[row].find(use.name, done.get(row, 0)), 0) + len(use.name)
        if lines[row].rstrip().endswith("(") and not _SEED_NUMBER.search(lines[row], place):
            row = row + 1
            place = 0
        first = re.match(r"0x[\da-f]+|\d+", use.literal, re.IGNORECASE)
        numbers = list(_SEED_NUMBER.finditer(lines[row], place))
        at = next(
            (n for n, each in enumerate(numbers) if first and each[0].replace("_", "") == first[0]), None
        )
        if at is None:
            continue
        # A list of seeds moves whole. A sum or a power gives way to one number.
        in_list = bool(re.search(r"(\[|[= ]\() *$", lines[row][: numbers[at].start()]))
        parts = use.literal.split(",") if in_list else use.literal.split(",")[:1]
        last = numbers[min(at + len(_SEED_NUMBER.findall(",".join(parts))), len(numbers)) - 1]
        new = ", ".join(moved(number) for part in parts if (number := _SEED_NUMBER.match(part)))
        lines[row] = lines[row][: numbers[at].start()] + new + lines[row][last.end() :]
        done[row] = numbers[at].start() + len(new)
    return "\n".join(lines)


def changes_seed(before: str, after: str) -> bool:
    """Whether an edit gives a hard-coded seed another value, or puts a literal in place of ASSAY_SEED.

    A seed that is only added comes with new code, and one that is moved or repeated is the same seed.
    """
    old = _uses(before)
    new = _uses(after)
    was, now = (Counter(use.literal for use in uses if use.literal) for uses in (old, new))
    if not now - was:
        return False
    if was - now:
        return True
    fresh = {use.name for use in new if use.literal and use.literal not in was}
    free_before, free_after = (Counter(use.name for use in uses if not use.literal) for uses in (old, new))
    replaced = fresh & (free_before - free_after).keys()
    variable = _read_into(before)
    if variable is None:
        return bool(replaced)
    lines = after.split("\n")
    overridden = any(
        lines[use.line - 1].lstrip().startswith(variable)
        for use in new
        if use.literal and use.name == variable
    )
    return bool(replaced) or (overridden and variable in fresh) or _read_into(after) is None


def _hinted_lines(text: str, hints: tuple[str, ...]) -> Iterator[tuple[int, str]]:
    """The code of each line that holds a hint. Searching the whole text first is what makes this cheap."""
    lowered = text.encode("ascii", "replace").lower().decode()
    starts = set()
    for hint in hints:
        at = lowered.find(hint)
        while at >= 0:
            starts.add(lowered.rfind("\n", 0, at) + 1)
            end = lowered.find("\n", at)
            at = lowered.find(hint, end) if end >= 0 else -1
    number = 1
    counted = 0
    for start in sorted(starts):
        number = number + text.count("\n", counted, start)
        counted = start
        first, *rest = (_code(line) for line in text[start : start + _WIDEST].split("\n", 2)[:2])
        yield number, " ".join([first, *rest]) if first.endswith("(") else first


def _code(line: str) -> str:
    return _COMMENT.sub("", " ".join(line.split()))


def _read_into(text: str) -> str | None:
    """The variable that ASSAY_SEED is read into: empty if there is none, and None if it is never read."""
    for _, code in _hinted_lines(text, (_FROM_ASSAY.lower(),)):
        if _FROM_ASSAY in code:
            target = re.match(r"(\w+) ?=", code)
            return target[1] if target else ""
    return None


@lru_cache(maxsize=16)
def _uses(text: str) -> tuple[_Use, ...]:
    uses: list[_Use] = []
    sources = set()
    for number, code in _hinted_lines(text, _HINTS):
        found = {use.end(): use for pattern in _USES for use in pattern.finditer(code)}
        if _FROM_ASSAY in code:
            # Literals here or just above are defaults, which ASSAY_SEED overrides.
            while uses and number - uses[-1].line <= 3 and uses[-1].literal and uses[-1].name in code:
                uses.pop()
            uses += (_Use(number, use["name"], None) for use in found.values())
            continue
        for use in found.values():
            if not _HOW_MANY.match(use["name"]):
                uses.append(_Use(number, use["name"], use["literal"] and re.sub("[ _]", "", use["literal"])))
                sources.add(use["source"])
    for option in _DEFAULT.finditer(text) if "default" in text else ():
        is_count = _HOW_MANY.match(re.split(r"[\"']", option[0])[1].strip("-").replace("-", "_"))
        if not is_count and not _COMMENT.search(
            text[text.rfind("\n", 0, option.start()) + 1 : option.start()]
        ):
            row = text.count("\n", 0, option.start("literal")) + 1
            uses.append(_Use(row, "default", re.sub("[ _]", "", option["literal"]).rstrip(",")))
    # A constant of any name is a seed once it is passed as one.
    sources = {name for name in sources if name and not re.fullmatch(_NAME, name, re.IGNORECASE)}
    number = 1
    counted = 0
    for constant in _CONSTANT.finditer("\n" + text) if sources else ():
        number = number + text.count("\n", counted, constant.start())
        counted = constant.start()
        if constant[1] in sources:
            uses.append(_Use(number, constant[1], constant[2]))
    return tuple(uses)
