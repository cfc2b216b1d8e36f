"""The two kinds of reader. Each question is a fresh conversation, in which the material is only data."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from pydantic import ValidationError

from assay.agents import Agent, Assignment, open_agent
from assay.core.context import JobContext
from assay.core.outages import Outages
from assay.errors import AssayError, Unavailable
from assay.judges import Ask, JudgeSpec, Question, Reply, ask_all, open_judge
from assay.judges.question import A, Exhibits, present
from assay.models import OverBudget, Tokens, Wallet
from assay.models.spec import ModelSpec, split_model
from assay.reader.spec import ReaderSpec
from assay.sandbox import Step

if TYPE_CHECKING:
    from assay.judges.judge import Judge

CLOSING = "You can change nothing here, and need run nothing. End with the JSON object alone."
TURNS = 2
USUAL_TOKENS = Tokens(input=30_000, output=4000)
ANY_CONTEXT = 10**8  # tokens; a server that refuses or cuts a prompt is noticed all the same

Desk = Callable[
    [str], Step
]  # lays out a read-only folder, and gives a step whose ASSAY_BRIEF holds this text


class Reader(Protocol):
    def ask(self, question: Question[A], exhibits: Exhibits) -> Reply[A]: ...


@contextmanager
def open_reader(
    spec: ReaderSpec, job: JobContext, wallet: Wallet, desk: Desk, outages: Outages | None
) -> Iterator[Reader]:
    """Raises BadInput, before anything is spent, for a missing program, key or price."""
    if spec.agent:
        with open_agent(spec, job.sandbox, wallet, job.secrets, job.record_call) as agent:
            yield AgentReader(agent, desk, outages)
        return
    keys = spec.model_dump(include=set(ModelSpec.model_fields), exclude_none=True)
    judge_spec = JudgeSpec(**keys, context=spec.context or ANY_CONTEXT)
    with open_judge(judge_spec, wallet, job.secrets, job.record_call, outages) as judge:
        yield ModelReader(judge, spec.timeout)


def usual_usd(spec: ReaderSpec) -> float:
    """What the gateway must be able to reserve for one question. Nothing, where the price is not known."""
    from assay.models.billing.prices import find_tariff

    provider, model = split_model(spec.model or "")
    tariff = find_tariff(model, provider or spec.api, spec.base_url, spec.price)
    return tariff.usd(USUAL_TOKENS) if tariff else 0.0


@dataclass(frozen=True)
class ModelReader:
    judge: "Judge"
    seconds: float

    def ask(self, question: Question[A], exhibits: Exhibits) -> Reply[A]:
        return ask_all([Ask(self.judge, question, exhibits)], self.seconds)[0]


@dataclass(frozen=True)
class AgentReader:
    agent: Agent
    desk: Desk
    outages: Outages | None

    def ask(self, question: Question[A], exhibits: Exhibits) -> Reply[A]:
        mark = secrets.token_hex(4)
        brief = f"{question.frame(mark)}\n\n{present(exhibits, mark)}"
        for _ in range(TURNS):
            turn = Assignment(brief, self.desk(brief), (), lambda _: False, CLOSING, outages=self.outages)
            try:
                work = self.agent.work(turn)
            except AssayError as error:
                return Reply(failure=str(error), halt=error)
            if work.ended != "done":
                halts = {"unavailable": Unavailable(work.reason), "budget": OverBudget(work.reason)}
                return Reply(failure=work.reason, halt=halts.get(work.ended))
            try:
                return Reply(question.read(work.said))
            except ValidationError:
                continue
        return Reply(failure=f"it did not end with the JSON object that was asked for, in {TURNS} turns")
