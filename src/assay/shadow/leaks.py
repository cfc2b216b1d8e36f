"""Checking what the agents will be given for anything that comes from the original."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from assay.errors import BadInput
from assay.pages.words import one_line
from assay.shadow.seal import Seal, marks_of
from assay.shadow.spec import FILE, Original

MAX_CHARACTERS = 20_000_000
LISTED = 20
# With three digits or more, a number is unlikely to be shared by chance.
_FIGURE = re.compile(r"(?<![\d.])(?:[1-9]\d+\.\d+|[1-9]\.\d{2,}|0\.0*[1-9]\d{2,})(?!\d|\.\d)")


def seal_of(folder: Path, original: Original, texts: list[str]) -> Seal:
    if sum(map(len, texts)) > MAX_CHARACTERS:
        raise BadInput(
            f"{folder / FILE}: `original.files` hold more than the limit of {MAX_CHARACTERS:,} characters"
        )
    if not (marks := marks_of(texts)):
        raise BadInput(
            f"{folder / FILE}: no text could be read from `original.files`, so leaks cannot be found; "
            "name the paper as a typeset PDF, or its source"
        )
    return Seal(marks - marks_of(original.allow), original.addresses, original.terms)


def refuse_leaks(
    folder: Path,
    seal: Seal,
    original: Original,
    texts: list[str],
    told: Mapping[str, str],
    files: Mapping[str, str],
) -> None:
    """`told` is what the brief says, and `files` what a run starts with, in which any number may stand."""
    figures = {figure for text in texts for figure in _FIGURE.findall(text)} - set(original.allow)
    leaks = [
        f"{place} {leak}" for place, text in (*told.items(), *files.items()) for leak in _leaks(seal, text)
    ]
    leaks += [
        f"{place} gives the number {figure}, as the original does"
        for place, text in told.items()
        for figure in sorted(figures & set(_FIGURE.findall(text)))
    ]
    if leaks:
        raise BadInput(
            f"{folder / FILE}: what the agents would be given draws on the original:\n"
            + "".join(f"  - {leak}\n" for leak in leaks[:LISTED])
            + "Reword it, or copy a passage or number that gives nothing away into `original.allow`."
        )


def _leaks(seal: Seal, text: str) -> Iterator[str]:
    for span in seal.passages(text):
        yield f"shares {span.words} words with it: \u201c{one_line(text[span.start : span.end], 300)}\u201d"
    for name in seal.names(text):
        yield f"names \u201c{name}\u201d"
