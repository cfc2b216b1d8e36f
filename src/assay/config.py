"""Loading the TOML files that users write, and the kinds of value that they share."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from assay.errors import BadInput

MAX_BYTES = 1_000_000

_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
_SECONDS |= {"h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400}
_MEGABYTES = {f"{prefix}{unit}": 1024**n for n, prefix in enumerate("mgt") for unit in ("", "b", "ib")}
_AMOUNT = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*([a-z]*)\s*")


def _in_units(units: Mapping[str, float], example: str) -> BeforeValidator:
    def parse(value: object) -> object:
        if not isinstance(value, str):
            return value
        text, total, at = value.strip().lower(), 0.0, 0
        while at < len(text) and (amount := _AMOUNT.match(text, at)):
            unit = units.get(amount[2]) or units.get(amount[2].removesuffix("s"))
            if unit is None:
                break
            total, at = total + float(amount[1]) * unit, amount.end()
        if not text or at < len(text):
            raise ValueError(f"cannot read {value!r}; write a number and its unit, such as {example}")
        return total

    return BeforeValidator(parse, json_schema_input_type=float | str)


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def lower(value: object) -> object:
    """For choices, where letter case means nothing."""
    return value.strip().lower() if isinstance(value, str) else value


Seconds = Annotated[float, Field(gt=0), _in_units(_SECONDS, '"90s", "5m" or "1h30m"')]
Megabytes = Annotated[float, Field(gt=0), _in_units(_MEGABYTES, '"500MB" or "8GB"')]
Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
Texts = Annotated[list[Text], BeforeValidator(_listed, json_schema_input_type=list[str] | str)]


class Section(BaseModel):
    """A table of a user's file. An unknown key is an error, so that a typo never passes as a default."""

    model_config = ConfigDict(
        frozen=True, strict=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key.lower(), cls.model_fields, n=1)
                keys = ", ".join(cls.model_fields)
                mend = f"did you mean `{close[0]}`?" if close else f"the keys here are {keys}"
                raise ValueError(f"unknown key `{key}`; {mend}")
        return table


S = TypeVar("S", bound=Section)


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """A user's text file, with or without a byte-order mark."""
    try:
        if path.stat().st_size > max_bytes:
            raise BadInput(f"{path}: larger than the limit of {max_bytes:,} bytes")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: not UTF-8 text; save it as UTF-8") from None


def load_toml(path: Path, shape: type[S]) -> S:
    return parse_toml(str(path), read_text(path), shape)


def parse_toml(path: str, text: str, shape: type[S]) -> S:
    try:
        return shape.model_validate(tomllib.loads(text))
    except RecursionError:
        raise BadInput(f"{path}: nested too deeply") from None
    except ValidationError as error:
        raise BadInput("\n".join(f"{path}: {_explain(fault)}" for fault in error.errors())) from None
    except ValueError as error:  # also an integer of thousands of digits
        raise BadInput(f"{path}: not valid TOML: {error}") from None


def _explain(fault: Mapping[str, Any]) -> str:
    key = ".".join(part for part in fault["loc"] if isinstance(part, str))
    match fault["type"]:
        case "missing":
            return f"`{key}` is required"
        case "value_error":
            cause = str(fault["ctx"]["error"])
        case "model_type" | "dict_type":
            cause = f"should be a table, written [{key}]"
        case _:
            cause = f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r:.80}"
    return f"`{key}`: {cause}" if key else cause
