"""A step and its outcome, as plain data, and doing work again when the machine spoiled one of its steps.

The sandbox cannot repeat a step by itself, as the step has changed its files. So it raises `Disturbed`, and the
function that lays those files out is marked as `repeated`.
"""

import functools
import signal
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal, ParamSpec, Self, TypeVar

from assay.errors import AssayError

P = ParamSpec("P")
T = TypeVar("T")

REPEATS = 5


class Disturbed(AssayError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}. The step counts for nothing; run again to resume")


def repeated(work: Callable[P, T]) -> Callable[P, T]:
    """A disturbance that does not pass stops the job."""

    @functools.wraps(work)
    def repeat(*arguments: P.args, **options: P.kwargs) -> T:
        for _ in range(REPEATS):
            with suppress(Disturbed):
                return work(*arguments, **options)
        return work(*arguments, **options)

    return repeat


@dataclass(frozen=True)
class Door:
    """One server that a step without network reaches at 127.0.0.1:port. It listens on both addresses."""

    port: int
    socket: str


@dataclass(frozen=True)
class Image:
    """A container image, whose programs a step gets in place of this machine's."""

    name: str  # as a registry knows it; or the path of a Dockerfile, of its folder, or of a .sif
    folder: str = ""  # from which such a path goes
    kept: tuple[str, ...] = ()  # real paths that must not get into it when it is built
    # The step is root, and may change the image's files for as long as it lasts.
    is_writable: bool = field(default=False, compare=False)
    digest: str = field(default="", compare=False)  # the back end fills it in


@dataclass(frozen=True)
class Step:
    """A shell line and all that it may touch, beyond the system's own programs and libraries.

    Paths are absolute, hold no symbolic links, and are the same inside as outside.
    Where `read`, `write` and `hide` nest, the deepest decides; at equal depth `hide` does.
    What is `sealed` is hidden with all that is in it, whatever is added to `read`.
    """

    command: str
    cwd: str
    env: Mapping[str, str] = field(default_factory=dict)
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    hide: tuple[str, ...] = ()
    sealed: tuple[str, ...] = ()
    network: bool = False
    door: Door | None = None
    devices: bool = False  # GPUs, and all that `computes` gives
    computes: bool = False  # what numerical libraries need: /dev/shm, /sys and, if it can be had, loopback
    seconds: float = 600
    memory_mb: float | None = None  # None: nine tenths of the machine's
    output_mb: float = 64
    # On a cluster, steps with the same number stay on one node while it lives, so that their timings can be
    # compared, and have a GPU of their own if they ask for `devices` and the cluster has some.
    worker: int | None = None
    local: bool = False  # it holds a login or calls a model itself, so it never goes to a cluster
    # Where a `read` or `write` path really lies, as on a cluster's node. It takes bubblewrap or a container.
    copies: Mapping[str, str] = field(default_factory=dict)
    image: Image | None = None
    # A folder to which its output goes as it comes, in files of about 8 MB: 000000.out, 000000.err, 000001.out and so
    # on. There is then no limit on it, and its outcome has only the end. Not on a cluster.
    log: str | None = None

    def reading(self, *paths: str) -> Self:
        return replace(self, read=(*self.read, *paths))

    def writing(self, *paths: str) -> Self:
        return replace(self, write=(*self.write, *paths))


@dataclass(frozen=True)
class Outcome:
    """What a step did. Time and peak memory are measured from outside it."""

    ended: Literal["exit", "timeout", "memory", "output", "disk", "stopped"]
    code: int
    stdout: str
    stderr: str
    seconds: float
    memory_mb: float
    started: bool = True  # False if bubblewrap could not set its sandbox up
    disturbance: str = ""  # what the machine did to it: a pause, which `seconds` leaves out, or a full disk

    @property
    def ok(self) -> bool:
        return self.ended == "exit" and self.code == 0

    @property
    def excused(self) -> bool:
        """Whether it failed, and the machine may be the cause."""
        return bool(self.disturbance) and not self.ok and self.ended != "stopped"

    def raise_if_excused(self) -> None:
        if self.excused:
            raise Disturbed(self.disturbance)

    def raise_if_disturbed(self) -> None:
        """For a measurement, which a pause spoils even if the step ends well."""
        if self.disturbance:
            raise Disturbed(self.disturbance)

    @property
    def output(self) -> str:
        return "\n".join(text.rstrip() for text in (self.stdout, self.stderr) if text.strip())

    @property
    def cause(self) -> str:
        """How it ended, in words that quote nothing of its output."""
        match self.ended:
            case "timeout":
                return f"timed out after {self.seconds:.1f} s"
            case "memory" | "output":
                return f"passed the limit on {self.ended}"
            case "disk":
                return "met a full disk" if self.disturbance else "filled the disk"
            case "stopped":
                return "was stopped"
        if self.code - 128 in signal.valid_signals():
            return f"was killed ({signal.strsignal(self.code - 128)})"
        return f"exited with status {self.code}"
