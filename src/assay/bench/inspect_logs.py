"""Reading Inspect's .eval logs: a ZIP file with a header, and a JSON member for each sample in each epoch."""

import copy
import json
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from pydantic import Field

from assay.bench.reading import TaskEntry, entry_of, fetched
from assay.errors import BadInput

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_BYTES = 500_000_000  # of one member, unpacked
MAX_SAMPLES = 100_000
ZSTANDARD = 93  # its number among ZIP's methods
HEADERS = ("header.json", "_journal/start.json")  # the first is written when the run ends
VERDICTS = ("C", "I", "P", "N")  # some scorers put one where the answer belongs
CUT = re.compile(r"Output truncated \(\d+ additional lines\)$")
LONGEST_SHOWN = 10_000  # characters of a file, in an event
DAMAGE = (zipfile.BadZipFile, zlib.error, zstd.ZstdError, EOFError, OSError, ValueError, RuntimeError)

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class LoggedDataset(TaskEntry):
    sample_ids: list[str | int] | None = None


class Config(TaskEntry):
    epochs: Annotated[int, Field(le=1000)] | None = None
    time_limit: Amount | None = None


class Run(TaskEntry):
    task: str
    task_id: str | None = None  # a retry has the same
    model: str
    dataset: LoggedDataset = LoggedDataset()
    config: Config = Config()


class Header(TaskEntry):
    eval: Run
    status: str = "started"


class LoggedScore(TaskEntry):
    value: Any = None
    answer: str | None = None
    explanation: str | None = None


class Usage(TaskEntry):
    total_cost: Amount | None = None


class LoggedSample(TaskEntry):
    id: str | int
    epoch: int = 1
    scores: dict[str, LoggedScore] | None = None
    output: dict[str, Any] = Field(default_factory=dict)
    events: list[dict[str, Any]] = Field(default_factory=list)
    attachments: dict[str, str] = Field(default_factory=dict)
    model_usage: dict[str, Usage] = Field(default_factory=dict)
    error: dict[str, Any] | None = None
    limit: dict[str, Any] | None = None
    total_time: Amount | None = None
    working_time: float | None = None

    @property
    def seconds(self) -> float | None:
        """The working time leaves out waits for the provider."""
        if self.working_time is not None and 0 <= self.working_time <= (self.total_time or 0):
            return self.working_time
        return self.total_time

    @property
    def usd(self) -> float | None:
        costs = [usage.total_cost for usage in self.model_usage.values()]
        return sum(filter(None, costs)) if costs and None not in costs else None

    def answer(self, file: str) -> str | None:
        """The text of the answer's file: "" if the agent left none, and None if the log does not show it."""
        scores = list((self.scores or {}).values())
        stated = [score.answer for score in scores if score.answer not in (None, *VERDICTS)]
        objects = [text for text in stated if text and text.lstrip().startswith("{")]
        if objects:
            return objects[0]
        if any(re.match(rf"{re.escape(file)} .*not found", score.explanation or "") for score in scores):
            return ""
        reads = [event for event in self.events if _is_read_of(file, event)]
        if reads:
            return self._whole(str(reads[-1].get("output") or ""))
        if stated:
            return max(filter(None, stated), key=len, default="")
        completion = self.output.get("completion")
        return completion if isinstance(completion, str) and completion.lstrip().startswith("{") else None

    def _whole(self, shown: str) -> str | None:
        text: str | None = shown
        if shown.startswith("attachment://"):
            text = self.attachments.get(shown.removeprefix("attachment://"))
        if text is None or CUT.search(text) or len(text) >= LONGEST_SHOWN:
            return None
        return text


def _is_read_of(file: str, event: dict[str, Any]) -> bool:
    is_read = event.get("event") == "sandbox" and event.get("action") == "read_file"
    return is_read and PurePosixPath(str(event.get("file"))).name == file


def read_header(log: Path) -> Header:
    with _open(log) as archive:
        name = next((name for name in HEADERS if name in archive.namelist()), None)
        if name is None:
            raise BadInput(f"{log}: has no {HEADERS[0]}, so it is not a log of Inspect")
        return entry_of(_member(log, archive, name), Header, f"{log}, {name}")


def read_samples(log: Path) -> Iterator[LoggedSample]:
    """One at a time, since each holds a whole transcript. Of a sample that was written twice, the later."""
    with _open(log) as archive:
        names = sorted({name for name in archive.namelist() if re.fullmatch(r"samples/.+\.json", name)})
        if len(names) > MAX_SAMPLES:
            raise BadInput(f"{log}: has more than the limit of {MAX_SAMPLES:,} samples")
        for name in names:
            yield entry_of(_member(log, archive, name), LoggedSample, f"{log}, {name}")


def _open(log: Path) -> zipfile.ZipFile:
    if not log.is_file():
        raise BadInput(f"{log}: is not a file")
    try:
        return zipfile.ZipFile(fetched(log))
    except DAMAGE as error:
        raise BadInput(
            f"{log}: cannot be read as an Inspect .eval log ({error}). Get it again or, if it is in "
            "Inspect's JSON format, use `inspect log convert --to eval`"
        ) from None


def _member(log: Path, archive: zipfile.ZipFile, name: str) -> object:
    member = archive.getinfo(name)
    if member.file_size > MAX_BYTES:
        raise BadInput(f"{log}: {name} unpacks to more than the limit of {MAX_BYTES:,} bytes")
    try:
        return json.loads(_unpacked(archive, member))
    except DAMAGE as error:
        raise BadInput(f"{log}: {name} cannot be read ({error}); get the log again") from None


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Never more than the size that the archive states."""
    if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    if member.compress_type != ZSTANDARD:
        raise ValueError(f"Inspect does not compress with ZIP's method {member.compress_type}")
    # Inspect splits a large member into several frames, of which zipfile reads one at best. So it only gives the bytes.
    packed = copy.copy(member)
    packed.compress_type = zipfile.ZIP_STORED
    packed.file_size = member.compress_size
    del packed.CRC
    with archive.open(packed) as raw, zstd.ZstdFile(raw) as frames:
        content = frames.read(member.file_size + 1)
    if zlib.crc32(content) != member.CRC:
        raise ValueError("its checksum is wrong")
    return content
