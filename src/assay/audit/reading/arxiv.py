"""Downloading a paper by its arXiv id."""

import os
import re
import time

from assay.audit.reading import limits
from assay.errors import AssayError, BadInput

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
    import httpx2

    address = os.environ.get("ASSAY_ARXIV_URL", ADDRESS).rstrip("/")
    deadline = time.monotonic() + limits.DOWNLOAD_SECONDS
    try:
        for form in ("src", "pdf"):
            with httpx2.stream(
                "GET", f"{address}/{form}/{identifier}", follow_redirects=True, timeout=30
            ) as reply:
                if reply.status_code in (403, 404) and form == "src":
                    continue
                if reply.status_code == 404:
                    break
                reply.raise_for_status()
                content = bytearray()
                for chunk in reply.iter_bytes():
                    content += chunk
                    if len(content) > limits.FILE_BYTES:
                        raise BadInput(
                            f"arXiv:{identifier}: larger than the limit of {limits.FILE_BYTES:,} bytes"
                        )
                    if time.monotonic() > deadline:
                        raise httpx2.ReadTimeout(f"not done in {limits.DOWNLOAD_SECONDS} s")
                return bytes(content)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = str(error).partition("\n")[0]
        raise AssayError(
            f"arXiv:{identifier}: cannot download from {address} ({cause}); try later, or give a file"
        ) from None
    raise BadInput(f"arXiv:{identifier}: {address} has no such paper; check the id and its version")
