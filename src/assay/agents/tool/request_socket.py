"""The socket at which one agent asks for things. Whatever comes in is hostile."""

import json
import os
import secrets
import select
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from assay.sandbox.files.workspace import remove

LARGEST_REQUEST = 64_000  # bytes
AT_ONCE = 32
BURST, PER_SECOND = 300, 2
PATIENCE = 30  # seconds for a request to arrive, or a reply to be taken


class ToolRefused(Exception):
    """The agent is told why, and nothing is recorded."""


class ToolReply(NamedTuple):
    """The last one has a status. An aside goes to standard error."""

    text: str
    status: int | None = 0
    aside: bool = False


class ToolRequest(NamedTuple):
    words: list[str]
    folder: str
    abandoned: Callable[[], bool]  # an agent's shell tool ends a command that takes long


Answer = Callable[[ToolRequest], Iterable[ToolReply]]


class Allowance:
    """A bucket of requests that refills slowly, so that no agent can flood the ledger."""

    def __init__(self) -> None:
        self._left = float(BURST)
        self._at = time.monotonic()
        self._lock = threading.Lock()

    def take(self) -> None:
        with self._lock:
            now = time.monotonic()
            self._left = min(BURST, self._left + (now - self._at) * PER_SECOND)
            self._at = now
            if self._left < 1:
                raise ToolRefused(f"too many requests; the limit is {PER_SECOND} a second")
            self._left -= 1


class RequestSocket(NamedTuple):
    """The token is for kernels whose Landlock lets one run's agent reach the socket of another."""

    socket: str
    token: str


@contextmanager
def open_request_socket(
    name: str, scratch: Path, allowance: Allowance, answer: Answer
) -> Iterator[RequestSocket]:
    """When it has closed, no request is being answered."""
    folder = tempfile.mkdtemp(dir=scratch)
    request_socket = RequestSocket(f"{folder}/{name}", secrets.token_hex(16))
    callers: dict[socket.socket, threading.Thread] = {}

    def attend(caller: socket.socket) -> None:
        try:
            with caller, suppress(OSError):
                caller.settimeout(PATIENCE)
                for reply in _replies(name, caller, request_socket.token, allowance, answer):
                    caller.sendall(json.dumps(reply._asdict()).encode() + b"\n")
        finally:
            del callers[caller]

    def listen() -> None:
        with suppress(OSError):
            while caller := listener.accept()[0]:
                if len(callers) >= AT_ONCE:
                    caller.close()
                else:
                    callers[caller] = thread = threading.Thread(target=attend, args=[caller], daemon=True)
                    thread.start()

    with socket.socket(socket.AF_UNIX) as listener:
        short = os.open(folder, os.O_PATH)  # the folder's own path may be too long to bind
        listener.bind(f"/proc/self/fd/{short}/{name}")
        os.close(short)
        listener.listen(AT_ONCE)
        listening = threading.Thread(target=listen, daemon=True)
        listening.start()
        try:
            yield request_socket
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            listening.join()
            for caller, thread in callers.copy().items():
                with suppress(OSError):
                    caller.shutdown(socket.SHUT_RDWR)
                thread.join()
            remove(folder)


def _replies(
    name: str, caller: socket.socket, token: str, allowance: Allowance, answer: Answer
) -> Iterator[ToolReply]:
    try:
        with caller.makefile("rb") as stream:
            line = stream.readline(LARGEST_REQUEST + 1)
        words, folder = _read(line, token)
        allowance.take()
        watch = select.poll()
        watch.register(caller, select.POLLHUP)
        yield from answer(ToolRequest(words, folder, lambda: bool(watch.poll(0))))
    except ToolRefused as refusal:
        yield ToolReply(f"{name}: {refusal}", 2, aside=True)


def _read(line: bytes, token: str) -> tuple[list[str], str]:
    if len(line) > LARGEST_REQUEST:
        raise ToolRefused(f"a request holds at most {LARGEST_REQUEST:,} bytes")
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case {"token": str(given), "folder": str(folder), "words": list(words)}:
                texts = [folder, *words]
                readable = all(isinstance(text, str) and "\0" not in text for text in texts)
                if readable and secrets.compare_digest(ascii(given), ascii(token)):
                    folder, *words = (text.encode(errors="replace").decode() for text in texts)
                    return words, folder
    raise ToolRefused("the request could not be read")
