"""Running steps on this machine, each under a supervisor process that holds it to its limits."""

import json
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from assay.errors import AssayError
from assay.sandbox import access
from assay.sandbox.backend import HERE, Placement, Running, Sandbox
from assay.sandbox.full_disk import Shortage
from assay.sandbox.step import Outcome, Step

SHAPES = 4  # supervisors to start, so that each kind of step finds a sandbox set up ahead
# A socket's path has at most 107 bytes, and `multiprocessing` adds 32 to TMPDIR. Past that, a DataLoader hangs.
MAX_TMPDIR = 70
MACHINE_MB = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**20
PAUSED = "the machine was suspended, or Assay was paused, during a step"


def memory_limit(step: Step) -> float:
    return step.memory_mb or 0.9 * MACHINE_MB


def _nameless_file() -> int:
    """In memory where that can be, so that a full disk loses no output."""
    if sys.platform == "linux":
        from assay.sandbox.supervisor.main import memory_file

        return memory_file("output")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


@dataclass(frozen=True)
class Launch:
    """With a `script`, `argv` only sets up the sandbox; launches of one `shape` set up the same one."""

    argv: Sequence[str]
    env: Mapping[str, str]
    ruleset: int | None = None  # a Landlock descriptor, which the runner closes
    seccomp: bytes = b""
    script: str = ""
    shape: int = 0
    loopback: bool = False  # with a ruleset: a network of its own, which leads nowhere else
    brokered: bytes = b""  # with a ruleset: a filter that picks the calls for the supervisor's broker
    calls: Mapping[str, int] = field(default_factory=dict)  # their numbers
    remove: Sequence[str] = ()  # a command that removes its container by force


class Supervisor:
    """Assay's end of one supervisor process, which runs one step at a time."""

    def __init__(self, script: str) -> None:
        self.channel, theirs = socket.socketpair()
        argv = [sys.executable, "-I", "-S", str(Path(__file__).parents[1] / "supervisor" / script)]
        with theirs:
            self.process = subprocess.Popen(
                argv, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, cwd="/", start_new_session=True
            )
        self.shape = 0
        self.replies = self.channel.makefile("rb")

    def close(self) -> None:
        with suppress(OSError):
            self.channel.shutdown(socket.SHUT_RDWR)
        self.process.wait()
        self.replies.close()
        self.channel.close()


class Watched:
    def __init__(
        self, supervisor: Supervisor, idle: list[Supervisor], fills: list[float], step: Step, launch: Launch
    ) -> None:
        """`idle` and `fills` are the sandbox's."""
        self._supervisor = supervisor
        self._idle = idle
        self._fills = fills
        self._began = time.time()
        self._folders = [access.source(step, path) for path in step.write]
        self._outcome: Outcome | None = None
        self._outputs = [_nameless_file(), _nameless_file()]
        request = {
            "argv": launch.argv,
            "seccomp": launch.seccomp.hex(),
            "brokered": launch.brokered.hex(),
            "calls": launch.calls,
            "cwd": "/" if launch.script else step.cwd,  # a script goes there itself, inside the sandbox
            "env": dict(launch.env),
            "script": launch.script,
            "shape": launch.shape,
            "loopback": launch.loopback,
            "seconds": step.seconds,
            "memory_mb": memory_limit(step),
            "output_mb": step.output_mb,
            "write": self._folders,
            "log": step.log,
            "remove": launch.remove,
            "door": step.door is not None,
        }
        ruleset = [] if launch.ruleset is None else [launch.ruleset]
        line = json.dumps(request).encode() + b"\n"
        sent = socket.send_fds(supervisor.channel, [line], self._outputs + ruleset)
        supervisor.channel.sendall(line[sent:])
        for descriptor in ruleset:
            os.close(descriptor)

    def wait(self) -> Outcome:
        if self._outcome is None:
            with ExitStack() as files:
                outputs = [
                    files.enter_context(open(output, encoding="utf-8", errors="replace", newline=""))
                    for output in self._outputs
                ]
                reply = self._supervisor.replies.readline()
                if not reply:
                    raise AssayError("the process that watches the steps was killed; run again to resume")
                for output in outputs:
                    output.seek(0)
                stdout, stderr = (output.read() for output in outputs)
            facts = json.loads(reply)
            paused = facts.pop("paused")
            shortage = facts.pop("shortage")
            outcome = Outcome(stdout=stdout, stderr=stderr, **facts)
            if shortage and self._charge(Shortage(*shortage)):
                self._outcome = outcome
            elif shortage:
                self._outcome = replace(outcome, disturbance=f"No space left on the disk of {shortage[0]}")
            else:
                self._outcome = replace(outcome, disturbance=PAUSED if paused else "")
            self._idle.append(self._supervisor)
        return self._outcome

    def _charge(self, shortage: Shortage) -> bool:
        """Whether the step itself filled the disk. If so, it loses its largest files."""
        written = shortage.written(self._folders, self._began)
        if not shortage.is_due_to(written, self._room_was_made()):
            return False
        self._fills.append(time.time())
        shortage.make_room(written)
        return True

    def _room_was_made(self) -> bool:
        return bool(self._fills) and self._fills[-1] > self._began

    def ended(self, within: float = 0) -> bool:
        if self._outcome is not None:
            return True
        watch = select.poll()  # `select` takes no descriptor past 1,023, which many workers reach
        watch.register(self._supervisor.channel, select.POLLIN)
        return bool(watch.poll(1000 * max(0, within)))

    def stop(self, grace: float = 0) -> Outcome:
        if not self.ended(grace):
            self._supervisor.channel.sendall(b"\n")
        return self.wait()


class LocalSandbox(Sandbox):
    """A back end for this machine need only say how to confine a step. Its limits are kept by a supervisor."""

    supervisor_script = "main.py"

    def __init__(self, placement: Placement = HERE) -> None:
        super().__init__(placement)
        self._supervisors: list[Supervisor] = []
        self._idle: list[Supervisor] = []
        self._fills: list[float] = []  # when a step was found to have filled the disk
        self._choosing = threading.Lock()
        self._closed = False
        self._short_names: str | None = None  # a folder of links

    @abstractmethod
    def launch(self, step: Step) -> Launch: ...

    def start(self, step: Step) -> Running:
        if step.image and not step.image.digest:
            self.digest_of(step.image)
        launch = self.launch(self._with_short_tmpdir(step))
        with self._choosing:
            if self._closed:
                raise AssayError("the sandbox is closed")
            alike = [supervisor for supervisor in self._idle if supervisor.shape == launch.shape]
            free = alike or self._idle[: len(self._supervisors) >= SHAPES]
            if free:
                supervisor = free[0]
                self._idle.remove(supervisor)
            else:
                supervisor = Supervisor(self.supervisor_script)
                self._supervisors.append(supervisor)
        supervisor.shape = launch.shape
        return Watched(supervisor, self._idle, self._fills, step, launch)

    def _with_short_tmpdir(self, step: Step) -> Step:
        folder = step.env.get("TMPDIR", "")
        if len(os.fsencode(folder)) <= MAX_TMPDIR or not os.access("/tmp", os.W_OK):
            return step
        with self._choosing:
            if self._short_names is None:
                self._short_names = os.path.realpath(tempfile.mkdtemp(prefix="assay-links-", dir="/tmp"))
        link = f"{self._short_names}/{hash(folder) % 2**64:x}"
        with suppress(FileExistsError):
            os.symlink(folder, link)
        return replace(step, env={**step.env, "TMPDIR": link}).reading(self._short_names)

    def close(self) -> None:
        with self._choosing:
            self._closed = True
        self._idle.clear()
        while self._supervisors:
            self._supervisors.pop().close()
        if self._short_names:
            shutil.rmtree(self._short_names, ignore_errors=True)
