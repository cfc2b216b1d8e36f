"""The format in which the candidate replies. It holds plain data and nothing else.

Pickle will not do here, even with its imports forbidden: a few bytes of it can ask for gigabytes, or for a tuple
whose hashing overflows the stack. In this format every value costs at least a byte, none is shared, and nesting
is limited. It is fast because values are handled a column at a time: the items of all the lists at one depth make
one column, which is packed by a single call to C.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain, compress, repeat
from operator import countOf
from pickle import PickleBuffer
from struct import Struct
from struct import error as OutOfRange
from typing import Any

# A candidate that replaces a built-in function is not called from here.
globals()["__builtins__"] = dict(vars(builtins))

MAX_DEPTH = 1000
MAX_ITEMS = 2**28
MAX_FIELDS = 16  # rows of one length, up to this, are taken for records: each field gets its own column
SIZE = Struct("Q")

CONTAINERS = (list, tuple, set, frozenset)
TYPES = (*CONTAINERS, dict, int, float, bool, type(None), str, bytes, bytearray, PickleBuffer)
CODES: dict[type, int] = {kind: code for code, kind in enumerate(TYPES)}
MIXED, LONG_INTS, TEXTS_WITH_NUL, OBJECTS = range(len(TYPES), len(TYPES) + 4)
NUMBERS: dict[type, Any] = {int: "q", float: "d", bool: "?"}


def pack(value: object, describe: Callable[[Sequence[Any]], object]) -> list[Any]:
    """The parts of a message. `describe` turns objects of other types into plain data."""
    writer = Writer(describe)
    writer.column([value])
    return writer.parts


def unpack(message: bytes, rebuild: Callable[[Any], list[Any]]) -> Any:
    """Raises an exception, of any kind, if the message is malformed."""
    return ColumnReader(message, rebuild).column(1, 0)[0]


def _present(tags: bytes) -> list[int]:
    return [tag for tag in range(OBJECTS + 1) if tag in tags]


def _fields(lengths: list[int]) -> int:
    """How many fields the rows have, or 0 if they are no records."""
    width = lengths[0]
    if width <= MAX_FIELDS < len(lengths) and lengths.count(width) == len(lengths):
        return width
    return 0


class Writer:
    def __init__(self, describe: Callable[[Sequence[Any]], object]) -> None:
        self.parts: list[Any] = []
        self._describe = describe

    def column(self, values: Sequence[Any]) -> None:
        if not values:
            return
        kind = type(values[0])
        if type(values[-1]) is kind and countOf(map(type, values), kind) == len(values):
            self._alike(CODES.get(kind, OBJECTS), values)
            return
        tags = bytes(map(CODES.get, map(type, values), repeat(OBJECTS)))
        self._code(MIXED)
        self._blob(tags)
        for tag in _present(tags):
            only_this = bytes(tag) + b"\1" + bytes(255 - tag)
            self._alike(tag, list(compress(values, tags.translate(only_this))))

    def _alike(self, code: int, values: Sequence[Any]) -> None:
        kind = type(values[0])
        if code == OBJECTS:
            self._code(code)
            self.column([self._describe(values)])
        elif kind is str:
            self._texts(values)
        elif kind in NUMBERS:
            self._numbers(kind, values)
        elif kind is dict or kind in CONTAINERS:
            self._containers(kind, values)
        elif values[0] is None:
            self._code(code)
            self._blob(bytes(len(values)))
        else:
            self._code(code)
            for value in values:
                self._blob(value)

    def _code(self, code: int) -> None:
        self.parts.append(bytes([code]))

    def _blob(self, data: Any) -> None:
        view = memoryview(data)
        self.parts += [SIZE.pack(view.nbytes), view]

    def _lengths(self, values: Sequence[Any]) -> list[int]:
        lengths = list(map(len, values))
        self._blob(Struct(f"{len(lengths)}I").pack(*lengths))
        return lengths

    def _numbers(self, kind: type, values: Sequence[Any]) -> None:
        try:
            data = Struct(f"{len(values)}{NUMBERS[kind]}").pack(*values)
        except OutOfRange:
            self._code(LONG_INTS)
            self._texts(list(map(hex, values)))
        else:
            self._code(CODES[kind])
            self._blob(data)

    def _texts(self, values: Sequence[str]) -> None:
        text = "\0".join(values)
        if text.count("\0") < len(values):
            self._code(CODES[str])
        else:
            self._code(TEXTS_WITH_NUL)
            self._lengths(values)
            text = "".join(values)
        self._blob(text.encode("utf-8", "surrogatepass"))

    def _containers(self, kind: type, values: Sequence[Any]) -> None:
        self._code(CODES[kind])
        lengths = self._lengths(values)
        if sum(lengths) > MAX_ITEMS:
            raise ValueError("a result is too large to cross, or contains itself")
        self._rows(values, lengths)
        if kind is dict:
            self._rows(map(dict.values, values), lengths)

    def _rows(self, rows: Iterable[Any], lengths: list[int]) -> None:
        items: list[Any] = []
        for row in rows:
            items += row
        fields = _fields(lengths)
        if not fields:
            self.column(items)
        for field in range(fields):
            self.column(items[field::fields])


class ColumnReader:
    def __init__(self, message: bytes, rebuild: Callable[[Any], list[Any]]) -> None:
        self._message = memoryview(message)
        self._at = 0
        self._rebuild = rebuild

    def column(self, count: int, depth: int) -> list[Any]:
        if count == 0:
            return []
        if depth > MAX_DEPTH or count > len(self._message):
            raise ValueError("a message is nested too deeply, or cut short")
        values = self._values(self._take(1)[0], count, depth + 1)
        if len(values) != count:
            raise ValueError("a column has the wrong length")
        return values

    def _values(self, code: int, count: int, depth: int) -> list[Any]:
        if code == MIXED:
            tags = bytes(self._blob())
            groups = {tag: iter(self.column(tags.count(tag), depth)) for tag in _present(tags)}
            return list(map(next, map(groups.__getitem__, tags)))
        if code == LONG_INTS:
            return list(map(int, self.column(count, depth), repeat(16)))
        if code == TEXTS_WITH_NUL:
            lengths = self._lengths(count)
            return list(_cut(self._text(), lengths))
        if code == OBJECTS:
            return self._rebuild(self.column(1, depth)[0])
        kind: Any = TYPES[code]
        if kind in NUMBERS:
            return self._blob().cast(NUMBERS[kind]).tolist()
        if kind is str:
            return self._text().split("\0")
        if kind is dict:
            lengths = self._lengths(count)
            keys = self._rows(lengths, depth)
            return list(map(dict, map(zip, keys, self._rows(lengths, depth))))
        if kind in CONTAINERS:
            lengths = self._lengths(count)
            rows = self._rows(lengths, depth)
            if kind is list and not _fields(lengths):
                return list(rows)
            return list(map(kind, rows))
        if kind is bytes:
            return [bytes(self._blob()) for _ in range(count)]
        if kind in (bytearray, PickleBuffer):
            return [bytearray(self._blob()) for _ in range(count)]
        return [None] * len(self._blob())

    def _take(self, size: int) -> memoryview:
        start = self._at
        self._at += size
        if self._at > len(self._message):
            raise ValueError("a message is cut short")
        return self._message[start : self._at]

    def _blob(self) -> memoryview:
        return self._take(SIZE.unpack(self._take(SIZE.size))[0])

    def _text(self) -> str:
        return str(self._blob(), "utf-8", "surrogatepass")

    def _lengths(self, count: int) -> list[int]:
        lengths = self._blob().cast("I").tolist()
        if len(lengths) != count:
            raise ValueError("a column has the wrong length")
        return lengths

    def _rows(self, lengths: list[int], depth: int) -> Iterable[Any]:
        fields = _fields(lengths)
        if fields:
            return zip(*[self.column(len(lengths), depth) for _ in range(fields)])  # noqa: B905
        items = self.column(sum(lengths), depth)
        if len(lengths) == 1:
            return [items]
        return _cut(items, lengths)


def _cut(items: Sequence[Any], lengths: list[int]) -> Iterable[Any]:
    ends = list(accumulate(lengths))
    return map(items.__getitem__, map(slice, chain([0], ends), ends))
