"""Tries that Assay makes by itself, from edits that were made before. Each is scored afresh."""

from assay.core.ledger.versions import version_id
from assay.errors import BadInput
from assay.files import Files, folders_above
from assay.loop.proposing.proposal import Proposal
from assay.loop.record.journal import Journal
from assay.loop.results.log import chosen
from assay.text.line_merge import Conflict, merge_file


def merge(base: Files, edited: Files, onto: Files) -> Files | None:
    """`onto`, with all that `edited` changed in `base`. None where both changed the same lines."""
    try:
        merged = {
            path: merge_file(base.get(path), edited.get(path), onto.get(path))
            for path in sorted({*edited, *onto})
        }
    except Conflict:
        return None
    files = {path: file for path, file in merged.items() if file is not None}
    folders = {folder for path in files for folder in folders_above(path)}
    return None if folders & files.keys() else files


def merge_edits(journal: Journal, parent: int, wanted: tuple[int, ...]) -> Proposal | None:
    """Those of the tries' edits that merge into the parent. The strategy is told of the rest."""
    history = journal.history
    files = journal.files(parent)
    edits = []
    for edit in wanted:
        merged = _carry_over(journal, edit, files)
        if merged is not None and merged != files:
            files = merged
            edits.append(edit)
    if history.made_as(version_id(files)) is not None:
        edits = []
    journal.strategy.dismiss(tuple(edit for edit in wanted if edit not in edits))
    if not edits:
        return None
    described = "; ".join(f"try {edit}, {history.tries[edit].description}" for edit in edits)
    return Proposal(files, f"merges {described}", edits=tuple(edits))


def make_again(journal: Journal, number: int) -> Proposal:
    """An old try's edit: made on the best if it merges, and else as it was."""
    old = chosen(journal.history, number)
    if not number or not old.version:
        raise BadInput(f"try {number} made no edit that could be scored again")
    merged = _carry_over(journal, number, journal.files(journal.history.best))
    return Proposal(merged or journal.files(number), f"try {number} again: {old.description}")


def bring_back(journal: Journal, number: int) -> Proposal:
    """A version that was voided, as it was."""
    description = journal.history.tries[number].description
    return Proposal(journal.files(number), f"try {number} again, overruled: {description}")


def _carry_over(journal: Journal, number: int, onto: Files) -> Files | None:
    parent = journal.history.tries[number].parent or 0
    return merge(journal.files(parent), journal.files(number), onto)
