"""Reading a list of claims: plain text, one a line, or the contest's JSON."""

import re
from itertools import islice
from pathlib import Path

from assay.config import parse_json, read_text
from assay.errors import BadInput
from assay.text.words import one_line

MAX_BYTES = 50_000_000  # the contest's file holds the claims of every paper
MAX_CLAIMS = 1_000
MAX_CHARACTERS = 10_000
# Left in place, a list's own "Claim 2:" would pass for an anchor.
_LIST_MARK = re.compile(r"(?:[-*•]\s+)?(?:\(?\d{1,4}[.)]\s+|\**claim\s*\d{1,4}\**\s*[:.)–—-]\**\s+)?", re.I)  # noqa: RUF001


def read_claims(path: Path, paper_id: str | None = None, id_is_optional: bool = False) -> list[str]:
    """Unless `id_is_optional`, an id is refused for a file that has none."""
    text = read_text(path, MAX_BYTES)
    if "\0" in text:
        raise BadInput(f"{path}: not UTF-8 text; save it as UTF-8")
    if path.suffix.lower() == ".json" or re.match(r'\s*(\{\s*"|\[\s*[{"])', text):
        entries = _from_json(path, text, paper_id, id_is_optional)
    elif paper_id and not id_is_optional:
        raise BadInput(f"{path}: plain text has no paper ids; leave out --id")
    else:
        lines = (line[0].strip() for line in re.finditer(r"\S.*", text))
        claims = (line for line in lines if any(map(str.isalnum, line)) and not re.match(r"#+ ", line))
        entries = [_LIST_MARK.sub("", line, count=1) for line in islice(claims, MAX_CLAIMS + 1)]
    if not entries:
        raise BadInput(f"{path}: holds no claims; write one a line")
    if len(entries) > MAX_CLAIMS:
        raise BadInput(f"{path}: more than the limit of {MAX_CLAIMS:,} claims; split the list")
    for position, entry in enumerate(entries, 1):
        if len(entry) > MAX_CHARACTERS:
            raise BadInput(f"{path}: claim {position} is over {MAX_CHARACTERS:,} characters; split it")
    return entries


def _from_json(path: Path, text: str, paper_id: str | None, id_is_optional: bool) -> list[str]:
    found = parse_json(path, text)
    if isinstance(found, dict) and "claims" not in found:
        found = _of_paper(path, found, paper_id)
    elif paper_id and not id_is_optional:
        raise BadInput(f"{path}: has no paper ids; leave out --id")
    if isinstance(found, dict):
        found = found.get("claims")
    if not isinstance(found, list):
        raise BadInput(f'{path}: should hold a list of claims, such as [{{"text": "Theorem 1 shows…"}}]')
    return [_text(path, position, entry) for position, entry in enumerate(found, 1)]


def _of_paper(path: Path, papers: dict[str, object], paper_id: str | None) -> object:
    if paper_id is None and len(papers) <= 1:
        return next(iter(papers.values()), [])
    if paper_id not in papers:
        cause = f"has no paper `{paper_id}`" if paper_id else f"holds the claims of {len(papers):,} papers"
        raise BadInput(f"{path}: {cause}; choose an id from {one_line(', '.join(papers), 200)}")
    return papers[paper_id]


def _text(path: Path, position: int, entry: object) -> str:
    text = entry.get("text", entry.get("claim")) if isinstance(entry, dict) else entry
    if not isinstance(text, str) or not text.strip():
        raise BadInput(f"{path}: claim {position} has no text; write a string, or an object with `text`")
    return text.strip()
