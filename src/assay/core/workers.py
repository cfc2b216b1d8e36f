"""Doing pieces of a job side by side. What they bring back is handled by the one thread that sent them."""

import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

Label = TypeVar("Label")
T = TypeVar("T")


class Pool(Generic[Label]):
    """A lone worker works in the caller's thread, unless that must stay free.

    The threads are daemons, so that Ctrl-C need not wait for a step.
    """

    def __init__(self, size: int, keep_caller_free: bool = False) -> None:
        self.size = size
        self._uses_threads = size > 1 or keep_caller_free
        self._under_way: dict[object, tuple[Label, threading.Thread]] = {}
        self._ended: SimpleQueue[tuple[object, Callable[[], object] | BaseException]] = SimpleQueue()

    @property
    def under_way(self) -> list[Label]:
        return [label for label, _ in self._under_way.values()]

    def submit(self, label: Label, do: Callable[[], T], then: Callable[[T], object]) -> None:
        """`do` begins at once. A later `collect` calls `then` with what it returned, or raises what it raised."""
        key = object()

        def carry_out() -> None:
            try:
                self._ended.put((key, partial(then, do())))
            except BaseException as error:
                self._ended.put((key, error))

        thread = threading.Thread(target=carry_out, daemon=True)
        self._under_way[key] = label, thread
        if self._uses_threads:
            thread.start()
        else:
            carry_out()

    def collect(self, seconds: float | None = None) -> None:
        """Waits for the next piece of work to end, or for this long."""
        try:
            key, outcome = self._ended.get(timeout=seconds)
        except Empty:
            return
        del self._under_way[key]
        if isinstance(outcome, BaseException):
            raise outcome
        outcome()

    def drain(self, most: int = 0) -> None:
        """Waits until no more than so many pieces of work are under way."""
        while len(self._under_way) > most:
            self.collect()

    @property
    def is_busy(self) -> bool:
        return any(thread.is_alive() for _, thread in self._under_way.values())

    def abandon(self, seconds: float | None = None) -> None:
        """Gives the work that is under way this long to end. Its results are not used."""
        began = time.monotonic()
        for _, thread in self._under_way.values():
            if thread.is_alive():
                thread.join(None if seconds is None else max(0.0, began + seconds - time.monotonic()))


def for_each(items: Iterable[T], do: Callable[[T], object], workers: int) -> None:
    """In order. After a failure no more is begun, what is under way is finished, and the failure is raised."""
    pool: Pool[T] = Pool(workers)
    try:
        for item in items:
            pool.drain(workers - 1)
            pool.submit(item, partial(do, item), lambda _: None)
        pool.drain()
    except Exception:
        pool.abandon()
        raise
