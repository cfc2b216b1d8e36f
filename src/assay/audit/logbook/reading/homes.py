"""Which part of a logbook belongs to which claim."""

import re
from collections import defaultdict
from collections.abc import Sequence

from assay.audit.logbook.reading.pages import MarkdownLine, Page

HEADING = re.compile(
    r" {0,3}(?P<level>#{1,6})\s{1,4}[*_]{0,3}(?P<name>claim ?#?|c)(?P<number>\d{1,4})\b", re.I
)
ANY_HEADING = re.compile(r" {0,3}(#{1,6})\s")


def find_homes(pages: Sequence[Page]) -> dict[int, list[list[MarkdownLine]]]:
    """Each claim's pages or, if it has none, the sections that are headed with its number."""
    homes: dict[int, list[list[MarkdownLine]]] = defaultdict(list)
    for page in pages:
        if page.claim is not None:
            homes[page.claim].append(page.lines)
    paged = set(homes)
    for page in (page for page in pages if page.claim is None):
        section: list[MarkdownLine] = []
        level = 0
        for line in page.lines:
            if line.kind == "prose" and (heading := ANY_HEADING.match(line.text)):
                named = HEADING.match(line.text)
                if named and not is_misread(named) and int(named["number"]) not in paged:
                    section = []
                    level = len(heading[1])
                    homes[int(named["number"])].append(section)
                elif len(heading[1]) <= level:
                    section = []
                    level = 0
            section.append(line)
    return dict(sorted(homes.items()))


def is_misread(heading: re.Match[str]) -> bool:
    """As in `## C2 formulation`, where C2 is the name of something else."""
    return heading["name"].lower() == "c" and bool(re.match(r"\s+\w|\.\d", heading.string[heading.end() :]))
