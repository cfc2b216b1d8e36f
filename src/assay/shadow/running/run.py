"""A run while it is open: its clock, its meters, its workspace, and the one way to record a fact about it."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from msgspec import structs

from assay.agents.tool.request_socket import ToolRefused
from assay.core.context import JobContext
from assay.core.ledger import STATE
from assay.core.ledger.store import Attachments, as_event
from assay.core.outages import Outages
from assay.models import Call, Wallet
from assay.progress import Progress
from assay.sandbox import Step
from assay.sandbox.site import Desk, Site, own_folders
from assay.shadow.events import AddressSeen, Charged, FaultNoted, Intervened, RunEvent, RunOpened, RunTick
from assay.shadow.planning.seal import Seal
from assay.shadow.record import Amounts, RunRecord, StudyRecord
from assay.shadow.running.clock import RunClock

FOREVER = 10 * 365 * 86400  # a run's deadline can move, so steps are called off and not timed out
FROM_ORGANISERS = "From the organisers: "
E = TypeVar("E", bound=RunEvent)


def workspace_of(folder: Path, run: str) -> Path:
    return folder.resolve() / STATE / "runs" / run


@dataclass
class StudyHost:
    """What the runs share, while the study is open."""

    job: JobContext
    record: StudyRecord
    seal: Seal
    site: Site
    progress: Progress = field(default_factory=Progress)
    lock: threading.RLock = field(default_factory=threading.RLock)  # take it before the ledger's own
    open_runs: dict[str, "OpenRun"] = field(default_factory=dict)

    def tick(self) -> None:
        """Each run has a clock of its own."""
        with self.lock:
            for run in self.open_runs.values():
                run.add(RunTick())

    def add(self, event: E, attach: Attachments = None) -> E:
        """The event names its run, and gets that run's meters here."""
        with self.lock:
            live = self.open_runs.get(event.run)
            meters = live.meters() if live else {"t": self.record.courses[event.run].t}
            event = self.job.ledger.record(structs.replace(event, **meters), attach)
            self.record.apply(event)
            if live and isinstance(event, Intervened):
                live.wallet.limit = live.course.limits.usd
                if event.say:
                    live.notices.append(f"{FROM_ORGANISERS}{event.say}")
            return event


class OpenRun:
    def __init__(self, host: StudyHost, name: str, desk: Desk, opening: RunOpened) -> None:
        self.host = host
        self.name = name
        self.desk = desk
        before = host.record.courses.get(name)
        self.clock = RunClock(before.t if before else 0.0)
        self.outages = Outages(host.job.ledger, host.progress, lambda: self.left.time, run=name)
        self._lost_before = before.lost if before else 0.0
        self._gpu_hours = before.gpu_hours if before else 0.0
        self._gpu_since: float | None = None
        self.gpu_turn = threading.Lock()
        self.closing = threading.Event()
        self.failure: Exception | None = None
        self.notices: list[str] = []  # for the agent, with its next request
        self.under_way: dict[int, threading.Thread] = {}  # background requests, by number
        with host.lock:
            host.open_runs[name] = self
            opening.downtime = max(0.0, time.time() - before.latest) if before else 0.0
            self.add(opening)
            self.course: RunRecord = host.record.courses[name]
            self.wallet = Wallet(self.course.limits.usd, self.course.usd)
        self.study = self.course.study

    @property
    def t(self) -> float:
        return self.clock.seconds

    @property
    def gpu_hours(self) -> float:
        with self.host.lock:
            held = 0.0 if self._gpu_since is None else time.monotonic() - self._gpu_since
            return self._gpu_hours + held * self.host.record.study.budget.gpus / 3600

    def meters(self) -> dict[str, float]:
        meters = {"t": round(self.t, 3)}
        used = self.gpu_hours
        if used:
            meters["gpu_hours_used"] = used
        lost = self._lost_before + self.clock.seconds_lost + self.clock.seconds_suspended
        if lost:
            meters["seconds_lost"] = round(lost, 3)
        return meters

    @property
    def left(self) -> Amounts:
        limits = self.course.limits
        gpu_hours = limits.gpu_hours and max(0.0, limits.gpu_hours - self.gpu_hours)
        return Amounts(max(0.0, limits.time - self.t), self.wallet.left, gpu_hours)

    @property
    def has_message(self) -> bool:
        """From an organiser, and not yet delivered."""
        return any(notice.startswith(FROM_ORGANISERS) for notice in self.notices)

    def over(self) -> bool:
        """Whether all that runs for this run should stop now."""
        stopped = self.closing.is_set() or self.host.job.stopping.is_set() or self.course.due == "stopped"
        return stopped or self.t >= self.course.limits.time

    def wait_out(self, reason: str, retry_at: float | None) -> None:
        """Waits for the provider, with the clock stopped. Raises Unavailable if that takes too long."""
        with self.clock.standing():
            self.outages.wait(reason, retry_at, self.over)

    def add(self, event: E, attach: Attachments = None) -> E:
        return self.host.add(structs.replace(event, run=self.name), attach)

    def fault(self, reason: str, tool: str | None = None) -> None:
        self.add(FaultNoted(reason, "assay", tool))

    def record_call(self, call: Call) -> None:
        with self.host.lock:
            stored = self.host.job.record_call(call, run=self.name, **self.meters())
            self.host.record.apply(as_event(stored, Charged))

    def look_for_addresses(self, text: str, place: str) -> None:
        numbers = self.host.seal.addresses(text)
        with self.host.lock:
            seen = {(each.address, each.place) for each in self.course.all(AddressSeen)}
            for number in numbers:
                if (number, place) not in seen:
                    self.add(AddressSeen(number, place))

    @contextmanager
    def minding(self) -> Iterator[None]:
        """For work in another thread, where nobody would hear of an error such as a full disk."""
        try:
            yield
        except ToolRefused:
            raise
        except Exception as error:
            self.failure = error
            self.closing.set()

    @contextmanager
    def holding_gpus(self) -> Iterator[None]:
        """Every event records the meter, so a kill loses no more of it than of the clock."""
        self._gpu_since = time.monotonic()
        try:
            yield
        finally:
            with self.host.lock:
                self._gpu_hours = self.gpu_hours
                self._gpu_since = None

    @contextmanager
    def step(
        self, command: str, env: Mapping[str, str], gpu: bool = False, is_assays: bool = False
    ) -> Iterator[Step]:
        """In the lasting workspace, but with a fresh home: Assay writes agents' settings there, and must
        not meet a link that an earlier step left. Nor can a step replace the workspace's own folders.

        A step that `is_assays` own runs this machine's programs, which an image may lack.
        """
        desk = self.desk
        if is_assays:
            limits = desk.site.limits.model_copy(update={"image": None})
            desk = replace(desk, site=replace(desk.site, limits=limits))
        cache = str(self.desk.root / "home")
        with self.host.site.desk({}) as fresh:
            env = {**own_folders(str(fresh.root)), "XDG_CACHE_HOME": f"{cache}/cache", **env}
            step = desk.step(command, FOREVER, env)
            yield replace(step, write=(str(self.desk.task), cache, str(fresh.root)), devices=gpu)
