"""The scorer's side of isolated calls. Whatever the candidate replies is data, and may be hostile.

The scorer's clock stops while this side packs and unpacks. It also stops for the way there and back, and while the
other side unpacks large arguments, but only up to limits in which the candidate has no say. What the other side
reports about time can only add to the clock.
"""

from __future__ import annotations

import builtins
import fcntl
import functools
import itertools
import json
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from assay.loop.scoring.calls import assay_clock as clocks
    from assay.loop.scoring.calls import assay_columns as columns
    from assay.loop.scoring.calls import assay_wire as wire
else:
    import assay_clock as clocks
    import assay_columns as columns
    import assay_wire as wire

LARGE_BYTES = 16_384  # a smaller request is unpacked in less time than it takes to say so
ROUND_TRIP_NANOSECONDS = 500_000  # the most that is left out of any call for the way there and back
SLACK = 2  # the other side may be this much slower
PIPE_NANOSECONDS = 1  # for a byte
SET_PIPE_SIZE = 1031  # fcntl names it only from Python 3.10
CLOCK = clocks.CLOCK
LOADS = itertools.count()
CONNECTING = threading.Lock()
os.register_at_fork(
    before=CONNECTING.acquire, after_in_parent=CONNECTING.release, after_in_child=CONNECTING.release
)


def _end(path: str, mode: str) -> IO[bytes]:
    descriptor = os.open(path, (os.O_RDONLY if mode == "rb" else os.O_WRONLY) | os.O_NOFOLLOW)
    with suppress(OSError):  # it only makes large messages faster
        fcntl.fcntl(descriptor, SET_PIPE_SIZE, 2**20)
    return open(descriptor, mode)


class Caller:
    """To one server. Calls that overlap each get a channel, and a thread over there."""

    def __init__(self, pipes: str, faults: str) -> None:
        self._pipes = pipes
        self._faults = faults
        self._tally = os.open(faults + wire.TALLY, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self._functions: dict[int, Callable[..., Any]] = {}  # all of the scorer that the candidate may call
        self._channels: list[tuple[IO[bytes], IO[bytes]]] = []  # an abandoned one stays open
        self.assigned: dict[object, object] = {}
        path = self._make("ask", "reply", "more")
        with _end(f"{pipes}/hello", "wb") as hello:
            hello.write(os.fsencode(f"{os.path.basename(path)} {_python(faults)}\n"))
        self._idle = [self._open(path)]
        self._more = _end(f"{path}.more", "wb")
        self._settled = CLOCK.left_out()
        self.loaded: set[tuple[str, int]] = set()
        # In one process, the candidate would find it loaded.
        self.ask("import", None, "", ["numpy"] if "numpy" in sys.modules else [], timed=False)

    def _make(self, *ends: str) -> str:
        path = f"{self._pipes}/{os.urandom(8).hex()}"
        for end in ends:
            os.mkfifo(f"{path}.{end}")
        return path

    def _open(self, path: str) -> tuple[IO[bytes], IO[bytes]]:
        channel = (_end(f"{path}.ask", "wb"), _end(f"{path}.reply", "rb"))
        self._channels.append(channel)
        return channel

    def _channel(self) -> tuple[IO[bytes], IO[bytes]]:
        with suppress(IndexError):
            return self._idle.pop()
        path = self._make("ask", "reply")
        os.write(self._more.fileno(), os.fsencode(f"{path}\n"))
        return self._open(path)

    def _refer(self, value: object) -> list[Any] | None:
        if isinstance(value, Instance):
            return ["object", value._assay[1]] if value._assay[0] is self else None
        if not callable(value) or isinstance(value, type):
            return None
        self._functions[id(value)] = value
        return ["function", id(value)]

    @contextmanager
    def _trusting_nothing(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            self._note("ended, or sent something unreadable, during a call", fatal=True)
            raise RuntimeError("the candidate ended during a call") from None

    def ask(
        self, verb: str, owner: Any, name: str = "", args: Any = (), kwargs: Any = None, timed: bool = True
    ) -> Any:
        """Begins and ends with the clock stopped, so it belongs inside `CLOCK.around`."""
        message, allowance = self._pack([verb, owner, name, list(args), kwargs or {}])
        with self._trusting_nothing():
            channel = self._channel()
        began = CLOCK.read()
        kind = wire.REQUEST
        if allowance:
            CLOCK.stop(allowance)
            self._turn(channel, wire.LARGE_REQUEST, message)
            kind = wire.GO_ON
            message = b""
        if timed:
            CLOCK.stop(ROUND_TRIP_NANOSECONDS)
        kind, body, worked = self._turn(channel, kind, message)
        own_error = None
        while kind == wire.CALLBACK:
            kind, reply, raised = self._call_back(body)
            own_error = raised or own_error
            kind, body, worked = self._turn(channel, kind, reply)
        if allowance:
            CLOCK.stop(allowance)
            kind, body, worked = self._turn(channel, wire.GO_ON)
        CLOCK.stop()
        self._charge(worked - (CLOCK.read() - began) if timed else 0)
        with self._trusting_nothing():
            if kind not in (wire.VALUE, wire.FUNCTION, wire.ERROR):
                raise ValueError("a reply is out of turn")
            value = columns.unpack(body, wire.rebuild_column)
            error, text = _rebuilt(value) if kind == wire.ERROR else (None, "")
        CLOCK.owe(CLOCK.left_out() - self._settled - allowance - ROUND_TRIP_NANOSECONDS)
        self._idle.append(channel)
        if error is None:
            is_function = (verb, kind) == ("get", wire.FUNCTION)
            if is_function:
                return functools.partial(CLOCK.around, self.call, "call", owner, name)
            return value
        if verb != "get":
            self._note(text + (" while it was imported" if verb == "load" else ""), fatal=verb == "load")
        raise own_error or error

    def _pack(self, request: list[Any]) -> tuple[bytes, int]:
        """The message, and how long the other side may take to unpack it, and again to pack its reply."""
        began = clocks.now()
        message = wire.pickle_request(request, self._refer)
        if len(message) > wire.MAX_BYTES:
            raise ValueError("the arguments are past the limit of 2 GB")
        if len(message) < LARGE_BYTES:
            return message, 0
        wire.unpickle_request(message, lambda *_: object())
        return message, SLACK * (clocks.now() - began + PIPE_NANOSECONDS * len(message))

    def _turn(
        self, channel: tuple[IO[bytes], IO[bytes]], kind: int, message: bytes = b""
    ) -> tuple[int, bytes, int]:
        requests, replies = channel
        with self._trusting_nothing():
            wire.send(requests, kind, [message])
        replies.peek(1)  # type: ignore[attr-defined]  # the scorer's own alarm may end this wait
        with self._trusting_nothing():
            return wire.receive(replies)

    def _call_back(self, body: bytes) -> tuple[int, bytes, Exception | None]:
        """The clock runs on, since the candidate chooses how much crosses here, and may work meanwhile."""
        CLOCK.start()
        with self._trusting_nothing():
            number, args, kwargs = columns.unpack(body, wire.rebuild_column)
            function = self._functions[number]
            if type(args) is not list:
                raise ValueError("a callback has no arguments")
        try:
            return wire.VALUE, wire.pickle_request(function(*args, **kwargs), self._refer), None
        except Exception as raised:
            return wire.ERROR, wire.pickle_request(wire.built_in(raised), self._refer), raised

    def _charge(self, uncounted: int) -> None:
        """Work that the other side saw the candidate do while the clock stood still. It can only add time."""
        CLOCK.put_back(max(0, min(uncounted, CLOCK.left_out() - self._settled)))
        self._settled = CLOCK.left_out()

    def need(self, verb: str, *request: Any) -> Any:
        """Asks, and keeps the tally from which a scorer can tell that an answer never came."""
        os.write(self._tally, b"?")
        value = self.ask(verb, *request)
        os.write(self._tally, b"." if verb == "call" else b"+")
        return value

    def call(self, verb: str, owner: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
        value = self.need(verb, owner, name, args, kwargs)
        return Instance(self, int(value)) if verb == "new" else value

    def _note(self, text: str, fatal: bool) -> None:
        """For Assay: a scorer that catches the error must not turn a crash into a score."""
        with open(self._faults, "a") as faults:
            faults.write(json.dumps([text, fatal]) + "\n")


class Instance:
    """An object of a class of the candidate's. It stays over there; only methods and attributes answer."""

    def __init__(self, connection: Caller, number: int) -> None:
        self._assay = connection, number

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return CLOCK.around(self._assay[0].ask, "get", self._assay[1], name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return CLOCK.around(self._assay[0].call, "call", self._assay[1], "__call__", *args, **kwargs)


def _python(faults: str) -> str:
    """This interpreter, as the candidate's step finds it."""
    task = os.path.join(os.path.dirname(os.path.dirname(faults)), "task", "")
    if sys.executable.startswith(task):
        return f"./{sys.executable[len(task) :]}"
    return sys.executable


def _rebuilt(described: Any) -> tuple[Exception, str]:
    """The candidate's exception: never one that ends a loop or the scorer quietly, and on one line."""
    name, message, line = described
    kind = getattr(builtins, name, None)
    quiet = (StopIteration, StopAsyncIteration)
    if not isinstance(kind, type) or not issubclass(kind, Exception) or issubclass(kind, quiet):
        kind = RuntimeError
    message = "in the candidate, " + " ".join(message[:100_000].split())[:1000]
    error: Exception = RuntimeError(message)
    with suppress(TypeError):
        error = kind(message)
    return error, f"raised {kind.__name__}" + (f" at line {int(line)}" if 0 < line < 100_000 else "")


@functools.lru_cache(maxsize=None)  # noqa: UP033
def _connection(pid: int, pipes: str, faults: str) -> Caller:
    clocks.install()
    return Caller(pipes, faults)


def install(
    module: dict[str, Any], path: str, pipes: str, faults: str, names: list[str], classes: list[str]
) -> None:
    """Makes `module` answer for the candidate's file at `path`."""
    if module["__name__"] == "__main__":
        sys.exit(f"{path} is under `isolate`, so the scorer must import it; to run it, use `score.run`")

    owner = (path, next(LOADS))
    own = dict(module)
    first_process = os.getpid()

    def connection() -> Caller:
        """A forked scorer gets its own. What the scorer has assigned to the module goes over first."""
        with CONNECTING:
            found = _connection(os.getpid(), pipes, faults)
        if owner not in found.loaded:
            # In one process, a forked scorer would find the module loaded, so that takes no time.
            found.need("load", owner, "", (), None, os.getpid() == first_process)
            found.loaded.add(owner)
        for name, value in list(module.items()):
            foreign = own.get(name, own) is not value and not name.startswith("__")
            if (
                foreign
                and not isinstance(value, ModuleType)
                and found.assigned.get(key := (*owner, name), own) is not value
            ):
                found.ask("set", owner, name, [value])
                found.assigned[key] = value
        return found

    def lookup(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        value = (connection().need if name in names else connection().ask)("get", owner, name)
        if not callable(value):
            return value

        def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            return connection().call("new" if name in classes else "call", owner, name, *args, **kwargs)

        def function(*args: Any, **kwargs: Any) -> Any:
            return CLOCK.around(call, args, kwargs)

        function.__name__ = function.__qualname__ = name
        function.__module__ = module["__name__"]
        return module.setdefault(name, own.setdefault(name, function))

    CLOCK.around(connection)
    module.update(__getattr__=functools.partial(CLOCK.around, lookup), __all__=names, __dir__=lambda: names)
