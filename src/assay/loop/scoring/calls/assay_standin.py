"""The scorer's side of isolated calls. Whatever the candidate replies is data, and may be hostile."""

from __future__ import annotations

import builtins
import functools
import json
import os
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from assay.loop.scoring.calls import assay_wire as wire
else:
    import assay_wire as wire


class Connection:
    def __init__(self, pipes: str, faults: str) -> None:
        self._faults, self._lock = faults, threading.Lock()
        name = os.urandom(8).hex()
        for end in ("ask", "reply"):
            os.mkfifo(f"{pipes}/{name}.{end}")
        with open(os.open(f"{pipes}/hello", os.O_WRONLY | os.O_NOFOLLOW), "w") as hello:
            hello.write(f"{name} {_python(faults)}\n")
        self._requests = open(os.open(f"{pipes}/{name}.ask", os.O_WRONLY | os.O_NOFOLLOW), "wb")  # noqa: SIM115
        self._replies = open(os.open(f"{pipes}/{name}.reply", os.O_RDONLY | os.O_NOFOLLOW), "rb")  # noqa: SIM115

    def ask(self, verb: str, owner: str | int, name: str = "", args: Any = (), kwargs: Any = None) -> Any:
        request = wire.encode([verb, owner, name, list(args), kwargs or {}])
        try:
            with self._lock:
                wire.send(self._requests, request)
                kind, value = wire.receive(self._replies)
            if kind != "error":
                return (
                    functools.partial(self.call, "call", owner, name)
                    if (verb, kind) == ("get", "function")
                    else value
                )
            error, text = _rebuilt(*value)
        except Exception:
            self._note("ended, or sent something unreadable, during a call", fatal=True)
            raise RuntimeError("the candidate ended during a call") from None
        if verb != "get":
            self._note(text + (" while it was imported" if verb == "load" else ""), fatal=verb == "load")
        raise error

    def call(self, verb: str, owner: str | int, name: str, /, *args: Any, **kwargs: Any) -> Any:
        value = self.ask(verb, owner, name, args, kwargs)
        return Instance(self, int(value)) if verb == "new" else value

    def _note(self, text: str, fatal: bool) -> None:
        """For Assay: a scorer that catches the error must not turn a crash into a score."""
        with open(self._faults, "a") as faults:
            faults.write(json.dumps([text, fatal]) + "\n")


class Instance:
    """An object of a class of the candidate's. It stays over there; only methods and attributes answer."""

    def __init__(self, connection: Connection, number: int) -> None:
        self._assay = connection, number

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._assay[0].ask("get", self._assay[1], name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._assay[0].ask("call", self._assay[1], "__call__", args, kwargs)


def _python(faults: str) -> str:
    """This interpreter, as the candidate's step finds it."""
    task = os.path.join(os.path.dirname(os.path.dirname(faults)), "task", "")
    return f"./{sys.executable[len(task) :]}" if sys.executable.startswith(task) else sys.executable


def _rebuilt(name: str, message: str, line: int) -> tuple[Exception, str]:
    """The candidate's exception: never one that ends a loop or the scorer quietly, and on one line."""
    kind = getattr(builtins, name, None)
    quiet = (StopIteration, StopAsyncIteration)
    if not isinstance(kind, type) or not issubclass(kind, Exception) or issubclass(kind, quiet):
        kind = RuntimeError
    message = "in the candidate, " + " ".join(str(message).split())[:1000]
    error: Exception = RuntimeError(message)
    with suppress(TypeError):
        error = kind(message)
    return error, f"raised {kind.__name__}" + (f" at line {int(line)}" if 0 < line < 100_000 else "")


@functools.lru_cache(maxsize=None)  # noqa: UP033
def _connection(pid: int, pipes: str, faults: str) -> Connection:
    return Connection(pipes, faults)


def install(
    module: dict[str, Any], path: str, pipes: str, faults: str, names: list[str], classes: list[str]
) -> None:
    """Makes `module` answer for the candidate's file at `path`."""
    if module["__name__"] == "__main__":
        sys.exit(f"{path} is under `isolate`, so the scorer must import it; to run it, use `score.run`")

    def connection() -> Connection:
        return _connection(os.getpid(), pipes, faults)  # a forked scorer gets its own

    def lookup(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        value = connection().ask("get", path, name)
        if not callable(value):
            return value

        def function(*args: Any, **kwargs: Any) -> Any:
            return connection().call("new" if name in classes else "call", path, name, *args, **kwargs)

        function.__name__ = function.__qualname__ = name
        function.__module__ = module["__name__"]
        return module.setdefault(name, function)

    connection().ask("load", path)
    module.update(__getattr__=lookup, __all__=names, __dir__=lambda: names)
