"""Doing work again when the machine spoiled one of its steps, by a pause or a full disk.

The sandbox cannot repeat a step by itself, as the step has changed its files. So it raises `Disturbed`, and the
function that lays those files out is marked as `repeated`.
"""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, TypeVar

from assay.errors import AssayError

P = ParamSpec("P")
T = TypeVar("T")

REPEATS = 5


class Disturbed(AssayError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}. The step counts for nothing; run again to resume")


def repeated(work: Callable[P, T]) -> Callable[P, T]:
    """A disturbance that does not pass stops the job."""

    @functools.wraps(work)
    def repeat(*arguments: P.args, **options: P.kwargs) -> T:
        for _ in range(REPEATS):
            with suppress(Disturbed):
                return work(*arguments, **options)
        return work(*arguments, **options)

    return repeat
