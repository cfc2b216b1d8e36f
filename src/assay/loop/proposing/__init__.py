"""Getting the next version: from the built-in tuner, from an agent, or from the user's own folder."""

from collections.abc import Iterator
from contextlib import contextmanager

from assay.agents import open_agent
from assay.loop.proposing.by_agent import AgentProposer
from assay.loop.proposing.by_tuner import TunerProposer
from assay.loop.proposing.proposal import Proposer
from assay.loop.session import Session


@contextmanager
def open_proposer(session: Session) -> Iterator[Proposer]:
    """Raises BadInput, before any spending, if the task's proposer cannot work."""
    if (spec := next(iter(session.task.proposer), None)) is None:
        yield TunerProposer(session)
    else:
        record = session.sitting.record_call
        with open_agent(spec, session.sandbox, session.wallet, session.secrets, record) as agent:
            yield AgentProposer(session, spec, agent)
