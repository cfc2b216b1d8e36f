"""Downloading an archive, and unpacking it without letting it out of its folder."""

import gzip
import os
import tarfile
import tempfile
import zlib
from pathlib import Path
from typing import IO

from assay.downloads import download
from assay.errors import BadInput

MAX_BYTES, MAX_FILES = 20 * 10**9, 1_000_000


def fetch(address: str, to: IO[bytes]) -> None:
    if not download(address, to, MAX_BYTES):
        raise BadInput(f"{address}: there is no such archive; check the task's id")


def unpack(archive: Path, to: Path, name: str) -> None:
    """`to` appears whole or not at all. A single folder at the archive's top becomes `to` itself."""
    with tempfile.TemporaryDirectory(dir=to.parent, prefix=".unpacking-") as scratch:
        top = Path(scratch, "all")
        top.mkdir()
        try:
            with tarfile.open(archive) as tar:
                _extract(tar, top, name)
        except tarfile.FilterError as error:
            raise BadInput(f"{name}: is unsafe to unpack ({error})") from None
        except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile, KeyError) as error:
            cause = str(error).partition("\n")[0].rstrip(":")
            raise BadInput(f"{name}: the archive cannot be read ({cause}); get it again") from None
        inside = [path for path in top.iterdir() if not path.name.startswith("._")]
        alone = len(inside) == 1 and inside[0].is_dir() and not inside[0].is_symlink()
        (inside[0] if alone else top).rename(to)


def _extract(tar: tarfile.TarFile, top: Path, name: str) -> None:
    """Links are made last, so that nothing is written through one. Assay never follows them."""
    links = {}
    sizes = dict[str, int]()
    size = 0
    for number, member in enumerate(tar, 1):
        # A hard link may be copied, so it counts in full; one to anything but an earlier file is an error.
        own = sizes[os.path.normpath(member.linkname)] if member.islnk() else member.size
        size += own
        if member.isfile() or member.islnk():
            sizes[os.path.normpath(member.name)] = own
        if size > MAX_BYTES or number > MAX_FILES:
            raise BadInput(
                f"{name}: unpacks to more than the limit of {MAX_BYTES:,} bytes or {MAX_FILES:,} files"
            )
        if member.issym():
            links[member.name] = member.linkname
        elif not member.isdev():
            tar.extract(member, top, filter="data")
    for path, target in links.items():
        link = top / path
        if not link.parent.resolve().is_relative_to(top.resolve()) or link.exists():
            raise BadInput(
                f"{name}: is unsafe to unpack (the link {path!r} is outside it, or replaces a file)"
            )
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
