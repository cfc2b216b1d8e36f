"""Moving an agent's output into the ledger, however long it grows.

The sandbox writes it raw to a log of rotating files. From there it is redacted and recorded part by part. Each part
says where in the log it ends, so that a kill loses none of it and repeats none.
"""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from assay.core.ledger import STATE
from assay.sandbox.files.workspace import remove
from assay.shadow.events import Transcribed
from assay.shadow.record import RunRecord
from assay.shadow.running.run import OpenRun

PART = 500_000  # bytes; the ledger would clip a text of twice that
MARGIN = 8_000  # bytes on each side of a cut, which is more than any key, address or passage needs
STREAMS = ("out", "err")


class Position(NamedTuple):
    segment: int
    offset: int


class TranscriptPart(NamedTuple):
    event: Transcribed
    text: str  # raw


def logs_in(folder: Path) -> Path:
    return folder.resolve() / STATE / "logs"


def logs_of(folder: Path, run: str) -> list[Path]:
    """Those that are under way, or that a kill left. Oldest first."""
    return sorted((logs_in(folder) / run).glob("*"))


def unrecorded(
    log: Path, course: RunRecord, mask: Callable[[str], str], is_whole: bool
) -> Iterator[TranscriptPart]:
    """What the ledger lacks of a log. Unless it `is_whole`, the end is left until it fills a part.

    No cut goes through anything that `mask` would hide.
    """
    for stream in STREAMS:
        position = _recorded_up_to(log, stream, course)
        while True:
            pieces = _read(log, stream, position)
            data = b"".join(piece for _, piece in pieces)
            is_last = len(data) < PART + MARGIN
            if not data or (is_last and not is_whole):
                break
            length = len(data) if is_last else _choose_cut(data, mask)
            position = _advance(pieces, length)
            yield TranscriptPart(Transcribed(log.name, stream, *position), _decode(data[:length]))


def _recorded_up_to(log: Path, stream: str, course: RunRecord) -> Position:
    for part in reversed(course.all(Transcribed)):
        if part.log == log.name and part.stream == stream:
            return Position(part.segment, part.offset)
    return Position(0, 0)


def _read(log: Path, stream: str, start: Position) -> list[tuple[Position, bytes]]:
    """A part and its margin, as a piece from each file. A file is complete once the next one is listed."""
    pieces = []
    room = PART + MARGIN
    for path in sorted(log.glob(f"*.{stream}")):
        position = max(start, Position(int(path.stem), 0))
        if position.segment != int(path.stem) or not room:
            continue
        # A release reads the log of a study that runs, and that may just have recorded this file.
        with suppress(FileNotFoundError), path.open("rb") as file:
            file.seek(position.offset)
            piece = file.read(room)
            pieces.append((position, piece))
            room -= len(piece)
    return pieces


def _advance(pieces: list[tuple[Position, bytes]], length: int) -> Position:
    for position, piece in pieces[:-1]:
        if length <= len(piece):
            return Position(position.segment, position.offset + length)
        length -= len(piece)
    position, _ = pieces[-1]
    return Position(position.segment, position.offset + length)


def _choose_cut(data: bytes, mask: Callable[[str], str]) -> int:
    """At the end of a line if one is near, and where each side is masked as the two together would be."""
    for limit in range(PART, PART // 2, 1 - MARGIN):
        cut = data.rfind(b"\n", limit - MARGIN, limit) + 1 or limit
        before = data[cut - MARGIN : cut]
        after = data[cut : cut + MARGIN]
        if mask(_decode(before)) + mask(_decode(after)) == mask(_decode(before + after)):
            return cut
    return PART


def _decode(data: bytes) -> str:
    return data.decode(errors="replace")


class Transcripts:
    """The logs of one run's agent and helpers. Safe to share between threads."""

    def __init__(self, run: OpenRun) -> None:
        self._run = run
        self._lock = threading.Lock()

    def begin(self, name: str) -> Path:
        folder = logs_in(self._run.host.site.folder) / self._run.name
        folder.mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=folder))

    def catch_up(self) -> None:
        with self._lock:
            for log in self._logs():
                self._record(log, is_whole=False)

    def recover(self) -> None:
        """Records all that a kill or an error left. Call it while no agent or helper works."""
        with self._lock:
            for log in self._logs():
                self._record(log, is_whole=True)
                remove(log)

    def finish(self, log: Path, output: str, record_end: Callable[[str], object]) -> None:
        """`record_end` gets a short `output` to attach. A long one is recorded in parts, and it gets nothing."""
        with self._lock:
            has_parts = any(part.log == log.name for part in self._run.course.all(Transcribed))
            if has_parts or sum(file.stat().st_size for file in log.iterdir()) > PART:
                self._record(log, is_whole=True)
                output = ""
            self._run.look_for_addresses(output, "a transcript")
            record_end(output)
            remove(log)

    def _logs(self) -> list[Path]:
        return logs_of(self._run.host.site.folder, self._run.name)

    def _record(self, log: Path, is_whole: bool) -> None:
        run = self._run
        for event, text in unrecorded(log, run.course, self._mask, is_whole):
            run.look_for_addresses(text, "a transcript")
            # As bytes, since masks may make it longer than the ledger lets a text be.
            run.add(event, {"transcript": run.host.job.secrets.redact(text).encode()})
            for path in log.glob(f"*.{event.stream}"):
                if int(path.stem) < event.segment:
                    path.unlink()

    def _mask(self, text: str) -> str:
        host = self._run.host
        return host.seal.scrub(host.job.secrets.redact(text))
