"""Assay's end of a Ray cluster: joining it, and calling the `Depot` of one of its nodes."""

import logging
import math
import os
import signal
import socket
import sys
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from concurrent import futures
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

import ray
from ray._raylet import AuthenticationMode, get_authentication_mode  # type: ignore[attr-defined]
from ray.exceptions import AuthenticationError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from assay.errors import AssayError, BadInput
from assay.sandbox.backends.ray import fitness

CONNECT_SECONDS, POLL_SECONDS = 4, 2
RETRIES = 5  # of a step whose node or process is lost
HTTP2_HELLO = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"  # the preface, and empty settings
NO_TOKEN = (
    "this machine lacks the cluster's token. Copy ~/.ray/auth_token from the head, or set RAY_AUTH_TOKEN; "
    "if the cluster has none, set RAY_AUTH_MODE=disabled"
)

Call = futures.Future[tuple[str, str, Any]]


class Lost(Exception):
    """A node is gone, and with it what it was asked for."""


class NodeHost(NamedTuple):
    name: str
    gpus: float


class Connection:
    """For any thread. It shares the connection of a program that has called `ray.init`, and leaves that open."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._ours = not ray.is_initialized()
        if self._ours:
            _join(address)
        # Ray is asked, since its default differs from one version to the next.
        self.authenticated: bool = get_authentication_mode() == AuthenticationMode.TOKEN
        self._first = (fitness.build(), uuid.uuid4().hex)
        self._entry = _entry()
        self._lock = threading.Lock()
        self._open = True
        self._hosts: dict[str, NodeHost] = {}
        self._listed = -math.inf
        # Ray prints the news of a lost node on standard output, which must hold only what `--json` puts there.
        self._quiet = ExitStack()
        self._quiet.enter_context(redirect_stdout(sys.stderr))

    def hosts(self) -> dict[str, NodeHost]:
        """The living nodes that take steps, by Ray's id. Every waiting step asks, so the answer is kept a while."""
        with self._calling():
            if time.monotonic() - self._listed > POLL_SECONDS:
                nodes = [node for node in _nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]
                self._hosts = {
                    node["NodeID"]: NodeHost(_name(node), node["Resources"].get("GPU", 0)) for node in nodes
                }
                self._listed = time.monotonic()
            return self._hosts

    def submit(self, near: str | None, gpu: bool, method: str, *arguments: Any) -> Call:
        """Ray queues the call for the node `near` while that lives, and else chooses, and retries it."""
        strategy = NodeAffinitySchedulingStrategy(near, soft=True) if near else "SPREAD"
        return self._call(method, arguments, scheduling_strategy=strategy, num_cpus=1, num_gpus=int(gpu))

    def tell(self, host: str, method: str, *arguments: Any) -> Call:
        """A call for this node alone, which does not wait behind its steps."""
        return self._call(
            method, arguments, scheduling_strategy=NodeAffinitySchedulingStrategy(host, soft=False)
        )

    def ask(self, host: str, method: str, *arguments: Any) -> Any:
        return self.answer(self.tell(host, method, *arguments))[1]

    def answered(self, call: Call, within: float) -> bool:
        return bool(futures.wait([call], within).done)

    def answer(self, call: Call) -> tuple[str, Any]:
        """The node that gave it, and the answer."""
        while not self.answered(call, POLL_SECONDS):
            self.hosts()  # which fails once the connection is closed
        try:
            host, fault, value = call.result()
        except RayTaskError as error:
            raise self.fault(f"a node failed: {error.cause!r}") from None
        except RayError as error:
            raise Lost(str(error).strip().partition("\n")[0]) from None
        if fault:
            with self._calling():
                name = next(_name(node) for node in _nodes() if node["NodeID"] == host)
            raise self.fault(f"the node {name} {fault}")
        return host, value

    def fault(self, cause: str) -> AssayError:
        return AssayError(f"--ray {self._address}: {cause}")

    def close(self) -> None:
        with self._quiet:
            with self._lock:
                self._open = False
            if self._ours:
                ray.shutdown()

    def _call(self, method: str, arguments: tuple[Any, ...], **options: Any) -> Call:
        with self._calling():
            return cast(
                Call, self._entry.options(**options).remote(*self._first, method, *arguments).future()
            )

    @contextmanager
    def _calling(self) -> Iterator[None]:
        """No thread may be inside Ray as it shuts down, which ends the process, or enter later, which starts a
        cluster of its own. So threads wait on futures, and not in `ray.get`."""
        with self._lock:
            if not self._open:
                raise AssayError("the sandbox is closed")
            yield


def _nodes() -> list[dict[str, Any]]:
    return list(ray.nodes())  # type: ignore[no-untyped-call]


def _name(node: Mapping[str, Any]) -> str:
    return f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})"


def _join(address: str) -> None:
    fix = "Give the address that `ray start --head` printed, and run Assay on a node of that cluster"
    host, _, port = address.rpartition(":")
    if address != "auto":
        if not (host and port.isdecimal() and int(port) < 2**16) or "/" in host:
            raise BadInput(f"--ray {address}: this is not HOST:PORT or auto. {fix}")
        try:
            _knock(host.strip("[]"), int(port))
        except (OSError, UnicodeError) as error:
            raise AssayError(f"--ray {address}: the cluster cannot be reached ({error}). {fix}") from None
    if not _is_node():  # Ray would look for one for a minute
        raise AssayError(
            f"--ray {address}: no Ray node runs on this machine. "
            "Join the cluster first, with `ray start --address HOST:PORT --num-cpus 0`"
        )
    on_term = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except AuthenticationError:
        raise AssayError(f"--ray {address}: {NO_TOKEN}") from None
    except Exception as error:  # Ray has no one class for these
        cause = str(error).strip().partition("\n")[0]
        raise AssayError(f"--ray {address}: the cluster cannot be joined ({cause}). {fix}") from None
    finally:
        if signal.getsignal(signal.SIGTERM) != on_term:  # Ray's own would not let Assay record the stop
            signal.signal(signal.SIGTERM, on_term)


def _knock(host: str, port: int) -> None:
    """Ray would take most of a minute to give up on a port that is closed or belongs to something else."""
    with socket.create_connection((host, port), CONNECT_SECONDS) as line:
        if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):
            line.sendall(HTTP2_HELLO)
            if line.recv(4, socket.MSG_WAITALL)[3:] != b"\4":
                raise OSError("what answers there is not Ray's head")


def _is_node() -> bool:
    for name in Path("/proc").glob("[0-9]*/comm"):
        with suppress(OSError):
            if name.read_bytes() == b"raylet\n":
                return True
    return False


def _entry() -> Any:
    """A nested function travels as code, so it can report from a node that has no Assay."""

    def entry(build: str, session: str, method: str, *arguments: Any) -> tuple[str, str, Any]:
        here = ray.get_runtime_context().get_node_id()
        try:
            from assay.errors import AssayError
            from assay.sandbox.backends.ray import fitness, node
        except ImportError as error:
            return here, f"cannot load Assay ({error}); install {build} in the Python that runs Ray", None
        if fitness.build() != build:
            return here, f"has Assay {fitness.build()}, and this machine {build}; install the same", None
        try:
            return here, "", getattr(node.depot(session), method)(*arguments)
        except AssayError as error:
            return here, str(error), None
        except OSError as error:
            return here, f"failed: {error}", None

    # Without `max_calls`, Ray would start a new process for each step that has a GPU.
    return ray.remote(num_cpus=0, max_retries=RETRIES, max_calls=0)(entry)
