"""Recognising a project that was made for another loop."""

from pathlib import Path

from assay.integrations.init.autoresearch import draft_autoresearch
from assay.integrations.init.draft import Draft
from assay.integrations.init.evolve import imported
from assay.integrations.init.pi_autoresearch import draft_pi_autoresearch
from assay.integrations.init.plain import draft_plain


def recognise(folder: Path, command: str | None = None, metric: str | None = None) -> Draft:
    """A project whose `command` the user names is taken as an ordinary one."""
    folder = folder.resolve()
    if not command and (
        draft := draft_pi_autoresearch(folder) or draft_autoresearch(folder) or imported(folder)
    ):
        return draft
    return draft_plain(folder, command, metric)
