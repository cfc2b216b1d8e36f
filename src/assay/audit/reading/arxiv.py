"""Downloading a paper by its arXiv id."""

import io
import os
import re

from assay import downloads
from assay.audit.reading import limits
from assay.errors import BadInput

ADDRESS = "https://arxiv.org"
_IDENTIFIER = re.compile(
    r"(?:arxiv:\s?|(?:https?://)?(?:www\.)?arxiv\.org/(?:abs|pdf|src)/)?"
    r"((?:\d{4}\.\d{4,5}|[a-z-]+(?:\.[a-z]{2})?/\d{7})(?:v\d+)?)",
    re.I,
)


def identifier(text: str) -> str | None:
    # Without an address before it, 2401.01234.pdf is a file's name.
    found = _IDENTIFIER.fullmatch(text.removesuffix(".pdf") if "arxiv.org/" in text else text)
    return found[1] if found else None


def download(identifier: str) -> bytes:
    """The source, or the PDF where the authors gave none."""
    address = os.environ.get("ASSAY_ARXIV_URL", ADDRESS).rstrip("/")
    for form in ("src", "pdf"):
        content = io.BytesIO()
        if downloads.download(
            f"{address}/{form}/{identifier}", content, limits.FILE_BYTES, limits.DOWNLOAD_SECONDS
        ):
            return content.getvalue()
    raise BadInput(f"arXiv:{identifier}: {address} has no such paper; check the id and its version")
