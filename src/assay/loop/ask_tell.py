"""A loop whose tries come from the caller's own code. Assay still scores, decides and confirms."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from assay.errors import BadInput
from assay.files import File, texts
from assay.loop.budget import Budget
from assay.loop.driver import Driver
from assay.loop.inspection import open_inspector
from assay.loop.live_search import record_stop, resume_search
from assay.loop.opening import OpenLoop, open_loop
from assay.loop.proposing.brief import write_brief
from assay.loop.proposing.proposal import Proposal, Request
from assay.loop.results.log import log_row
from assay.loop.results.status import ASK_AND_TELL
from assay.loop.rule import Finish
from assay.loop.starting.scorer_version import begin
from assay.progress import Progress
from assay.results import TryRow

NOT_ISOLATED = (
    "proposer: the code that told the tries was not isolated, so it could read private files and the holdout"
)


@dataclass(frozen=True)
class Asked:
    """What the next try starts from."""

    number: int
    parent: int
    files: Mapping[str, str]  # the parent's editable files that are text
    brief: str


class Loop:
    def __init__(self, loop: OpenLoop, driver: Driver, budget: Budget) -> None:
        self._loop = loop
        self._driver = driver
        self._budget = budget

    def ask(self) -> Asked | None:
        """None once the budget allows no more tries."""
        loop = self._loop
        action = self._driver.search()
        if isinstance(action, Finish):
            return None
        request = Request(loop.journal.history.free_number(), action.parent)
        files = loop.journal.files(action.parent)
        brief = write_brief(loop.project, loop.journal, request, self._budget, loop.job.told()).text
        return Asked(request.number, request.parent, texts(files), brief)

    def tell(self, asked: Asked, files: Mapping[str, str | None], description: str = "") -> TryRow:
        """Scores the parent with these files changed, and returns the try's line of the log. None deletes a file."""
        loop = self._loop
        if asked.number != loop.journal.history.free_number():
            raise BadInput(f"try {asked.number} has been told already; ask again")
        action = self._driver.search()
        if isinstance(action, Finish):
            raise BadInput("the budget allows no more tries")
        version = dict(loop.journal.files(asked.parent))
        for path, text in files.items():
            if (
                ".." in Path(path).parts
                or path != str(Path(path)).lstrip("/")
                or not loop.project.folder.may_edit(path)
            ):
                raise BadInput(f"{path} is not under `edit`")
            if text is None:
                version.pop(path, None)
            else:
                version[path] = version.get(path, File(b"")).with_text(text)
        proposal = Proposal(version, description or "(no description)")
        self._driver.enter(Request(asked.number, asked.parent), proposal, action)
        self._driver.search()
        return TryRow(log_row(loop.journal.history.tries[asked.number], loop.job.sandbox.name))


@contextmanager
def open_ask_and_tell(folder: Path, sandbox: str, seed: int | None) -> Iterator[Loop]:
    """Leaving it confirms the best. After an error it does not, and the next opening goes on."""
    with open_loop(folder, Progress(), sandbox, seed=seed) as loop:
        begin(loop, {"agent": ASK_AND_TELL, "isolated": False, "unenforced": [NOT_ISOLATED]})
        with open_inspector(loop) as inspector, resume_search(loop, loop.open_pool(), inspector) as search:
            yield Loop(loop, search.driver, search.budget)
            search.budget.ended_by = "finished"
            reason = search.budget.reason()
            search.finish()
            record_stop(loop.journal, reason)
