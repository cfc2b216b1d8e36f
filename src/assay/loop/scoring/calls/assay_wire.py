"""What both sides of an isolated call share: the frames on the pipes, and objects described as plain data.

The candidate's side trusts the scorer, so requests are pickled. Replies are in the format of `assay_columns`.
"""

from __future__ import annotations

import builtins
import enum
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from io import BytesIO
from pickle import PickleBuffer, Pickler, Unpickler
from struct import Struct
from types import SimpleNamespace
from typing import IO, Any

# A candidate that replaces a built-in function is not called from here.
globals()["__builtins__"] = dict(vars(builtins))

MAX_BYTES = 2**31
TALLY = ".tally"  # ends the name of the file in ASSAY_CALLS

# A frame's kind, the size of its body, and the nanoseconds that the candidate has worked since the last reply.
HEADER = Struct("QQQ")
REQUEST, LARGE_REQUEST, WAITING, GO_ON, VALUE, FUNCTION, ERROR, CALLBACK = range(8)

ARRAY_KINDS = "biufcmMSU"
DTYPE = re.compile(r"[<>|]([biufcSU]\d{1,9}|[mM]8(\[([1-9]\d{0,8})?[a-zA-Z]{1,2}\])?)")
EXACT: dict[type, Callable[[Any], Any]] = {
    float: float.__float__,
    int: int.__int__,
    str: str.__str__,
    bytes: lambda value: bytes(memoryview(value)),
    bytearray: bytearray,
    list: list,
    dict: lambda value: dict(value.items()),
    tuple: tuple,
    set: set,
    frozenset: frozenset,
}


class NamedTuple(tuple):  # type: ignore[type-arg]
    """What a named tuple arrives as."""

    def __reduce__(self) -> Any:
        return tuple, (tuple(self),)  # whoever unpickles it may not find this module


def send(pipe: IO[bytes], kind: int, parts: Sequence[Any] = (), worked: int = 0) -> None:
    pipe.write(HEADER.pack(kind, sum(map(len, parts)), worked))
    pipe.writelines(parts)
    pipe.flush()


def receive(pipe: IO[bytes]) -> tuple[int, bytes, int]:
    """A frame's kind, body and nanoseconds of work. Raises EOFError where the other side has gone."""
    kind, size, worked = HEADER.unpack(_exactly(pipe, HEADER.size))
    if size > MAX_BYTES:
        raise ValueError("a message is past the limit of 2 GB")
    return kind, _exactly(pipe, size), worked


def _exactly(pipe: IO[bytes], size: int) -> bytes:
    data = pipe.read(size)
    if len(data) < size:
        raise EOFError
    return data


class _RequestPickler(Pickler):
    """Pickles built-in data as it is, and any other object as its description."""

    refer: Callable[[Any], Any]

    def reducer_override(self, value: Any) -> Any:
        if value is rebuild:
            return NotImplemented
        return rebuild, describe(value, self.refer)


class _RequestUnpickler(Unpickler):
    resolve: Callable[..., Any]

    def find_class(self, module: str, name: str) -> Any:
        return partial(rebuild, resolve=self.resolve)


def pickle_request(request: object, refer: Callable[[Any], Any]) -> bytes:
    """`refer` may give a reference to stand for a value that is no data."""
    file = BytesIO()
    pickler = _RequestPickler(file, protocol=5)
    pickler.refer = refer
    pickler.dump(request)
    return file.getvalue()


def unpickle_request(message: bytes, resolve: Callable[..., Any]) -> Any:
    """Only for what the scorer has written."""
    unpickler = _RequestUnpickler(BytesIO(message))
    unpickler.resolve = resolve
    return unpickler.load()


def describe(value: Any, refer: Callable[[Any], Any] = lambda _: None) -> tuple[str, Any]:
    """A tag and plain data, from which `rebuild` makes the like of an object."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, (numpy.ndarray, numpy.generic)) and value.dtype.kind in ARRAY_KINDS:
        array = numpy.asarray(value)
        shape = array.shape if isinstance(value, numpy.ndarray) else None
        return "array", (array.dtype.str, shape, PickleBuffer(array.ravel().view("u1")))
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return "named", (tuple(value._fields), tuple(value))
    for kind, exact in EXACT.items():
        if isinstance(value, kind):
            return "plain", exact(value)
    if isinstance(value, complex):
        return "complex", (value.real, value.imag)
    if isinstance(value, range):
        return "range", (value.start, value.stop, value.step)
    reference = refer(value)
    if reference is not None:
        return "reference", reference
    if isinstance(value, enum.Enum):
        return "enum", (type(value).__module__, type(value).__name__, value.name, value.value)
    fractions = sys.modules.get("fractions")
    if fractions and isinstance(value, fractions.Fraction):
        return "fraction", (value.numerator, value.denominator)
    if isinstance(value, SimpleNamespace) or hasattr(type(value), "__dataclass_fields__"):
        names = _public(getattr(value, "__dataclass_fields__", None) or vars(value))
        return "record", {name: getattr(value, name) for name in names}
    raise TypeError(f"a {type(value).__name__} cannot cross between the sandboxes; use plain data or arrays")


def rebuild(tag: str, data: Any, resolve: Callable[..., Any] | None = None) -> Any:
    """Without `resolve`, a reference is an error."""
    if type(tag) is not str:
        raise ValueError("a description is malformed")
    if tag == "plain":
        return data
    if tag == "reference" and resolve:
        return resolve(*data)
    if tag == "record" and type(data) is dict:
        return SimpleNamespace(**_public(data))
    # A range or an array may be far longer than the bytes that it came in.
    if type(data) is not tuple:
        raise ValueError("a description is malformed")
    if tag == "array":
        return _array(*data)
    if tag == "complex":
        return complex(*data)
    if tag == "range":
        return range(*data)
    if tag == "fraction":
        from fractions import Fraction

        return Fraction(int(data[0]), int(data[1]))
    if tag == "enum":
        return _member(*data)
    if tag == "named" and type(data[1]) is tuple:
        row = NamedTuple(data[1])
        vars(row).update(_public(dict(zip(*data[:2]))))  # noqa: B905
        return row
    raise ValueError("a description is malformed")


def describe_column(values: Sequence[Any]) -> object:
    """NumPy's numbers, if all are of one type, go as one array."""
    numpy = sys.modules.get("numpy")
    numbers = numpy and isinstance(values[0], numpy.generic) and values[0].dtype.kind in "biufc"
    if numpy and numbers and len(set(map(type, values))) == 1:
        return describe(numpy.array(values))
    return list(map(describe, values))


def rebuild_column(described: Any) -> list[Any]:
    if type(described) is list:
        return [rebuild(tag, data) for tag, data in described]
    _, (dtype, _, data) = described
    return list(_array(dtype, (-1,), data))


def _array(dtype: str, shape: tuple[int, ...] | None, data: bytes | bytearray) -> Any:
    import numpy

    if not DTYPE.fullmatch(dtype) or not isinstance(data, (bytes, bytearray)):
        raise ValueError("an array holds no plain data")
    array = numpy.frombuffer(data, dtype)
    if shape is None:
        return array[0]
    if type(shape) is not tuple or not all(type(size) is int for size in shape):
        raise ValueError("an array has no shape")
    if not array.flags.writeable:
        array = array.copy()
    return array.reshape(shape)


def built_in(error: BaseException) -> str:
    """The name of the nearest built-in kind of exception."""
    kind: type = next(kind for kind in type(error).__mro__ if getattr(builtins, kind.__name__, None) is kind)
    return kind.__name__


def _public(fields: dict[str, Any]) -> dict[str, Any]:
    """Libraries obey some underscored attributes: NumPy reads whatever memory `__array_interface__` names."""
    return {name: value for name, value in fields.items() if not name.startswith("_")}


def _member(module: str, enumeration: str, name: str, value: Any) -> Any:
    """The member itself, if this side has loaded its enumeration already."""
    kind = getattr(sys.modules.get(module), "__dict__", {}).get(enumeration)
    if isinstance(kind, enum.EnumMeta) and name in kind.__members__:
        return kind[name]
    return SimpleNamespace(name=name, value=value)
