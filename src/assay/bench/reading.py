"""Reading a benchmark's own files, with a message for each way in which they are commonly not there."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from assay.bench.benchmark import TaskProblem
from assay.config import parse_json, read_text
from assay.errors import BadInput

MAX_BYTES = 100_000_000
POINTER = b"version https://git-lfs.github.com/spec/"


class TaskEntry(BaseModel):
    """Of a benchmark's file, where unknown keys are common."""

    model_config = ConfigDict(frozen=True, strict=True, protected_namespaces=())


E = TypeVar("E", bound=TaskEntry)


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .+-]{0,200}", name):
        raise ValueError(f"{name[:60]!r} cannot name a folder; use letters, digits, - and _")
    return name


Name = Annotated[str, AfterValidator(_folder_name)]


def fetched(path: Path) -> Path:
    try:
        with path.open("rb") as file:
            head = file.read(len(POINTER))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if head == POINTER:
        raise BadInput(
            f"{path}: is a Git LFS pointer, not the file itself; run `git lfs pull` in that repository"
        )
    return path


def text_of(path: Path) -> str:
    return read_text(fetched(path), MAX_BYTES)


def json_of(path: Path) -> Any:
    return parse_json(path, text_of(path))


def entry_of(value: object, shape: type[E], where: Path | str) -> E:
    if not isinstance(value, dict):
        raise BadInput(f"{where}: should be a JSON object")
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        raise BadInput(f"{where}: {fault_of(error)}") from None


def fault_of(error: ValidationError) -> str:
    fault = error.errors()[0]
    key = ".".join(map(str, fault["loc"]))
    cause = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if fault["type"] == "missing":
        return f"`{key}` is required"
    return f"`{key}`: {cause}" if key else cause


def unreadable(*paths: Path) -> Iterator[TaskProblem]:
    for path in paths:
        try:
            fetched(path)
        except BadInput as error:
            yield TaskProblem("error", "file", str(error))


def visible(folder: Path, pattern: str = "*") -> list[Path]:
    """Without what a file manager or an archiver leaves beside the real files."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith((".", "__MACOSX")))
