"""Running steps on the nodes of a Ray cluster, which share no files with the coordinator.

`parcel` says what travels, `listing`, `store` and `shipping` how, `node` runs a step there, and `coordinator` ties them
together behind the interface of `Sandbox`. Only `connection` knows Ray.

Each step takes one of Ray's CPUs, so start a node with fewer than it has cores if steps use several, or are
timed. Ray spreads the workers over the nodes. A worker then stays on its node while that lives, so timings
that are compared come from one machine; it waits if the node is full. Where the cluster has GPUs, each step
that may use one gets its own, not always the same. Set `CUDA_VISIBLE_DEVICES=` on the coordinator for a job
that needs none. This has been tested with GPUs that Ray counts but that do not exist.

Files go by their SHA-256, once to each node each time a job is started, and appear to the step at the paths
that they have on the coordinator.

- The step's copy of the task, `$ASSAY_OUT`, `$HOME`: Sent. What the step changed comes back.
- Large data, `sandbox.read`, the task's own `.venv`, whatever `setup` made: Sent, read-only.
- What the step may not see: Not sent for it. Private files reach a node with the first scorer that runs
  there.
- The system's folders, and installations on the coordinator's PATH outside the job's folder, with anything
  inside them: The node's own.

Nothing else is sent: Assay turns off Ray's upload of the current folder under `uv run`. If your own program
calls `ray.init` before Assay does, set `RAY_ENABLE_UV_RUN_RUNTIME_ENV=0` for it.

Sizes and times tell which files have changed. A virtual environment is listed again only when it gains or
loses a package.

Links come back as links and are never followed; sockets and pipes come back as pipes. A step whose changes
pass 20 GB, 500,000 entries, 200 levels or 3,000 bytes in a path has passed the limit on output, and nothing
of it comes back.

A node keeps its files under its `TMPDIR` until the command ends. After a killed coordinator they stay until
Assay next opens that cluster. Data stays until the job stops. After each further gigabyte of output, other
files older than ten minutes are dropped, and sent again if needed.

The job stops, and names the address or node:

- At opening: Ray's head does not answer within 4 s, or no node has a CPU.
- At opening, or when a node that joined later first answers: A node has no working bubblewrap, other code of
  Assay, or another kind of processor; or its `python3` is another version, or lacks a package at the
  coordinator's version.
- Before a command first runs: Any node lacks a program that the command names.

Other programs on your PATH that a node lacks are listed in the results as not enforced. The versions of
programs other than Python are not compared.

Ray runs the steps that were in flight again on another node, up to five times. A step's changes are applied
only when all have arrived, so the job sees one outcome, records it once, and blames no try. A step with
network may have had its outside effects twice, and one pair of timings may straddle two machines.

If no node that could take a step is left for a minute, the job stops with an error. If the head is lost, Ray
ends the coordinator's process. In both cases the same command resumes.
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
