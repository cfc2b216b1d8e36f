"""The files of a logbook's Space, and its name."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import yaml

from assay.audit.logbook import contest
from assay.audit.logbook.content import Logbook
from assay.audit.logbook.writing import fitting, markdown, pages
from assay.audit.logbook.writing.cleaning import cleaned
from assay.audit.logbook.writing.fitting import Excerpt
from assay.audit.publishing.target import MARKER
from assay.errors import AssayError
from assay.pages.frame import render
from assay.text.words import one_line

PAGE_HOLDS = 1_000_000  # characters in index.html; escaped, that stays below the Hub's 10 MB for plain files
EMOJI = "🔬"


def space_name(book: Logbook) -> str:
    """The title says which paper it is; the digest keeps papers with like titles apart."""
    book = cleaned(book)
    letters = unicodedata.normalize("NFKD", book.title).encode("ascii", "ignore").decode().lower()
    end = f"-{_digest(book)}"
    room = contest.LONGEST_NAME - len(contest.NAME_START) - len(end)
    return (
        contest.NAME_START + ("-".join(re.findall("[a-z0-9]+", letters))[:room].strip("-") or "paper") + end
    )


def write(book: Logbook) -> dict[str, bytes]:
    """The same content always gives the same bytes."""
    book = cleaned(book)
    time = datetime.fromtimestamp(int(book.at), UTC).isoformat()
    title = f"{contest.TITLE_START} {markdown.field_of_row(book.title)}"
    claims = {f"claim-{entry.number}": f"Claim {entry.number}" for entry in book.entries}
    names = {contest.SUMMARY: "Executive summary", **claims, contest.CONCLUSION: "Conclusion"}

    def page(slug: str, cells: list[markdown.MarkdownCell]) -> dict[str, str]:
        return {_path(slug): markdown.page(names[slug], cells, time)}

    def claim_page(excerpt: Excerpt) -> dict[str, str]:
        return page(f"claim-{excerpt.entry.number}", pages.claim(excerpt))

    def size(excerpt: Excerpt) -> int:
        return _size(claim_page(excerpt))

    files = {contest.INDEX: pages.index(title, names)} | page(contest.CONCLUSION, pages.conclusion(book))
    room = contest.JUDGE_READS - _size(files | page(contest.SUMMARY, pages.summary(book, "", time)))
    over = sum(fitting.least(entry, size) for entry in book.entries) - room
    if over > 0:
        raise AssayError(
            f"the claims, verdicts and reasons alone are {over:,} characters more than the "
            f"{contest.JUDGE_READS:,} that the judge reads; audit fewer claims at once, or shorten them"
        )
    for excerpt in fitting.fit(book.entries, room, size):
        files |= claim_page(excerpt)
    poster = markdown.fence("html", _html("poster.html", book, time))
    files |= page(contest.SUMMARY, pages.summary(book, poster, time))
    files |= {
        "index.html": _html("logbook.html", book, time, fitting.fit(book.entries, PAGE_HOLDS, size)),
        "logbook.json": _json(_manifest(book, title, names, time, files)),
        "workspace.json": _json({"schema_version": 1, "file_count": 0, "total_size": 0, "files": []}),
        "README.md": _readme(book, title),
    }
    return dict(sorted(({path: text.encode() for path, text in files.items()} | MARKER).items()))


def _path(slug: str) -> str:
    return f"pages/{slug}/page.md"


def _size(files: Mapping[str, str]) -> int:
    """With the cells' headers, which the judge leaves out: a margin, since its code is known by report."""
    return sum(len(f"\n\n===== FILE {path} =====\n") + len(text) for path, text in files.items())


def _digest(book: Logbook) -> str:
    identity = book.paper_id or _unversioned(book) or book.title
    return hashlib.sha256(identity.encode()).hexdigest()[:8]


def _tags(book: Logbook) -> list[str]:
    return [contest.TAG, contest.PAPER_TAG + (book.paper_id or f"unlisted-{_digest(book)}")]


def _html(template: str, book: Logbook, time: str, excerpts: list[Excerpt] | None = None) -> str:
    return render(
        "assay.audit.logbook.writing",
        template,
        book=book,
        excerpts=excerpts,
        day=time[:10],
        pages=pages,
        one_line=one_line,
    )


def _manifest(
    book: Logbook, title: str, names: Mapping[str, str], time: str, files: Mapping[str, str]
) -> dict[str, Any]:
    children = [
        {"slug": slug, "title": name, "file": _path(slug), "children": []} for slug, name in names.items()
    ]
    return {
        "schema_version": 2,
        "title": title,
        "emoji": EMOJI,
        "space_id": None,  # what is approved does not depend on where it goes
        "paper": {"arxiv_id": _unversioned(book)} if book.arxiv_id else None,
        "tags": _tags(book),
        "updated_at": time,
        "root": {"slug": "index", "title": title, "file": contest.INDEX, "children": children},
        "traces": [],
        "workspace": {"file": "workspace.json", "file_count": 0, "total_size": 0, "bucket_id": None},
        "agent_view_tokens": _size(files) * 10 // 33,
        "trace_view_tokens": 0,
        "workspace_view_tokens": 0,
        "revision": hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()[:20],
    }


def _unversioned(book: Logbook) -> str:
    return re.sub(r"v\d+$", "", book.arxiv_id or "")


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def _readme(book: Logbook, title: str) -> str:
    tags = ["trackio", "trackio-logbook", "open-experiment", *_tags(book)]
    if book.arxiv_id:
        tags.append(f"arxiv:{_unversioned(book)}")
    card = {"title": title, "emoji": EMOJI, "sdk": "static", "pinned": False, "tags": tags}
    front = yaml.safe_dump(card, allow_unicode=True, sort_keys=False, width=10_000)
    return (
        f"---\n{front}---\n\n# {title}\n\n{pages.tally(book)}\n\n"
        "Written by Assay as a Trackio logbook. Read index.html, or the Markdown under pages/.\n"
    )
