"""Moving a step's files to its node, and its changes back."""

import tempfile
import threading
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from assay.sandbox.backends.ray import listing
from assay.sandbox.backends.ray.connection import Connection, Lost
from assay.sandbox.backends.ray.node import Done, new_files
from assay.sandbox.backends.ray.parcel import Parcel
from assay.sandbox.backends.ray.store import Piece, Store, batches, read, smallest

REMEMBERED = 100_000  # digests, for each node


@dataclass
class Peer:
    """`holds` is a guess, which only saves sending small files again."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    holds: set[str] = field(default_factory=set)


class Shipping:
    def __init__(self, connection: Connection, scratch: Path) -> None:
        self._ask = connection.ask
        self._scratch = scratch
        self._peers: dict[str, Peer] = {}
        self._counting = threading.Lock()
        self.traffic = Counter[str]()  # bytes of files "sent" and "received"

    def hand_luggage(self, host: str, parcel: Parcel) -> list[Piece]:
        """The small new files that go with the step, so that most steps take one round trip."""
        files = parcel.files()
        held = self._peer(host).holds
        new = smallest({name: size for name, (_, size) in files.items() if name not in held})
        return self._counted("sent", read(new, lambda name: files[name][0]))

    def supply(self, host: str, parcel: Parcel) -> str | None:
        """Sends all that the node lacks. Returns the path of a file that changed meanwhile, if one did."""
        with self._peer(host).lock:  # so that steps which lack the same data send it once
            trees = self._ask(host, "lacks", list(parcel.trees))
            files = parcel.files(trees)
            lacking = self._ask(host, "lacks", list(files))
            for batch in batches({name: files[name][1] for name in lacking}):
                self._ask(host, "receive", self._counted("sent", read(batch, lambda name: files[name][0])))
            if lacking and (changed := self._ask(host, "lacks", lacking)):
                return files[changed[0]][0]
            for name in trees:
                self._ask(host, "plant", name, parcel.trees[name][1])
        self._peer(host).holds.update(parcel.files())
        return None

    def bring_back(self, host: str, parcel: Parcel, done: Done) -> None:
        """All of a step's changes or, if its node is lost meanwhile, none."""
        sizes = new_files(done.changes)
        with tempfile.TemporaryDirectory(dir=self._scratch) as staging:
            store = Store(staging)
            store.receive(self._counted("received", done.pieces))
            for batch in batches({name: sizes[name] for name in store.lacks(sizes)}):
                store.receive(self._counted("received", self._ask(host, "send", batch)))
            if store.lacks(sizes):
                raise Lost("its node did not keep its output")
            for root, covered in parcel.covered.items():
                listing.apply(root, done.changes.get(root, {}), covered, store.path)
        holds = self._peer(host).holds
        if len(holds) > REMEMBERED:
            holds.clear()
        holds.update(parcel.files(), sizes)

    def _peer(self, host: str) -> Peer:
        return self._peers.setdefault(host, Peer())

    def _counted(self, way: str, pieces: list[Piece]) -> list[Piece]:
        with self._counting:
            self.traffic[way] += sum(len(data) for _, data in pieces)
        return pieces
