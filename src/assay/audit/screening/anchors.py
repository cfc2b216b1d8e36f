"""The anchors that a claim's prose cites: "Theorem 2", "Figs. 5 and 6", "Eq. (7)"."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from assay.audit.paper import SECTION
from assay.audit.screening.labels import KINDS, NUMBER
from assay.config import nfkc

MAX_RANGE = 30
_NAME = re.compile(r"(§§?|\b[A-Za-z]{2,30})\.?[\s~#]{0,4}(?=[(\dA-Z])")
_NUMBER = re.compile(
    rf"(\()?({NUMBER}(?:(?<=\d)[a-wyz](?![a-z])|'(?!s))?)(?![\w%\u00d7]|\stimes\b|,\d{{3}})(?(1)\))(?:\([a-z]{{1,4}}\))?"
)
_JOIN = re.compile(r"\s?(?P<range>[-\u2010-\u2014]{1,2}|to\b|through\b)\s?|,?\s(?:and|or|&)\s|\s?[,/]\s?")
_CLOSE = re.compile(r"\s?(?:[).;:\]]|$)")
_OTHER_WORK = re.compile(
    r",?\s(?:of|in|from)\s(?:\[\d|\\cite|\(?[A-Z][\w-]+(?:\set\sal|(?:\s(?:and|&)\s[A-Z][\w-]+)?,?\s\(?(?:19|20)\d\d\b))"
)
_IN_CITATION = re.compile(r"(?:\[\d+|et\sal\.|(?:[,.]\s|\()(?:19|20)\d\d[a-z]?\)?)(?:,|'s)\s?$")
_SUPPLEMENT = re.compile(r"(?:supplementa(?:ry|l)|supp\.|extended\sdata)\s$", re.I)
_ARTICLE = re.compile(r"\b(?:the|this|an?|each|our|its|their)\s$", re.I)
# In lower case the other names are everyday words, as in "the result 3" or "a problem 2".
_EVEN_IN_LOWER_CASE = re.compile(r"theo|thm|lem|propos|corol|defi|assum|rema|sec|appen|tab|fig|eq|alg")


@dataclass(frozen=True)
class Anchor:
    kind: str
    number: str
    appendix: bool = False
    foreign: bool = False  # it seems to point into another work, or a supplement

    @property
    def label(self) -> str:
        return f"{'Appendix' if self.appendix else self.kind} {self.number}"


def find_anchors(claim: str, kinds: Mapping[str, str] = KINDS) -> list[Anchor]:
    """`kinds` maps each spelling, in lower case, to its kind."""
    text = " ".join(nfkc(claim).split())
    text = re.sub(r"\x1b\[[\d;]*m|[*_\u00ad\u200b-\u200d\ufeff]", "", text).replace("\u2019", "'")
    anchors = []
    for name in _NAME.finditer(text):
        word = name[1].lower()
        kind = SECTION if "§" in word else kinds.get(word)
        lead = text[max(0, name.start() - 16) : name.start()]
        if not kind or (name[1].islower() and (_ARTICLE.search(lead) or not _EVEN_IN_LOWER_CASE.match(word))):
            continue
        if "." in name[0] and word.removesuffix("s") == kind.lower():  # the end of a sentence
            continue
        plural = word.endswith(("s", "ata", "§§")) and word != "hypothesis"
        numbers = list(_numbers(text, name.end(), plural))
        end = numbers[-1][1] if numbers else name.end()
        foreign = bool(_SUPPLEMENT.search(lead)) or cites_other_work(text, name.start(), end)
        anchors += [Anchor(kind, number, word.startswith("app"), foreign) for number, _ in numbers]
    return list(dict.fromkeys(anchors))


def cites_other_work(text: str, start: int, end: int) -> bool:
    """Whether the label between these offsets is one of a work that the text cites."""
    return bool(_OTHER_WORK.match(text, end) or _IN_CITATION.search(text[max(0, start - 12) : start]))


def _numbers(text: str, at: int, plural: bool) -> Iterator[tuple[str, int]]:
    """Each number of a list or range, and where it ends."""
    last = _NUMBER.match(text, at)
    if not last:
        return
    yield last[2], last.end()
    while (join := _JOIN.match(text, last.end())) and (following := _NUMBER.match(text, join.end())):
        # After "Table 1 and" or "Tables 1 and 2," may come a quantity.
        listed = plural or ("," not in join[0] and _CLOSE.match(text, following.end()))
        if not listed or following[2].startswith("0"):
            return
        between = _between(last[2], following[2]) if join["range"] else []
        yield from ((number, following.end()) for number in (*between, following[2]))
        last = following
        plural = plural and "and" not in join[0]


def _between(first: str, last: str) -> list[str]:
    (stem, dot, low), (other, _, high) = first.rpartition("."), last.rpartition(".")
    if stem != other or not (low + high).isdecimal() or int(high) - int(low) > MAX_RANGE:
        return []
    return [f"{stem}{dot}{step}" for step in range(int(low) + 1, int(high))]
