"""The sandbox whose steps run on a cluster. Ray places them, and runs them again when a node is lost."""

import tempfile
import threading
import time
import uuid
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from assay.errors import AssayError
from assay.sandbox.cluster import listing
from assay.sandbox.cluster.connection import RETRIES, Connection, Lost
from assay.sandbox.cluster.fitness import Machine
from assay.sandbox.cluster.node import Done, new_files
from assay.sandbox.cluster.parcel import Packer, Parcel, bound_here
from assay.sandbox.cluster.store import Piece, Store, batches, read, smallest
from assay.sandbox.runner import Backend, Running, Sandbox
from assay.sandbox.step import Outcome, Step

ANSWER_SECONDS = 60  # for a node to answer a question, and for an empty cluster to get a node again
CLEAR_SECONDS, POLL_SECONDS = 10, 2
REMEMBERED = 100_000  # digests, for each node


@dataclass
class Peer:
    """What is known of one node. `holds` is a guess, which only saves sending small files again."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    holds: set[str] = field(default_factory=set)


class Cluster(Sandbox):
    """`backend` runs the steps that are bound to this machine. `folder` is the job's."""

    def __init__(self, backend: Backend, address: str, folder: Path, scratch: Path) -> None:
        super().__init__(backend)
        self._packer, self._scratch = Packer(folder), scratch
        self._peers: dict[str, Peer] = {}
        self._homes: dict[Hashable, str] = {}
        self._checked: set[str] = set()
        self._gaps: dict[str, str] = {}
        self._counting = threading.Lock()
        self.traffic = Counter[str]()  # bytes of files "sent" and "received"
        self._ray = Connection(address)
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
        gaps = [
            "cluster: its other users, and steps that have network, can reach Ray and so the files on its nodes",
            *sorted(set(self._gaps.values())),
        ]
        placed = ["cluster: an agent that calls a model runs on the coordinator, and not on a node"] * door
        return super().unenforced(door) + gaps + placed

    def start(self, step: Step) -> Running:
        if bound_here(step):
            return super().start(step)
        return Errand(self, step, self._worker(step))

    def run(self, step: Step) -> Outcome:
        if bound_here(step):
            return super().start(step).wait()
        return self.dispatch([step], self._worker(step))[0]

    def serve(self, server: Step, client: Step, pipe: str, grace: float) -> tuple[Outcome, Outcome]:
        if bound_here(server) or bound_here(client):
            return super().serve(server, client, pipe, grace)
        served, called = self.dispatch([server, client], self._worker(server), serving=(pipe, grace))
        return served, called

    def close(self) -> None:
        if self._closed:
            return
        super().close()
        deadline = time.monotonic() + CLEAR_SECONDS
        try:
            for call in [self._ray.tell(host, "clear") for host in self._ray.hosts()]:
                self._ray.answered(call, max(0, deadline - time.monotonic()))
        finally:
            self._ray.close()

    def halt(self, ticket: str) -> None:
        for host in self._ray.hosts():
            self._ray.tell(host, "halt", ticket)

    def dispatch(
        self,
        steps: Sequence[Step],
        worker: Hashable,
        ticket: str = "none",
        serving: tuple[str, float] | None = None,
    ) -> Sequence[Outcome]:
        """Nothing changes here until one attempt has come back whole."""
        parcel = self._packer.pack(steps, serving)
        self._require(parcel.order.needs)
        files, cause = parcel.files(), "its files did not stay on the node"
        # An empty list of visible devices is how users turn GPUs off.
        gpu = self._gpus and any(
            step.devices and step.env.get("CUDA_VISIBLE_DEVICES") != "" for step in steps
        )
        for _ in range(2 * RETRIES):
            pieces: list[Piece] = []
            if near := self._homes.get(worker):
                held = self._peers[near].holds
                new = smallest({name: size for name, (_, size) in files.items() if name not in held})
                pieces = self._counted("sent", read(new, lambda name: files[name][0]))
            resources = {"num_cpus": 1, "num_gpus": int(gpu)}
            call = self._ray.submit(near, resources, "perform", parcel.order, pieces, ticket, gpu)
            try:
                host, done = self._await(call, gpu)
            except Lost as error:  # Ray has made its retries
                cause = str(error)
                break
            try:
                self._examine([host])
                self._homes[worker] = host
                if done:
                    self._bring_back(host, parcel, done)
                else:
                    self._supply(host, parcel)
            except Lost as error:
                cause = str(error)
                continue
            if len(holds := self._peers[host].holds) > REMEMBERED:
                holds.clear()
            holds.update(files, new_files(done.changes) if done else ())
            if done:
                return list(done.outcomes)
        raise self._ray.fault(f"a step was lost again and again ({cause}); run again to resume")

    def _worker(self, step: Step) -> Hashable:
        """One thread's steps stay together too: they share files, and their timings may be compared."""
        return ("thread", threading.get_ident()) if step.worker is None else step.worker

    def _await(self, call: Any, gpu: bool) -> tuple[str, Done | None]:
        """Ray would wait for ever for a node that could take the step."""
        seen = time.monotonic()
        while not (self._closed or self._ray.answered(call, POLL_SECONDS)):
            if any(host.gpus >= gpu for host in self._ray.hosts().values()):
                seen = time.monotonic()
            elif time.monotonic() - seen > ANSWER_SECONDS:
                raise self._ray.fault(
                    f"no node with a {'GPU' if gpu else 'CPU'} is left; run again to resume"
                )
        if self._closed:
            raise AssayError("the sandbox is closed")
        return self._ray.answer(call)

    def _ask(self, host: str, method: str, *arguments: Any) -> Any:
        return self._ray.answer(self._ray.tell(host, method, *arguments))[1]

    def _examine(self, hosts: Collection[str]) -> None:
        """All nodes at the opening, and one that joins later before any outcome of its counts."""
        calls = {
            host: self._ray.tell(host, "examine", self._machine) for host in hosts if host not in self._peers
        }
        for host, call in calls.items():
            if not self._ray.answered(call, ANSWER_SECONDS):
                raise self._ray.fault(f"the node {self._ray.hosts().get(host, [host])[0]} does not answer")
            lacking = self._ray.answer(call)[1]
            self._peers.setdefault(host, Peer())
            if lacking:
                self._gaps[host] = f"cluster: a step that calls {lacking} fails on a node that lacks it"

    def _require(self, paths: Sequence[str]) -> None:
        """Of every node, so that a rehearsal on one speaks for all."""
        if new := [path for path in paths if path not in self._checked]:
            for call in [self._ray.tell(host, "require", new) for host in self._ray.hosts()]:
                with suppress(Lost):
                    self._ray.answer(call)
            self._checked.update(new)

    def _supply(self, host: str, parcel: Parcel) -> None:
        with self._peers[host].lock:  # so that steps which lack the same data send it once
            trees = self._ask(host, "lacks", list(parcel.trees))
            files = parcel.files(trees)
            for batch in batches({name: files[name][1] for name in self._ask(host, "lacks", list(files))}):
                self._ask(host, "receive", self._counted("sent", read(batch, lambda name: files[name][0])))
            for name in trees:
                self._ask(host, "plant", name, parcel.trees[name][1])

    def _bring_back(self, host: str, parcel: Parcel, done: Done) -> None:
        with tempfile.TemporaryDirectory(dir=self._scratch) as staging:
            (store := Store(staging)).receive(self._counted("received", done.pieces))
            sizes = new_files(done.changes)
            for batch in batches({name: sizes[name] for name in store.lacks(sizes)}):
                store.receive(self._counted("received", self._ask(host, "send", batch)))
            for root, covered in parcel.covered.items():
                listing.apply(root, done.changes.get(root, {}), covered, store.path)

    def _counted(self, way: str, pieces: Sequence[Piece]) -> list[Piece]:
        with self._counting:
            self.traffic[way] += sum(len(data) for _, data in pieces)
        return list(pieces)


class Errand:
    """A step on the cluster, followed by a thread while its caller does something else."""

    def __init__(self, cluster: Cluster, step: Step, worker: Hashable) -> None:
        self._cluster, self._ticket = cluster, uuid.uuid4().hex
        pool = futures.ThreadPoolExecutor(1)
        self._outcomes = pool.submit(cluster.dispatch, [step], worker, self._ticket)
        pool.shutdown(wait=False)

    def wait(self) -> Outcome:
        return self._outcomes.result()[0]

    def ended(self, within: float = 0) -> bool:
        return bool(futures.wait([self._outcomes], within).done)

    def stop(self, grace: float = 0) -> Outcome:
        while not self.ended(grace):
            self._cluster.halt(self._ticket)
            grace = POLL_SECONDS  # it may go to a node that has joined since
        return self.wait()
