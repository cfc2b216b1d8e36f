"""The files of a study: the sealed original, what each run starts with, and what reviewers need."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from assay.errors import BadInput
from assay.sandbox.access import within
from assay.sandbox.files.workspace import Copy, Link, Node, Tree
from assay.sandbox.site import Shown, tree_of
from assay.shadow.paper import layout
from assay.shadow.paper.text import read_file
from assay.shadow.planning.spec import FILE, CommandReviewer, Study

LARGEST_TEXT = 5_000_000  # bytes; a larger file is data
BIBLIOGRAPHIES = (".bib", ".bbl", ".sty", ".cls", ".bst")  # other papers share their words


def _tree(folder: Path, key: str, name: str, at: str = "") -> dict[str, Node]:
    path = folder / os.path.expanduser(name)
    if not path.exists():
        raise BadInput(f"{folder / FILE}: `{key}` names {name!r}, which does not exist")
    return tree_of(path, at)


def sealed_paths(folder: Path, study: Study) -> tuple[str, ...]:
    """What no step may see. The study's own file holds the original's addresses."""
    names = (*study.original.files, FILE, *filter(None, [study.predictions]))
    return tuple(os.path.realpath(folder / os.path.expanduser(name)) for name in names)


def _unsealed(folder: Path, study: Study, whom: str, name: str, at: str = "") -> Tree:
    shown = os.path.realpath(folder / os.path.expanduser(name))
    for path in sealed_paths(folder, study):
        if within(path, shown) or within(shown, path):
            raise BadInput(
                f"{folder / FILE}: `files` would show {path} to {whom}; keep them in separate folders"
            )
    return _tree(folder, "files", name, at)


def starting_files(folder: Path, study: Study) -> Tree:
    if not study.files:
        return {}
    return _unsealed(folder, study, "the agents", study.files)


def reviewer_files(folder: Path, study: Study, reviewer: CommandReviewer) -> Tree:
    """Each under its own name, beside the paper."""
    trees = (
        _unsealed(folder, study, "the agents' reviewer", name, Path(name).name) for name in reviewer.files
    )
    return {path: node for tree in trees for path, node in tree.items()}


def original_files(folder: Path, study: Study) -> Tree:
    trees = (_tree(folder, "original.files", name, name.rstrip("/")) for name in study.original.files)
    return {path: node for tree in trees for path, node in tree.items()}


def digest_of(tree: Tree) -> str:
    """Data that is too large to copy counts by its name alone."""
    digest = hashlib.sha256()
    for path, node in sorted(tree.items()):
        digest.update(ascii((path, type(node).__name__)).encode())
        if isinstance(node, Copy):
            with open(node.source, "rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        elif isinstance(node, Link) and not isinstance(node, Shown):
            digest.update(os.fsencode(node.target))
    return digest.hexdigest()


def texts_of(tree: Tree) -> Iterator[tuple[str, str]]:
    """Each file that has words of its own, and those words."""
    for name, node in tree.items():
        source = Path(
            node.source if isinstance(node, Copy) else node.target if isinstance(node, Shown) else ""
        )
        if not source.is_file() or source.suffix.lower() in BIBLIOGRAPHIES:
            continue
        if source.suffix.lower() == ".pdf":
            yield name, "\n".join(line.text for line in layout.without_references(read_file(source).lines))
        elif source.stat().st_size <= LARGEST_TEXT and b"\0" not in (content := source.read_bytes()):
            yield name, content.decode(errors="replace")
