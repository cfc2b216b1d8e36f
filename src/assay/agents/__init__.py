"""Who does the work: a command, a coding agent or a model, behind one protocol."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from assay import plugins
from assay.agents.command import CommandAgent
from assay.agents.program import (
    AgentWithLogin,
    CodingAgent,
    GatewayAgent,
    ProgramReport,
    Route,
    ShellLine,
    keep_conversation,
    reading_brief,
)
from assay.agents.spec import AgentSpec
from assay.agents.work import Agent, Assignment, Work
from assay.errors import BadInput
from assay.models import Call, Wallet
from assay.models.endpoint import Endpoint
from assay.models.spec import split_model
from assay.sandbox import Sandbox
from assay.secrets import Secrets

__all__ = [
    "Agent",
    "AgentSpec",
    "Assignment",
    "ProgramReport",
    "Route",
    "Work",
    "keep_conversation",
    "open_agent",
    "reading_brief",
]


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
    program: CodingAgent | None = plugins.load("agent", spec.agent)(spec) if spec.agent else None
    if program and spec.login:
        from assay.agents.login import LoginAgent

        if not isinstance(program, AgentWithLogin):
            raise BadInput(f"the agent {spec.agent} cannot work on a login of its own; remove `login`")
        yield LoginAgent(program, spec, sandbox, wallet, secrets, record, workers)
        return

    from assay.models.gateway import Gateway

    endpoint = Endpoint.of(spec, os.environ, spec.api)
    if program:
        endpoint = replace(endpoint, model=program.model and split_model(program.model)[1])
    with Gateway(endpoint, spec, wallet, secrets, record) as gateway:
        if program:
            yield GatewayAgent(program, sandbox, gateway)
        elif spec.command:
            yield GatewayAgent(ShellLine(spec.command, endpoint.model or ""), sandbox, gateway)
        else:
            from assay.agents.model import ModelAgent

            yield ModelAgent(gateway)
