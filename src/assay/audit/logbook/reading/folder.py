"""Finding a logbook on disk, and loading its text. It is someone else's, so no link in it is followed."""

import os
import stat
from pathlib import Path

from assay.audit.logbook.contest import INDEX
from assay.audit.logbook.reading.book import SETTINGS
from assay.errors import BadInput

MAX_FILES = 10_000
MAX_PAGE_BYTES = 50_000_000  # of all pages; posters with pictures in them are large
MAX_LINES = 200_000
MAX_OTHER_BYTES = 10_000_000  # a larger file is taken for data, and not searched for secrets
MAX_BYTES = 200_000_000


def load_logbook(path: Path) -> dict[str, bytes]:
    """From a project's folder, its `.trackio`, or the logbook's own folder."""
    try:
        return _load(_find(path))
    except OSError as error:
        raise BadInput(f"{error.filename or path}: {error.strerror}") from None


def _find(path: Path) -> Path:
    path.stat()
    for root in (path, path / "logbook", path / ".trackio" / "logbook"):
        if os.path.lexists(root / INDEX):
            return root
    raise BadInput(f"{path}: holds no logbook; name the folder that has {INDEX} or .trackio in it")


def _load(root: Path) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    pages = total = lines = 0
    for name, path in _entries(root).items():
        facts = path.lstat()
        is_page = name == "pages" or (name.startswith("pages/") and (name.endswith(".md") or path.is_dir()))
        if is_page and not stat.S_ISREG(facts.st_mode):
            raise BadInput(f"{path}: is a link or a special file; put the page itself there")
        if not stat.S_ISREG(facts.st_mode) or (not is_page and facts.st_size > MAX_OTHER_BYTES):
            continue
        pages = pages + facts.st_size * is_page
        if pages > MAX_PAGE_BYTES:
            raise BadInput(f"{root}: its pages are over the limit of {MAX_PAGE_BYTES:,} bytes; move data out")
        total = total + facts.st_size
        if total > MAX_BYTES:
            raise BadInput(f"{root}: is over the limit of {MAX_BYTES:,} bytes; move data out")
        content = path.read_bytes()
        if is_page and content.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise BadInput(f"{path}: not UTF-8 text; save it as UTF-8")
        if is_page and (lines := lines + max(content.count(b"\n"), content.count(b"\r"))) > MAX_LINES:
            raise BadInput(f"{root}: its pages are over the limit of {MAX_LINES:,} lines; move data out")
        if is_page or b"\0" not in content:
            files[name] = content
    return files


def _entries(root: Path) -> dict[str, Path]:
    """All but the real folders."""
    settings = root.resolve().parent / Path(SETTINGS).name
    found = {SETTINGS: settings} if settings.parent.name == ".trackio" and settings.exists() else {}
    folders = [root]
    seen = 0
    while folders:
        for path in folders.pop().iterdir():
            seen = seen + 1
            if seen > MAX_FILES:
                raise BadInput(f"{root}: holds more than the limit of {MAX_FILES:,} files")
            if path.is_symlink() or not path.is_dir():
                found[path.relative_to(root).as_posix()] = path
            elif path.name != ".git":
                folders.append(path)
    return dict(sorted(found.items()))
