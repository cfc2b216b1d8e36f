"""The candidate's side of isolated calls: requests on descriptor 3, replies on 4."""

from __future__ import annotations

import builtins
import functools
import importlib
import os
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from assay.loop.scoring.calls import assay_wire as wire
else:
    import assay_wire as wire

ROOT = Path.cwd()
OBJECTS: list[object] = []


@functools.lru_cache(maxsize=None)  # noqa: UP033
def load(path: str) -> object:
    file = ROOT / path
    names = [] if file.stem == "__init__" else [file.stem]
    folder = file.parent
    while folder != ROOT.parent and (folder / "__init__.py").exists() and (folder != ROOT or not names):
        names.insert(0, folder.name)
        folder = folder.parent
    sys.path[:0] = [place for place in (str(folder), str(ROOT)) if place not in sys.path[:2]]
    return importlib.import_module(".".join(names))


def answer(verb: str, owner: str | int, name: str, args: list[Any], kwargs: dict[str, Any]) -> list[Any]:
    holder = load(owner) if isinstance(owner, str) else OBJECTS[owner]
    if verb == "load":
        return ["value", None]
    value = getattr(holder, name)
    if verb == "get":
        return ["function", None] if callable(value) else ["value", value]
    if verb == "call":
        return ["value", value(*args, **kwargs)]
    OBJECTS.append(value(*args, **kwargs))
    return ["value", len(OBJECTS) - 1]


def described(error: BaseException) -> list[Any]:
    kind = next(kind for kind in type(error).__mro__ if getattr(builtins, kind.__name__, None) is kind)
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(str(ROOT))
    ]
    line = error.lineno if isinstance(error, SyntaxError) else frames[-1].lineno if frames else 0
    return ["error", [kind.__name__, str(error), line or 0]]


def main() -> None:
    with open(3, "rb") as requests, open(4, "wb") as replies:
        for descriptor in (3, 4):
            os.set_inheritable(descriptor, False)
        while requests.peek(1):
            try:
                reply = wire.encode(answer(*wire.receive(requests)))
            except Exception as error:
                if not isinstance(error, AttributeError):  # `hasattr` asks for names that are not there
                    traceback.print_exc()
                reply = wire.encode(described(error))
            wire.send(replies, reply)
    sys.stdout.flush()
    os._exit(0)  # without waiting for the candidate's threads


if __name__ == "__main__":
    main()
