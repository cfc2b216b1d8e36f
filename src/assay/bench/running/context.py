"""What a benchmark may use while it is run: sandboxes and the judge, both within the budget."""

import copy
import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from assay.agents.work import see_through, unstarted
from assay.bench.events import JudgeReplied
from assay.bench.spec import BenchSpec
from assay.core.clock import WorkClock
from assay.core.context import JobContext
from assay.core.outages import Outages
from assay.digests import digest
from assay.errors import AssayError
from assay.judges import Ask, Question, Reply, TooLong, ask_all, open_judge
from assay.judges.panel_use import SECONDS
from assay.judges.question import A, Exhibits
from assay.models import Wallet
from assay.progress import Progress
from assay.sandbox import Image, Outcome, Step, repeated
from assay.sandbox.files.workspace import Copy, Node, Tree
from assay.sandbox.site import Desk, Shown, Site, tree_of

if TYPE_CHECKING:
    from assay.judges.judge import Judge

CONTEXT = 128_000  # tokens, unless the judge's `context` is set
CHARS_A_TOKEN = 2  # tables and logs are denser than prose, and the reply needs room too


class HarnessFailure(AssayError):
    """One attempt cannot be scored, through no fault of the agent."""


class Stop(AssayError):
    """The run is over, and what was under way is not scored."""


@dataclass
class BenchContext:
    spec: BenchSpec
    job: JobContext
    site: Site
    progress: Progress
    wallet: Wallet
    judge: "Judge | None"
    replies: dict[str, str]  # what the judge has said so far, so that nothing is paid for twice
    outages: Outages = field(init=False)
    clock: WorkClock | None = None  # None: the budget's `time` does not apply
    failure = HarnessFailure
    made: Tree = field(default_factory=dict)  # what the task's `setup` added to its files
    _abilities: dict[tuple[str, Image | None], bool] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.outages = Outages(self.job.ledger, self.progress, lambda: self.seconds_left)

    def at(self, site: Site, made: Tree) -> Self:
        """The same run, with one task's environment."""
        context = copy.copy(self)
        context.site = site
        context.made = made
        return context

    @property
    def has_network(self) -> bool:
        return self.spec.sandbox.network or self.spec.worker.login or self.job.sandbox.name == "none"

    @property
    def seconds_left(self) -> float:
        if self.clock is None or not self.spec.budget.time:
            return math.inf
        return self.spec.budget.time - self.clock.seconds

    @property
    def variant(self) -> str:
        return self.spec.chosen_variant

    @property
    def room(self) -> int:
        """How many characters the judge can read at once."""
        return CHARS_A_TOKEN * ((self.spec.judge and self.spec.judge.context) or CONTEXT)

    def check_running(self) -> None:
        """Once a run is interrupted its workspaces are cleared away, so what is read of them means nothing."""
        if self.job.stopping.is_set():
            raise Stop("the run was interrupted")

    def allow(self, seconds: float) -> float:
        """As much of this time as the budget has left."""
        self.check_running()
        left = self.seconds_left
        if left <= 0:
            raise Stop("the budget's `time` ran out")
        return min(seconds, left)

    def ended(self, timed_out: bool, allowed: float, wanted: float) -> None:
        """Raises Stop if a step was ended by the run, and not by its own limit."""
        self.check_running()
        if timed_out and allowed < wanted:
            raise Stop("the budget's `time` ran out")

    def run(
        self, desk: Desk, command: str, seconds: float, place: Callable[[Step], Step] = lambda step: step
    ) -> Outcome:
        allowed = self.allow(seconds)
        step = place(replace(desk.step(command, allowed), devices=self.spec.worker.gpu))
        outcome = see_through(self.job.sandbox.start(step), self.job.stopping.is_set)
        self.ended(outcome.ended == "timeout", allowed, seconds)
        if not outcome.started:
            raise HarnessFailure(unstarted(outcome))
        if outcome.excused:
            raise HarnessFailure(outcome.disturbance)
        return outcome

    @repeated
    def can(self, command: str) -> bool:
        """Whether this works where the agent will."""
        key = command, self.site.image
        if key not in self._abilities:
            with self.site.desk({}) as desk:
                self._abilities[key] = self.job.sandbox.run(desk.step(command, 60)).ok
        return self._abilities[key]

    def copies(
        self, source: Path, at: str, wanted: Callable[[str], bool] = lambda path: True
    ) -> dict[str, Node]:
        """Copied however large, since no link into a benchmark's own folders may open."""
        tree = tree_of(source, at, wanted)
        for path, node in list(tree.items()):
            if isinstance(node, Shown):
                large = Path(node.target)
                tree |= self.copies(large, path) if large.is_dir() else {path: Copy(node.target)}
        return tree

    def data(self, task: str) -> dict[str, Node]:
        folder = self.spec.data and self.spec.place(self.site.folder, self.spec.data) / task
        return tree_of(folder, "data") if folder and folder.is_dir() else {}

    def ask(self, question: Question[A], asked: Sequence[Exhibits]) -> list[Reply[A]]:
        """Raises what no other question would escape, such as an outage, once the answers are recorded."""
        assert self.judge
        keys = [digest(question.fingerprint(self.judge.spec), exhibits) for exhibits in asked]
        failures: dict[str, Reply[A]] = {}
        new = {key: exhibits for key, exhibits in zip(keys, asked, strict=True) if key not in self.replies}
        if new:
            replies = ask_all([Ask(self.judge, question, each) for each in new.values()], self.allow(SECONDS))
            for key, reply in zip(new, replies, strict=True):
                if reply.answer:
                    self.replies[key] = reply.answer.model_dump_json()
                    self.job.ledger.record(JudgeReplied(key, reply.answer.model_dump()))
                else:
                    failures[key] = reply
        for reply in failures.values():
            self.allow(0)
            if reply.halt and not isinstance(reply.halt, TooLong):
                raise reply.halt
        return [failures.get(key) or Reply(question.read(self.replies[key])) for key in keys]


@contextmanager
def open_context(
    spec: BenchSpec, job: JobContext, progress: Progress, purpose: str = "judge", kept: tuple[str, ...] = ()
) -> Iterator[BenchContext]:
    wallet = job.wallet(spec.budget.usd)
    record = partial(job.record_call, by=purpose)
    replies = {event.key: json.dumps(event.answer) for event in job.ledger.read(JudgeReplied)}
    site = Site(job.folder, spec.sandbox, job.scratch, kept)
    with ExitStack() as stack:
        context = BenchContext(spec, job, site, progress, wallet, None, replies)
        if spec.judge:
            opening = open_judge(spec.judge, wallet, job.secrets, record, context.outages)
            context.judge = stack.enter_context(opening)
        yield context
