"""Running a step so that it sees only what it was given.

A `Step` is plain data: a shell line, and all that it may touch. A `Sandbox` is a back end that runs it.
"""

import sys
from pathlib import Path

from assay import plugins
from assay.errors import AssayError, BadInput
from assay.sandbox.backend import Placement, Running, Sandbox
from assay.sandbox.step import Door, Image, Outcome, Step, repeated

__all__ = ["Door", "Image", "Outcome", "Placement", "Running", "Sandbox", "Step", "open_sandbox", "repeated"]

AUTOMATIC = ("bubblewrap", "landlock")  # the strongest first
ENGINES = ("podman", "docker", "apptainer")
WITHOUT_SANDBOX = "Install bubblewrap, or run without isolation with --sandbox none"


def open_sandbox(
    choice: str = "auto", folder: Path = Path(), scratch: Path = Path(), has_images: bool = False
) -> Sandbox:
    """The named back end or, for "auto", the best that works here. Only "none" gives no isolation.

    After an @ comes the address of a Ray cluster, as in "auto@10.0.0.1:6379". `folder` and `scratch` are the job's.
    """
    name, on_cluster, address = choice.partition("@")
    if has_images and on_cluster:
        raise BadInput("`image` does not work with --ray; remove one")
    if has_images and name == "auto":
        return _open_first(ENGINES, Placement(folder, scratch), "`image` needs one of them")
    if name == "auto" and sys.platform != "linux":
        raise AssayError('without Linux, steps run in containers; add `image = "…"` under [sandbox]')
    if on_cluster:
        return _open_first(("ray",), Placement(folder, scratch, address, local=name))
    return _open_first(AUTOMATIC if name == "auto" else (name,), Placement(folder, scratch))


def _open_first(names: tuple[str, ...], placement: Placement, fix: str = WITHOUT_SANDBOX) -> Sandbox:
    faults = []
    passed_over = None
    for name in names:
        sandbox: Sandbox = plugins.load("sandbox", name)(placement)
        fault = sandbox.fault()
        if fault is None:
            sandbox.passed_over = sandbox.passed_over or passed_over
            return sandbox
        sandbox.close()
        if name in AUTOMATIC:
            passed_over = f"The stronger sandbox, {name}, does not work here: {fault}."
        faults.append(f"{name}: {fault}")
    raise AssayError(f"no sandbox works here ({'; '.join(faults)}). {fix}.")
