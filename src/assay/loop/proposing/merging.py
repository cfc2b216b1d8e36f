"""Carrying an edit over to a version that it was not made for, by a three-way merge of lines."""

from assay.files import Files, folders_above
from assay.loop.proposing.line_merge import Conflict, merge_file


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
