"""Files kept by their content, and sent in pieces so that none has to fit in memory."""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from assay.errors import AssayError
from assay.sandbox.backends.ray.listing import digest

BATCH_BYTES = 8 * 2**20
INLINE_BYTES = 2**20  # so much rides along with a step or its outcome


class ByteSpan(NamedTuple):
    name: str  # the digest of the whole file
    size: int  # of the whole file
    offset: int
    length: int


Piece = tuple[ByteSpan, bytes]


def batches(sizes: Mapping[str, int]) -> Iterator[list[ByteSpan]]:
    batch: list[ByteSpan] = []
    room = BATCH_BYTES
    for name, size in sizes.items():
        for offset in range(0, size or 1, BATCH_BYTES):
            length = min(BATCH_BYTES, size - offset)
            if length > room:
                yield batch
                batch = []
                room = BATCH_BYTES
            batch.append(ByteSpan(name, size, offset, length))
            room -= length
    if batch:
        yield batch


def smallest(sizes: Mapping[str, int]) -> list[ByteSpan]:
    """As many whole files as may ride along."""
    spans = []
    room = INLINE_BYTES
    for name in sorted(sizes, key=sizes.__getitem__):
        room = room - sizes[name]
        if room >= 0:
            spans.append(ByteSpan(name, sizes[name], 0, sizes[name]))
    return spans


def read(spans: Iterable[ByteSpan], path_of: Callable[[str], str]) -> list[Piece]:
    """A file that has changed or gone since it was listed does not arrive."""
    pieces = []
    for span in spans:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with suppress(FileNotFoundError), open(os.open(path_of(span.name), flags), "rb") as file:
            file.seek(span.offset)
            pieces.append((span, file.read(span.length)))
    return pieces


class Store:
    """Several processes may share one. A name appears only once its file is whole and matches it."""

    def __init__(self, root: str) -> None:
        self.root = root

    def path(self, name: str) -> str:
        if not re.fullmatch(r"((tree-)?[0-9a-f]{64})?", name):
            raise AssayError(f"{name[:80]!r} is no digest of a file")
        return f"{self.root}/{name}" if name else os.devnull

    def lacks(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not os.path.exists(self.path(name))]

    def receive(self, pieces: Sequence[Piece]) -> None:
        for span, data in pieces:
            path = self.path(span.name)
            if os.path.exists(path):
                continue
            part = self.unused_name() if span.length == span.size else f"{path}.part"
            with open(os.open(part, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                file.seek(span.offset)
                file.write(data)
            if span.offset + span.length == span.size:
                if digest(part) == span.name:
                    os.rename(part, path)
                else:
                    os.unlink(part)

    def keep(self, name: str, source: str) -> None:
        if self.lacks([name]):
            os.rename(shutil.copyfile(source, self.unused_name()), self.path(name))

    def unused_name(self) -> str:
        return f"{self.root}/{uuid.uuid4().hex}.part"
