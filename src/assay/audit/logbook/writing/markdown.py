"""Markdown in which other people's text stays text.

Trackio has no escapes, and its readers match patterns with no regard for fences. So whatever could pass
for structure is broken by a zero-width space, which works in every reader and shows in none.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from assay.text.words import one_line

GUARD = "\u200b"
BAR = "\u2223"  # looks like `|`; Trackio splits a row at `\|` too

_CLAIM = r"(?:claims?|c)[\s#_-]{0,4}\d"
_RESULT = r"(?:pass|fail)(?:ed)?\b"
_ANYWHERE = r"<(?=!--)|`(?=``)|=(?==\s{0,4}FILE)|\((?=#/)|verdic(?=t[\s*_\"']{0,4}[:=|—-])"
_IN_CODE = re.compile(
    rf"{_ANYWHERE}|^(?=[^\w\n]{{0,40}}(?:{_CLAIM}|{_RESULT}|\d+ ?(?:/|of) ?\d+ claim))", re.I | re.M
)
_IN_PROSE = re.compile(rf"{_ANYWHERE}|<(?=[a-z/!?])|~(?=~)|\*(?=\*)|\](?=[(\[:])|&(?=#?\w+;)", re.I)
_PLAIN_START = re.compile(
    rf"(?!{_CLAIM}|claims?\b|verdict|status|outcome|result|\d+[.)](?:\s|$))[^\W_]|-?\.?\d+\.?\d|$", re.I
)


def line(text: str, limit: int = 1_000_000) -> str:
    text = _IN_PROSE.sub(rf"\g<0>{GUARD}", one_line(text, limit))
    return text if _PLAIN_START.match(text) else GUARD + text


def field_of_row(text: str, limit: int = 1_000_000) -> str:
    return line(text, limit).replace("|", BAR)


def quoted(text: str) -> str:
    return "\n".join(f"> {line(each)}".rstrip() for each in text.strip().split("\n"))


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Of fields that are already safe."""
    width = max(1, *map(len, [header, *rows]))
    lines = [header, ["---"] * width, *rows]
    return "\n".join(f"| {' | '.join([*each, *[''] * (width - len(each))])} |" for each in lines)


def fence(info: str, text: str, prompt: str = "") -> str:
    """Trackio knows fences of three or four backticks only, so a longer one is no way out."""
    guarded = _IN_CODE.sub(rf"\g<0>{GUARD}", text.rstrip("\n"))
    return f"````{info}\n{prompt}{guarded}\n````"


def language(name: str) -> str:
    name = re.sub(r"[^a-z0-9+#-]", "", name.lower())[:20]
    dropped = name.startswith(("html", "raw"))  # the judge drops the first and cuts the second
    return "text" if dropped or not name else name


@dataclass(frozen=True)
class MarkdownCell:
    type: str
    title: str
    blocks: Sequence[str]
    extra: dict[str, Any] = field(default_factory=dict)


def page(title: str, cells: Sequence[MarkdownCell], time: str) -> str:
    parts = [f"# {title}\n"]
    for position, cell in enumerate(cells):
        body = "\n\n".join(filter(None, cell.blocks))
        digest = hashlib.sha256(f"{title}\n{position}\n{body}".encode()).hexdigest()
        facts = {"type": cell.type, "id": f"cell_{digest[:12]}", "created_at": time, "title": cell.title}
        header = json.dumps(facts | cell.extra, ensure_ascii=False)
        header = re.sub(r"[<>`#]|=(?==)", lambda found: f"\\u{ord(found[0]):04x}", header)
        parts.append(f"\n---\n<!-- trackio-cell\n{header}\n-->\n{body}\n")
    return "\n".join(parts)
