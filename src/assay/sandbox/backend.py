"""What every back end does: it starts a step, and returns something to wait for or stop.

What the machine does is not counted against a try, a claim or an agent.

- The machine is suspended, or Assay's processes are stopped or frozen: The pause takes none of the step's
  time. A loop's scoring and an audit's experiment are run again, since their results may depend on the clock.
  Other steps are run again only if they fail.
- The machine shuts down: Nothing is recorded, and the step runs again when you resume. A step that dies of
  SIGTERM, SIGHUP or SIGKILL counts as a crash only if Assay is still running two seconds later.
- The disk is down to 256 MB, or to an eighth of the room that the step found if that is less: The step is
  stopped. If it took half of that room, it `filled the disk`: it has failed, its largest new files are
  deleted, and the job goes on.
- The same, but something else took the room, or under 2% of the disk (4 MB to 1 GB) was free to begin with:
  The step is run again.

After five repeats in a row the job stops, and the same command resumes it. An agent waits instead, as for a
provider. A step that stops or kills itself gets no repeat. Quotas and the supply of inodes are not watched.
"""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

from assay.errors import BadInput
from assay.sandbox.step import Image, Outcome, Step


@dataclass(frozen=True)
class Placement:
    """What a back end may need to know of the job whose steps it runs."""

    folder: Path = Path()
    scratch: Path = Path()  # it is deleted when the job ends
    address: str = "auto"  # of a cluster
    local: str = "auto"  # the back end for steps that cannot leave this machine


HERE = Placement()


class Running(Protocol):
    def wait(self) -> Outcome:
        """Returns once the step and all that it started have ended."""

    def ended(self, within: float = 0) -> bool: ...

    def stop(self, grace: float = 0) -> Outcome:
        """Ends the step, unless it ends by itself within `grace` seconds."""


class Sandbox(ABC):
    """A back end. It is used from any thread, and closing it ends the steps that still run."""

    name: str  # as results give it
    is_remote = False  # steps run on other machines
    start_seconds = 0.0  # that each step costs beyond its own time, where that is worth planning for
    passed_over: str | None = None  # a sentence on why a stronger back end is not in use, with the fix

    def __init__(self, placement: Placement = HERE) -> None:
        self.placement = placement

    @abstractmethod
    def start(self, step: Step) -> Running: ...

    @abstractmethod
    def unenforced(self, door: bool = False) -> list[str]:
        """What it cannot promise here, each as "topic: consequence". `door`: some steps call a model."""

    @abstractmethod
    def close(self) -> None: ...

    def fault(self) -> str | None:
        """Why it does not work on this machine, if it does not."""
        return None

    def digest_of(self, image: Image) -> str:
        """Builds or pulls it, the first time. Raises BadInput if steps cannot run in it."""
        raise BadInput(
            f"`image` needs Podman, Docker or Apptainer, and the sandbox is {self.name}; remove one"
        )

    def run(self, step: Step) -> Outcome:
        """Raises Disturbed if the machine spoiled the step. `start` leaves that to its caller."""
        outcome = self.start(step).wait()
        outcome.raise_if_disturbed()
        return outcome

    def serve(self, server: Step, client: Step, pipe: str, grace: float) -> tuple[Outcome, Outcome]:
        """Runs two steps that talk to each other, on one machine.

        `pipe` is made, in a folder that both may write. An empty line on it tells the server that the client
        has ended, and `grace` seconds later the server is stopped. Raises Disturbed, as `run` does.
        """
        os.mkfifo(pipe)
        with open(os.open(pipe, os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as held:
            serving = self.start(server)
            called = self.start(client).wait()
            held.write(b"\n")
            outcomes = serving.stop(grace), called
        # One that filled the disk has disturbed the other, and must earn no repeat by that.
        if not any(outcome.ended == "disk" and not outcome.disturbance for outcome in outcomes):
            for outcome in outcomes:
                outcome.raise_if_disturbed()
        return outcomes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
