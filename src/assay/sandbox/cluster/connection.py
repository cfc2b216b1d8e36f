"""Assay's end of a Ray cluster: joining it, and calling the `Depot` of one of its nodes."""

import logging
import os
import signal
import socket
import sys
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from assay.errors import AssayError, BadInput
from assay.sandbox.cluster import fitness

CONNECT_SECONDS, POLL_SECONDS, NEWS_CHARS = 4, 2, 200
RETRIES = 5  # of a step whose node or process is lost
# By its own defaults, Ray waits for minutes on a port that answers but is not its own.
PATIENCE = {"RAY_py_gcs_connect_timeout_s": str(CONNECT_SECONDS), "RAY_gcs_server_port_wait_time_s": "1"}


class Lost(Exception):
    """A node is gone, and with it what it was asked for."""


class Host(NamedTuple):
    name: str
    gpus: float


class Connection:
    """It shares the connection of a program that has called `ray.init` itself, and leaves that open."""

    def __init__(self, address: str) -> None:
        self.address, self._ours = address, not ray.is_initialized()
        self._open = True
        if self._ours:
            _join(address)
        self._first = (fitness.build(), uuid.uuid4().hex)
        self._entry = _entry()

    def hosts(self) -> dict[str, Host]:
        """The living nodes that take steps, by Ray's id."""
        self._check()
        nodes = [node for node in _nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]
        return {node["NodeID"]: Host(_name(node), node["Resources"].get("GPU", 0)) for node in nodes}

    def submit(self, near: str | None, resources: Mapping[str, int], method: str, *arguments: Any) -> Any:
        """Ray queues the call for the node `near` while that lives, and else chooses, and retries it."""
        self._check()
        strategy = NodeAffinitySchedulingStrategy(near, soft=True) if near else "SPREAD"
        task = self._entry.options(scheduling_strategy=strategy, **resources)
        return task.remote(*self._first, method, *arguments)

    def tell(self, host: str, method: str, *arguments: Any) -> Any:
        """A call for this node alone, which does not wait behind its steps."""
        self._check()
        task = self._entry.options(scheduling_strategy=NodeAffinitySchedulingStrategy(host, soft=False))
        return task.remote(*self._first, method, *arguments)

    def ask(self, host: str, method: str, *arguments: Any) -> Any:
        return self.answer(self.tell(host, method, *arguments))[1]

    def answered(self, call: Any, within: float) -> bool:
        self._check()
        return bool(ray.wait([call], timeout=within)[0])

    def answer(self, call: Any) -> tuple[str, Any]:
        """The node that gave it, and the answer."""
        while not self.answered(call, POLL_SECONDS):
            pass
        try:
            host, fault, value = ray.get(call)
        except RayTaskError as error:
            raise self.fault(f"a node failed: {error.cause!r}") from None
        except RayError as error:
            raise Lost(str(error).strip().partition("\n")[0]) from None
        if fault:
            name = next(_name(node) for node in _nodes() if node["NodeID"] == host)
            raise self.fault(f"the node {name} {fault}")
        return host, value

    def fault(self, cause: str) -> AssayError:
        return AssayError(f"--ray {self.address}: {cause}")

    def close(self) -> None:
        self._open = False
        if self._ours:
            ray.shutdown()

    def _check(self) -> None:
        """A thread that outlives the connection must not call Ray, which would start a cluster of its own."""
        if not self._open:
            raise AssayError("the sandbox is closed")


def _nodes() -> list[dict[str, Any]]:
    return list(ray.nodes())  # type: ignore[no-untyped-call]


def _name(node: Mapping[str, Any]) -> str:
    return f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})"


def _join(address: str) -> None:
    mend = "Give the address that `ray start --head` printed, and run Assay on a node of that cluster"
    host, _, port = address.rpartition(":")
    if address != "auto":
        if not (host and port.isdecimal() and int(port) < 2**16) or "/" in host:
            raise BadInput(f"--ray {address}: this is not HOST:PORT or auto. {mend}")
        try:
            socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
        except (OSError, UnicodeError) as error:
            raise AssayError(f"--ray {address}: the cluster cannot be reached ({error}). {mend}") from None
    if not _is_node():  # Ray would look for one for a minute
        raise AssayError(
            f"--ray {address}: no Ray node runs on this machine. "
            "Join the cluster first, with `ray start --address HOST:PORT --num-cpus 0`"
        )
    for name, value in PATIENCE.items():
        os.environ.setdefault(name, value)
    # Ray has no setting for this: it prints the news of a lost node on standard output, amid `--json`.
    ray._private.worker.print_to_stdstream = _aside
    on_term = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:  # Ray has no one class for these
        cause = str(error).strip().partition("\n")[0]
        raise AssayError(f"--ray {address}: the cluster cannot be joined ({cause}). {mend}") from None
    finally:
        if signal.getsignal(signal.SIGTERM) != on_term:  # Ray's own would not let Assay record the stop
            signal.signal(signal.SIGTERM, on_term)


def _aside(data: Any, ignore_prefix: bool) -> None:
    for message in data["lines"]:
        with suppress(OSError):
            print("Ray:", message.partition("\n")[0][:NEWS_CHARS], file=sys.stderr)


def _is_node() -> bool:
    for name in Path("/proc").glob("[0-9]*/comm"):
        with suppress(OSError):
            if name.read_bytes() == b"raylet\n":
                return True
    return False


def _entry() -> Any:
    """A nested function travels as code, so it can report from a node that has no Assay."""

    def entry(build: str, sitting: str, method: str, *arguments: Any) -> tuple[str, str, Any]:
        here = ray.get_runtime_context().get_node_id()
        try:
            from assay.errors import AssayError
            from assay.sandbox.cluster import fitness, node
        except ImportError as error:
            return here, f"cannot load Assay ({error}); install {build} in the Python that runs Ray", None
        if fitness.build() != build:
            return here, f"has Assay {fitness.build()}, and this machine {build}; install the same", None
        try:
            return here, "", getattr(node.depot(sitting), method)(*arguments)
        except AssayError as error:
            return here, str(error), None
        except OSError as error:
            return here, f"failed: {error}", None

    # Without `max_calls`, Ray would start a new process for each step that has a GPU.
    return ray.remote(num_cpus=0, max_retries=RETRIES, max_calls=0)(entry)
