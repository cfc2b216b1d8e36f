"""Checking what the agents will be given for anything that comes from the original."""

import os
from collections.abc import Iterator
from pathlib import Path

from assay.errors import BadInput
from assay.sandbox.files.workspace import Tree
from assay.secrets import Secrets
from assay.shadow.planning import materials
from assay.shadow.planning.seal import Seal, marks_of
from assay.shadow.planning.spec import FILE, Original, Study
from assay.text.words import listed, one_line

MAX_CHARACTERS = 20_000_000
LISTED = 20


def seal_of(folder: Path, original: Original, texts: list[str]) -> Seal:
    if sum(map(len, texts)) > MAX_CHARACTERS:
        raise BadInput(
            f"{folder / FILE}: `original.files` hold more than the limit of {MAX_CHARACTERS:,} characters"
        )
    marks = marks_of(texts)
    if not marks:
        raise BadInput(
            f"{folder / FILE}: no text could be read from `original.files`, so leaks cannot be found; "
            "name the paper as a typeset PDF, or its source"
        )
    return Seal(marks - marks_of(original.allow), original.addresses, original.terms)


def refuse_leaks(folder: Path, study: Study, seal: Seal, start: Tree) -> None:
    told = {"`question`": study.question, "`rules.venue`": study.rules.venue}
    told |= {f"`arms.{name}.instructions`": arm.instructions or "" for name, arm in study.arms.items()}
    # In these any number may stand. An agent sees its own command, its run's name and its reviewers'.
    shown = {f"`arms.{name}.command`": arm.command or "" for name, arm in study.arms.items()}
    shown |= {f"`{key}`": "\n".join(getattr(study, key)) for key in ("arms", "external", "outcomes")}
    shown |= {"the name of a starting file": "\n".join(start)}
    files = {f"the starting file {name}": text for name, text in materials.texts_of(start)}
    leaks = [
        f"{place} {leak}" for place, text in (told | shown | files).items() for leak in _leaks(seal, text)
    ]
    leaks += [
        f"{place} gives the number {figure}, as the original does"
        for place, text in told.items()
        for figure in seal.figures(text)
    ]
    if leaks:
        raise BadInput(
            f"{folder / FILE}: what the agents would be given draws on the original:\n"
            + "".join(f"  - {leak}\n" for leak in leaks[:LISTED])
            + "Reword it, or copy a passage or number that gives nothing away into `original.allow`."
        )
    # Besides, every run would break the rule on its repository through no fault of its own.
    secrets = Secrets.from_env(os.environ)
    places = [place for place, text in (told | files).items() if secrets.find(text)]
    if places:
        raise BadInput(
            f"{folder / FILE}: a key or token stands in {listed(places)}; take it out. "
            "If the agents need it, list its variable in `sandbox.env`"
        )


def _leaks(seal: Seal, text: str) -> Iterator[str]:
    for span in seal.passages(text):
        yield f"shares {span.words} words with it: \u201c{one_line(text[span.start : span.end], 300)}\u201d"
    for name in seal.names(text):
        yield f"names \u201c{name}\u201d"
