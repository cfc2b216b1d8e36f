"""What a logbook says of each claim.

Only a line or heading that is set out as a verdict counts. A verdict word in a sentence or a quotation is text.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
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
    "blocked": frozenset({"inconclusive", "toy"}),
    "refuted": frozenset({"falsified"}),
}
_WORDS = "|".join(sorted(_MEANINGS, key=len, reverse=True))
_MARKS = r"[\s*_`✅❌⚠\ufe0f✓✗]{0,8}"
_ARROW = "(?:→|->)"  # the word before one is a former verdict
_WORD = rf"{_MARKS}(?P<word>(?a:{_WORDS}))(?![a-z-]|[\s*_]{{0,4}}{_ARROW})"
_LEAD = r"\s{0,8}(?:#{1,6}\s|[-*+]\s)?[\s*_]{0,4}"
_DASH = r"[\s*_]{0,4}[:=—–-]"  # noqa: RUF001
_NUMBERS = r"(?P<numbers>\d{1,4}(?:\s?(?:[,&–-]|,? and )\s?c?\d{1,4}){0,20})"  # noqa: RUF001
_LABEL = r"(?:(?:final|overall) )?(?:verdict|status|outcome|assessment)"
_WEAK_LABEL = r"(?:(?:final|overall) )?(?:results?|conclusion|finding)"  # these open plain sentences too
_LABELLED = re.compile(rf"{_LEAD}{_LABEL}{_DASH}{_WORD}", re.I)
_WEAKLY_LABELLED = re.compile(rf"{_LEAD}{_WEAK_LABEL}{_DASH}{_WORD}", re.I)
_NAMED = re.compile(
    rf"{_LEAD}(?:claims? ?|c){_NUMBERS}(?: \([^()]{{1,100}}\))?{_DASH}(?:{_MARKS}verdict{_DASH})?{_WORD}",
    re.I,
)
_BARE = re.compile(rf"\s{{0,8}}{_WORD}", re.I)
_ENDS = re.compile(r"\s{0,4}(?:$|[*_`.:;,(—–-])")  # noqa: RUF001
_ASIDE = re.compile(r"control|history|superseded|retracted", re.I)  # these may rightly say otherwise
_WITHDRAWN = re.compile(r"\b(?:superseded(?! by this)|retracted)\b", re.I)
_TITLE = re.compile(r" {0,3}#{1,6}\s(.{1,1000})|\*\*([^*]{1,1000})\*\*\s*")  # a line in bold serves as one
_TITLE_CLAIMS = re.compile(rf"(?:claims? ?|c(?!\d+ +\w)){_NUMBERS}(?!\w|\.\d)", re.I)  # not "C2 formulation"
_TITLE_BREAK = re.compile(rf"\b\w{{1,20}} ?{_ARROW}|[:;,.()\[\]|·=—–]| --? | (?:is|are) ", re.I)  # noqa: RUF001
_WHOLE_CLAIM = re.compile(rf"{_LABEL}|{_WEAK_LABEL}|(?:the |this )?claim", re.I)
_QUALIFIER = re.compile(r"\s(?:as|at|after|by|for|in|on|under|with)\s", re.I)  # "Falsified as stated"
_FORMER = re.compile(r"\b(?:previous|earlier|former|prior\s+verdict)", re.I)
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
    is_firm: bool = True  # not so a heading that may be about a part of the claim, or one run

    @property
    def meanings(self) -> frozenset[str]:
        return _MEANINGS[self.word.lower()]

    @property
    def is_verdict(self) -> bool:
        return self.word.lower() in POINTS


def stated(pages: Sequence[Page], homes: dict[int, list[list[MarkdownLine]]]) -> list[Statement]:
    """The verdicts that the author gives, in any words, and without repeats."""
    home_of = {(line.file, line.number): n for n, each in homes.items() for home in each for line in home}
    found: dict[tuple[int, str, bool, bool], Statement] = {}
    for page in pages:
        if _is_withdrawn(page):
            continue
        lines = list(_main_prose(page))
        for each in chain(_in_lines(lines, home_of), _in_tables(lines)):
            at_home = home_of.get((each.line.file, each.line.number)) == each.claim
            key = (each.claim, each.word.lower(), at_home, each.is_firm)
            found.setdefault(key, replace(each, at_home=at_home))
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


def _is_withdrawn(page: Page) -> bool:
    """Whether its title, or a notice above that, says that it no longer counts."""
    first = next((line.text for line in page.lines if line.text.strip()), "")
    return bool(_WITHDRAWN.search(first))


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


def _in_lines(lines: Sequence[MarkdownLine], home_of: dict[tuple[str, int], int]) -> Iterator[Statement]:
    open_sentence = -1  # the number of the last line that stopped in the middle of one
    for line in lines:
        claim = home_of.get((line.file, line.number))
        named = _NAMED.match(line.text)
        if named and _stands_alone(named):
            yield from (Statement(n, named["word"], line) for n in _claims(named))
        elif claim is not None and (word := _own_verdict(line.text, line.number == open_sentence + 1)):
            yield Statement(claim, word, line)
        else:
            yield from _in_title(line, claim)
        if line.text.rstrip()[-1:].isalpha() and not ANY_HEADING.match(line.text):
            open_sentence = line.number


def _own_verdict(text: str, continues_sentence: bool) -> str | None:
    labelled = _LABELLED.match(text)
    if labelled:
        return labelled["word"]
    weak = _WEAKLY_LABELLED.match(text)
    if weak and weak["word"].lower() in POINTS and _stands_alone(weak):
        return weak["word"]
    bare = _BARE.match(text)
    if not bare or continues_sentence:
        return None
    word = bare["word"]
    rest = text[bare.end() :]
    if word.isupper() or not rest.strip(" .*_"):
        return word
    if word.lower() in POINTS and rest.startswith(". "):
        return word
    if text.lstrip().startswith("**") and _stands_alone(bare):
        return word
    return None


def _in_title(line: MarkdownLine, home: int | None) -> Iterator[Statement]:
    """A heading gives a verdict if one of its parts is one. The parts before that say of what."""
    title = _TITLE.fullmatch(line.text)
    if not title:
        return
    text = re.sub(r"[*_`#]", "", title[1] or title[2]).strip()
    subject: list[str] = []
    for part in filter(None, map(str.strip, _TITLE_BREAK.split(text))):
        word = _as_verdict(part)
        if word:
            break
        if re.search(r"[^\W\d]", part):  # a section's number is no subject
            subject.append(part)
    else:
        return
    if _FORMER.search(" ".join(subject)):
        return
    named = _TITLE_CLAIMS.match(text)
    # "Toy" and "failed" also describe a setting or a run.
    is_plain = _MEANINGS[word.lower()] in ({"verified"}, {"falsified"}, {"inconclusive"})
    # "Verified on small inputs" may head one part of the evidence for a claim that fails elsewhere.
    is_whole = word.isupper() or part.lower().endswith("as stated") or not _QUALIFIER.search(part)
    if named:
        yield from (Statement(claim, word, line, is_firm=is_whole) for claim in _claims(named))
    elif home is None:
        return
    elif not subject:
        yield Statement(home, word, line, is_firm=is_whole and (is_plain or word.isupper()))
    elif all(_WHOLE_CLAIM.fullmatch(each) for each in subject):
        yield Statement(home, word, line, is_firm=is_whole)
    elif is_plain:
        yield Statement(home, word, line, is_firm=False)


def _as_verdict(part: str) -> str | None:
    """The word, if this part of a heading is a verdict and no more, unlike "Toy example" or "FAILED RUNS"."""
    found = _BARE.match(part)
    if not found:
        return None
    rest = part[found.end() :]
    if "?" in rest:
        return None
    if not re.search(r"\w", rest) or _QUALIFIER.match(rest):
        return found["word"]
    return None


def _claims(found: re.Match[str]) -> Iterator[int]:
    return islice(_numbers(found["numbers"]), _MOST_IN_A_LINE)


def _stands_alone(found: re.Match[str]) -> bool:
    """Unlike the first word of "Toy models of superposition"."""
    return found["word"].isupper() or bool(_ENDS.match(found.string, found.end()))


def _numbers(text: str) -> Iterator[int]:
    for first, last in re.findall(r"(\d+)(?:\s?[–-]\s?[cC]?(\d+))?", text):  # noqa: RUF001
        yield from range(int(first), int(last or first) + 1)


def _in_tables(lines: Sequence[MarkdownLine]) -> Iterator[Statement]:
    column = None
    previous = -1
    for line in lines:
        if not line.text.lstrip().startswith("|"):
            continue
        first, *rest = [text.strip(" *_`") for text in line.text.strip().strip("|").split("|")]
        if line.number != previous + 1:
            names = [text.lower() for text in rest]
            numbered = first.lower() == "claim" or (first == "#" and any("claim" in name for name in names))
            titled = [
                names.index(name) for name in ("verdict", "outcome", "status", "result") if name in names
            ]
            column = titled[0] if numbered and titled else None
        elif column is not None and column < len(rest):
            number = re.match(r"\[?(?:claim ?|c)?(\d{1,4})(?!\w|\.\d)", first, re.I)
            if number and (word := _BARE.match(rest[column])):
                yield Statement(int(number[1]), word["word"], line)
        previous = line.number
