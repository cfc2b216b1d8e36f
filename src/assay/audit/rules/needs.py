"""What checking a claim is likely to take. It is a guess from the wording: it orders the work, and verifies nothing."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from assay.audit.paper import ALGORITHM, FIGURE, SECTION, TABLE

HOUR = 3600
_ABOUT_THE_TEXT = re.compile(
    r"\b(?:paper|authors?|analysis|work|section \S+|(?:definition|assumption) \S+|results?) (?:\w+ly )?"
    r"(?:defin|assum|stat|describ|introduc|cit|requir|attribut|list|discuss|dispens)\w+",
    re.I,
)
_A_RESULT = re.compile(
    r"(?<!\bto )\b(?:achiev|outperform|improv|reduc|reach|attain|prov(?:e|ing)|establish|show|confirm)\w*|\d%",
    re.I,
)
_A_RESULT_OR_PREMISE = re.compile(
    r"\b(?:bound|converg)", re.I
)  # as in "the analysis assumes bounded variance"
_LARGE = re.compile(
    r"\b\d+(?:\.\d+)?\s?B\b|\b\d{3}M\b|\bbillions?\b|\b[AHV][12]00s?\b|\b[GT]PUs?\b|\bImageNet|\bpre-?train"
    r"|(?i:\b(?:llama|gpt|qwen|gemma|mistral|deepseek))|LLMs?\b"
)


@dataclass(frozen=True)
class Need:
    kind: str
    seconds: float  # at full scale, for all seeds and the control
    why: str


def states_result(claim: str) -> bool:
    """If so, no quotation can bear it out."""
    return bool(
        _A_RESULT.search(claim) or (_A_RESULT_OR_PREMISE.search(claim) and not _ABOUT_THE_TEXT.search(claim))
    )


def need_of(claim: str, cited_kinds: Collection[str]) -> Need:
    if _ABOUT_THE_TEXT.search(claim) and not states_result(claim):
        return Need("reading", 0, "it is about what the paper says")
    large = _LARGE.search(claim)
    if large:
        return Need("large", 100 * HOUR, f"it names {large[0]}")
    if {*cited_kinds} - {SECTION, TABLE, FIGURE, ALGORITHM}:
        return Need("theory", 300, "a simulation can test its statement")
    return Need("experiment", HOUR, "it reports a measurement")


def reach(need: Need, seconds: float) -> str:
    """The scale that this much time allows."""
    if need.seconds <= seconds:
        return "full"
    return "reduced" if need.seconds <= 1000 * seconds else "none"


def prospect(need: Need, seconds: float, version_gap: bool) -> float:
    """The points to hope for. A gap halves them: the claim may be about something that this copy lacks."""
    return {"full": 2, "reduced": 1, "none": 0}[reach(need, seconds)] / (2 if version_gap else 1)
