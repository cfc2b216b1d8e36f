"""Between two decisions, a loop takes up what the user has done meanwhile."""

import os
from collections.abc import Callable

from msgspec import structs

from assay.core import inbox
from assay.core.events import Tick
from assay.errors import BadInput
from assay.files import File
from assay.loop.budget import Budget
from assay.loop.opening import OpenLoop
from assay.loop.proposing.proposal import Proposal
from assay.loop.proposing.remakes import merge
from assay.loop.record.events import Started, VersionApplied, Voided
from assay.loop.record.journal import Journal
from assay.loop.steering.letters import OwnEdit, Veto
from assay.loop.task.spec import Task, load_task
from assay.progress import Progress
from assay.text.words import listed, one_line

NOT_ISOLATED = (
    "proposer: tries made with `assay try` were not isolated, so their author could read private files and the "
    "holdout, and change the scorer"
)
LIVE_KEYS = ("goal", "budget")


def apply_vetoes(journal: Journal, progress: Progress) -> None:
    """No work may be in flight."""
    folder = journal.ledger.state.parent
    history = journal.history
    for veto in inbox.waiting(folder, Veto):
        if veto.number in history.tries and veto.number not in history.void:
            reason = f"the user vetoed try {veto.number}: {one_line(veto.reason, 300)}"
            journal.record_void(Voided(history.built_on([veto.number]), reason))
            progress.say(
                f"Try {veto.number} is void, with all that is built on it. The best is try {history.best}."
            )
        inbox.remove(folder, veto)


class Steering:
    def __init__(self, loop: OpenLoop, budget: Budget, wait_for_workers: Callable[[], None]) -> None:
        self._job = loop.job
        self._journal = loop.journal
        self._folder = loop.project.folder
        self._progress = loop.progress
        self._budget = budget
        self._wait_for_workers = wait_for_workers
        self._task_stamp: tuple[int, int] | None = None

    @property
    def has_veto(self) -> bool:
        return any(inbox.waiting(self._folder.root, Veto))

    def take_up(self) -> None:
        self._job.read_mail()
        if self._job.asked_to_stop.is_set():
            self._budget.ended_by = "asked"
        self._follow_task()
        if self.has_veto:
            self._wait_for_workers()
            apply_vetoes(self._journal, self._progress)
        self._progress.count(*self._budget.outlook())

    def enter_own_edit(self, lead: int, enter: Callable[[int, Proposal], None]) -> bool:
        """The next that waits, if any. It is made on the lead if it merges, and else on the version that was edited."""
        edit = next(inbox.waiting(self._folder.root, OwnEdit), None)
        if edit is None:
            return False
        journal = self._journal
        applied = journal.ledger.newest(VersionApplied)
        base = applied.number if applied else 0
        files = {path: File(*file) for path, file in edit.files.items() if self._folder.may_edit(path)}
        merged = merge(journal.files(base), files, journal.files(lead))
        self._record_start(isolated=False)
        enter(lead if merged else base, Proposal(merged or files, edit.description, by_hand=True))
        inbox.remove(self._folder.root, edit)
        return True

    def _follow_task(self) -> None:
        try:
            info = os.stat(self._folder.file)
            if self._task_stamp == (info.st_mtime_ns, info.st_size):
                return
            self._task_stamp = info.st_mtime_ns, info.st_size
            edited = load_task(self._folder.root)
        except FileNotFoundError:  # an editor is replacing it
            return
        except BadInput as error:
            self._progress.warn(f"{error}. The run goes on with the task as it was.")
            return
        task = self._folder.task
        changed = [key for key in Task.model_fields if getattr(task, key) != getattr(edited, key)]
        taken = [f"`{key}`" for key in changed if key in LIVE_KEYS]
        later = [f"`{key}`" for key in changed if key not in LIVE_KEYS]
        if taken:
            self._folder.task = task.model_copy(update={key: getattr(edited, key) for key in LIVE_KEYS})
            self._budget.follow_limits()
            self._record_start()
            self._progress.say(f"The run goes on with your new {' and '.join(taken)}.")
        if later:
            self._progress.warn(f"Your change to {listed(later)} takes effect with the next `assay run`.")

    def _record_start(self, isolated: bool = True) -> None:
        """The terms of the run have changed, so they are recorded as if it had been started again."""
        ledger = self._journal.ledger
        last = ledger.newest(Started)
        assert last
        task = self._folder.task.model_dump(mode="json")
        started = structs.replace(last, task=task, opening_seconds=0.0, event_id=0, recorded_at=0.0)
        if not isolated:
            started.proposer = last.proposer | {"isolated": False}
            started.unenforced = list(dict.fromkeys([*last.unenforced, NOT_ISOLATED]))
        with ledger.together():
            self._journal.record(Tick())
            self._journal.record(started, ledger.attachments(last.event_id))
