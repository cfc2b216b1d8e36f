"""What a `doctor` command found, for every job."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from assay.errors import AssayError
from assay.sandbox import Sandbox
from assay.sandbox.access import gpus


@dataclass
class Checkup:
    checks: list[dict[str, str]] = field(default_factory=list)

    def note(self, level: Literal["ok", "warning", "failed"], text: str) -> None:
        self.checks.append({"level": level, "text": text})

    def note_sandbox(self, sandbox: Sandbox, unenforced: Iterable[str]) -> None:
        devices = "GPU devices are passed in" if gpus() else "this machine shows no GPU"
        self.note("ok", f"The sandbox is {sandbox.name}; {devices}.")
        if sandbox.passed_over:
            self.note("warning", sandbox.passed_over)
        for gap in unenforced:
            self.note("warning", f"Not enforced: {gap}.")

    @contextmanager
    def trying(self) -> Iterator[None]:
        """A failure in here is noted, and the next check goes on."""
        try:
            yield
        except AssayError as error:
            self.note("failed", str(error))

    def as_json(self) -> dict[str, Any]:
        return {"ok": all(check["level"] != "failed" for check in self.checks), **asdict(self)}
