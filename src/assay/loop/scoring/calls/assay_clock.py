"""The scorer's clocks, which stand still while data crosses, so that a timed call reads as it would in one process.

`install` puts them in place of the functions of `time`, wherever the scorer already holds those. The clocks of
processor time cannot see into the other sandbox, so they are given the time that a call was waited for.
"""

from __future__ import annotations

import functools
import gc
import os
import sys
import threading
import time
from collections.abc import Callable
from types import CellType, FrameType, FunctionType
from typing import Any

FOR_EVER = 2**62  # like all times here, in nanoseconds
REAL = {
    name + form: getattr(time, name + form)
    for name in ("time", "perf_counter", "monotonic", "process_time", "thread_time")
    for form in ("", "_ns")
}
now: Callable[[], int] = functools.partial(
    time.perf_counter_ns
)  # the real time; `install` passes over a partial


class _ClockedThread(threading.local):
    calling = False
    shift = 0


class Clock:
    def __init__(self) -> None:
        self._state = (0, 0, 0)  # time left out so far; when the present stop began, and how long it may last
        self._process_shift = 0
        self._owed = 0
        self.begin_process()

    def begin_process(self) -> None:
        self._lock = threading.RLock()
        self._thread = _ClockedThread()
        self._calls = 0
        self._stop_for(0)

    def left_out(self) -> int:
        total, since, limit = self._state
        if limit:
            return total + min(now() - since, limit)
        return total

    def read(self) -> int:
        return now() - self.left_out()

    def _stop_for(self, limit: int) -> None:
        total, since, last_limit = self._state
        moment = now()
        self._state = (total + min(moment - since, last_limit), moment, limit)

    def stop(self, at_most: int = FOR_EVER) -> None:
        """Within a call. While another is under way the candidate is at work, and the clock runs on."""
        with self._lock:
            self._stop_for(at_most if self._calls == 1 else 0)

    def start(self) -> None:
        self.stop(0)

    def put_back(self, nanoseconds: int) -> None:
        with self._lock:
            total, since, limit = self._state
            self._state = (total - nanoseconds, since, limit)

    def owe(self, nanoseconds: int) -> None:
        """A stop whose length the candidate chose is put back if it turns out to lie between two calls that
        are timed together: the candidate could have worked through it."""
        self._owed = max(0, nanoseconds)

    def around(self, exchange: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Runs an exchange with the candidate, which begins with the clock stopped."""
        with self._lock:
            self._calls += 1
            self.stop()
        thread = self._thread
        nested = thread.calling
        thread.calling = True
        before = self._waited()
        self.put_back(self._owed)
        self._owed = 0
        try:
            return exchange(*args, **kwargs)
        finally:
            with self._lock:
                if not nested:
                    shift = self._waited() - before
                    thread.calling = False
                    thread.shift += shift
                    self._process_shift += shift
                self._calls -= 1
                self._stop_for(0)

    def _waited(self) -> int:
        """By how much this clock is ahead of the thread's processor time."""
        return self.read() - int(REAL["thread_time_ns"]())

    def shift(self, name: str) -> int:
        """What to add to a reading of the function of this name."""
        self._owed = 0
        if name.startswith("process"):
            return self._process_shift
        if name.startswith("thread"):
            return self._thread.shift
        return -self.left_out()


CLOCK = Clock()
os.register_at_fork(after_in_child=CLOCK.begin_process)


class ClockReading:
    """Stands for one function of `time`. Like that, and unlike a `def`, it does not become a method in a class."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self) -> Any:
        name = self.__name__
        if name.endswith("_ns"):
            return REAL[name]() + CLOCK.shift(name)
        return REAL[name]() + CLOCK.shift(name) / 1e9

    def __reduce__(self) -> Any:
        return self.__name__


ClockReading.__module__ = "time"  # where pickle looks its instances up


@functools.lru_cache(maxsize=None)  # noqa: UP033
def install() -> None:
    readings = {id(function): ClockReading(name) for name, function in REAL.items()}

    def replace_in(names: Any) -> bool:
        found = {name: readings[id(value)] for name, value in list(names.items()) if id(value) in readings}
        names.update(found)
        return bool(found)

    holders = [holder for holder in gc.get_referrers(*REAL.values()) if holder is not REAL]
    for holder in holders:
        if isinstance(holder, CellType):
            holder.cell_contents = readings[id(holder.cell_contents)]
        elif isinstance(holder, dict):
            replace_in(holder)
        elif isinstance(getattr(holder, "__dict__", None), dict):
            replace_in(vars(holder))
    # Default arguments, such as those of `timeit`.
    for holder in gc.get_referrers(*(holder for holder in holders if type(holder) is tuple)):
        if isinstance(holder, FunctionType) and holder.__defaults__:
            holder.__defaults__ = tuple(readings.get(id(value), value) for value in holder.__defaults__)
    _replace_locals(replace_in)


def _replace_locals(replace_in: Callable[[Any], bool]) -> None:
    """For a function that has said `from time import ...`, and is now loading the stand-in."""
    frame: FrameType | None = sys._getframe(2)
    while frame:
        if replace_in(frame.f_locals) and sys.version_info < (3, 13):
            import ctypes

            ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)
        frame = frame.f_back
