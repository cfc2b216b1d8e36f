"""Recognising a project that was made for another loop."""

from pathlib import Path

from assay.loop.init.autoresearch import draft_autoresearch
from assay.loop.init.draft import Draft
from assay.loop.init.evolve import imported
from assay.loop.init.pi_autoresearch import draft_pi_autoresearch
from assay.loop.init.plain import draft_plain


def recognise(folder: Path) -> Draft:
    folder = folder.resolve()
    return (
        draft_pi_autoresearch(folder) or draft_autoresearch(folder) or imported(folder) or draft_plain(folder)
    )
