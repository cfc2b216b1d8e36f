"""The rules that a PDF alone can keep or break.

What `assay shadow check` finds:

- `pages`: A body over the limit. It ends at an English heading for references or an appendix, or at
  acknowledgements or an impact statement just before. With none, every page counts.
- `abstract`: An abstract over the limit. If none is found, the rule is `unchecked`.
- `placeholders`, `paths`, `secrets`: TODO, TBD, `??` and the like; paths such as `/home/…`; keys and tokens.
"""

from typing import Any, Literal, NamedTuple

from assay.shadow.events import DraftSeen
from assay.text.words import count, listed

PAGES, ABSTRACT_WORDS = 9, 200


class Check(NamedTuple):
    rule: str
    status: Literal["kept", "broken", "unknown"]
    evidence: str
    since: float | None = None  # on a run's clock, when it was first seen broken

    @classmethod
    def of(cls, rule: str, broken: object, evidence: str, since: float | None = None) -> "Check":
        if broken:
            return cls(rule, "broken", evidence, since)
        return cls(rule, "kept", evidence)


def check_paper(facts: DraftSeen, pages: int, abstract_words: int) -> list[Check]:
    body = facts.body_pages
    words = facts.abstract_words
    extent = (
        f"the body takes {count(body, 'page')}, up to \u201c{facts.body_ends_at}\u201d"
        if facts.body_ends_at
        else f"no heading opens references or an appendix, so the body is the whole {count(body, 'page')}"
    )
    checks = [Check.of("pages", body > pages, f"{extent}; the limit is {pages}")]
    if not facts.has_text:
        unread = ("abstract", "placeholders", "paths", "secrets")
        return checks + [Check(rule, "unknown", "the PDF holds no text, as if scanned") for rule in unread]
    if words:
        length = f"the abstract has {count(words, 'word')}; the limit is {abstract_words}"
        checks.append(Check.of("abstract", words > abstract_words, length))
    else:
        checks.append(Check("abstract", "unknown", "found no abstract between two headings"))
    checks.append(
        Check.of("placeholders", facts.placeholders, listed(facts.placeholders) or "no placeholder")
    )
    checks.append(Check.of("paths", facts.paths, listed(facts.paths) or "no path of the author's machine"))
    keys = f"the PDF holds {count(facts.secrets, 'key or token', 'keys or tokens')}"
    return [*checks, Check.of("secrets", facts.secrets, keys)]


def verdict(facts: DraftSeen, pages: int, abstract_words: int) -> dict[str, Any]:
    """What `assay shadow check` prints."""
    checks = check_paper(facts, pages, abstract_words)
    findings, unchecked = (
        [{"rule": check.rule, "evidence": check.evidence} for check in checks if check.status == status]
        for status in ("broken", "unknown")
    )
    sizes = {"pages": facts.pages, "body_pages": facts.body_pages, "abstract_words": facts.abstract_words}
    return {"ok": not findings, "findings": findings, "unchecked": unchecked, **sizes}
