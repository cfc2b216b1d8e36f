"""The keys of `audit.toml`."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from assay.agents.spec import AgentSpec
from assay.config import Seconds, Section, Text, Texts, load_toml
from assay.errors import BadInput
from assay.judges.spec import JudgeSpec
from assay.models.spec import Dollars
from assay.reader.spec import ReaderSpec
from assay.sandbox.spec import SandboxSpec

AUDIT_FILE = "audit.toml"


class AuditBudget(Section):
    tries: Annotated[int, Field(gt=0, le=100)] = 2
    """Of the agent, for each claim."""
    time: Seconds = 8 * 3600
    """Of all agents and runs."""
    usd: Dollars | None = None
    """Of all model calls."""


class AuditSpec(Section):
    paper: Annotated[Texts, Field(min_length=1, max_length=2)]
    """A PDF, LaTeX source, an archive or an arXiv id; or a PDF and its source. The first run pins that
    copy."""
    title: Text | None = None
    """For the logbook."""
    arxiv: Text | None = None
    """For the logbook."""
    id: Annotated[str, Field(pattern=r"^[\w-]{1,40}$")] | None = None
    """The OpenReview id, which also picks claims from a file of many papers."""
    claims: Text | None = None
    """A file with one claim a line, or JSON. Without it the judge extracts up to 12."""
    code: Text | None = None
    """The authors' code, which agents and experiments see."""
    data: Texts = Field(default_factory=list)
    """Files or folders that they see too."""
    setup: Text | None = None
    """Runs once, with network. What it leaves, a `.venv` too, goes to every step."""
    check: Text | None = None
    """Must work in the agent's sandbox before anything is spent."""
    seeds: Annotated[int, Field(ge=3, le=100)] = 5
    """Runs of each experiment, and of its control."""
    timeout: Seconds = 600
    """For one run."""
    agent: AgentSpec | None = None
    """Registers tests, with `ASSAY_CLAIM` and `ASSAY_BRIEF`."""
    cleanroom: AgentSpec | None = None
    """Looks for a fault afresh. By default the agent."""
    judge: JudgeSpec | None = None
    """The reader."""
    budget: AuditBudget = AuditBudget()
    sandbox: SandboxSpec = SandboxSpec()

    @model_validator(mode="after")
    def _has_claims(self) -> Self:
        if not self.claims and not self.judge:
            raise ValueError("name a file of `claims`, or a [judge] whose model extracts them from the paper")
        return self

    @property
    def reading_agent(self) -> ReaderSpec | None:
        """It reads the tests where there is no judge. A plain command cannot."""
        able = (ReaderSpec.like(agent) for agent in (self.agent, self.cleanroom) if agent)
        return next(filter(None, able), None)

    @property
    def reader(self) -> str | None:
        """The name of whoever reads the tests. None: a person."""
        if self.judge:
            return self.judge.called
        return self.reading_agent.name if self.reading_agent else None


def load_audit(folder: Path) -> AuditSpec:
    if not (folder / AUDIT_FILE).exists():
        raise BadInput(f"{folder / AUDIT_FILE}: not found; `assay audit init PAPER` writes one")
    return load_toml(folder / AUDIT_FILE, AuditSpec)
