"""The candidate's side of isolated calls: one server for each process of the scorer.

The candidate can tamper with all of this, so the scorer limits what anything here can take off a time.
"""

from __future__ import annotations

import builtins
import functools
import gc
import importlib
import os
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter_ns, process_time_ns, thread_time_ns
from typing import IO, TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from assay.loop.scoring.calls import assay_columns as columns
    from assay.loop.scoring.calls import assay_wire as wire
else:
    import assay_columns as columns
    import assay_wire as wire

ROOT = Path.cwd()
OBJECTS: dict[int, object] = {}
IMPORTED: set[str] = set()
LOADING = threading.Lock()
THREAD = threading.local()
OWN_THREADS: set[int] = set()
DEFINED_IN_PYTHON = 1 << 9  # among the flags of a type


@functools.lru_cache(maxsize=None)  # noqa: UP033
def load(path: str, number: int) -> object:
    """Each time that the scorer loads the file, it gets a module with fresh state."""
    file = ROOT / path
    names = [] if file.stem == "__init__" else [file.stem]
    folder = file.parent
    while folder != ROOT.parent and (folder / "__init__.py").exists() and (folder != ROOT or not names):
        names.insert(0, folder.name)
        folder = folder.parent
    sys.path[:0] = [place for place in (str(folder), str(ROOT)) if place not in sys.path[:2]]
    if path in IMPORTED:
        sys.modules.pop(".".join(names), None)
    IMPORTED.add(path)
    return importlib.import_module(".".join(names))


def answer(verb: str, owner: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> tuple[int, Any]:
    if verb == "import":
        for module in args:
            importlib.import_module(module)
        return wire.VALUE, None
    with LOADING:
        holder = OBJECTS[owner] if isinstance(owner, int) else load(*owner)
    if verb == "set":
        setattr(holder, name, *args)
    if verb in ("load", "set"):
        return wire.VALUE, None
    value = getattr(holder, name)
    if verb == "get":
        return (wire.FUNCTION, None) if callable(value) else (wire.VALUE, value)
    result = value(*args, **kwargs)
    if verb == "call":
        return wire.VALUE, result
    OBJECTS[id(result)] = result
    return wire.VALUE, id(result)


def report(error: Exception) -> tuple[int, Any]:
    if not isinstance(error, AttributeError):  # `hasattr` asks for names that are not there
        traceback.print_exc()
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(str(ROOT))
    ]
    line = error.lineno if isinstance(error, SyntaxError) else frames[-1].lineno if frames else 0
    return wire.ERROR, (wire.built_in(error), str(error), line or 0)


def other_threads_time() -> int:
    return process_time_ns() - thread_time_ns()


class Channel:
    """A pair of pipes, which carries one call at a time."""

    first: Channel

    def __init__(self, path: str) -> None:
        self._requests, self._replies = open(f"{path}.ask", "rb"), open(f"{path}.reply", "wb")  # noqa: SIM115
        self._lock = threading.Lock()
        self._now = perf_counter_ns
        self._worked = (
            0  # nanoseconds since the last reply, for the scorer to charge if its clock stood still
        )
        self._left_running: int | None = None  # its threads' time when it last returned, if it left any

    def serve(self) -> None:
        THREAD.channel = self
        while self._requests.peek(1):
            kind, parts = self._reply()
            self._count_threads()
            wire.send(self._replies, kind, parts, self._worked)
            self._worked = 0

    def _reply(self) -> tuple[int, list[Any]]:
        """A large request waits for the scorer before and after the work, so that the scorer can time just that."""
        kind, message, _ = wire.receive(self._requests)
        large = kind == wire.LARGE_REQUEST
        request = wire.unpickle_request(message, resolve)
        if large:
            gc.collect(1)  # or the first collection in the call would go through all the arguments
            self._wait()
        self._count_threads()
        began = self._now()
        try:
            kind, value = answer(*request)
        except Exception as error:
            kind, value = report(error)
        self._worked += self._now() - began
        self._left_running = other_threads_time() if sys._current_frames().keys() - OWN_THREADS else None
        if large:
            self._wait()
        try:
            return kind, columns.pack(value, self._describe)
        except Exception as error:
            kind, value = report(error)
            return kind, columns.pack(value, wire.describe_column)

    def _wait(self) -> None:
        wire.send(self._replies, wire.WAITING)
        wire.receive(self._requests)

    def _count_threads(self) -> None:
        if self._left_running is not None:
            spent = other_threads_time()
            self._worked += max(0, spent - self._left_running)
            self._left_running = spent

    def _describe(self, values: Sequence[Any]) -> object:
        """An object of the candidate's own class may put its work off until it is read."""
        began = self._now()
        described = wire.describe_column(values)
        if any(kind.__flags__ & DEFINED_IN_PYTHON for kind in set(map(type, values))):
            self._worked += self._now() - began
        return described

    def call_back(self, request: list[Any]) -> Any:
        with self._lock:
            wire.send(self._replies, wire.CALLBACK, columns.pack(request, wire.describe_column))
            kind, message, _ = wire.receive(self._requests)
        value = wire.unpickle_request(message, resolve)
        if kind == wire.ERROR:
            raise getattr(builtins, value)("in a function of the scorer's")
        return value


def resolve(kind: str, number: int) -> Any:
    def function(*args: Any, **kwargs: Any) -> Any:
        return getattr(THREAD, "channel", Channel.first).call_back([number, list(args), kwargs])

    return OBJECTS[number] if kind == "object" else function


def run_then_leave(work: Callable[..., None], *args: Any) -> NoReturn:
    """Without waiting for the candidate's threads, or for a call that nobody waits for any more."""
    OWN_THREADS.add(threading.get_ident())
    try:
        work(*args)
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    os._exit(0)


def add_channels(names: IO[str]) -> None:
    """The scorer asks for another when all are busy. The list ends when its process does."""
    for path in names:
        threading.Thread(target=run_then_leave, args=(Channel(path[:-1]).serve,), daemon=True).start()


def main() -> None:
    path = sys.argv.pop()
    for module in (wire, columns):
        del sys.modules[module.__name__]  # a candidate that imports one gets a copy
    Channel.first = Channel(path)
    names = open(f"{path}.more")  # noqa: SIM115
    threading.Thread(target=run_then_leave, args=(add_channels, names), daemon=True).start()
    run_then_leave(Channel.first.serve)


if __name__ == "__main__":
    main()
