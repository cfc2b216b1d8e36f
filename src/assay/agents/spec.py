"""Who does the work: the table that a task calls [proposer]."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from assay.config import Seconds, Section, Text, lower


class AgentSpec(Section):
    command: Text | None = None
    agent: Annotated[Literal["claude", "codex"], BeforeValidator(lower)] | None = None
    model: Text | None = None
    base_url: Text | None = None
    timeout: Seconds = 600
    gpu: bool = False
