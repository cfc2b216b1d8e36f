"""The lines that tell the user how a search is going."""

from assay.loop.record.history import History
from assay.loop.rule import Move
from assay.progress import Progress
from assay.text.words import number


class ProgressText:
    """A try's line waits for the decision that follows its first run."""

    def __init__(self, history: History, progress: Progress) -> None:
        self._history = history
        self._progress = progress
        self._unshown: list[int] = []

    def note(self, tried: int) -> None:
        self._unshown.append(tried)

    def show(self) -> None:
        while self._unshown:
            tried = self._history.tries[self._unshown.pop(0)]
            score = self._history.score(tried.number)
            failure = self._history.failed_since.get(tried.number)
            if failure:
                self._progress.warn(
                    f"Try {tried.number} was kept, and fails under the changed scorer: {failure}"
                )
                continue
            shown = "" if score is None else number(score)
            if tried.change is not None:
                shown = f"{tried.change:+.1f}%"
            reason = f" ({tried.reason})" if tried.failed and tried.reason else ""
            self._progress.say(f"{tried.number:>5} {tried.status:<8}{shown:>11}  {tried.description}{reason}")

    def announce(self, move: Move) -> None:
        """Before it is recorded."""
        lead = self._history.lead
        best = self._history.best
        if self._history.takes_back(move.best):
            self._progress.say(f"      a keep is taken back: {move.why}")
        elif move.best != best and move.best not in self._unshown:
            self._progress.say(f"      try {move.best} is kept: {move.why}")
        elif move.lead == best != lead and lead not in self._unshown:
            self._progress.say(f"      try {lead} loses the lead: {move.why}")
