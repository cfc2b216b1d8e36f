"""A loop whose tries come from the caller's own code. Assay still scores, decides and confirms."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from assay.errors import BadInput
from assay.files import File, texts
from assay.loop.budget import Budget
from assay.loop.confirming.confirmation import resume_confirmation
from assay.loop.driver import Driver
from assay.loop.inspection import open_inspector
from assay.loop.proposing.brief import write_brief
from assay.loop.proposing.proposal import Proposal, Request
from assay.loop.results.log import log_row
from assay.loop.rule import Finish
from assay.loop.run import attended, stop
from assay.loop.session import Session, open_session
from assay.loop.starting.scorer_version import begin
from assay.loop.workers import WorkerPool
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
    def __init__(self, session: Session, driver: Driver, budget: Budget) -> None:
        self._session = session
        self._driver = driver
        self._budget = budget

    def ask(self) -> Asked | None:
        """None once the budget allows no more tries."""
        session = self._session
        action = self._driver.settle()
        if isinstance(action, Finish):
            return None
        request = Request(session.history.free_number(), action.parent)
        files = session.files(action.parent)
        brief = write_brief(
            session.task, session.history, request, files, self._budget, locked=session.rules.locked
        )
        return Asked(request.number, request.parent, texts(files), brief)

    def tell(self, asked: Asked, files: Mapping[str, str | None], description: str = "") -> TryRow:
        """Scores the parent with these files changed, and returns the try's line of the log. None deletes a file."""
        session = self._session
        if asked.number != session.history.free_number():
            raise BadInput(f"try {asked.number} has been told already; ask again")
        action = self._driver.settle()
        if isinstance(action, Finish):
            raise BadInput("the budget allows no more tries")
        version = dict(session.files(asked.parent))
        for path, text in files.items():
            if (
                ".." in Path(path).parts
                or path != str(Path(path)).lstrip("/")
                or not session.folder.may_edit(path)
            ):
                raise BadInput(f"{path} is not under `edit`")
            if text is None:
                version.pop(path, None)
            else:
                version[path] = version.get(path, File(b"")).with_text(text)
        proposal = Proposal(version, description or "(no description)")
        self._driver.enter(Request(asked.number, asked.parent), proposal, action)
        self._driver.settle()
        return TryRow(log_row(session.history.tries[asked.number], session.sandbox.name))


@contextmanager
def open_loop(folder: Path, sandbox: str, seed: int | None) -> Iterator[Loop]:
    """Leaving it confirms the best. After an error it does not, and the next opening goes on."""
    with open_session(folder, Progress(), sandbox, seed=seed) as session:
        begin(session, {"agent": "ask and tell", "isolated": False, "unenforced": [NOT_ISOLATED]})
        with attended(session), open_inspector(session) as inspector:
            pool = WorkerPool(session)
            resume_confirmation(session, pool)
            budget = Budget(session)
            driver = Driver(session, pool, budget, inspector)
            yield Loop(session, driver, budget)
            budget.ended_by = "finished"
            reason = budget.reason()
            driver.finish()
            stop(session, reason)
