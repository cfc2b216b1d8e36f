"""What a falsification must get past. A wrong accusation costs a stranger something, so every doubt closes a gate."""

import re
import unicodedata
from dataclasses import dataclass

from assay.audit.paper import FIGURE, SECTION
from assay.audit.rules.facts import Attempt, Claim
from assay.audit.rules.finding import as_stated
from assay.audit.rules.measurement import Measurement, noise
from assay.audit.rules.quantities import Quantity, printed, rounding
from assay.audit.screening.passages import overlap
from assay.text.words import listed, number

# In a PDF's text a power of ten comes out as 103, or as 10-3.
_NOTATION = re.compile(r"[\\^_|]|\w/\w|\w\(|\b[^\W\d]\s?\d\b|(?<![\d.,])10(?:[1-9]|\s?-\s?\d)(?![.,]?\d)")


@dataclass(frozen=True)
class Gate:
    name: str
    passed: bool | None  # None: not yet tried
    reason: str


def paper_gates(attempt: Attempt, claim: Claim, looks: int) -> list[Gate]:
    """Those that the paper and the measurements decide."""
    return [
        _quote(attempt),
        _anchor(attempt, claim),
        _gap(attempt, claim, looks),
        _formula(attempt),
        _conflict(attempt, claim),
    ]


def _quote(attempt: Attempt) -> Gate:
    if not all(attempt.passages):
        return Gate("quote", False, "a quotation is not in this copy of the paper")
    return Gate("quote", True, "every quotation is in this copy")


def _anchor(attempt: Attempt, claim: Claim) -> Gate:
    origins = {passage.origin for copies in attempt.passages for passage in copies}
    for anchor in claim.anchors:
        if anchor.gap:
            return Gate("anchor", False, f"version gap: the claim cites {anchor.label}, and {anchor.reason}")
        if not any(anchor.status[origin] == "found" for origin in origins or anchor.status):
            return Gate(
                "anchor", False, f"{anchor.label} is not certain to be in the quoted copy: {anchor.reason}"
            )
    # A section has no bounds here, and what a figure shows is quoted from the text around it.
    cited = [anchor.part for anchor in claim.anchors if anchor.part and anchor.kind not in (SECTION, FIGURE)]
    holding = {label for copies in attempt.passages for passage in copies for label in passage.parts}
    if cited and holding.isdisjoint(cited):
        return Gate(
            "anchor", False, f"the claim is about {listed(cited)}, and the quotation is from elsewhere"
        )
    return Gate("anchor", True, f"this copy has {listed([a.label for a in claim.anchors]) or 'the passage'}")


def _gap(attempt: Attempt, claim: Claim, looks: int) -> Gate:
    promise = attempt.registration.experiment
    if promise is None:
        return _gap_in_print(*attempt.quoted)
    values = attempt.values("experiment")
    stated = as_stated(attempt, claim)
    if stated and stated.bound:
        promise = promise.model_copy(update={"relation": stated.bound})
    slack = max(rounding(promise.prediction, attempt.quoted[0]), stated.slack if stated else 0)
    gap = max(0.0, Measurement.of(values, looks).beyond(promise))
    parts = promise.tolerance, slack, noise(values, looks)
    room = "tolerance {}, rounding {} and noise {}".format(*(number(part, 2) for part in parts))
    passed = gap > sum(parts)
    return Gate("gap", passed, f"the gap of {number(gap, 3)} {'exceeds' if passed else 'is within'} {room}")


def _gap_in_print(first: list[Quantity], second: list[Quantity]) -> Gate:
    """Two passages whose only differing numbers are roundings of each other, such as 93% and 92.6%."""
    own = [
        [each for each in these if not printed(each.value, those)]
        for these, those in ((first, second), (second, first))
    ]
    pairs = [(a, b) for a in own[0] for b in own[1] if abs(a.value - b.value) <= max(a.slack, b.slack)]
    if pairs and len(pairs) >= min(map(len, own)):
        return Gate(
            "gap", False, " and ".join(each.written for each in pairs[0]) + " differ by rounding alone"
        )
    return Gate("gap", True, "no rounding explains the difference")


def _formula(attempt: Attempt) -> Gate:
    promise = attempt.registration.experiment
    for copies in attempt.passages:
        if [passage.origin for passage in copies] != ["pdf"]:
            continue
        edged = (
            copies[0].before[-2:] + copies[0].text + copies[0].after[:2]
        )  # a root sign may stand just outside
        if _has_notation(edged) or (promise and promise.derivation):
            return Gate(
                "formula",
                False,
                "a formula was read from the PDF's text, which loses roots, powers and fractions; "
                "quote it from the LaTeX source",
            )
    return Gate("formula", True, "no formula rests on the PDF's text alone")


def _has_notation(text: str) -> bool:
    signs = (sign for sign in text if sign != "±")
    special = any(
        unicodedata.category(sign) in ("Sm", "No", "Cc", "Co") and not sign.isspace() for sign in signs
    )
    greek = any(re.match("GREEK|MATHEMATICAL", unicodedata.name(sign, "")) for sign in text)
    return special or greek or bool(_NOTATION.search(text))


def _conflict(attempt: Attempt, claim: Claim) -> Gate:
    """Does the paper fail, or does the claim list only differ from this copy?"""
    if claim.strangers:
        return Gate(
            "conflict", False, f"the claim gives {listed(claim.strangers)}, which this copy does not print"
        )
    promise = attempt.registration.experiment
    if promise is None:
        if overlap(*attempt.passages):
            return Gate("conflict", False, "both quotations are of the same passage")
        return Gate("conflict", True, "both passages are the paper's own")
    quoted = printed(promise.prediction, attempt.quoted[0])
    claimed = printed(promise.prediction, claim.quantities)
    if claimed and not quoted:
        return Gate("conflict", False, f"{claimed.written} is the claim list's number, and not the passage's")
    if quoted and not claimed and claim.quantities and not promise.derivation:
        return Gate("conflict", False, f"{quoted.written} is the passage's number, and not the claim's")
    return Gate("conflict", True, "the prediction is the paper's own")
