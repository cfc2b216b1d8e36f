"""What the public functions return: the documented dicts, whose fields can also be read as typed attributes."""

from typing import Any, Literal


class Fields(dict[str, Any]):
    """So are the dicts within it. `number` stands for the field `try`, which Python keeps for itself."""

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__({name: _wrapped(value) for name, value in fields.items()})

    def __getattr__(self, name: str) -> Any:
        key = "try" if name == "number" and "try" in self else name
        if key not in self:
            raise AttributeError(f"there is no field {name!r}")
        return self[key]


def _wrapped(value: Any) -> Any:
    if isinstance(value, list):
        return [_wrapped(item) for item in value]
    return Fields(value) if isinstance(value, dict) else value


class Standing(Fields):
    number: int
    score: float | None


class ConfirmedGain(Fields):
    estimate: float | None
    low: float | None
    high: float | None
    established: bool
    basis: str
    n: int
    level: float
    blocked: str | None


class Status(Fields):
    """The typed fields are a loop's. The other jobs have those that their pages of the manual list."""

    state: Literal["running", "interrupted", "stopped"]
    stop_reason: str | None
    tries: int
    runs: int
    keeps: int
    usd: float | None
    metric: str
    direction: Literal["max", "min"]
    start: Standing
    best: Standing
    gain: ConfirmedGain | None
    warnings: list[str]


class TryRow(Fields):
    number: int
    parent: int | None
    status: str
    metrics: dict[str, float]
    description: str
