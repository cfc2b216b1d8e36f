"""What a logbook says of each claim.

Only a line that is set out as a verdict counts. A verdict word in a sentence or a quotation is text.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from assay.audit.logbook.reading.homes import ANY_HEADING, HEADING
from assay.audit.logbook.reading.pages import MarkdownLine, Page
from assay.audit.verdicts import POINTS

_MOST_IN_A_LINE = 50  # claims, as in "Claims 4-6"
GOOD, BAD = frozenset({"verified", "toy"}), frozenset({"falsified", "inconclusive"})
# Each word, and the verdicts that it might stand for.
_MEANINGS: dict[str, frozenset[str]] = {
    **{str(word): frozenset({word}) for word in POINTS},
    **dict.fromkeys(("pass", "passed", "reproduced", "replicated", "confirmed", "supported"), GOOD),
    **dict.fromkeys(("fail", "failed", "not reproduced", "not replicated", "not verified"), BAD),
    **dict.fromkeys(("not supported", "unverified"), BAD),
    "refuted": frozenset({"falsified"}),
}
_WORDS = "|".join(sorted(_MEANINGS, key=len, reverse=True))
_MARKS = r"[\s*_`✅❌⚠\ufe0f✓✗]{0,8}"
_WORD = rf"{_MARKS}(?P<word>(?a:{_WORDS}))(?![a-z-])"
_LEAD = r"\s{0,8}(?:#{1,6}\s|[-*+]\s)?[\s*_]{0,4}"
_DASH = r"[\s*_]{0,4}[:=—–-]"  # noqa: RUF001
_NUMBERS = r"(?P<numbers>\d{1,4}(?:\s?(?:[,&–-]|,? and )\s?c?\d{1,4}){0,20})"  # noqa: RUF001
_LABELLED = re.compile(rf"{_LEAD}(?:(?:final|overall) )?(?:verdict|status|outcome){_DASH}{_WORD}", re.I)
_NAMED = re.compile(
    rf"{_LEAD}(?:claims? ?|c){_NUMBERS}(?: \([^()]{{1,100}}\))?{_DASH}(?:{_MARKS}verdict{_DASH})?{_WORD}",
    re.I,
)
_BARE = re.compile(rf"\s{{0,8}}{_WORD}", re.I)
_ENDS = re.compile(r"\s{0,4}(?:$|[*_`.:;,(—–-])")  # noqa: RUF001
_ASIDE = re.compile(r"control|history|superseded|retracted", re.I)  # these may rightly say otherwise
_PRINTED_CLAIM = re.compile(r"[\s=#*-]{0,40}claim ?(\d{1,4})\b", re.I)
_PRINTED_RESULT = re.compile(
    r"[\s=>*-]{0,40}\[?(PASS|FAIL)(?:ED)?\]?(?:\s*$| +(?i:c|claim[ _]?)(\d{1,4})(?!\d))"
)


@dataclass(frozen=True)
class Statement:
    claim: int
    word: str  # as written
    line: MarkdownLine
    at_home: bool = False  # on the claim's own page

    @property
    def meanings(self) -> frozenset[str]:
        return _MEANINGS[self.word.lower()]

    @property
    def is_verdict(self) -> bool:
        return self.word.lower() in POINTS


def stated(pages: Sequence[Page], homes: dict[int, list[list[MarkdownLine]]]) -> list[Statement]:
    """The verdicts that the author gives, in any words, and without repeats."""
    home_of = {(line.file, line.number): n for n, each in homes.items() for home in each for line in home}
    found: dict[tuple[int, str, bool], Statement] = {}
    for page in pages:
        lines = list(_main_prose(page))
        for claim, word, line in chain(_in_lines(lines, home_of), _in_tables(lines)):
            at_home = home_of.get((line.file, line.number)) == claim
            key = (claim, word.lower(), at_home)
            if key not in found:
                found[key] = Statement(claim, word, line, at_home)
    return list(found.values())


def printed(pages: Sequence[Page]) -> list[Statement]:
    """The last PASS or FAIL that each page's outputs give for a claim. An earlier one may have been fixed."""
    found: dict[tuple[str, int], Statement] = {}
    for page in pages:
        current = None
        for line in page.lines:
            if line.kind != "output" or _ASIDE.search(line.text) or _in_aside(line):
                current = None
            elif heading := _PRINTED_CLAIM.match(line.text):
                current = int(heading[1])
            elif (result := _PRINTED_RESULT.match(line.text)) and (claim := int(result[2] or current or 0)):
                found[page.file, claim] = Statement(claim, result[1], line)
                current = None
    return list(found.values())


def _in_aside(line: MarkdownLine) -> bool:
    title = line.cell and line.cell.get("title")
    return isinstance(title, str) and bool(_ASIDE.match(title[:40].lower().removeprefix("negative ")))


def _main_prose(page: Page) -> Iterator[MarkdownLine]:
    aside = 0  # the level of its heading
    for line in page.lines:
        if line.kind == "prose" and (heading := ANY_HEADING.match(line.text)):
            level = len(heading[1])
            if not aside or level <= aside:
                aside = (
                    level if level > 1 and _ASIDE.search(line.text) and not HEADING.match(line.text) else 0
                )
        if line.kind == "prose" and not aside and not _in_aside(line):
            yield line


def _in_lines(
    lines: Sequence[MarkdownLine], home_of: dict[tuple[str, int], int]
) -> Iterator[tuple[int, str, MarkdownLine]]:
    for line in lines:
        claim = home_of.get((line.file, line.number))
        named = _NAMED.match(line.text)
        if named and _stands_alone(named):
            yield from ((n, named["word"], line) for n in islice(_numbers(named["numbers"]), _MOST_IN_A_LINE))
        elif claim is not None and (word := _own_verdict(line.text)):
            yield claim, word, line


def _own_verdict(text: str) -> str | None:
    labelled = _LABELLED.match(text)
    if labelled:
        return labelled["word"]
    bare = _BARE.match(text)
    if bare and (bare["word"].isupper() or not text[bare.end() :].strip(" .*_")):
        return bare["word"]
    if bare and text.lstrip().startswith("**") and _stands_alone(bare):
        return bare["word"]
    return None


def _stands_alone(found: re.Match[str]) -> bool:
    """Unlike the first word of "Toy models of superposition"."""
    return found["word"].isupper() or bool(_ENDS.match(found.string, found.end()))


def _numbers(text: str) -> Iterator[int]:
    for first, last in re.findall(r"(\d+)(?:\s?[–-]\s?[cC]?(\d+))?", text):  # noqa: RUF001
        yield from range(int(first), int(last or first) + 1)


def _in_tables(lines: Sequence[MarkdownLine]) -> Iterator[tuple[int, str, MarkdownLine]]:
    column = None
    previous = -1
    for line in lines:
        if not line.text.lstrip().startswith("|"):
            continue
        first, *rest = [text.strip(" *_`") for text in line.text.strip().strip("|").split("|")]
        if line.number != previous + 1:
            names = [text.lower() for text in rest]
            numbered = first.lower() == "claim" or (first == "#" and "claim" in names)
            titled = [
                names.index(name) for name in ("verdict", "outcome", "status", "result") if name in names
            ]
            column = titled[0] if numbered and titled else None
        elif column is not None and column < len(rest):
            number = re.match(r"\[?(?:claim ?|c)?(\d{1,4})(?!\w|\.\d)", first, re.I)
            if number and (word := _BARE.match(rest[column])):
                yield int(number[1]), word["word"], line
        previous = line.number
