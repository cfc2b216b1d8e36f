"""What a falsification must get past. A wrong accusation costs a stranger something, so every doubt closes a gate.

Each gate, and when it is closed:

- quote: A quotation is not in this copy.
- anchor: The claim cites something that this copy lacks (a version gap) or may lack, or no quotation is from
  the statement, table or equation that it cites.
- gap: The miss is within the sum of the tolerance, the paper's rounding (or its ±, twice; or 10% after
  "about") and the 99% range of one more run. Or it is on the allowed side of a bound. Or the passage is
  approximate ("about half") and does not print the predicted number.
- samples: There were fewer than five seeds; or all gave a share of 0 or 1, in too few rows to expect
  otherwise; or a counterexample did not come again.
- formula: A quotation with mathematical notation (103 may be 10³), or one behind a `derivation`, is in the
  PDF's text and not in the source.
- conflict: The claim has a number that this copy does not print, the prediction is only the claim's or only
  the passage's, or both quotations are one passage.
- clean room: A fresh agent did not find the same fault in the same claim. It gets the paper, code, data and
  all claims, and is not told which is suspected. Its evidence meets the same gates, and must be no copy of
  the first scripts or the authors', whatever the names and numbers. Over several rounds, most must agree.
- reader: Nobody has read the test.
- approval: No person has approved it.

A miss at reduced scale is inconclusive. A fault that only the clean room finds accuses nobody, but unsettles
a `verified`.
"""

import re
import unicodedata
from dataclasses import dataclass, replace

from assay.audit.measuring.parts import ClaimPart
from assay.audit.paper import FIGURE, SECTION
from assay.audit.rules.facts import Attempt, Claim, value_of
from assay.audit.rules.measurement import Measurement, is_still, misses
from assay.audit.rules.quantities import DUST, Quantity, is_approximate, printed, rounding
from assay.audit.screening.passages import overlap
from assay.text.words import count, listed, number

FEWEST_SEEDS = 5
FEWEST_EVENTS = 10  # that the rows would be expected to show, were a claimed share true
# In a PDF's text a power of ten comes out as 103, or as 10-3.
_NOTATION = re.compile(r"[\\^_|]|\w/\w|\w\(|\b[^\W\d]\s?\d\b|(?<![\d.,])10(?:[1-9]|\s?-\s?\d)(?![.,]?\d)")


@dataclass(frozen=True)
class Gate:
    name: str
    passed: bool | None  # None: not yet tried
    reason: str


def paper_gates(attempt: Attempt, claim: Claim, looks: int) -> list[Gate]:
    """Those that the paper and the measurements decide. Of a claim's parts, the one that gets furthest counts."""
    if not attempt.registration.experiment:
        own = [_gap_in_print(*attempt.quoted), _formula(attempt), _conflict(attempt, claim, None)]
    else:
        each_part = [
            [_gap(attempt, miss), _samples(attempt, miss), _formula(attempt), _conflict(attempt, claim, miss)]
            for miss in misses(attempt, claim, looks)
        ]
        own = max(each_part, key=lambda gates: [bool(gate.passed) for gate in gates])
    return [_quote(attempt), _anchor(attempt, claim), *own]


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


def _gap(attempt: Attempt, miss: Measurement) -> Gate:
    target = miss.target
    part = target.part
    stated = target.stated
    size = max(
        (run.parts[target.place].size for run in attempt.runs_of("experiment") if run.parts), default=1
    )
    passage = attempt.passages[0][-1]
    if part.relation == "=" and not stated and is_approximate(passage.before[-20:] + passage.text):
        return Gate("gap", False, "the passage is approximate, and does not say how near is near enough")
    if part.of_every_row and not size and not target.tolerance and not stated:
        return Gate("gap", True, "it fails in whole numbers, which no rounding explains")
    if part.rival or not (part.prediction or stated):
        slack = max(DUST * max(size, 1), _rounding_inside(part, attempt.quoted[0]))
    else:
        slack = max(rounding(part.prediction, attempt.quoted[0]), stated.slack if stated else 0)
    gap = max(0.0, target.beyond(miss.value, stated.bound if stated else None))
    allowed = target.tolerance, slack, miss.noise
    room = "tolerance {}, rounding {} and noise {}".format(*(number(each, 2) for each in allowed))
    passed = gap > sum(allowed)
    return Gate("gap", passed, f"the gap of {number(gap, 3)} {'exceeds' if passed else 'is within'} {room}")


def _rounding_inside(part: ClaimPart, quoted: list[Quantity]) -> float:
    """The paper's 0.507 is rounded in `mean(x) - 0.507 == 0` too, and in a column that is held equal to another."""
    if part.relation == "=":
        return rounding(0, [each for each in quoted if each.value])
    sizes = [replace(each, value=abs(each.value)) for each in quoted]
    return sum(rounding(each, sizes) for each in part.constants if each % 1 and printed(each, sizes))


def _samples(attempt: Attempt, miss: Measurement) -> Gate:
    target = miss.target
    if target.part.of_every_row:
        repeats = [run for run in attempt.runs if run.is_repeat and not run.failure]
        if any(replace(miss, values=[value_of(run, target.place)]).outcome == "misses" for run in repeats):
            return Gate("samples", True, "the counterexample came again when its seed was run again")
        return Gate("samples", False, "the counterexample did not come again when its seed was run again")
    if attempt.seeds < FEWEST_SEEDS:
        return Gate(
            "samples", False, f"an accusation needs {FEWEST_SEEDS} seeds, and this had {attempt.seeds}"
        )
    # Seeds that all saw none of a rare event agree, and know nothing.
    whole = 100 if target.stated and target.stated.percent and target.part.prediction > 1 else 1
    if is_still(miss.values) and miss.value in (0, whole) and 0 < target.part.prediction < whole:
        rows = sum(run.parts[target.place].rows for run in attempt.runs_of("experiment") if run.parts)
        if rows * abs(miss.value - target.part.prediction) / whole < FEWEST_EVENTS:
            cause = f"every seed gives {miss}, as too few samples would, and it wrote {count(rows, 'row')}"
            return Gate("samples", False, cause)
    return Gate("samples", True, f"it was measured on {attempt.seeds} seeds")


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
        # A root sign may stand just outside.
        edged = copies[0].before[-2:] + copies[0].text + copies[0].after[:2]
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


def _conflict(attempt: Attempt, claim: Claim, miss: Measurement | None) -> Gate:
    """Does the paper fail, or does the claim list only differ from this copy?"""
    if claim.strangers:
        return Gate(
            "conflict", False, f"the claim gives {listed(claim.strangers)}, which this copy does not print"
        )
    if miss is None:
        if overlap(*attempt.passages):
            return Gate("conflict", False, "both quotations are of the same passage")
        return Gate("conflict", True, "both passages are the paper's own")
    if not miss.target.stated:
        return Gate("conflict", True, "the prediction rests on no number of the claim list")
    quoted = printed(miss.target.part.prediction, attempt.quoted[0])
    claimed = printed(miss.target.part.prediction, claim.quantities)
    if claimed and not quoted:
        return Gate("conflict", False, f"{claimed.written} is the claim list's number, and not the passage's")
    if quoted and not claimed and claim.quantities and not attempt.promise.derivation:
        return Gate("conflict", False, f"{quoted.written} is the passage's number, and not the claim's")
    return Gate("conflict", True, "the prediction is the paper's own")
