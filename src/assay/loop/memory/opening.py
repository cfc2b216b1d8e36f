"""All that a loop's proposers remember, which they share."""

from functools import cached_property

from assay.core.context import JobContext
from assay.digests import digest
from assay.loop.memory.conversation import Conversation
from assay.loop.memory.history_folder import HistoryFolder
from assay.loop.memory.notes import Notes
from assay.loop.record.journal import Journal
from assay.sandbox.files.workspace import remove


class Memory:
    """Unless it `lasts`, as for `doctor`, it is empty and leaves the loop's own alone."""

    def __init__(self, job: JobContext, journal: Journal, lasts: bool) -> None:
        self._job = job
        self._journal = journal
        self._lasts = lasts
        self._root = job.ledger.state if lasts else job.scratch
        self._conversations: dict[tuple[str, int], Conversation] = {}

    @cached_property
    def history(self) -> HistoryFolder:
        return HistoryFolder(self._journal, self._root / "history")

    @cached_property
    def notes(self) -> Notes:
        own = self._root / "notes" / digest(self._journal.seeds.salt)
        for other in set(own.parent.glob("*")) - {own}:  # of a job before `--new`
            remove(other)
        return Notes(self._journal.ledger if self._lasts else None, own)

    def catch_up(self) -> None:
        """On the thread that drives the loop, before each proposal."""
        history, _ = self.history, self.notes
        if self._lasts:
            history.catch_up()

    def told(self) -> list[str]:
        return self._job.told() if self._lasts else []

    def conversation(self, proposer: str, worker: int) -> Conversation:
        if (proposer, worker) not in self._conversations:
            folder = self._root / "conversations" / f"{digest(proposer)}-{worker}"
            self._conversations[proposer, worker] = Conversation(folder, self._journal.seeds.salt)
        return self._conversations[proposer, worker]

    def close(self) -> None:
        for conversation in self._conversations.values():
            conversation.close()
