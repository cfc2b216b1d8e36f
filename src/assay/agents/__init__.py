"""Who does the work: a command, a coding agent or a model, behind one protocol."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from assay.agents.command import CommandAgent
from assay.agents.spec import AgentSpec
from assay.agents.work import Agent, Assignment, Work
from assay.errors import BadInput
from assay.models import Call, Wallet
from assay.sandbox import Sandbox
from assay.secrets import Secrets

__all__ = ["Agent", "AgentSpec", "Assignment", "Work", "open_agent"]


@contextmanager
def open_agent(
    spec: AgentSpec, sandbox: Sandbox, wallet: Wallet, secrets: Secrets, record: Callable[[Call], None]
) -> Iterator[Agent]:
    if not spec.command or spec.model:
        raise BadInput("only a plain `command` can do the work")
    yield CommandAgent(spec.command, sandbox)
