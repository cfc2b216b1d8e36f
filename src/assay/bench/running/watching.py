"""Watching an agent's process from outside: the time that it really had, and whether it started at all."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from assay.bench.running.submission import walk
from assay.core.clock import WorkClock
from assay.sandbox import Outcome, Running, Sandbox, Step

PULSE_SECONDS = 0.2
PAUSE_SECONDS = 2  # a longer gap between two pulses means that Assay itself stood still
START_SECONDS = 60  # a program that loads large libraries may take this long to find one missing
NOT_FOUND = re.compile(r"(?m): (command )?not found$")
NOT_LOADED = re.compile(
    r"No module named|can't open file|Cannot find module|error while loading shared libraries"
    r"|version `GLIBC|sh: \d+: (cannot open|Can't open)"
)


class AgentClock(WorkClock):
    """Leaves out the time in which Assay was paused, as well as that which a provider lost."""

    def __init__(self) -> None:
        super().__init__()
        self._reading = threading.Lock()
        self._last = 0.0
        self._paused = 0.0

    @property
    def seconds(self) -> float:
        # Whoever reads it first after a pause finds the gap, so no deadline is passed because of one.
        with self._reading:
            now = super().seconds
            if now - self._last > PAUSE_SECONDS:
                self._paused += now - self._last
            self._last = now
            return now - self._paused

    @contextmanager
    def running(self) -> Iterator[None]:
        done = threading.Event()

        def pulse() -> None:
            while not done.wait(PULSE_SECONDS):
                _ = self.seconds

        threading.Thread(target=pulse, daemon=True).start()
        try:
            yield
        finally:
            done.set()


@dataclass
class Watch:
    """Of one attempt. An agent that is only a model starts no process."""

    place: Callable[[Step], Step]  # the last word on the step, once the agent has filled it in
    running: Running | None = None
    began: float = 0.0

    @property
    def outcome(self) -> Outcome | None:
        """Once the agent has returned."""
        return self.running.wait() if self.running else None

    def seconds(self, clock: WorkClock) -> float:
        """The sandbox's own measure leaves out a container's start, and knows what a pause did to the step."""
        outcome = self.outcome
        return max(0.0, outcome.seconds - clock.seconds_lost) if outcome else clock.seconds

    def never_started(self, folder: Path) -> bool:
        """Whether the command soon failed for want of a program, a script or a library, with nothing written."""
        outcome = self.outcome
        if outcome is None or outcome.ended != "exit" or outcome.seconds > START_SECONDS:
            return False
        if outcome.code == 0:  # the shell goes on after a missing program, as in `agent | tee log`
            is_missing = bool(NOT_FOUND.search(outcome.stderr.partition("\n")[0]))
        else:
            is_missing = outcome.code in (126, 127) or bool(NOT_LOADED.search(outcome.stderr))
        if not is_missing:
            return False
        files = walk(folder, lambda path: not path.endswith("__pycache__/"))
        return not any(file.info.st_size and file.info.st_ctime > self.began for file in files)


_watch = ContextVar[Watch | None]("watch", default=None)


@contextmanager
def watching(place: Callable[[Step], Step]) -> Iterator[Watch]:
    """Of the step that this thread's agent starts in a `WatchedSandbox`."""
    watch = Watch(place)
    earlier = _watch.set(watch)
    try:
        yield watch
    finally:
        _watch.reset(earlier)


class WatchedSandbox(Sandbox):
    """What agents are given in place of the job's sandbox, since their `Work` tells nothing of their process."""

    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__(sandbox.placement)
        self.name = sandbox.name
        self.is_remote = sandbox.is_remote
        self._sandbox = sandbox

    def start(self, step: Step) -> Running:
        watch = _watch.get()
        if watch is None:
            return self._sandbox.start(step)
        watch.began = time.time()
        watch.running = self._sandbox.start(watch.place(step))
        return watch.running

    def unenforced(self, door: bool = False) -> list[str]:
        return self._sandbox.unenforced(door)

    def close(self) -> None:
        """The job closes the real one."""
