"""The candidate's side of isolated calls: one server for each process of the scorer."""

from __future__ import annotations

import builtins
import functools
import importlib
import os
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from assay.loop.scoring.calls import assay_wire as wire
else:
    import assay_wire as wire

ROOT = Path.cwd()
OBJECTS: dict[int, object] = {}
IMPORTED: set[str] = set()
LOADING = threading.Lock()
THREAD = threading.local()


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


def answer(verb: str, owner: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> list[Any]:
    with LOADING:
        holder = OBJECTS[owner] if isinstance(owner, int) else load(*owner)
    if verb == "set":
        setattr(holder, name, *args)
    if verb in ("load", "set"):
        return ["value", None]
    value = getattr(holder, name)
    if verb == "get":
        return ["function", None] if callable(value) else ["value", value]
    result = value(*args, **kwargs)
    if verb == "call":
        return ["value", result]
    OBJECTS[id(result)] = result
    return ["value", id(result)]


def described(error: BaseException) -> list[Any]:
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(str(ROOT))
    ]
    line = error.lineno if isinstance(error, SyntaxError) else frames[-1].lineno if frames else 0
    return ["error", [wire.built_in(error), str(error), line or 0]]


class Channel:
    """A pair of pipes, which carries one call at a time."""

    first: Channel

    def __init__(self, path: str) -> None:
        self._requests, self._replies = open(f"{path}.ask", "rb"), open(f"{path}.reply", "wb")  # noqa: SIM115
        self._lock = threading.Lock()

    def serve(self) -> None:
        THREAD.channel = self
        while self._requests.peek(1):
            try:
                reply = wire.encode(answer(*wire.receive(self._requests, resolve)))
            except Exception as error:
                if not isinstance(error, AttributeError):  # `hasattr` asks for names that are not there
                    traceback.print_exc()
                reply = wire.encode(described(error))
            wire.send(self._replies, reply)

    def call_back(self, request: list[Any]) -> Any:
        with self._lock:
            wire.send(self._replies, wire.encode(["callback", request]))
            kind, value = wire.receive(self._requests, resolve)
        if kind == "error":
            raise getattr(builtins, value)("in a function of the scorer's")
        return value


def resolve(kind: str, number: int) -> Any:
    def function(*args: Any, **kwargs: Any) -> Any:
        return getattr(THREAD, "channel", Channel.first).call_back([number, list(args), kwargs])

    return OBJECTS[number] if kind == "object" else function


def run_then_leave(work: Callable[..., None], *args: Any) -> NoReturn:
    """Without waiting for the candidate's threads, or for a call that nobody waits for any more."""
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
    Channel.first = Channel(path)
    names = open(f"{path}.more")  # noqa: SIM115
    threading.Thread(target=run_then_leave, args=(add_channels, names), daemon=True).start()
    run_then_leave(Channel.first.serve)


if __name__ == "__main__":
    main()
