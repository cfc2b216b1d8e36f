"""Downloading a paper by its arXiv id."""

import io
import math
import os
import re
import threading
import time

from assay import downloads
from assay.audit.reading import limits
from assay.errors import AssayError, BadInput

ADDRESS = "https://export.arxiv.org"  # the host that arXiv keeps for programs
BURST = 4
PAUSE_SECONDS = 1.0
_IDENTIFIER = re.compile(
    r"(?:arxiv:\s?|(?:https?://)?(?:www\.|export\.)?arxiv\.org/(?:abs|pdf|src)/)?"
    r"((?:\d{4}\.\d{4,5}|[a-z-]+(?:\.[a-z]{2})?/\d{7})(?:v\d+)?)",
    re.I,
)


def identifier(text: str) -> str | None:
    # Without an address before it, 2401.01234.pdf is a file's name.
    found = _IDENTIFIER.fullmatch(text.removesuffix(".pdf") if "arxiv.org/" in text else text)
    return found[1] if found else None


class RequestPace:
    """arXiv asks programs for bursts of at most four requests, with a second's pause. All threads share one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last = -math.inf
        self._sent = 0  # in this burst

    def wait_turn(self) -> None:
        with self._lock:
            pause = self._last + PAUSE_SECONDS - time.monotonic()
            if pause <= 0 or self._sent == BURST:
                time.sleep(max(0, pause))
                self._sent = 0
            self._sent += 1
            self._last = time.monotonic()


_PACE = RequestPace()


def download(identifier: str) -> bytes:
    """The source, or the PDF where the authors gave none."""
    address = os.environ.get("ASSAY_ARXIV_URL", ADDRESS).rstrip("/")
    refused = False
    for form in ("src", "pdf"):
        content = io.BytesIO()
        url = f"{address}/{form}/{identifier}"
        try:
            if downloads.download(url, content, limits.FILE_BYTES, limits.DOWNLOAD_SECONDS, _PACE.wait_turn):
                return content.getvalue()
        except downloads.Forbidden:  # the PDF may be open where the source is not
            refused = True
    if refused:
        raise AssayError(
            f"arXiv:{identifier}: {address} refuses this machine (403), as it does after too many requests; "
            "try later, or download the paper and give its file"
        )
    raise BadInput(f"arXiv:{identifier}: {address} has no such paper; check the id and its version")
