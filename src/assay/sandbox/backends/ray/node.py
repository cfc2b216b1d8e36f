"""What runs on a node, in one of Ray's worker processes: a step in bubblewrap, on copies of its files."""

import fcntl
import functools
import glob
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from assay.errors import AssayError
from assay.sandbox import access
from assay.sandbox.backends.bubblewrap import Bubblewrap
from assay.sandbox.backends.ray import fitness, listing
from assay.sandbox.backends.ray.listing import Changes, Item, Listing
from assay.sandbox.backends.ray.parcel import Order, where
from assay.sandbox.backends.ray.store import ByteSpan, Piece, Store, read, smallest
from assay.sandbox.files import toolchain
from assay.sandbox.files.workspace import Folder, Link, Node, Restored, Workspace, remove
from assay.sandbox.step import Outcome, Step

PREFIX = "assay-node-"
MIRRORS_KEPT = 16
LINKED_FROM = 2**20  # bytes; a smaller file is copied into a tree, and so keeps its own mode and time
PRUNE_BYTES, PRUNE_SECONDS = 2**30, 600  # after so much output, loose files older than this go
ROOM = 4 * 2**20
POLL_SECONDS, SETTLE_SECONDS = 0.2, 2
GPU_VARIABLES = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


@dataclass(frozen=True)
class Done:
    outcomes: Sequence[Outcome]
    changes: Mapping[str, Changes]
    pieces: list[Piece]


@functools.cache
def depot(session: str) -> "Depot":
    return Depot(session)


def sweep() -> None:
    """Removes what killed coordinators left: the folders that no process holds."""
    for folder in glob.glob(f"{glob.escape(tempfile.gettempdir())}/{PREFIX}*"):
        with suppress(OSError), open(f"{folder}/held") as held:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.fstat(held.fileno()).st_mtime < time.time() - SETTLE_SECONDS:  # else it is about to be held
                remove(folder)


class Depot:
    """One session's folder on this node. Its processes share the store, and each has mirrors of its own."""

    def __init__(self, session: str) -> None:
        self._root = os.path.realpath(f"{tempfile.gettempdir()}/{PREFIX}{session}")
        os.makedirs(self._root, 0o700, exist_ok=True)
        os.makedirs(f"{self._root}/store", exist_ok=True)
        self._held = open(f"{self._root}/held", "a")  # noqa: SIM115
        fcntl.flock(self._held, fcntl.LOCK_SH)
        self._store = Store(f"{self._root}/store")
        self.lacks, self.receive = self._store.lacks, self._store.receive
        self._mirrors: dict[str, Workspace] = {}
        self._sandbox = Bubblewrap()
        self._output = 0

    def examine(self, coordinator: fitness.Machine) -> str:
        sweep()
        return fitness.examine(coordinator)

    def send(self, spans: Sequence[ByteSpan]) -> list[Piece]:
        return read(spans, self._store.path)

    def plant(self, name: str, tree: Listing) -> None:
        """Builds what steps read, from files that have arrived."""
        part = self._store.unused_name()
        for path, item in tree.items():
            if item.size < LINKED_FROM:
                listing.create(listing.inside(part, path), item, self._store.path)
            else:
                os.link(self._store.path(item.content), target := listing.inside(part, path))
                os.chmod(target, os.stat(target).st_mode | item.mode)
                os.utime(target, ns=(item.mtime_ns, item.mtime_ns))
        if self.lacks([name]):
            os.rename(part, self._store.path(name))

    def require(self, paths: Collection[str]) -> None:
        missing = frozenset(path for path in paths if not os.path.exists(path))
        if missing:
            raise AssayError(f"lacks {fitness.some(missing)}; install the same there, at the same path")

    def halt(self, step_id: str) -> None:
        Path(self._root, step_id).touch()

    def clear(self) -> None:
        self._sandbox.close()
        remove(self._root)
        self._held.close()

    def perform(self, order: Order, pieces: Sequence[Piece], step_id: str, gpu: bool) -> Done | None:
        """None if files have yet to come."""
        self.require(order.needs)
        self.receive(pieces)
        wanted = {
            item.content for files in order.folders.values() for item in files.values() if _is_file(item)
        }
        if self.lacks([*order.trees.values(), *wanted]):
            return None
        mirrors = {root: self._mirror(root, files) for root, files in order.folders.items()}
        steps = [self._moved(order, number, gpu) for number in range(len(order.steps))]
        try:
            outcomes = self._run(steps, order.serving, step_id)
        except (AssayError, ConnectionError):  # the supervisor was killed, or isolated calls were disturbed
            os._exit(1)  # so Ray runs the step again
        for outcome in outcomes:
            if not outcome.started:
                raise AssayError(f"could not set up a step's sandbox ({outcome.stderr.strip()})")
        touched = {root: mirror.changes() for root, mirror in mirrors.items()}
        sizes = {
            f"{root}/{path}": info.st_size if info and stat.S_ISREG(info.st_mode) else 0
            for root, found in touched.items()
            for path, info in found.items()
        }
        if listing.too_much(sizes):
            return Done([replace(outcome, ended="output") for outcome in outcomes], {}, [])
        if not all(outcome.ok for outcome in outcomes) and self._full():
            self._make_room()
            return Done(outcomes, {}, [])
        self._prune(sum(sizes.values()), wanted)
        changes = {root: dict(self._kept(mirrors[root].root, found)) for root, found in touched.items()}
        return Done(outcomes, changes, self.send(smallest(new_files(changes))))

    def _mirror(self, root: str, files: Listing) -> Workspace:
        mirror = self._mirrors.pop(root, None) or Workspace(Path(tempfile.mkdtemp(dir=self._root)))
        self._mirrors[root] = mirror
        if len(self._mirrors) > MIRRORS_KEPT:
            remove(self._mirrors.pop(next(iter(self._mirrors))).root)
        mirror.lay({path: self._node(item) for path, item in files.items() if path})
        return mirror

    def _node(self, item: Item) -> Node:
        if _is_file(item):
            return Restored(self._store.path(item.content), item.mode, item.mtime_ns)
        if item.kind == "folder":
            return Folder(item.mtime_ns)
        return Link(item.content)

    def _moved(self, order: Order, number: int, gpu: bool) -> Step:
        step = order.steps[number]
        names = {path: order.trees.get(where(number, path)) for path in step.read}
        copies = {path: self._store.path(name) for path, name in names.items() if name}
        copies |= {root: self._mirrors[root].root for root in step.write}
        # The coordinator's numbers mean nothing here. Ray has set the variable that this make of GPU reads.
        env = {name: value for name, value in step.env.items() if name not in GPU_VARIABLES}
        chosen = {name: os.environ[name] for name in GPU_VARIABLES if name in os.environ}
        env |= chosen if gpu else dict.fromkeys(GPU_VARIABLES if access.gpus() else (), "")
        hide = (*step.hide, self._root, *(toolchain.secrets() - {*step.read}))
        return replace(step, copies=copies, env=env, hide=hide)

    def _run(
        self, steps: Sequence[Step], serving: tuple[str, float] | None, step_id: str
    ) -> Sequence[Outcome]:
        if serving:
            pipe, grace = serving
            return self._sandbox.serve(steps[0], steps[1], access.source(steps[0], pipe), grace)
        running = self._sandbox.start(steps[0])
        while not running.ended(POLL_SECONDS):
            if os.path.exists(f"{self._root}/{step_id}") or not os.path.exists(self._root):
                break
        return [running.stop()]

    def _full(self) -> bool:
        return shutil.disk_usage(self._root).free < ROOM

    def _make_room(self) -> None:
        """A step that failed on a full disk is not to blame, unless it filled the disk itself."""
        while self._mirrors:
            remove(self._mirrors.popitem()[1].root)
        if self._full():
            raise AssayError(f"has no room left in {os.path.dirname(self._root)}")

    def _kept(
        self, root: str, touched: Mapping[str, os.stat_result | None]
    ) -> Iterator[tuple[str, Item | None]]:
        """Into the store, so that the next step on this node need not be sent what this one made."""
        for path, info in touched.items():
            if info and stat.S_ISREG(info.st_mode):
                os.chmod(f"{root}/{path}", info.st_mode | stat.S_IRUSR)
            item = info and listing.item(f"{root}/{path}", info)
            if item and _is_file(item):
                self._store.keep(item.content, f"{root}/{path}")
            yield path, item

    def _prune(self, size: int, wanted: Collection[str]) -> None:
        self._output += size
        if self._output > PRUNE_BYTES:
            self._output = 0
            old = time.time() - PRUNE_SECONDS
            for entry in Path(self._store.root).iterdir():
                with suppress(OSError):
                    info = entry.lstat()
                    loose = len(entry.name) == 64 and info.st_nlink == 1 and entry.name not in wanted
                    if loose and info.st_ctime < old:
                        entry.unlink()


def _is_file(item: Item) -> bool:
    return item.kind == "file"


def new_files(changes: Mapping[str, Changes]) -> dict[str, int]:
    """Their sizes, by digest."""
    return {
        new.content: new.size for found in changes.values() for new in found.values() if new and _is_file(new)
    }
