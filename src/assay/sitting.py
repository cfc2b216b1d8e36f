"""One sitting at a job: its lock, ledger, scratch folder and sandbox, opened together and closed together."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from assay.ledger import Event, Ledger
from assay.models import Call, Wallet
from assay.sandbox import Sandbox, open_cluster, open_sandbox
from assay.sandbox.workspace import remove
from assay.secrets import Secrets

SCRATCH_PREFIX = "assay-"


@dataclass(frozen=True)
class Sitting:
    folder: Path
    ledger: Ledger
    secrets: Secrets
    scratch: Path
    sandbox: Sandbox

    def wallet(self, limit: float | None) -> Wallet:
        """With all that the job has spent so far."""
        return Wallet(limit, self.ledger.total("call", "charge"))

    def record_call(self, call: Call, **tags: object) -> Event:
        return self.ledger.add("call", asdict(call) | ({"unpriced": True} if call.usd is None else {}) | tags)


@contextmanager
def open_sitting(folder: Path, kind: str, sandbox: str = "auto") -> Iterator[Sitting]:
    """`sandbox` names a back end and, after an @, the address of a Ray cluster: "auto@10.0.0.1:6379"."""
    secrets = Secrets.from_env(os.environ)
    name, on_cluster, address = sandbox.partition("@")
    with (
        Ledger(folder := folder.resolve(), secrets, kind) as ledger,
        _scratch(ledger.state) as scratch,
        open_cluster(name, address, folder, scratch) if on_cluster else open_sandbox(name) as box,
    ):
        yield Sitting(folder, ledger, secrets, scratch, box)


@contextmanager
def _scratch(state: Path) -> Iterator[Path]:
    """Outside the task's folder, where tools that look upward find nothing. A note lets the next sitting
    clear it if this one is killed."""
    note = state / "scratch"
    owner, _, stale = (note.read_text() if note.exists() else "").partition("\n")
    if owner == str(state) and os.path.basename(stale).startswith(SCRATCH_PREFIX):
        remove(stale)
    scratch = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX)).resolve()
    try:
        note.write_text(f"{state}\n{scratch}")
        yield scratch
    finally:
        remove(scratch)
        note.unlink(missing_ok=True)
