"""Downloading a file, within limits of size and time."""

import math
import time
from typing import IO

from assay.errors import AssayError, BadInput

TRIES = 3


def download(address: str, to: IO[bytes], max_bytes: int, seconds: float = math.inf) -> bool:
    """False if the server has no such file for us."""
    import httpx2

    deadline = time.monotonic() + seconds
    for _ in range(TRIES):
        to.seek(0)
        to.truncate()
        try:
            with httpx2.stream("GET", address, follow_redirects=True, timeout=30) as reply:
                if reply.status_code in (403, 404):
                    return False
                reply.raise_for_status()
                for chunk in reply.iter_bytes():
                    if max(to.tell() + len(chunk), int(reply.headers.get("content-length", 0))) > max_bytes:
                        raise BadInput(f"{address}: larger than the limit of {max_bytes:,} bytes")
                    if time.monotonic() > deadline:
                        raise AssayError(f"{address}: not downloaded in {seconds:g} s; try later")
                    to.write(chunk)
            to.flush()
            return True
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = str(error).partition("\n")[0]
    raise AssayError(f"{address}: cannot download it ({cause}); try later, or give the file itself")
