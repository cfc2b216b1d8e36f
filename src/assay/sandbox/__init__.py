"""Running a step so that it sees only what it was given."""

import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from assay.errors import AssayError, BadInput
from assay.sandbox.access import SHELL
from assay.sandbox.backends.bubblewrap import Bubblewrap
from assay.sandbox.backends.landlock import Landlock
from assay.sandbox.disturbance import repeated
from assay.sandbox.runner import Backend, Launch, Running, Sandbox
from assay.sandbox.step import Door, Outcome, Step

__all__ = ["Door", "Outcome", "Running", "Sandbox", "Step", "open_cluster", "open_sandbox", "repeated"]


class Unconfined:
    name = "none"

    def unenforced(self, door: bool) -> list[str]:
        return [
            "files: every step can read and change all of this user's files, private ones too",
            "network: every step can reach it",
            "processes: a step can signal and inspect this user's other processes, and read their keys",
        ]

    def launch(self, step: Step) -> Launch:
        return Launch([SHELL, "-c", step.command], step.env)


BACKENDS: dict[str, Callable[[], Bubblewrap | Landlock]] = {"bubblewrap": Bubblewrap, "landlock": Landlock}


def open_sandbox(name: str = "auto") -> Sandbox:
    """The named back end or, for "auto", the best that works here. Only "none" gives no isolation."""
    return Sandbox(*_backend(name))


def open_cluster(name: str, address: str, folder: Path, scratch: Path) -> Sandbox:
    """For the job in `folder`. The named back end runs the steps that cannot leave this machine."""
    if find_spec("ray") is None:
        raise AssayError("--ray needs Ray; install it from Assay's checkout with `pip install '.[ray]'`")
    from assay.sandbox.backends.ray.coordinator import Cluster

    backend, passed_over = _backend(name)
    return Cluster(backend, address, folder, scratch, passed_over)


def _backend(name: str) -> tuple[Backend, str | None]:
    """The back end and, if a stronger one did not work, a sentence on why."""
    if sys.platform != "linux":
        raise AssayError("Assay runs steps on Linux only; use a Linux virtual machine or container")
    if name == "none":
        return Unconfined(), None
    if name not in ("auto", *BACKENDS):
        raise BadInput(f"there is no sandbox {name!r}; choose auto, {', '.join(BACKENDS)} or none")
    faults = []
    passed_over = None
    for candidate in BACKENDS if name == "auto" else [name]:
        backend = BACKENDS[candidate]()
        if (fault := backend.fault()) is None:
            return backend, passed_over
        passed_over = f"The stronger sandbox, {candidate}, does not work here: {fault}."
        faults.append(f"{candidate}: {fault}")
    raise AssayError(
        f"no sandbox works here ({'; '.join(faults)}). "
        "Install bubblewrap, or run without isolation with --sandbox none."
    )
