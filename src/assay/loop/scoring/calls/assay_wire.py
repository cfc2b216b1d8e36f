"""Plain data and arrays as bytes. Unlike a pickle, a message can name no code to run."""

from __future__ import annotations

import json
import struct
import sys
from typing import IO, Any

MAX_BYTES = 2**31
HEADER = struct.Struct("QQ")
BIG = 2**63
SIMPLE = {float, str, bool, type(None)}
COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


def encode(message: object) -> list[bytes]:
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
        if numpy and isinstance(value, (numpy.ndarray, numpy.generic)) and value.dtype.kind in "biufcmMSU":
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
        for tag, kind in COLLECTIONS.items():
            if isinstance(value, kind):
                return {tag: each(value)}
        raise TypeError(
            f"a {type(value).__name__} cannot cross between the sandboxes; use plain data or arrays"
        )

    text = json.dumps(tagged(message)).encode()
    return [HEADER.pack(len(text), size), text, *blobs]


def send(pipe: IO[bytes], parts: list[bytes]) -> None:
    pipe.writelines(parts)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """Raises EOFError where the other side has gone."""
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
            return array[0] if shape is None else array.reshape(shape)
        if tag == "dict":
            return dict(zip(*value))  # noqa: B905
        if tag == "bytes":
            return bytes(blobs[value[0] : value[1]])
        if tag == "int":
            return int(value, 16)
        if tag in ("complex", "range"):
            return complex(*value) if tag == "complex" else range(*value)
        return COLLECTIONS[tag](value)

    return json.loads(text, object_hook=untagged)


def _exactly(pipe: IO[bytes], size: int) -> bytes:
    data = pipe.read(size)
    if len(data) < size:
        raise EOFError
    return data
