"""Running steps on the nodes of a Ray cluster, which share no files with the coordinator.

`parcel` says what travels, `listing`, `store` and `shipping` how, `node` runs a step there, and `coordinator` ties them
together behind the interface of `Sandbox`. Only `connection` knows Ray.
"""

import os
import sys
from importlib.util import find_spec

from assay.errors import AssayError
from assay.sandbox import Placement, Sandbox, open_sandbox

UPLOADS = "RAY_ENABLE_UV_RUN_RUNTIME_ENV"


def open_cluster(placement: Placement) -> Sandbox:
    if find_spec("ray") is None:
        raise AssayError("--ray needs Ray; install it from Assay's checkout with `pip install '.[ray]'`")
    _forbid_uploads()
    from assay.sandbox.backends.ray.coordinator import Cluster

    local = open_sandbox(placement.local)
    try:
        return Cluster(placement, local)
    except BaseException:
        local.close()
        raise


def _forbid_uploads() -> None:
    """Under `uv run`, Ray would send the current folder to every node, with its private and holdout files."""
    is_too_late = "ray" in sys.modules and os.environ.get(UPLOADS) != "0"  # Ray reads it when it is imported
    if is_too_late and "UV" in os.environ:
        raise AssayError(
            f"under `uv run`, Ray would upload this folder; set {UPLOADS}=0 before Ray is imported"
        )
    os.environ[UPLOADS] = "0"
