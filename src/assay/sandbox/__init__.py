"""Running a step so that it sees only what it was given.

A `Step` is plain data: a shell line, and all that it may touch. A `Sandbox` is a back end that runs it.
"""

from pathlib import Path

from assay import plugins
from assay.errors import AssayError
from assay.sandbox.backend import Placement, Running, Sandbox
from assay.sandbox.step import Door, Outcome, Step, repeated

__all__ = ["Door", "Outcome", "Placement", "Running", "Sandbox", "Step", "open_sandbox", "repeated"]

AUTOMATIC = ("bubblewrap", "landlock")  # the strongest first


def open_sandbox(choice: str = "auto", folder: Path = Path(), scratch: Path = Path()) -> Sandbox:
    """The named back end or, for "auto", the best that works here. Only "none" gives no isolation.

    After an @ comes the address of a Ray cluster, as in "auto@10.0.0.1:6379". `folder` and `scratch` are the job's.
    """
    name, on_cluster, address = choice.partition("@")
    if on_cluster:
        return _open_first(("ray",), Placement(folder, scratch, address, local=name))
    return _open_first(AUTOMATIC if name == "auto" else (name,), Placement(folder, scratch))


def _open_first(names: tuple[str, ...], placement: Placement) -> Sandbox:
    faults = []
    passed_over = None
    for name in names:
        sandbox: Sandbox = plugins.load("sandbox", name)(placement)
        fault = sandbox.fault()
        if fault is None:
            sandbox.passed_over = sandbox.passed_over or passed_over
            return sandbox
        sandbox.close()
        passed_over = f"The stronger sandbox, {name}, does not work here: {fault}."
        faults.append(f"{name}: {fault}")
    raise AssayError(
        f"no sandbox works here ({'; '.join(faults)}). "
        "Install bubblewrap, or run without isolation with --sandbox none."
    )
