"""The sandbox whose steps run on a cluster. Ray places them, and runs them again when a node is lost."""

import threading
import time
import uuid
from collections.abc import Collection, Hashable, Sequence
from concurrent import futures
from contextlib import suppress

from assay.errors import AssayError
from assay.sandbox.backend import Placement, Running, Sandbox
from assay.sandbox.backends.ray.connection import POLL_SECONDS, Connection, Lost
from assay.sandbox.backends.ray.fitness import Machine
from assay.sandbox.backends.ray.node import Done
from assay.sandbox.backends.ray.parcel import Packer, Parcel, bound_here
from assay.sandbox.backends.ray.shipping import Shipping
from assay.sandbox.step import Outcome, Step

ANSWER_SECONDS = 60  # for a node to answer a question, and for an empty cluster to get a node again
CLEAR_SECONDS = 10
ROUNDS = 12  # of offering a step and sending what its node lacks
UNGUARDED = (
    "cluster: without Ray's token authentication, a step that has network can run code outside its sandbox, "
    "and so read private files"
)
AGENTS_STAY = "placement: an agent that calls a model runs on the coordinator, and not on a node"


class Cluster(Sandbox):
    is_remote = True

    def __init__(self, placement: Placement, local: Sandbox) -> None:
        """`local` runs the steps that are bound to this machine."""
        super().__init__(placement)
        self.name = local.name
        self.passed_over = local.passed_over
        self._local = local
        self._closed = False
        self._packer = Packer(placement.folder)
        self._fit: set[str] = set()
        self._homes: dict[Hashable, str] = {}
        self._checked: set[str] = set()
        self._gaps: set[str] = set()
        self._ray = Connection(placement.address)
        self._shipping = Shipping(self._ray, placement.scratch)
        self.traffic = self._shipping.traffic
        try:
            self._machine, hosts = Machine.here(self._packer.path), self._ray.hosts()
            if not hosts:
                raise self._ray.fault("no node of the cluster has a CPU for steps; start one")
            self._gpus = any(host.gpus for host in hosts.values())
            with suppress(Lost):  # those that remain are examined when they first answer
                self._examine(hosts)
        except BaseException:
            self.close()
            raise

    def unenforced(self, door: bool = False) -> list[str]:
        gaps = []
        if not self._ray.authenticated:
            gaps.append(UNGUARDED)
        if door:
            gaps.append(AGENTS_STAY)
        return [*self._local.unenforced(door), *gaps, *sorted(self._gaps)]

    def start(self, step: Step) -> Running:
        if bound_here(step):
            return self._local.start(step)
        return RemoteStep(self, step, self._worker(step))

    def run(self, step: Step) -> Outcome:
        if bound_here(step):
            return self._local.run(step)
        (outcome,) = self.dispatch([step], self._worker(step))
        outcome.raise_if_disturbed()
        return outcome

    def serve(self, server: Step, client: Step, pipe: str, grace: float) -> tuple[Outcome, Outcome]:
        if bound_here(server) or bound_here(client):
            return self._local.serve(server, client, pipe, grace)
        served, called = self.dispatch([server, client], self._worker(server), serving=(pipe, grace))
        return served, called

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        self._local.close()
        deadline = time.monotonic() + CLEAR_SECONDS
        try:
            for call in [self._ray.tell(host, "clear") for host in self._ray.hosts()]:
                self._ray.answered(call, max(0, deadline - time.monotonic()))
        finally:
            self._ray.close()

    def halt(self, step_id: str) -> None:
        for host in self._ray.hosts():
            self._ray.tell(host, "halt", step_id)

    def dispatch(
        self,
        steps: Sequence[Step],
        worker: Hashable,
        step_id: str = "none",
        serving: tuple[str, float] | None = None,
    ) -> Sequence[Outcome]:
        """Nothing changes here until one attempt has come back whole."""
        parcel = self._packer.pack(steps, serving)
        cause = "its files did not stay on the node"
        self._require(parcel.order.needs)
        # An empty list of visible devices is how users turn GPUs off.
        gpu = self._gpus and any(
            step.devices and step.env.get("CUDA_VISIBLE_DEVICES") != "" for step in steps
        )
        for _ in range(ROUNDS):
            try:
                host, done = self._perform(parcel, self._homes.get(worker), step_id, gpu)
                self._examine([host])
                self._homes[worker] = host
                if done:
                    self._shipping.bring_back(host, parcel, done)
                    return done.outcomes
                changed = self._shipping.supply(host, parcel)
                if changed:
                    cause = f"{changed} keeps changing; leave it alone during a run"
                    parcel = self._packer.pack(steps, serving, afresh=True)
            except Lost as error:
                cause = str(error)
        raise self._ray.fault(f"a step could not be run ({cause}); run again to resume")

    def _perform(self, parcel: Parcel, near: str | None, step_id: str, gpu: bool) -> tuple[str, Done | None]:
        pieces = self._shipping.hand_luggage(near, parcel) if near else []
        call = self._ray.submit(near, gpu, "perform", parcel.order, pieces, step_id, gpu)
        seen = time.monotonic()
        # Ray would wait for ever for a node that could take the step.
        while not self._ray.answered(call, POLL_SECONDS):
            if any(host.gpus >= gpu for host in self._ray.hosts().values()):
                seen = time.monotonic()
            elif time.monotonic() - seen > ANSWER_SECONDS:
                raise self._ray.fault(
                    f"no node with a {'GPU' if gpu else 'CPU'} is left; run again to resume"
                )
        if self._closed:
            raise AssayError("the sandbox is closed")
        try:
            return self._ray.answer(call)
        except Lost as error:  # Ray has made its retries
            raise self._ray.fault(f"a step was lost again and again ({error}); run again to resume") from None

    def _worker(self, step: Step) -> Hashable:
        """One thread's steps stay together too: they share files, and their timings may be compared."""
        if step.worker is None:
            return ("thread", threading.get_ident())
        return step.worker

    def _examine(self, hosts: Collection[str]) -> None:
        """All nodes at the opening, and one that joins later before any outcome of its counts."""
        calls = {
            host: self._ray.tell(host, "examine", self._machine) for host in hosts if host not in self._fit
        }
        for host, call in calls.items():
            if not self._ray.answered(call, ANSWER_SECONDS):
                raise self._ray.fault(f"the node {self._ray.hosts().get(host, [host])[0]} does not answer")
            lacking = self._ray.answer(call)[1]
            self._fit.add(host)
            if lacking:
                self._gaps.add(f"programs: a node lacks {lacking}, which a step's scripts might call")

    def _require(self, paths: Sequence[str]) -> None:
        """Of every node, so that a preflight on one speaks for all."""
        new = [path for path in paths if path not in self._checked]
        if new:
            for call in [self._ray.tell(host, "require", new) for host in self._ray.hosts()]:
                with suppress(Lost):
                    self._ray.answer(call)
            self._checked.update(new)


class RemoteStep:
    """A step on the cluster, followed by a thread while its caller does something else."""

    def __init__(self, cluster: Cluster, step: Step, worker: Hashable) -> None:
        self._cluster = cluster
        self._step_id = uuid.uuid4().hex
        pool = futures.ThreadPoolExecutor(1)
        self._outcomes = pool.submit(cluster.dispatch, [step], worker, self._step_id)
        pool.shutdown(wait=False)

    def wait(self) -> Outcome:
        return self._outcomes.result()[0]

    def ended(self, within: float = 0) -> bool:
        return bool(futures.wait([self._outcomes], within).done)

    def stop(self, grace: float = 0) -> Outcome:
        while not self.ended(grace):
            self._cluster.halt(self._step_id)
            grace = POLL_SECONDS  # it may go to a node that has joined since
        return self.wait()
