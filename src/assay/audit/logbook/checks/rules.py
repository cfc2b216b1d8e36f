"""The rules of the contest's validator."""

import re
from collections.abc import Iterator

from assay.audit.logbook import contest
from assay.audit.logbook.contest import CONCLUSION, INDEX, SUMMARY
from assay.audit.logbook.reading.book import SETTINGS, Book
from assay.audit.logbook.reading.pages import Page, decode
from assay.audit.logbook.reading.problem import Problem
from assay.config import json_object
from assay.text.words import listed, one_line

_MANIFEST = "logbook.json"
_CARD = "README.md"
_HOSTED = re.compile(rb"https://(?:huggingface\.co/(?:models|datasets|spaces|jobs|buckets)|github\.com)/\S")


def check(book: Book) -> Iterator[Problem]:
    yield from _settings(book)
    if not book.pages or book.pages[0].file != INDEX:
        yield Problem("index", "there is no index", INDEX)
        return
    yield from _index(book.pages[0])
    yield from _order(book)
    for page in book.pages:
        if page.slug == SUMMARY:
            yield from _summary(page)
    if not any(_HOSTED.search(content) for path, content in book.files.items() if path.endswith(".md")):
        yield Problem("links", "nothing links to code or data on the Hub or GitHub", severity="warning")


def name_fault(name: str) -> str | None:
    if not name.startswith(contest.NAME_START):
        return f"should begin `{contest.NAME_START}`"
    if re.fullmatch(r"[A-Za-z0-9]{8,12}", name.removeprefix(contest.NAME_START)):
        return "would be taken for an OpenReview id; name it after the paper's title"
    return None


def is_untagged(book: Book) -> bool:
    """Whether the contest could not find the logbook, or tell its paper. A published one has tags in its card."""
    if not any(path in book.files for path in (_MANIFEST, SETTINGS, _CARD)):
        return False  # a copy of the pages alone does not show
    card = re.match(r"---\n(.*?)\n---", decode(book.files.get(_CARD, b"")), re.S)
    tags = _tags(book)
    if card:
        tags += re.findall(r"[\w-]+", card[1])
    return contest.TAG not in tags or not any(tag.startswith(contest.PAPER_TAG) for tag in tags)


def _tags(book: Book) -> list[str]:
    tags = book.settings.get("tags")
    if not isinstance(tags, list):
        return []
    return [str(tag) for tag in tags]


def _settings(book: Book) -> Iterator[Problem]:
    broken = [
        path for path in (_MANIFEST, SETTINGS) if json_object(decode(book.files.get(path, b"{}"))) is None
    ]
    if broken:
        yield Problem("manifest", "not a valid JSON object, so its tags cannot be read", broken[0])
    tags = _tags(book)
    if contest.TAG not in tags:
        yield Problem("tags", f"the tags lack `{contest.TAG}`", _MANIFEST)
    if not any(tag.startswith(contest.PAPER_TAG) for tag in tags):
        yield Problem("tags", f"the tags lack `{contest.PAPER_TAG}` with the OpenReview id", _MANIFEST)
    name = str(book.settings.get("space_id") or "").rpartition("/")[2]
    if name and (fault := name_fault(name)):
        yield Problem("name", f"the Space's name, `{one_line(name, 100)}`, {fault}", _MANIFEST)


def _index(page: Page) -> Iterator[Problem]:
    title = next((line for line in page.lines if re.match(r"\s*#\s+\S", line.text)), None)
    if not title or not re.match(rf"\s*#\s+{contest.TITLE_START}\s+\S", title.text, re.I):
        yield Problem("index", f"the title should begin `# {contest.TITLE_START}`", INDEX, 1)
    if not title:
        return
    # The validator overlooks cells, and any text in an index that has no `## Pages`.
    below = [line for line in page.lines[title.number :] if line.text.strip() and not line.cell]
    is_pages = [bool(re.fullmatch(r"##\s+pages\s*", line.text, re.I)) for line in below]
    if any(is_pages) and not is_pages[0]:
        yield Problem("index", "nothing may stand between the title and `## Pages`", INDEX, below[0].number)


def _order(book: Book) -> Iterator[Problem]:
    index = "\n".join(line.text for line in book.pages[0].lines)
    linked = list(dict.fromkeys(re.findall(r"\(#/([A-Za-z0-9._-]+)\)", index)))
    present = [page.slug for page in book.pages if page.slug]
    absent = sorted(set(linked) - set(present))
    if absent:
        yield Problem("pages", f"links to pages that do not exist: {listed(absent)}", INDEX)
    unlinked = sorted(set(present) - set(linked))
    if unlinked:
        yield Problem("pages", f"has no link to {listed(unlinked)}", INDEX)
    if linked[:1] != [SUMMARY]:
        yield Problem("order", f"the first page should be {SUMMARY}", INDEX)
    if linked[-1:] != [CONCLUSION]:
        yield Problem("order", f"the last page should be {CONCLUSION}", INDEX)
    others = [
        slug for slug in linked if slug not in (SUMMARY, CONCLUSION) and not re.match(r"claim-\d", slug)
    ]
    if others:
        yield Problem(
            "order", f"every other page should be named claim-NUMBER, unlike {listed(others)}", INDEX
        )


def _summary(page: Page) -> Iterator[Problem]:
    pinned = [(cell, str(cell.get("title")).strip().lower()) for cell in page.cells if cell.get("pinned")]
    if not any(cell.get("type") == "markdown" and title == "executive summary" for cell, title in pinned):
        yield Problem("summary", "no pinned markdown cell is titled `Executive summary`", page.file)
    if not any(
        cell.get("type") == "figure" and ("reproduction poster" in title or cell.get("poster"))
        for cell, title in pinned
    ):
        yield Problem(
            "poster", "no pinned figure has `Reproduction poster` in its title, or `poster: true`", page.file
        )
