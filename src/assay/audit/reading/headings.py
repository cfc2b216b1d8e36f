"""Finding the numbered parts in a PDF's lines. "By Theorem 3.2" is a mention, even where it starts a line."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from assay.audit.paper import ALGORITHM, EQUATION, FIGURE, SECTION, STRUCTURE, TABLE, Doubt, Part
from assay.audit.screening.anchors import cites_other_work
from assay.audit.screening.labels import KINDS, NUMBER, in_arabic, steps

PART_LINES = 40
_BOLD = re.compile(r"bold|medi|demi|black|bx|cmb\d|[-.]B\b|T[B]I?$", re.I)
_LABEL = re.compile(rf"(?:[▶►•I] ?)?([A-Z] ?[A-Za-z]{{2,14}})\.? ?({NUMBER}[a-z']?)(?![\w,;)\]]) ?(.*)")
_MENTION = re.compile(rf"\b([A-Z][A-Za-z]{{2,14}})\.?\s({NUMBER})(?!\w)")
_SECTION = re.compile(rf"(?i:appendix )?({NUMBER})[.:]? (?=\S{{0,6}}[^\W\d_])(.+)|(?i:appendix) ([A-Z])\.?")
_EQUATION = re.compile(r"\((?!0\))((?:[A-Z]\.?)?\d{1,3}(?:\.\d{1,3}){0,2}[a-z]?)\)")
_LEADS_ON = re.compile(
    r"\b(?:[Bb]y|[Ii]n|of|and|or|[Ss]ee|[Ff]rom|to|with|[Uu]nder|[Uu]sing|via|that|Eqs?\.|Equations?)$"
)
_SENTENCE_END = re.compile(r"[.:!?□∎■][)\"”]?$")

Call = Literal["heading", "unclear", "mention"]


class Font(NamedTuple):
    name: str
    size: float

    @property
    def bold(self) -> bool:
        return bool(_BOLD.search(self.name))


class PageLine(NamedTuple):
    text: str
    page: int
    first: Font
    last: Font


class _Hit(NamedTuple):
    at: int
    kind: str
    number: str
    call: Call


def find_parts(lines: Sequence[PageLine]) -> tuple[list[Part], list[Doubt]]:
    fonts: Counter[Font] = Counter()
    for line in lines:
        fonts[line.first] += len(line.text)
    body = fonts.most_common(1)[0][0]
    hits = sorted([*_labelled(lines, body), *_sections(lines, body), *_equations(lines)])
    starts = [hit.at for hit in hits if hit.call == "heading" and hit.kind != EQUATION]
    ends = dict(zip(starts, [*starts[1:], len(lines)], strict=False))
    parts: dict[tuple[str, str], Part] = {}
    for at, kind, number, call in hits:
        if call == "heading" and (kind, number) not in parts:
            span = (
                lines[max(0, at - 2) : at + 1]
                if kind == EQUATION
                else lines[at : min(ends[at], at + PART_LINES)]
            )
            text = lines[at].text if kind == SECTION else "\n".join(line.text for line in span)
            parts[kind, number] = Part(kind, number, text.partition("\nProof")[0], page=lines[at].page)
    unclear = [
        Doubt(f"page {lines[hit.at].page} has it, but perhaps only as a mention", hit.kind, hit.number)
        for hit in hits
        if hit.call == "unclear"
    ]
    found = list(parts.values())
    doubts = {(d.kind, d.number): d for d in (*_overlooked(lines, found), *reversed(unclear))}
    return found, [doubt for key, doubt in doubts.items() if key not in parts]


def _labelled(lines: Sequence[PageLine], body: Font) -> Iterator[_Hit]:
    """Statements and captions."""
    candidates = [
        (at, kind, label)
        for at, line in enumerate(lines)
        if (label := _LABEL.fullmatch(line.text))
        and (kind := KINDS.get(label[1].replace(" ", "").lower()))
        and kind not in (SECTION, EQUATION)
        and (label[1].lower() == kind.lower() or not label[1].endswith("s"))
    ]
    # Where headings have a font of their own, a label in the body's font is no heading.
    styled = {kind in STRUCTURE for at, kind, _ in candidates if lines[at].first.name != body.name}
    for at, kind, label in candidates:
        before = lines[at - 1] if at else None
        call = _call(lines[at], before, label[3], body, kind, (kind in STRUCTURE) in styled)
        yield _Hit(at, kind, label[2], "heading" if label[1].isupper() and call == "unclear" else call)


def _call(line: PageLine, before: PageLine | None, rest: str, body: Font, kind: str, styled: bool) -> Call:
    if rest[:1].islower() or re.match(r"\([a-z]{1,3}\)[ ,](?![A-Z])|(\. ?){4}", rest):
        return "unclear" if kind == ALGORITHM and line.first.bold else "mention"
    after_text = before is not None and before.last == line.first
    if before and _LEADS_ON.search(before.text) and (after_text or line.first.name == body.name):
        # A caption can interrupt a sentence; a statement cannot.
        return "unclear" if kind in STRUCTURE else "mention"
    if line.first.bold:
        return "heading"
    runs_on = before is not None and not _SENTENCE_END.search(before.text) and _is_prose(before.text)
    if kind in (TABLE, FIGURE) and (rest.startswith((":", "|")) or line.first != body):
        return "heading"
    if runs_on and after_text:
        return "unclear" if kind in STRUCTURE or not styled else "mention"
    if line.first.name != body.name:
        return "heading"
    if styled and kind not in (TABLE, FIGURE):
        return "unclear" if rest else "mention"
    if re.match(r"[.:] ?\S|\(.*(\)[.:]|[^)]$)", rest):
        return "heading"
    return "unclear"


def _is_prose(text: str) -> bool:
    """Rather than a title or a formula."""
    return bool(re.search(r"\b[a-z]{2,} [a-z]{2,},?$", text[-60:])) and len(text) > 30


def _sections(lines: Sequence[PageLine], body: Font) -> Iterator[_Hit]:
    seen: set[tuple[str, ...]] = set()
    roman = ""  # IEEE prints only the B of Section III-B
    for at, line in enumerate(lines):
        found = _SECTION.fullmatch(line.text)
        if not found or line.first.size < 0.85 * body.size:
            continue
        number = found[1] or found[3]
        title = found[2] or "Appendix"
        named = line.text.lower().startswith("appendix")
        capitals = bool(re.search(r"[A-Z]{4}", title)) and not re.search(r"[a-z]", title)
        apart = line.first.bold or line.first.size > 1.05 * body.size or capitals
        if re.search(r"(\. ?){4}", title) or (title[0].islower() and not line.first.bold):
            continue
        if roman and not named and not capitals and re.match(r"[A-Z]\. ", line.text) and line.first != body:
            yield _Hit(at, SECTION, f"{roman}-{number}", "heading")
            continue
        if capitals and re.match(r"[IVX]+\. ", line.text) and (number == "I" or roman) and ("A",) not in seen:
            roman = number
        path = in_arabic(number) if number == roman else steps(number)
        fits = _follows(path, seen) or path[:-1] in seen
        if not apart and not (number[-1].isdigit() and title[0].isupper() and fits):
            continue
        if not apart and len(path) == 1 and not re.fullmatch(r"[\w -]{3,40}", title):
            continue
        styled = apart or (len(path) > 1 and line.first.name != body.name)
        yield _Hit(at, SECTION, number, "heading" if styled and _follows(path, seen) else "unclear")
        if seen or number[0].isdigit() or roman:  # a title may well start with "A"
            seen.add(path)


def _follows(path: tuple[str, ...], seen: set[tuple[str, ...]]) -> bool:
    *parent, last = path
    if parent[-1:] == ["0"] and last == "1":  # a level was skipped
        return tuple(parent[:-1]) in seen
    if last in ("1", "A"):
        return tuple(parent) in seen if parent else last == "1" or bool(seen)
    return (*parent, str(int(last) - 1) if last.isdigit() else chr(ord(last[0]) - 1)) in seen


def _equations(lines: Sequence[PageLine]) -> Iterator[_Hit]:
    for at, line in enumerate(lines):
        for found in _EQUATION.finditer(line.text):
            lead = line.text[max(0, found.start() - 30) : found.start()]
            if lead and not lead.endswith(" "):  # as in O(1)
                continue
            displayed = found.end() == len(line.text) and not _LEADS_ON.search(lead.rstrip())
            for number in {found[1], found[1].rstrip("abcdefghijklmnopqrstuvwxyz")}:
                yield _Hit(at, EQUATION, number, "heading" if displayed else "unclear")


def _overlooked(lines: Sequence[PageLine], parts: Sequence[Part]) -> Iterator[Doubt]:
    """Labels that the paper mentions as its own, and for which its numbering has room."""
    shared = {part.number for part in parts if part.kind not in STRUCTURE}
    one_count = len(shared) == sum(part.kind not in STRUCTURE for part in parts)
    taken = {(part.kind, steps(part.number)) for part in parts} | {("", steps(number)) for number in shared}
    kinds = {part.kind for part in parts}
    text = "\n".join(line.text for line in lines)
    for found in _MENTION.finditer(text):
        kind = KINDS.get(found[1].lower())
        number = found[2]
        if not kind or cites_other_work(text, found.start(), found.end()):
            continue
        *stem, last = steps(number)
        later = (*stem, str(int(last) + 1)) if last.isdigit() else ()
        hole = (kind, later) in taken or (one_count and ("", later) in taken and number not in shared)
        if kind in STRUCTURE or hole or not shared:
            yield Doubt("the text mentions it, but its heading was not found", kind, number)
    for kind in (SECTION, EQUATION):
        if kind not in kinds:
            yield Doubt(f"no numbered {kind.lower()} could be made out in the PDF", kind)
