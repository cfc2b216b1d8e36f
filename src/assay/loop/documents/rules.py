"""The mechanical checks on a document. They cost nothing, so they run before any judge is asked."""

import re
from collections.abc import Iterator, Sequence

from assay.files import Files
from assay.judges import new_numbers
from assay.judges.quotes import Source, words
from assay.loop.task.spec import DocumentSpec

UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|~~[^~]*+~~", re.DOTALL)  # comments, and what is struck out
HEADING = re.compile(r"^ {0,3}#+(.*)|^(.+)\n(?:=+|-+)[ \t]*$|\\(?:sub)*section\*?\{([^}\n]*)", re.MULTILINE)
# A judge that likes these cannot be relied on to call them claims.
BOAST = re.compile(
    r"(?i)\b(?:(?:world|industry|market)[- ](?:class|leading)|best[- ]in[- ]class|state[- ]of[- ]the[- ]art"
    r"|revolutionary|ground-?breaking|game[- ]chang(?:ing|er)|unprecedented|unmatched|unrivall?ed|unparalleled"
    r"|breakthrough|battle[- ]tested|flawless)\b"
)


def document_of(files: Files) -> str:
    """What the judges read: the editable files in the order of their names, without those names."""
    return "\n\n".join(
        files[path].content.decode("utf-8-sig").replace("\r\n", "\n") for path in sorted(files)
    )


def word_count(text: str) -> int:
    return sum(any(map(str.isalnum, word)) for word in text.split())


def faults(rules: DocumentSpec, start: str, text: str, evidence: Sequence[str]) -> Iterator[str]:
    """Against the start, so that nothing unbacked can creep in over several tries."""
    length = word_count(text)
    seen = UNSEEN.sub(" ", text)
    if length > (rules.max_words or length):
        yield f"has {length:,} words, over `document.max_words` ({rules.max_words:,})"
    if length < rules.min_words:
        yield f"has {length:,} words, under `document.min_words` ({rules.min_words:,})"
    headings = {_title("".join(groups)) for groups in HEADING.findall(seen)}
    yield from (f"has no section {name!r}" for name in rules.sections if _title(name) not in headings)
    shown = Source(seen)
    yield from (f"lacks the pinned disclosure {line!r}" for line in rules.pinned if not shown.holds(line))
    numbers = new_numbers(start, text, evidence)
    if numbers:
        yield f"adds numbers that are not in the evidence: {', '.join(numbers[:10])}"
    known = Source(start, *evidence)
    boasts = sorted({boast.lower() for boast in BOAST.findall(text) if not known.holds(boast)})
    if boasts:
        yield f"adds boasts that are not in the evidence: {', '.join(boasts)}"


def _title(heading: str) -> str:
    """Without its number, case and punctuation."""
    return " ".join(words(re.sub(r"^[\s#]*(?:\d+[.)]?)*", "", heading)))
