"""Each claim as it stands against the copies of the paper: its anchors, its numbers and what it needs."""

from collections.abc import Collection, Sequence

from assay.audit.paper import Paper
from assay.audit.rules.facts import Cited, Claim
from assay.audit.rules.needs import need_of
from assay.audit.rules.quantities import printed, quantities
from assay.audit.screen import Index, Resolution


def list_claims(texts: Sequence[str], copies: Collection[Paper]) -> list[Claim]:
    indexes = {paper.origin: Index(paper) for paper in copies}
    numbers = list(
        {(each.value, each.percent): each for paper in copies for each in quantities(paper.text)}.values()
    )
    claims = []
    for number, text in enumerate(texts, 1):
        found: dict[str, dict[str, Resolution]] = {}
        for origin, index in indexes.items():
            for resolution in index.resolve_all(text):
                found.setdefault(resolution.anchor.label, {})[origin] = resolution
        anchors = [_cited(label, resolutions, indexes) for label, resolutions in found.items()]
        strangers = [
            each.written
            for each in quantities(text, found)
            if not printed(each.value, numbers) and not (each.percent and printed(each.value / 100, numbers))
        ]
        claims.append(Claim(number, text, anchors, strangers, need_of(text, [each.kind for each in anchors])))
    return claims


def _cited(label: str, resolutions: dict[str, Resolution], origins: Collection[str]) -> Cited:
    every = resolutions.values()
    status: dict[str, str] = dict.fromkeys(origins, "unknown")
    status |= {origin: resolution.status for origin, resolution in resolutions.items()}
    part = next((each.part.label for each in every if each.part and each.status == "found"), None)
    reason = next((each.reason for each in every if each.reason), None)
    return Cited(label, next(iter(every)).anchor.kind, status, part, reason)
