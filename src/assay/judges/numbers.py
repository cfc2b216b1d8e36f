"""The numbers that a rewrite brings in. No model is asked.

These are numbers in neither the evidence nor the earlier text. 1,200, 1.2k and twelve hundred are one number;
a rounded one is new. List, heading and section numbers and a lone "one" are ignored. A known number in a
false sentence passes.
"""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from assay.config import nfkc
from assay.text.numbers import DIGITS, POWER, is_quantity, value_of

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_UNITS += " sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SMALL = {word: value for value, word in enumerate(_UNITS.split())}
_SMALL |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_LARGE = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_LARGE |= {"trillion": 10**12}
_SUFFIXES = {"k": 10**3, "K": 10**3, "M": 10**6, "mn": 10**6, "B": 10**9, "bn": 10**9}
_MONEY_SUFFIXES = {"m": 10**6, "b": 10**9}  # elsewhere, metres or minutes

_SCALE = rf"(?i:{'|'.join(_LARGE)})\b"
_WORD = rf"(?i:{'|'.join([*_SMALL, *_LARGE])})\b"
_NUMBER = re.compile(
    rf"""(?P<minus>(?<![^\s(=:|*])-)?(?P<money>[$€£])?
    (?: (?:(?<![\w.])|(?<=USD|EUR|GBP)|(?<=\bx))
        {DIGITS}(?P<parts>(?:\.\d+)+)?
        {POWER}(?:(?P<suffix>[kKMBmb]|mn|bn)\b|[ -](?P<scale>{_SCALE}))?
      | \b(?P<words>{_WORD}(?:(?:[ -]|(?<=red|and)[ ]and[ ]){_WORD}){{0,12}}) )
    (?P<percent>[ ]?%|[ -](?i:per[ ]?cent)\b)?""",
    re.VERBOSE,
)
# These number the document's own parts, and say nothing of the world.
_LABELS = re.compile(
    r"""^[ \t>]*(?:\#+[ ]+|[-*+][ ]+)?\**\(?\d{1,2}(?:\.\d{1,2})*[.)]\**(?=[ ])
    | ^\#+[ ]+\d{1,2}(?:\.\d{1,2})+(?=[ ][A-Z])
    | (?i:\b(?:section|figure|table|step|phase|appendix|chapter)|§)[ ]?\d{1,2}(?:\.\d{1,2})*(?![\d%,]\d|[\d%])
    | \[\^?\d{1,2}\](?!\() | \]\([^)\s]{1,2000}\)""",
    re.VERBOSE | re.MULTILINE,
)
_ROW = re.compile(r"^[\d.-]*,\S*$|[^\W\d],\S|\d,[^\W\d]")  # of a CSV file, where 17,250 is two numbers


class _Number(NamedTuple):
    value: Decimal | str  # a string for one such as 1.2.3
    percent: bool


def new_numbers(before: str, after: str, evidence: Iterable[str]) -> list[str]:
    """The numbers of `after`, as it writes them, that neither `before` nor the evidence holds.

    Spelling does not matter: 1,200 is 1200 and 1.2k, and 12% is twelve percent and 0.12. Rounding does.
    """
    texts = [before, *evidence]
    texts += [line.replace(",", " ") for text in texts for line in text.splitlines() if _ROW.search(line)]
    known = {number for text in texts for number, _ in _numbers(text)}
    known |= {_Number(value, False) for value, _ in known}
    new: dict[_Number, str] = {}
    for number, written in _numbers(after):
        # On its own, "one" is mostly a pronoun.
        if written.lower() != "one" and known.isdisjoint(_spellings(number)):
            new.setdefault(number, written)
    return list(new.values())


def _spellings(number: _Number) -> list[_Number]:
    value, percent = number
    if isinstance(value, str) or not 0 < abs(value) < (100 if percent else 1):
        return [number]
    return [number, _Number(value / 100 if percent else value * 100, not percent)]


def _numbers(text: str) -> Iterator[tuple[_Number, str]]:
    plain = nfkc(re.sub(r"(?<=\d)[\u2009\u202f\xa0](?=\d{3}\b)", ",", text))
    plain = re.sub(r"(?<![^\W_])_+|_+(?![^\W_])|[\u200b-\u200d\u2060\xad]", "", plain.replace("\u2212", "-"))
    for found in _NUMBER.finditer(_LABELS.sub(" ", plain)):
        yield _Number(_value(found), bool(found["percent"])), found[0]


def _value(found: re.Match[str]) -> Decimal | str:
    if found["words"]:
        return Decimal(_spoken(re.findall("[a-z]+", found["words"].lower())))
    if found["parts"] or not is_quantity(found):
        return found[0]
    suffixes = _SUFFIXES | (_MONEY_SUFFIXES if found["money"] else {})
    factor = suffixes.get(found["suffix"], 1) * _LARGE.get((found["scale"] or "").lower(), 1)
    return value_of(found) * factor


def _spoken(words: list[str]) -> int:
    total = group = 0
    for word in words:
        if word not in _LARGE:
            group += _SMALL.get(word, 0)
        elif _LARGE[word] < 1000:
            group = (group or 1) * _LARGE[word]
        else:
            total = total + (group or 1) * _LARGE[word]
            group = 0
    return total + group
