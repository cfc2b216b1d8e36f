"""Plain data and arrays as bytes. Unlike a pickle, a message can name no code to run."""

from __future__ import annotations

import builtins
import enum
import json
import struct
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import IO, Any

MAX_BYTES = 2**31
HEADER = struct.Struct("QQ")
TALLY = ".tally"  # ends the name of the file in ASSAY_CALLS
BIG = 2**63
SIMPLE = {float, str, bool, type(None)}
ARRAY_KINDS = "biufcmMSU"
COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


class NamedTuple(tuple):  # type: ignore[type-arg]
    """What a named tuple arrives as."""

    def __reduce__(self) -> Any:
        return tuple, (tuple(self),)  # whoever unpickles it may not find this module


def encode(message: object, refer: Callable[[Any], Any] = lambda _: None) -> list[bytes]:
    """`refer` may give a reference to stand for a value that is no data."""
    blobs: list[bytes] = []
    size = 0

    def span(data: bytes) -> list[int]:
        nonlocal size
        blobs.append(data)
        size += len(data)
        return [size - len(data), size]

    def each(values: Any) -> list[Any]:
        values = list(values)
        kinds = set(map(type, values))
        flat = kinds <= SIMPLE or (kinds == {int} and min(values) > -BIG and max(values) < BIG)
        return values if flat else [tagged(value) for value in values]

    def tagged(value: Any) -> Any:
        numpy = sys.modules.get("numpy")
        if numpy and isinstance(value, (numpy.ndarray, numpy.generic)) and value.dtype.kind in ARRAY_KINDS:
            shape = value.shape if isinstance(value, numpy.ndarray) else None
            return {"array": [value.dtype.str, shape, span(numpy.asarray(value).tobytes())]}
        if value is None or isinstance(value, (bool, float, str)):
            return value
        if isinstance(value, int):
            return value if -BIG < value < BIG else {"int": hex(value)}
        if isinstance(value, list):
            return each(value)
        if isinstance(value, dict):
            return {"dict": [each(value), each(value.values())]}
        if isinstance(value, (bytes, bytearray)):
            return {"bytes": span(bytes(value))}
        if isinstance(value, complex):
            return {"complex": [value.real, value.imag]}
        if isinstance(value, range):
            return {"range": [value.start, value.stop, value.step]}
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return {"named": [each(value._fields), each(value)]}
        for tag, kind in COLLECTIONS.items():
            if isinstance(value, kind):
                return {tag: each(value)}
        if (reference := refer(value)) is not None:
            return {"reference": reference}
        if isinstance(value, enum.Enum):
            return {"enum": [type(value).__module__, type(value).__name__, value.name, tagged(value.value)]}
        if (fractions := sys.modules.get("fractions")) and isinstance(value, fractions.Fraction):
            return {"fraction": each([value.numerator, value.denominator])}
        if isinstance(value, SimpleNamespace) or hasattr(type(value), "__dataclass_fields__"):
            names = _public(getattr(value, "__dataclass_fields__", None) or vars(value))
            return {"record": tagged({name: getattr(value, name) for name in names})}
        raise TypeError(
            f"a {type(value).__name__} cannot cross between the sandboxes; use plain data or arrays"
        )

    text = json.dumps(tagged(message)).encode()
    return [HEADER.pack(len(text), size), text, *blobs]


def send(pipe: IO[bytes], parts: list[bytes]) -> None:
    pipe.writelines(parts)
    pipe.flush()


def receive(pipe: IO[bytes], resolve: Callable[..., Any] | None = None) -> Any:
    """Raises EOFError where the other side has gone. Without `resolve`, a reference is an error."""
    lengths = HEADER.unpack(_exactly(pipe, HEADER.size))
    if sum(lengths) > MAX_BYTES:
        raise ValueError("a message is past the limit of 2 GB")
    text, blobs = _exactly(pipe, lengths[0]), memoryview(_exactly(pipe, lengths[1]))

    def untagged(fields: dict[str, Any]) -> Any:
        ((tag, value),) = fields.items()
        if tag == "array":
            import numpy

            dtype, shape, (first, last) = value
            array = numpy.frombuffer(blobs[first:last], dtype=str(dtype)).copy()
            if array.dtype.kind not in ARRAY_KINDS:
                raise ValueError("an array holds no plain data")
            return array[0] if shape is None else array.reshape(shape)
        if tag == "dict":
            return dict(zip(*value))  # noqa: B905
        if tag == "bytes":
            return bytes(blobs[value[0] : value[1]])
        if tag == "int":
            return int(value, 16)
        if tag in ("complex", "range"):
            return complex(*value) if tag == "complex" else range(*value)
        if tag == "reference" and resolve:
            return resolve(*value)
        if tag == "fraction":
            from fractions import Fraction

            return Fraction(*map(int, value))
        if tag == "enum":
            return _member(*value)
        if tag == "record":
            return SimpleNamespace(**_public(value))
        if tag == "named":
            row = NamedTuple(value[1])
            vars(row).update(_public(dict(zip(*value))))  # noqa: B905
            return row
        return COLLECTIONS[tag](value)

    return json.loads(text, object_hook=untagged)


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


def _exactly(pipe: IO[bytes], size: int) -> bytes:
    data = pipe.read(size)
    if len(data) < size:
        raise EOFError
    return data
