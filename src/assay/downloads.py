"""Downloading a file, within limits of size and time."""

import math
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from typing import IO, TYPE_CHECKING

from assay.errors import AssayError, BadInput

if TYPE_CHECKING:
    import httpx2

PAUSES = (1.0, 3.0)  # seconds before each further try, unless the server asks for more
MAX_PAUSE = 60


class Forbidden(AssayError):
    """Status 403. Some servers say it of a file that they lack, and others to a client that they have blocked."""


def download(
    address: str,
    to: IO[bytes],
    max_bytes: int,
    seconds: float = math.inf,
    wait_turn: Callable[[], None] = lambda: None,
) -> bool:
    """False if the server has no such file. `wait_turn` is called before each request, redirects too."""
    import httpx2

    deadline = time.monotonic() + seconds
    hooks = {"request": [lambda request: wait_turn()]}
    with httpx2.Client(follow_redirects=True, timeout=30, event_hooks=hooks) as client:
        for pause in (*PAUSES, math.inf):
            to.seek(0)
            to.truncate()
            try:
                with client.stream("GET", address) as reply:
                    if reply.status_code in (404, 410):
                        return False
                    if reply.status_code == 403:
                        raise Forbidden(
                            f"{address}: the server refuses it (403); check the id, try later, or give the file itself"
                        )
                    pause = max(pause, _pause_asked(reply))
                    reply.raise_for_status()
                    for chunk in reply.iter_bytes():
                        size = max(to.tell() + len(chunk), int(reply.headers.get("content-length", 0)))
                        if size > max_bytes:
                            raise BadInput(f"{address}: larger than the limit of {max_bytes:,} bytes")
                        if time.monotonic() > deadline:
                            raise AssayError(f"{address}: not downloaded in {seconds:g} s; try later")
                        to.write(chunk)
                to.flush()
                return True
            except (httpx2.UnsupportedProtocol, httpx2.InvalidURL) as error:
                cause = str(error)
                break
            except httpx2.HTTPError as error:
                cause = str(error).partition("\n")[0]
            if pause > min(MAX_PAUSE, deadline - time.monotonic()):
                break
            time.sleep(pause)
    raise AssayError(f"{address}: cannot download it ({cause}); try later, or give the file itself")


def _pause_asked(reply: "httpx2.Response") -> float:
    """`Retry-After` holds seconds or a date."""
    asked = reply.headers.get("retry-after", "0")
    try:
        if asked.isdecimal():
            return float(asked)
        return parsedate_to_datetime(asked).timestamp() - time.time()
    except ValueError:
        return 0
