"""Doing independent pieces of a job at once."""

from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

T = TypeVar("T")


def for_each(items: Sequence[T], do: Callable[[T], object], workers: int) -> None:
    """In order. After a failure no more is begun, what is under way is finished, and the failure is raised."""
    failures: list[Exception] = []

    def one(item: T) -> None:
        try:
            if not failures:
                do(item)
        except Exception as error:
            failures.append(error)

    if workers == 1:
        for item in items:
            do(item)
    else:
        # Its threads are daemons, so that Ctrl-C need not wait for a step.
        with ThreadPool(workers) as pool:
            pool.map(one, items, chunksize=1)
    if failures:
        raise failures[0]
