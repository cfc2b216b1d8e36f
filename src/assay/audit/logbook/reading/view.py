"""The text that the contest's judge was given, as two independent studies report it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from assay.audit.logbook.contest import JUDGE_READS
from assay.audit.logbook.reading.pages import Line, Page

RAW_KEPT = 4_000  # characters of a figure's data


@dataclass(frozen=True)
class View:
    text: str
    length: int  # before the end was cut
    lost: dict[str, int]  # for each file that the cut reaches, the first line that is not whole

    def shows(self, line: Line) -> bool:
        return line.kind != "hidden" and line.number < self.lost.get(line.file, line.number + 1)


def judge_view(pages: Sequence[Page]) -> View:
    parts, length = [], 0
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
