"""Each claim as it stands against the copies of the paper: its anchors, its numbers and what it needs."""

import difflib
from collections.abc import Collection, Sequence

from assay.audit.paper import Paper
from assay.audit.rules.facts import AuditRecord, Cited, Claim
from assay.audit.rules.needs import need_of
from assay.audit.rules.quantities import quantities, spellings
from assay.audit.screening.screen import Index, Resolution

ALIKE = 0.7  # the share of their words that two wordings of one claim have in common


def list_claims(texts: Sequence[str], copies: Collection[Paper]) -> list[Claim]:
    indexes = {paper.origin: Index(paper) for paper in copies}
    numbers = {
        spelling for paper in copies for each in quantities(paper.text) for spelling in spellings(each)
    }
    claims = []
    for number, text in enumerate(texts, 1):
        found: dict[str, dict[str, Resolution]] = {}
        for origin, index in indexes.items():
            for resolution in index.resolve_all(text):
                found.setdefault(resolution.anchor.label, {})[origin] = resolution
        anchors = [_cited(label, resolutions, indexes) for label, resolutions in found.items()]
        strangers = [each.written for each in quantities(text, found) if numbers.isdisjoint(spellings(each))]
        claims.append(Claim(number, text, anchors, strangers, need_of(text, [each.kind for each in anchors])))
    return claims


def reworded(record: AuditRecord, texts: Sequence[str]) -> dict[str, str]:
    """What claims that leave the list have become, so that an edit neither loses evidence nor hides a miss."""
    added: dict[Sequence[str], str] = {tuple(text.split()): text for text in texts if not record.claim(text)}
    gone = {attempt.claims[-1] for attempt in record.attempts}.difference(texts)
    close = {old: difflib.get_close_matches(tuple(old.split()), added, 1, ALIKE) for old in sorted(gone)}
    return {old: added[matches[0]] for old, matches in close.items() if matches}


def _cited(label: str, resolutions: dict[str, Resolution], origins: Collection[str]) -> Cited:
    every = resolutions.values()
    status: dict[str, str] = dict.fromkeys(origins, "unknown")
    status |= {origin: resolution.status for origin, resolution in resolutions.items()}
    part = next((each.part.label for each in every if each.part and each.status == "found"), None)
    reason = next((each.reason for each in every if each.reason), None)
    return Cited(label, next(iter(every)).anchor.kind, status, part, reason)
