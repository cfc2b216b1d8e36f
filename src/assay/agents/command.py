"""Any shell line as an agent."""

from dataclasses import replace
from functools import lru_cache

from assay.agents.work import Assignment, Work
from assay.sandbox import Sandbox
from assay.sandbox.step import Step
from assay.sandbox.toolchain import reach


@lru_cache
def _toolchain(command: str, path: str) -> tuple[str, ...]:
    return tuple(sorted(reach([command], path)))


def with_command(step: Step, command: str) -> Step:
    return replace(step, command=command, read=(*step.read, *_toolchain(command, step.env["PATH"])))


class CommandAgent:
    def __init__(self, command: str, sandbox: Sandbox) -> None:
        self._command, self._sandbox = command, sandbox

    def work(self, assignment: Assignment) -> Work:
        outcome = self._sandbox.run(with_command(assignment.step, self._command))
        return Work.of(outcome, outcome.stdout)
