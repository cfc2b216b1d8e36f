"""What an agent is given, and what it hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

from assay.core.clock import WorkClock
from assay.core.outages import Outages
from assay.errors import Unavailable
from assay.sandbox import Outcome, Running, Step

SUMMARY_CHARS = 200
CLOSING = "Edit the files in place. End with one line that says what you changed."


@dataclass(frozen=True)
class Assignment:
    """`step.cwd` is a scratch copy to edit in place, and `step.command` is the agent's to fill in.

    `step.env` has PATH, a fresh HOME and TMPDIR, and ASSAY_BRIEF, a file that holds `brief`.
    A coding agent reads `closing` after the brief. A process is stopped once `called_off` says so.

    With `outages`, a program's calls are held while its provider is unavailable, so that it loses nothing of its
    work, and `step.seconds` are counted on `clock`. Without, it ends as `unavailable` after a few quick retries.
    """

    brief: str
    step: Step
    files: Sequence[str]
    may_edit: Callable[[str], bool]
    closing: str = CLOSING
    called_off: Callable[[], bool] = lambda: False
    outages: Outages | None = None
    clock: WorkClock = field(default_factory=WorkClock)
    # For a model, in place of the brief: the parts of its prompt, of which those that change least come first.
    before_files: str = ""
    after_files: Sequence[str] = ()


@dataclass(frozen=True)
class Work:
    """`budget`: the wallet refused a call. `unavailable`: the provider still failed after retries, the
    sandbox could not be set up, or the work failed after a pause or on a full disk."""

    ended: Literal["done", "crash", "timeout", "budget", "unavailable"]
    summary: str
    transcript: str
    reason: str = ""
    said: str = ""  # all of a process's closing words, of which `summary` is the last line
    retry_at: float | None = None  # the Unix time at which an unavailable provider said to come back
    started: bool = True  # False: the sandbox failed, which no wait for a provider would fix

    @classmethod
    def of(cls, outcome: Outcome, said: str, error: str = "") -> "Work":
        """The work of a process, which described it last in `said`."""
        if not outcome.started:
            return cls("unavailable", "", outcome.output, unstarted(outcome), started=False)
        if outcome.excused:
            return cls("unavailable", "", outcome.output, outcome.disturbance)
        if outcome.ok and not error:
            return cls("done", last_line(said), outcome.output, said=said)
        ended: Literal["timeout", "crash"] = "timeout" if outcome.ended == "timeout" else "crash"
        cause = "failed" if outcome.ok else outcome.cause
        reason = ": ".join(filter(None, (cause, last_line(error or outcome.stderr))))
        return cls(ended, last_line(said), outcome.output, reason, said)

    def interrupted(self, fault: Unavailable) -> "Work":
        """The same work, with its ending put down to the provider."""
        return replace(self, ended="unavailable", reason=str(fault), retry_at=fault.retry_at)


class Agent(Protocol):
    def work(self, assignment: Assignment) -> Work:
        """May be called from several threads at once. Raises Denied, or another AssayError, if no later call could
        succeed."""


def see_through(running: Running, called_off: Callable[[], bool]) -> Outcome:
    while not (running.ended(within=0.1) or called_off()):
        pass
    return running.stop()


def unstarted(outcome: Outcome) -> str:
    return f"the sandbox could not be set up ({last_line(outcome.stderr)})"


def last_line(text: str) -> str:
    """Cut between words, so that no secret is cut to a piece that would escape redaction."""
    line = text.rstrip().rpartition("\n")[2].rpartition("\r")[2].strip()
    if len(line) <= SUMMARY_CHARS:
        return line
    return line[:SUMMARY_CHARS].rpartition(" ")[0] + "…"
