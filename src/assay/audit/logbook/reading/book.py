"""A logbook, read once for all the checks, with the text that the contest's judge saw as two studies report it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from assay.audit.logbook.contest import JUDGE_READS
from assay.audit.logbook.reading import statements
from assay.audit.logbook.reading.homes import find_homes
from assay.audit.logbook.reading.pages import MarkdownLine, Page, decode, read_pages
from assay.audit.logbook.reading.statements import Statement
from assay.audit.screening.claims import MAX_CLAIMS
from assay.config import json_object

RAW_KEPT = 4_000  # characters of a figure's data


SETTINGS = "../metadata.json"  # Trackio's local settings, beside the logbook's folder


@dataclass(frozen=True)
class View:
    text: str
    length: int  # before the end was cut
    lost: dict[str, int]  # for each file that the cut reaches, the first line that is not whole

    def shows(self, line: MarkdownLine) -> bool:
        return line.kind != "hidden" and line.number < self.lost.get(line.file, line.number + 1)


def judge_view(pages: Sequence[Page]) -> View:
    parts = []
    length = 0
    lost: dict[str, int] = {}
    for page in pages:
        for number, text in [(1, f"===== FILE {page.file} ====="), *_shown(page)]:
            if length + len(text) > JUDGE_READS and text.strip():
                lost.setdefault(page.file, number)
            parts.append(text)
            length += len(text) + 1
    return View("\n".join(parts)[:JUDGE_READS], length, lost)


def _shown(page: Page) -> Iterator[tuple[int, str]]:
    room = RAW_KEPT
    for line in page.lines:
        if line.kind == "raw":
            if room > 0:
                yield line.number, line.text[:room]
            room -= len(line.text) + 1
        elif line.kind != "hidden":
            room = RAW_KEPT
            yield line.number, line.text


class Book:
    def __init__(self, files: Mapping[str, bytes], claims: Sequence[str] = ()) -> None:
        """Without the list of claims, they are taken to run up to the highest that has a page."""
        self.files = files
        self.claims = claims
        self.pages = read_pages(files)
        self.view = judge_view(self.pages)
        self.homes = find_homes(self.pages)
        self.count = len(claims) or max((n for n in self.homes if n <= MAX_CLAIMS), default=0)
        self.stated: dict[int, list[Statement]] = defaultdict(list)
        for statement in statements.stated(self.pages, self.homes):
            self.stated[statement.claim].append(statement)
        self.printed = statements.printed(self.pages)
        manifest, local = (
            json_object(decode(files.get(path, b""))) or {} for path in ("logbook.json", SETTINGS)
        )
        self.settings = manifest | {key: value for key, value in local.items() if value}

    def says(self, claim: int) -> Statement | None:
        """One of the four words comes before any other, and then the claim's own page."""
        said = [each for each in self.stated.get(claim, ()) if each.is_firm]
        return min(said, key=lambda each: (not each.is_verdict, not each.at_home), default=None)
