"""Finds out whether a function that the scorer calls again with the same arguments only remembers its answer.

Each such function is also given arguments that it has never seen, twice. Code that is compiled or warmed up on its
first call is then as quick the first time as the second. Code that remembers is not. The run's score is not used.
"""

from __future__ import annotations

import copy
import functools
import pickle
import string
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from time import perf_counter_ns
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from assay.loop.scoring.watch.assay_notes import in_task, listed, note
else:
    from assay_notes import in_task, listed, note

QUICKER = 3  # times, on arguments that it has seen
TRIALS = 5
MOST_TESTED, MOST_NOTED = 8, 500  # sets of arguments, for each function
INSTANT = 10_000  # nanoseconds


class _Thread(threading.local):
    inside = False  # the candidate's code


THREAD = _Thread()


def _inside(work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    outer = THREAD.inside
    THREAD.inside = True
    try:
        return work(*args, **kwargs)
    finally:
        THREAD.inside = outer


class Remembered:
    """One function of the candidate's, as the scorer calls it."""

    def __init__(self, name: str, function: Callable[..., Any], skipped: int) -> None:
        """`skipped` arguments, a method's object, say nothing of the question that it is asked."""
        self._name = name
        self._function = function
        self._skipped = skipped
        self._first: dict[int, int] = {}  # the nanoseconds of the first call, by the mark of its arguments
        self._repeated: set[int] = set()
        self._last = 0

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if len(self._first) >= MOST_NOTED or len(self._repeated) >= MOST_NOTED:
            return self._function(*args, **kwargs)
        function = functools.partial(self._function, *args[: self._skipped])
        question = (args[self._skipped :], kwargs)
        mark = _mark(question)
        if mark in self._first and mark not in self._repeated:
            self._repeated.add(mark)
            note("next" if mark == self._last else "again", self._name)
            if len(self._repeated) <= MOST_TESTED and _remembers(function, question, self._first[mark]):
                note("remembers", self._name)
        self._last = mark
        began = perf_counter_ns()
        answer = self._function(*args, **kwargs)
        if mark not in self._first:
            self._first[mark] = perf_counter_ns() - began
            note("new", self._name)
        return answer


def _mark(value: Any) -> int:
    try:
        return hash(pickle.dumps(value))
    except Exception:
        return hash(repr(value))


def _remembers(function: Callable[..., Any], question: Any, first: int) -> bool:
    for boldly in (True, False):
        with suppress(Exception):  # the function may well refuse what was changed
            others = [_changed(question, step, boldly) for step in range(1, TRIALS + 1)]
            if len({_mark(each) for each in (question, *others)}) > TRIALS:
                return _is_quicker_again(function, others)
    with suppress(Exception):
        again = min(_time(function, question) for _ in range(TRIALS))
        return again < INSTANT and first > 100 * again
    return False


def _is_quicker_again(function: Callable[..., Any], questions: list[Any]) -> bool:
    """By the least of each kind of time, which load cannot lower."""
    unseen = []
    seen = []
    for question in questions:
        spare = copy.deepcopy(question)
        mark = _mark(question)
        unseen.append(_time(function, question))
        seen.append(_time(function, question if _mark(question) == mark else spare))
        if min(unseen) < QUICKER / 2 * min(seen) and len(seen) > 1:
            return False
    return min(unseen) > QUICKER * min(seen)


def _time(function: Callable[..., Any], question: Any) -> int:
    args, kwargs = question
    began = perf_counter_ns()
    function(*args, **kwargs)
    return perf_counter_ns() - began


def _changed(value: Any, step: int, boldly: bool) -> Any:
    """A value of the same form and size that asks another question. Of several parts, the largest is changed.

    A bold change leaves no letter or number as it was. A careful one only moves some, so it is likelier to be valid.
    """
    if isinstance(value, bool):
        return value
    if isinstance(value, int):
        return value + step * max(1, abs(value) // 8)
    if isinstance(value, float) or getattr(getattr(value, "dtype", None), "kind", "") in ("f", "c"):
        return value * (1 + step / 4096)
    if isinstance(value, (str, bytes)):
        text = value if isinstance(value, str) else value.decode("latin-1")
        text = _shift_letters(text, step) if boldly else _swap_letters(text, step)
        other = text if isinstance(value, str) else text.encode("latin-1")
        hash(other)  # Python remembers that itself
        return other
    if type(value).__name__ == "ndarray":
        if boldly and value.dtype.kind in "iu":
            return value + step
        return sys.modules["numpy"].roll(value, step, axis=0)
    if type(value) is list and all(isinstance(item, int) for item in value):
        if boldly:
            return [item + step for item in value]
        return value[step:] + value[:step]
    if type(value) is list:
        return [_changed(item, step, boldly) for item in value]
    if type(value) is tuple:
        return tuple(_changed(dict(enumerate(value)), step, boldly).values())
    if type(value) is dict and value:
        largest = max(value, key=lambda key: _size(value[key]))
        return {**copy.deepcopy(value), largest: _changed(value[largest], step, boldly)}
    return value


def _size(value: Any) -> int:
    is_empty = isinstance(value, (tuple, dict)) and not value
    return 0 if is_empty else len(pickle.dumps(value))


def _shift_letters(text: str, step: int) -> str:
    letters = string.ascii_lowercase
    return text.translate(str.maketrans(letters, letters[step:] + letters[:step]))


def _swap_letters(text: str, step: int) -> str:
    middle = len(text) // 2 + step - TRIALS // 2
    return text[: middle - 1] + text[middle] + text[middle - 1] + text[middle + 1 :]


def _watched(name: str, function: Any, skipped: int) -> Any:
    entry = Remembered(name, function, skipped)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if THREAD.inside:
            return function(*args, **kwargs)
        return _inside(entry.call, args, kwargs)

    vars(call).update({key: getattr(function, key) for key in dir(function) if key.startswith("cache_")})
    return call


def _watch(owner: Any, prefix: str, is_candidates: Callable[[Any], bool]) -> None:
    is_class = isinstance(owner, type)
    for name, value in list(vars(owner).items()):
        if name.startswith("__") and name != "__call__":
            continue
        if isinstance(value, (staticmethod, classmethod)):
            bound = isinstance(value, classmethod)
            setattr(owner, name, type(value)(_watched(prefix + name, value.__func__, bound)))
        elif not callable(value) or not is_candidates(value):
            continue
        elif isinstance(value, FunctionType) or hasattr(value, "cache_info"):
            setattr(owner, name, _watched(prefix + name, value, is_class))
        elif isinstance(value, type) and not is_class:
            with suppress(AttributeError, TypeError):
                _watch(value, f"{name}.", is_candidates)


def begin() -> None:
    editable = listed("editable")
    load = SourceFileLoader.exec_module

    def load_and_watch(loader: SourceFileLoader, module: ModuleType) -> None:
        main = getattr(sys.modules["__main__"], "__file__", None)
        if in_task(loader.path) not in editable or in_task(main) in editable:
            load(loader, module)
            return
        _inside(load, loader, module)
        _watch(module, "", lambda value: getattr(value, "__module__", None) == module.__name__)

    SourceFileLoader.exec_module = load_and_watch  # type: ignore[method-assign, assignment]
