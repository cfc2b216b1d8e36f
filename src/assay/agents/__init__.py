"""Who does the work: a command, a coding agent or a model, behind one protocol."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from assay.agents.claude import Claude
from assay.agents.codex import Codex
from assay.agents.command import CommandAgent
from assay.agents.program import CodingAgent, GatewayAgent, ShellLine
from assay.agents.spec import PROVIDER_OF, AgentSpec
from assay.agents.work import Agent, Assignment, Work
from assay.models import Call, Wallet
from assay.models.endpoint import Endpoint
from assay.sandbox import Sandbox
from assay.secrets import Secrets

__all__ = ["Agent", "AgentSpec", "Assignment", "Work", "open_agent"]

PROGRAMS: dict[str, Callable[[AgentSpec], CodingAgent]] = {"claude": Claude, "codex": Codex}


@contextmanager
def open_agent(
    spec: AgentSpec,
    sandbox: Sandbox,
    wallet: Wallet,
    secrets: Secrets,
    record: Callable[[Call], object],
    workers: int = 1,
) -> Iterator[Agent]:
    """Raises BadInput, before anything is spent, for a missing program, key or price.

    `record` must be durable and safe to call from any thread. Libraries load only for the agent in use.
    """
    if spec.command and not spec.model:
        yield CommandAgent(spec.command, sandbox)
        return
    program = PROGRAMS[spec.agent](spec) if spec.agent else None
    if program and spec.login:
        from assay.agents.login import LoginAgent

        yield LoginAgent(program, spec, sandbox, wallet, secrets, record, workers)
        return

    from assay.models.gateway import Gateway

    endpoint = Endpoint.of(spec, os.environ, PROVIDER_OF.get(spec.agent or "", "openai"))
    if program:
        endpoint = replace(endpoint, model=program.model)
    with Gateway(endpoint, spec, wallet, secrets, record) as gateway:
        if program:
            yield GatewayAgent(program, sandbox, gateway)
        elif spec.command:
            yield GatewayAgent(ShellLine(spec.command, endpoint.model or ""), sandbox, gateway)
        else:
            from assay.agents.model import ModelAgent

            yield ModelAgent(gateway)
