"""Loading what users write, as text, TOML, JSON or YAML, and the kinds of value that their files share."""

import difflib
import json
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from assay.errors import BadInput

MAX_BYTES, MAX_DEPTH = 1_000_000, 100
MAX_YAML_VALUES = 100_000  # counting an alias as all that it stands for

# tomllib takes time and memory in the square of a dotted key's parts, so these are counted first.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{MAX_DEPTH + 1}}}", re.MULTILINE)
_ACCENTS = re.compile(r"((?:[^\w\x00-\x7f]|[\uff9e\uff9f]){64})")

_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
_SECONDS |= {"h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400}
_MEGABYTES = {f"{prefix}{unit}": 1024**n for n, prefix in enumerate("mgt") for unit in ("", "b", "ib")}
_AMOUNT = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*([a-z]*)\s*")


def _in_units(units: Mapping[str, float], example: str) -> BeforeValidator:
    def parse(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = value.strip().lower()
        total = 0.0
        at = 0
        while at < len(text) and (amount := _AMOUNT.match(text, at)):
            unit = units.get(amount[2]) or units.get(amount[2].removesuffix("s"))
            if unit is None:
                break
            total = total + float(amount[1]) * unit
            at = amount.end()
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
        frozen=True,
        strict=True,
        extra="forbid",
        allow_inf_nan=False,
        str_strip_whitespace=True,
        use_attribute_docstrings=True,  # for an editor's schema, and the manual's reference
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key[:80].lower(), cls.model_fields, n=1)
                keys = ", ".join(cls.model_fields)
                fix = f"did you mean `{close[0]}`?" if close else f"the keys here are {keys}"
                raise ValueError(f"unknown key `{key:.80}`; {fix}")
        return table


S = TypeVar("S", bound=Section)


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """A user's text file, with or without a byte-order mark. Every line ends in a line feed."""
    try:
        if path.stat().st_size <= max_bytes:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(max_bytes + 1)
                if len(text) <= max_bytes:  # a pipe states no size
                    return text
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except ValueError:
        raise BadInput(f"{str(path)!r:.200} cannot be a file's name") from None
    raise BadInput(f"{path}: larger than the limit of {max_bytes:,} bytes")


def nfkc(text: str) -> str:
    """Unicode's compatibility form. A run of accents goes in pieces, since sorting them takes squared time."""
    pieces = [text] if text.isascii() else _ACCENTS.split(text)
    return "".join(unicodedata.normalize("NFKC", piece) for piece in pieces)


def load_toml(path: Path, shape: type[S]) -> S:
    return parse_toml(str(path), read_text(path), shape)


def parse_toml(path: str, text: str, shape: type[S]) -> S:
    return check_table(path, toml_table(path, text), shape)


def check_table(path: str, table: dict[str, Any], shape: type[S]) -> S:
    try:
        return shape.model_validate(table)
    except ValidationError as error:
        faults = error.errors()[:20]
        raise BadInput("\n".join(f"{path}: {_explain(fault)}" for fault in faults)) from None


def toml_table(where: Path | str, text: str) -> dict[str, Any]:
    with _reading(where, "TOML", text):
        if _LONG_KEY.search(text):
            raise RecursionError
        table = tomllib.loads(text)
        _check_depth(table)
        return table


def parse_json(where: Path | str, text: str) -> Any:
    """A key with two values is an error, since the user may have meant either."""

    def table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            for key, value in pairs:
                if value is not found[key] and value != found[key]:
                    raise BadInput(f"{where}: the key {key!a:.60} has two values; remove one")
        return found

    with _reading(where, "JSON", text):
        return _json(text, table)


def json_object(text: str) -> dict[str, Any] | None:
    """For what a program printed, such as a line of JSON Lines. None if it is no object."""
    try:
        found = _json(text)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def parse_yaml(where: Path | str, text: str) -> Any:
    sizes: dict[yaml.Node, int] = {}

    def size(node: yaml.Node) -> int:
        if node not in sizes:
            inside = () if isinstance(node, yaml.ScalarNode) else node.value
            pairs = isinstance(node, yaml.MappingNode)
            sizes[node] = 1 + sum(sum(map(size, each)) if pairs else size(each) for each in inside)
        return sizes[node]

    documents = yaml_nodes(where, text)
    if not documents:
        return None
    with _reading(where, "YAML", text):
        if len(documents) > 1:
            raise ValueError("it holds several documents; keep one")
        if size(documents[0]) > MAX_YAML_VALUES:
            raise BadInput(f"{where}: past the limit of {MAX_YAML_VALUES:,} values, with aliases written out")
        try:
            return yaml.SafeLoader("").construct_document(documents[0])
        except (ValueError, LookupError, AttributeError):  # as for `!!bool maybe`, which it would quote
            raise ValueError("a date, a number or a tagged value cannot be read; put it in quotes") from None


def yaml_nodes(where: Path | str, text: str) -> list[yaml.Node]:
    """Each document, with the places of its values."""
    with _reading(where, "YAML", text):
        return list(yaml.compose_all(text, _ShallowLoader))


class _ShallowLoader(yaml.SafeLoader):
    def fetch_more_tokens(self) -> None:
        if self.flow_level + len(self.indents) > MAX_DEPTH:
            raise RecursionError
        super().fetch_more_tokens()


def _json(text: str, table: Callable[[list[tuple[str, Any]]], object] | None = None) -> Any:
    found = json.loads(text, object_pairs_hook=table)
    if text.count("[") + text.count("{") > MAX_DEPTH:
        _check_depth(found)
    # Half an emoji, as JavaScript leaves when it cuts a string, can be neither printed nor stored.
    if re.search(r"\\u[dD][89a-fA-F]", text):
        return json.loads(json.dumps(found, ensure_ascii=False).encode(errors="replace"))
    return found


def _check_depth(value: object) -> None:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in inside for item in items if isinstance(item, (dict, list))]
        if not level:
            return
    raise RecursionError


@contextmanager
def _reading(where: Path | str, language: str, text: str) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise BadInput(f"{where}: nested too deeply; the limit is {MAX_DEPTH} levels") from None
    except yaml.YAMLError as error:
        # The library's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        line = f":{mark.line + 1}" if mark else ""
        cause = re.sub(r"(['\"])\S{3,}\1", "…", getattr(error, "problem", "a control character")[:300])
        raise BadInput(f"{where}{line}: not valid YAML: {cause}") from None
    except (ValueError, OverflowError) as error:  # also an integer of thousands of digits
        raise BadInput(f"{where}: not valid {language}: {error}{_likely_cause(str(error), text)}") from None


def _likely_cause(fault: str, text: str) -> str:
    """What copying from a page or a chat brings along is hard to see in a line and column."""
    if not text.strip():
        return "; the file is empty"
    if text.lstrip().startswith("```"):
        return "; remove the ``` lines around it"
    place = re.search(r"line (\d+),? column (\d+)\D*(?:\(char \d+\))?$", fault)
    if place:
        line, column = map(int, place.groups())
        letter = "".join(text.split("\n", line)[line - 1 : line])[column - 1 : column]
        if not letter.isascii():
            return f"; there stands a {unicodedata.name(letter, 'control character').lower()}"
    return ""


def _explain(fault: Mapping[str, Any]) -> str:
    key = ".".join(part for part in fault["loc"] if isinstance(part, str))
    match fault["type"]:
        case "missing":
            return f"`{key}` is required"
        case "value_error":
            cause = str(fault["ctx"]["error"])
        case "int_type" | "float_type" | "bool_type" if isinstance(fault["input"], str):
            cause = (
                f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r:.80}; write it without quotes"
            )
        case "model_type" | "dict_type":
            cause = f"should be a table, written [{key}]"
        case _:
            cause = f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r:.80}"
    return f"`{key}`: {cause}" if key else cause


def read_seconds(option: str, text: str) -> float:
    try:
        return float(TypeAdapter(Seconds).validate_python(text))
    except ValidationError:
        raise BadInput(f'{option}: cannot read {text!r:.60}; write a length such as "24h"') from None
