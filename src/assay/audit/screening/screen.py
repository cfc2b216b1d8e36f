"""Looking up each claim's anchors in one copy of the paper. A missing anchor says nothing of a claim's truth."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from assay.audit.paper import ALGORITHM, EQUATION, FIGURE, SECTION, TABLE, Paper, Part
from assay.audit.screening.anchors import Anchor, find_anchors
from assay.audit.screening.labels import KINDS, in_arabic, steps
from assay.text.words import one_line

LISTED = ("Assumption", "Condition", "Hypothesis", "Property", "Axiom")  # often items, as in "(A1)"
SHOWN_NUMBERS = 12
SHOWN_CHARACTERS = 300


@dataclass(frozen=True)
class Resolution:
    anchor: Anchor
    status: Literal["found", "missing", "unknown"]
    part: Part | None = None
    reason: str | None = None


class Index:
    """A paper's parts, by every way to write their labels."""

    def __init__(self, paper: Paper) -> None:
        self._kinds = {part.kind.lower() + end: part.kind for part in paper.statements for end in ("", "s")}
        self._kinds |= KINDS
        self._doubts = {(d.kind, d.number and steps(d.number)): d.reason for d in reversed(paper.doubts)}
        self._parts: dict[tuple[str, tuple[str, ...]], Part] = {}
        self._numbers: dict[str, list[str]] = defaultdict(list)
        for part in paper.parts:
            # "Main Theorem 2" is cited as "Theorem 2" too.
            kind = KINDS.get(part.kind.split()[-1].lower(), part.kind)
            self._parts.setdefault((kind, steps(part.number)), part)
            self._numbers[kind].append(part.number)
        # A lone I is an appendix's letter, unless the paper also counts II.
        self._roman = {kind for kind, numbers in self._numbers.items() if "II" in numbers or numbers == ["I"]}
        for (kind, _), part in list(self._parts.items()):
            if kind in self._roman:
                self._parts.setdefault((kind, in_arabic(part.number)), part)

    def resolve_all(self, claim: str) -> list[Resolution]:
        return [self.resolve(anchor) for anchor in find_anchors(claim, self._kinds)]

    def resolve(self, anchor: Anchor) -> Resolution:
        if anchor.foreign:
            return Resolution(
                anchor, "unknown", reason="it seems to point into another work, or a supplement"
            )
        whole = re.sub(r"(?<=\d)[a-z]$", "", anchor.number)  # panel 4b is in Figure 4
        spellings = [steps(anchor.number), steps(whole)]
        if not anchor.appendix and (anchor.kind == TABLE or re.match(r"[IVX]{2}|[IVX]-", whole)):
            spellings.append(in_arabic(whole))
        part = next(filter(None, (self._parts.get((anchor.kind, each)) for each in spellings)), None)
        if part and part.certain:
            return Resolution(anchor, "found", part)
        scopes = [*((anchor.kind, each) for each in spellings), (anchor.kind, None), (None, None)]
        reason = next(filter(None, map(self._doubts.get, scopes)), None)
        if reason:
            return Resolution(anchor, "unknown", part, reason)
        if anchor.number.isalpha() and len(whole) == 1 and anchor.kind in (ALGORITHM, "Problem", "Property"):
            return Resolution(anchor, "unknown", reason="the letter may be a variable, not a label")
        if anchor.kind in LISTED and re.fullmatch(r"[A-Z]\d", whole):
            return Resolution(anchor, "unknown", reason="it may be an item of a list, and those are not read")
        return Resolution(anchor, "missing", reason=self._instead(anchor.kind))

    def _instead(self, kind: str) -> str:
        numbers = self._numbers.get(kind)
        if not numbers:
            return f"this copy numbers no {kind.lower()}"
        if len(numbers) > SHOWN_NUMBERS:
            return f"this copy has {len(numbers):,} of that kind, from {numbers[0]} to {numbers[-1]}"
        return f"this copy has {kind} {', '.join(numbers)}"


def version_gap(resolutions: Sequence[Resolution]) -> bool | None:
    """None where no anchor is missing for certain, but one may be."""
    statuses = {each.status for each in resolutions}
    if "missing" in statuses:
        return True
    return None if "unknown" in statuses else False


def screen(paper: Paper, claims: Sequence[str]) -> dict[str, Any]:
    index = Index(paper)
    kinds = (TABLE, FIGURE, EQUATION, SECTION, ALGORITHM)
    return {
        "origin": paper.origin,
        "statements": [_part(part) for part in paper.statements],
        **{f"{kind.lower()}s": [_part(part) for part in paper.of_kind(kind)] for kind in kinds},
        "doubts": [asdict(doubt) for doubt in paper.doubts],
        "claims": [_claim(claim, index.resolve_all(claim)) for claim in claims],
    }


def _part(part: Part) -> dict[str, Any]:
    return {"label": part.label, **asdict(part), "text": one_line(part.text, SHOWN_CHARACTERS)}


def _claim(text: str, resolutions: Sequence[Resolution]) -> dict[str, Any]:
    anchors = [
        {"label": r.anchor.label, "status": r.status, "place": r.part and r.part.place, "reason": r.reason}
        for r in resolutions
    ]
    return {"text": text, "version_gap": version_gap(resolutions), "anchors": anchors}
