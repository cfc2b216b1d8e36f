"""The append-only table of facts. All of a job's state is derived from it."""

import json
import os
import re
import sqlite3
import sys
import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import msgspec
from msgspec import Struct

from assay.core.ledger import lock
from assay.errors import AssayError, BadInput
from assay.files import refuse_dangling_link
from assay.secrets import Secrets

STATE = ".assay"
FORMAT = 1
COMMANDS = {
    "loop": "assay run",
    "audit": "assay audit run",
    "bench": "assay bench run",
    "shadow": "assay shadow run",
}
BATCH = 200  # events that are parsed as one text, which is twice as fast
MAX_OUTPUT = 1_000_000  # characters of each output; past that, its beginning and end
# SQLite's write-ahead log needs all its users on one machine, which only these file systems promise.
LOCAL_FILE_SYSTEMS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay")

_SCHEMA = f"""
BEGIN;
CREATE TABLE events (
    id INTEGER PRIMARY KEY, job INTEGER NOT NULL, at REAL NOT NULL, kind TEXT NOT NULL, data TEXT NOT NULL
);
CREATE INDEX events_by_kind ON events (kind, job);
CREATE TABLE attachments (
    event INTEGER NOT NULL REFERENCES events, name TEXT NOT NULL, zlib BLOB NOT NULL, PRIMARY KEY (event, name)
);
{
    "".join(
        f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb} ON {table} "
        "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;"
        for table in ("events", "attachments")
        for verb in ("update", "delete")
    )
}
PRAGMA user_version = {FORMAT};
COMMIT;
"""


Attachments = Mapping[str, str | bytes] | None
Match = Mapping[str, object] | None


class Event(Struct, kw_only=True, omit_defaults=True):
    """A fact in the ledger. Each job declares its own in an `events` module.

    A field at its default is not stored, so give a new field a default, and earlier ledgers still open.
    """

    stored_as: ClassVar[str]  # the column `kind`

    # The ledger fills these in.
    event_id: int = 0
    recorded_at: float = 0.0


E = TypeVar("E", bound=Event)


class StoredRow(NamedTuple):
    id: int
    job: int
    at: float
    kind: str
    data: dict[str, Any]


def as_event(row: StoredRow, kind: type[E]) -> E:
    try:
        event = msgspec.convert(row.data, kind)
    except msgspec.ValidationError as error:
        raise AssayError(
            f"{STATE}/ledger.sqlite: event {row.id}, `{row.kind}`, cannot be read: {error}"
        ) from None
    event.event_id = row.id
    event.recorded_at = row.at
    return event


def _stored(kind: type[Event], fields: Mapping[str, object]) -> dict[str, object]:
    names = dict(zip(kind.__struct_fields__, kind.__struct_encode_fields__, strict=True))
    return {names[name]: value for name, value in fields.items()}


def clip(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 4]}\n[{len(text) - limit:,} characters left out]\n{text[limit // 4 - limit :]}"


def _compact(data: Mapping[str, Any]) -> str:
    return json.dumps(data, allow_nan=False, separators=(",", ":"))


def make_state(folder: Path) -> Path:
    state = folder / STATE
    refuse_dangling_link(state)
    state.mkdir(exist_ok=True)
    ignore = state / ".gitignore"
    if not ignore.exists() or not ignore.stat().st_size:  # a kill can leave it empty
        ignore.unlink(missing_ok=True)
        ignore.write_text("*\n")
    return state


def file_system(folder: Path) -> str:
    """The kind of file system that holds it, as `mount` names it. Empty where that cannot be told."""
    if sys.platform != "linux":
        return ""
    kinds = {}
    for line in Path("/proc/self/mounts").read_bytes().splitlines():
        _, place, kind, *_ = line.split(b" ")
        place = re.sub(rb"\\(\d{3})", lambda escape: bytes([int(escape[1], 8)]), place)
        kinds[Path(os.fsdecode(place))] = kind.decode()
    real = folder.resolve()
    return next((kinds[place] for place in (real, *real.parents) if place in kinds), "")


class Ledger:
    """A folder's ledger. Queries apply to its latest job: each fresh start in the folder is one job."""

    def __init__(self, folder: Path, secrets: Secrets | None = None, kind: str | None = None) -> None:
        """With `secrets` to keep out of it, the ledger is opened for writing, by this process alone.

        With `kind`, a ledger of another kind of job is refused.
        """
        nothing = BadInput(f"{folder}: nothing has been run here; start with `{COMMANDS[kind or 'loop']}`")
        self.state = folder / STATE
        self._secrets = secrets
        self._mutex = threading.RLock()
        self._pinned = False
        path = self.state / "ledger.sqlite"
        with ExitStack() as resources:
            if secrets is not None:
                make_state(folder)
                held = lock.take(self.state / "lock")
                if held is None:
                    raise AssayError(
                        f"{folder}: another Assay is already running here; wait for it or stop it"
                    )
                resources.enter_context(held)
                if file_system(self.state) not in (*LOCAL_FILE_SYSTEMS, ""):
                    resources.enter_context(lock.claimed_for_this_machine(self.state / "host", path))
            elif not path.exists():
                raise nothing
            self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=30)
            resources.callback(self._db.close)
            if secrets is None and not self._one("PRAGMA user_version"):
                raise nothing
            self._check_format(path)
            if secrets is not None:
                self._choose_journal()
            # Without the write-ahead log, a reader holds up the writer for as long as it reads.
            self._reads_block = self._one("PRAGMA journal_mode") != "wal"
            self.job: int = self._one("SELECT job FROM events ORDER BY id DESC LIMIT 1") or 0
            if kind and self.kind not in (None, kind):
                raise BadInput(
                    f"{folder}: holds the job of `{COMMANDS[self.kind or kind]}`; use another folder"
                )
            self._resources = resources.pop_all()

    def _check_format(self, path: Path) -> None:
        found = self._one("PRAGMA user_version")
        if found == 0:
            self._db.executescript(_SCHEMA)
        elif found != FORMAT:
            raise BadInput(f"{path}: has format {found}, and this Assay reads format {FORMAT}; upgrade Assay")

    def _choose_journal(self) -> None:
        """At each opening, since the folder may have been moved."""
        mode = "WAL" if file_system(self.state) in LOCAL_FILE_SYSTEMS else "DELETE"
        with suppress(sqlite3.OperationalError):  # a reader has it open; the next opening changes it
            self._db.execute(f"PRAGMA journal_mode = {mode}")

    @property
    def kind(self) -> str | None:
        """As the job's first event says. None until one has begun."""
        first = self.last("job")
        return first.data["kind"] if first else None

    @property
    def latest(self) -> int:
        """The id of the last event."""
        return int(self._one("SELECT max(id) FROM events") or 0)

    @property
    def in_use(self) -> bool:
        return lock.is_held(self.state / "lock")

    @contextmanager
    def together(self) -> Iterator[None]:
        """All that is added inside is recorded, or none of it; all that is read is of one moment."""
        with self._mutex:
            if self._db.in_transaction or self._pinned:
                yield
            elif self._reads_block and self._secrets is None:
                with self._pin():
                    yield
            else:
                with self._db:
                    self._db.execute("BEGIN")
                    yield

    @contextmanager
    def _pin(self) -> Iterator[None]:
        """One moment, without a lock: events are only added, so it is enough to hide the later ones."""
        self._db.execute(f"CREATE TEMP VIEW events AS SELECT * FROM main.events WHERE id <= {self.latest}")
        self._pinned = True
        try:
            yield
        finally:
            self._pinned = False
            self._db.execute("DROP VIEW temp.events")

    def new_job(self) -> None:
        self.job += 1

    def record(self, event: E, attach: Attachments = None) -> E:
        """Returns the event as it will be read: with its id, and without secrets."""
        return as_event(self.add(event.stored_as, msgspec.to_builtins(event), attach), type(event))

    def read(self, *kinds: type[E], after: int = 0, every_job: bool = False, **where: object) -> Iterator[E]:
        """Oldest first; `where` picks those whose fields have these values, none of which may be a default."""
        classes = {kind.stored_as: kind for kind in kinds}
        for row in self.events(*classes, after=after, every_job=every_job, where=_stored(kinds[0], where)):
            yield as_event(row, classes[row.kind])

    def newest(self, *kinds: type[E], after: int = 0, **where: object) -> E | None:
        classes = {kind.stored_as: kind for kind in kinds}
        row = self.last(*classes, after=after, where=_stored(kinds[0], where))
        return as_event(row, classes[row.kind]) if row else None

    def add(
        self, kind: str, data: Mapping[str, Any], attach: Mapping[str, str | bytes] | None = None
    ) -> StoredRow:
        assert self._secrets is not None, "opened for reading"
        redact = self._secrets.redact
        stored = redact(_compact(data))
        row = (self.job, time.time(), kind, stored)
        with self.together():
            event = self._db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", row).lastrowid or 0
            for name, content in (attach or {}).items():
                if isinstance(content, str):
                    content = clip(redact(content), MAX_OUTPUT).encode(errors="replace")
                if content:
                    packed = zlib.compress(content, 1)
                    self._db.execute("INSERT INTO attachments VALUES (?, ?, ?)", (event, name, packed))
        return StoredRow(event, *row[:3], json.loads(stored))

    def events(
        self, *kinds: str, after: int = 0, every_job: bool = False, where: Match = None
    ) -> Iterator[StoredRow]:
        """Oldest first; `where` picks those whose data has these values."""
        tests, values = self._tests(kinds, after, every_job, where or {})
        cursor = self._db.execute(f"SELECT * FROM events WHERE {tests} ORDER BY id", values)
        batches: Iterable[list[Any]] = iter(lambda: cursor.fetchmany(BATCH), [])
        if self._reads_block:
            batches = list(batches)
        for rows in batches:
            *columns, texts = zip(*rows, strict=True)
            yield from map(StoredRow, *columns, json.loads(f"[{','.join(texts)}]"))

    def last(self, *kinds: str, after: int = 0, where: Match = None) -> StoredRow | None:
        tests, values = self._tests(kinds, after, False, where or {})
        latest = self._one(f"SELECT max(id) FROM events WHERE {tests}", *values)
        row = self._db.execute("SELECT * FROM events WHERE id = ?", (latest,)).fetchone()
        return row and StoredRow._make((*row[:4], json.loads(row[4])))

    def count(self, kind: str) -> int:
        return int(self._one("SELECT count(*) FROM events WHERE kind = ? AND job = ?", kind, self.job))

    def total(self, kind: str, field: str) -> float:
        query = "SELECT total(json_extract(data, ?)) FROM events WHERE kind = ? AND job = ?"
        return float(self._one(query, f"$.{field}", kind, self.job))

    def attachments(self, event: int) -> dict[str, bytes]:
        rows = self._db.execute("SELECT name, zlib FROM attachments WHERE event = ? ORDER BY rowid", (event,))
        return {name: zlib.decompress(packed) for name, packed in rows}

    def attachment(self, event: int, name: str) -> bytes:
        packed = self._one("SELECT zlib FROM attachments WHERE event = ? AND name = ?", event, name)
        return zlib.decompress(packed) if packed else b""

    def _tests(
        self, kinds: tuple[str, ...], after: int, every_job: bool, match: Mapping[str, object]
    ) -> tuple[str, list[object]]:
        tests = ["id > ?", "job >= ?" if every_job else "job = ?"]
        values: list[object] = [after, 0 if every_job else self.job]
        # Looking for a field's text first spares parsing the rows that lack it.
        tests += ["instr(data, ?)"] * len(match) + ["json_extract(data, ?) = ?"] * len(match)
        values += [_compact({field: value})[1:-1] for field, value in match.items()]
        values += [part for field, value in match.items() for part in (f"$.{field}", value)]
        if kinds:
            tests.append(f"kind IN ({', '.join('?' * len(kinds))})")
        return " AND ".join(tests), [*values, *kinds]

    def _one(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row and row[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._mutex:
            self._resources.close()
