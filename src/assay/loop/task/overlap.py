"""Telling whether a holdout was opened before, even if its files were renamed, reordered or added to."""

import hashlib
import heapq
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from assay.digests import digest, file_digest
from assay.loop.task.folder import HOLDOUT, HOLDOUT_PRIVATE
from assay.loop.task.stage import Stage
from assay.sandbox.files.workspace import Copy

SKETCH = 1000  # hashes
SKETCHED_BYTES, OF_EACH_FILE = 8 * 2**20, 4096  # from the heads of the files: in all, and at least
PIECE = 64  # bytes; shorter lines, such as bare labels, recur in any data
SAME = 0.5


class Content(NamedTuple):
    digest: str
    sketch: list[int]  # the smallest hashes of its pieces (Broder 1997)


def holdout_content(stage: Stage) -> Content:
    panel = stage.folder.panel
    if panel:
        models = sorted(judge.model for judge in panel.judges(holdout=True))
        return Content(panel.fingerprint(holdout=True), _sketch(model.encode() for model in models))
    groups = (HOLDOUT, HOLDOUT_PRIVATE)
    entries = stage.folder.entries
    copies = [node for path, node in stage.nodes.items() if entries[path].group in groups]
    files = [Path(node.source) for node in copies if isinstance(node, Copy)]
    for place in map(Path, stage.linked_data(groups).values()):
        files += [path for path in (place, *place.rglob("*")) if path.is_file()]
    head = max(OF_EACH_FILE, SKETCHED_BYTES // max(1, len(files)))
    pieces = (piece for file in files for piece in _pieces(file, head))
    return Content(digest(sorted(file_digest(str(file)) for file in files)), _sketch(pieces))


def same_data(one: list[int], other: list[int]) -> bool:
    """Whether half of the smaller is in the larger."""
    top = min((sketch[-1] for sketch in (one, other) if len(sketch) == SKETCH), default=2**64)
    mine, theirs = ({mark for mark in sketch if mark <= top} for sketch in (one, other))
    if mine and theirs:
        return len(mine & theirs) >= SAME * min(len(mine), len(theirs))
    return one == other


def _pieces(file: Path, head: int) -> Iterator[bytes]:
    """From each line on, as many whole lines as make a piece. A short file is one piece."""
    with file.open("rb") as opened:
        text = opened.read(head).replace(b"\r\n", b"\n").strip() + b"\n"
    at = 0
    while (end := text.find(b"\n", at + PIECE)) >= 0:
        yield text[at:end]
        at = text.find(b"\n", at) + 1
    if not at and text.strip():
        yield text


def _sketch(pieces: Iterable[bytes]) -> list[int]:
    return heapq.nsmallest(
        SKETCH, {int.from_bytes(hashlib.blake2b(piece, digest_size=6).digest()) for piece in pieces}
    )
