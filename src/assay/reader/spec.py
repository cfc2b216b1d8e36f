"""Who reads: the table that a task calls [reader]."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from assay.agents.spec import AgentSpec


class ReaderSpec(AgentSpec):
    context: Annotated[int, Field(gt=0)] | None = None
    """Tokens that its server holds."""

    @model_validator(mode="after")
    def _no_command(self) -> Self:
        if self.command:
            raise ValueError("a reader is a `model` or an `agent`, and no `command`")
        return self

    @classmethod
    def like(cls, worker: AgentSpec) -> Self | None:
        """A fresh turn of whoever did the work. A plain command has none."""
        if not (worker.agent or worker.model):
            return None
        keys = AgentSpec.model_fields.keys() - {"command", "gpu"}
        return cls.model_validate(worker.model_dump(include=keys, exclude_none=True))

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.agent, self.model)))
