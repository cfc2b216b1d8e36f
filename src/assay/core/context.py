"""A job's life, the same for all four: opening it, keeping its clock, stopping its workers, and closing it."""

import fcntl
import os
import re
import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from assay.core import inbox
from assay.core.events import Interrupted, Tick, usd_spent
from assay.core.inbox import Letter, StopAsked, Told
from assay.core.ledger import Ledger, StoredRow, lock
from assay.models import Call, Wallet
from assay.sandbox import Image, Sandbox, open_sandbox
from assay.sandbox.files.workspace import remove
from assay.secrets import Secrets

TICK_SECONDS = 10
MAIL_SECONDS = 0.2
SCRATCH_NAME = re.compile("assay-[0-9a-f]{16}")  # so that a note can name none of the user's own folders


@dataclass(frozen=True)
class JobContext:
    """All that an open job holds. Its ledger is locked for this process."""

    folder: Path
    ledger: Ledger
    secrets: Secrets
    scratch: Path
    sandbox: Sandbox
    # For workers, to see that they should end.
    stopping: threading.Event = field(default_factory=threading.Event)
    asked_to_stop: threading.Event = field(default_factory=threading.Event)  # by `assay stop`
    _reading_mail: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def attended(self, tick: Callable[[], object] | None = None) -> Iterator[None]:
        """Surrounds the work. It reads the inbox, records that time passes, and tells workers when it is over."""

        def attend() -> None:
            ticked = time.monotonic()
            while not self.stopping.wait(min(MAIL_SECONDS, TICK_SECONDS)):
                with suppress(sqlite3.Error, OSError):  # the work will meet the same fault, and report it
                    self.read_mail()
                    if time.monotonic() - ticked >= TICK_SECONDS:
                        ticked = time.monotonic()
                        tick() if tick else self.ledger.record(Tick())

        self.read_mail()
        attendant = threading.Thread(target=attend, daemon=True)
        attendant.start()
        try:
            yield
        except KeyboardInterrupt:
            self.stopping.set()
            self.ledger.record(Interrupted())
            raise
        finally:
            self.stopping.set()
            attendant.join()

    def read_mail(self) -> None:
        """The letters that mean the same to every job."""

        def add(letter: Letter) -> None:
            self.ledger.record(letter)
            if isinstance(letter, StopAsked):
                self.asked_to_stop.set()

        with self._reading_mail:
            inbox.collect(self.ledger, add, Told, StopAsked)

    def told(self) -> list[str]:
        """All that the user has said with `assay tell`, oldest first."""
        self.read_mail()
        with self.ledger.together():
            return [each.text for each in self.ledger.read(Told)]

    def digest_of(self, image: Image | None) -> str | None:
        return self.sandbox.digest_of(image) if image else None

    def wallet(self, limit: float | None) -> Wallet:
        """With all that the job has spent so far."""
        return Wallet(limit, usd_spent(self.ledger))

    def record_call(self, call: Call, **tags: object) -> StoredRow:
        return self.ledger.add("call", asdict(call) | ({"unpriced": True} if call.usd is None else {}) | tags)


@contextmanager
def open_job(
    folder: Path, kind: str, sandbox: str = "auto", ledger_in: Path | None = None, has_images: bool = False
) -> Iterator[JobContext]:
    """`sandbox` and `has_images` are for `open_sandbox`. With `ledger_in`, nothing is written into the folder."""
    folder = folder.resolve()
    secrets = Secrets.from_env(os.environ)
    stale = list(inbox.waiting(ledger_in or folder, StopAsked))  # meant for a process that has ended since
    with (
        Ledger(ledger_in or folder, secrets, kind) as ledger,
        _scratch(ledger.state) as scratch,
        open_sandbox(sandbox, folder, scratch, has_images) as box,
    ):
        for letter in stale:
            inbox.remove(folder, letter)
        yield JobContext(folder, ledger, secrets, scratch, box)


@contextmanager
def _scratch(state: Path) -> Iterator[Path]:
    """Outside the task's folder, where tools that look upward find nothing. It holds copies of private files,
    so a note lets the next start clear it after a kill, wherever the folder has moved to."""
    note = state / "scratch"
    _clear_abandoned(note)
    scratch = Path(tempfile.gettempdir()).resolve() / f"assay-{os.urandom(8).hex()}"
    note.unlink(missing_ok=True)
    note.write_bytes(os.fsencode(f"{state}\n{scratch}"))  # first, so that no kill leaves a folder unnoted
    scratch.mkdir(mode=0o700)
    try:
        with _locked(scratch):
            yield scratch
    finally:
        remove(scratch)
        note.unlink(missing_ok=True)


def _clear_abandoned(note: Path) -> None:
    """The note may have come with a copy of a folder whose job still runs, on this machine or another."""
    with suppress(OSError, ValueError):
        owner, _, scratch = os.fsdecode(note.read_bytes()).rpartition("\n")
        if not SCRATCH_NAME.fullmatch(os.path.basename(scratch)):
            return
        if Path(owner) != note.parent and lock.is_held(Path(owner, "lock")):
            return
        with _locked(Path(scratch)):
            remove(scratch)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Raises BlockingIOError if another process holds it."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:  # a file system that cannot lock a folder; the ledger's lock still tells
            pass
        yield
    finally:
        os.close(descriptor)
