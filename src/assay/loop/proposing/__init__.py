"""Getting the next version: from the built-in tuner, from an agent, or from the user's own folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from assay.agents import open_agent
from assay.loop.proposing.by_agent import AgentProposer
from assay.loop.proposing.by_tuner import TunerProposer
from assay.loop.proposing.proposal import Proposer
from assay.loop.session import Session
from assay.models import Call, Wallet


@contextmanager
def open_proposer(session: Session, wallet: Wallet) -> Iterator[Proposer]:
    """Raises BadInput, before any spending, if the task's proposer cannot work."""

    def record(call: Call) -> None:
        session.ledger.add("call", asdict(call) | ({"unpriced": True} if call.usd is None else {}))

    if (spec := session.task.proposer) is None:
        yield TunerProposer(session)
    else:
        with open_agent(spec, session.sandbox, wallet, session.secrets, record) as agent:
            yield AgentProposer(session, spec, agent)
