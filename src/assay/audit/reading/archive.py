"""Opening an archive in memory. Nothing in it ever reaches the disk."""

import bz2
import gzip
import io
import lzma
import posixpath
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, NamedTuple

from assay.audit.reading import limits
from assay.audit.reading.sources import escapes
from assay.errors import BadInput

_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], io.BufferedIOBase]] = {
    b"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}
_FAULTS = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None = None
    link: str | None = None  # from the top of the archive


def decompress(name: str, content: bytes) -> bytes:
    for magic, opener in _COMPRESSIONS.items():
        if content.startswith(magic):
            with _undamaged(name), opener(io.BytesIO(content)) as file:
                content = file.read(limits.FILE_BYTES + 1)
            _check_size(name, len(content))
            break
    return content


def unpack(name: str, content: bytes) -> dict[str, bytes] | None:
    """Its files by path, or None if this is no archive."""
    if content.startswith(b"PK\x03\x04"):
        members = _zip_members(content)
    elif content[257:262] == b"ustar":
        members = _tar_members(content)
    else:
        return None
    files = {}
    links = {}
    size = 0
    with _undamaged(name):
        for position, member in enumerate(members, 1):
            if escapes(member.name) or escapes(member.link or ""):
                raise BadInput(
                    f"{name}: `{member.name}` leads out of the archive's folder; pack it without that"
                )
            if position > limits.FILES:
                raise BadInput(f"{name}: more than the limit of {limits.FILES:,} files; pack the LaTeX alone")
            size = size + member.size
            _check_size(name, size)
            if member.link:
                links[posixpath.normpath(member.name)] = posixpath.normpath(member.link)
            elif member.open and (file := member.open()):
                files[posixpath.normpath(member.name)] = file.read(member.size)
    return files | {path: files[target] for path, target in links.items() if target in files}


def _tar_members(content: bytes) -> Iterator[_Member]:
    with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as tar:
        for entry in tar:
            if entry.issym() or entry.islnk():
                folder = posixpath.dirname(entry.name) if entry.issym() else ""
                yield _Member(entry.name, 0, link=posixpath.join(folder, entry.linkname))
            else:
                yield _Member(
                    entry.name, entry.size, partial(tar.extractfile, entry) if entry.isfile() else None
                )


def _zip_members(content: bytes) -> Iterator[_Member]:
    with zipfile.ZipFile(io.BytesIO(content)) as packed:
        for entry in packed.infolist():
            path = re.sub(r"\\", "/", entry.filename)
            yield _Member(path, entry.file_size, None if entry.is_dir() else partial(packed.open, entry))


def _check_size(name: str, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise BadInput(
            f"{name}: unpacks to more than the limit of {limits.FILE_BYTES:,} bytes; pack the LaTeX alone"
        )


@contextmanager
def _undamaged(name: str) -> Iterator[None]:
    try:
        yield
    except (*_FAULTS, tarfile.TarError, zipfile.BadZipFile) as error:
        raise BadInput(f"{name}: the archive cannot be read ({error}); get it again") from None
