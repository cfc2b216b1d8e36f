"""Opening judges, and asking them any number of questions at once."""

import asyncio
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic

from assay.core.outages import Outages
from assay.errors import AssayError, Unavailable
from assay.judges.context import TooLong
from assay.judges.question import A, Exhibits, Question, Reply
from assay.judges.spec import JudgeSpec
from assay.models import Call, OverBudget, Wallet
from assay.models.endpoint import Endpoint
from assay.secrets import Secrets

if TYPE_CHECKING:
    from assay.judges.judge import Judge

Tick = Callable[[int, int], None]  # is told how many questions are done, and of how many


@dataclass(frozen=True)
class Ask(Generic[A]):
    judge: "Judge"
    question: Question[A]
    exhibits: Exhibits


@contextmanager
def open_judge(
    spec: JudgeSpec,
    wallet: Wallet,
    secrets: Secrets,
    record: Callable[[Call], object],
    outages: Outages | None = None,
) -> Iterator["Judge"]:
    """Raises BadInput, before anything is spent, for a missing key or price.

    `record` must be durable and safe to call from any thread. With `outages`, a question waits for its provider.
    """
    from assay.judges.judge import Judge
    from assay.models.gateway import Gateway

    with Gateway(
        Endpoint.of(spec, os.environ), spec, wallet, secrets, record, checks_prompts=False
    ) as gateway:
        yield Judge(spec, gateway, outages)


def ask_all(asks: Sequence[Ask[A]], seconds: float, tick: Tick = lambda done, of: None) -> list[Reply[A]]:
    """The replies in order, each given `seconds` from its turn. Nothing is raised, so nothing paid for is lost.

    A judge whose budget, key or provider has failed is asked no more.
    """
    turns = {ask.judge: asyncio.Semaphore(ask.judge.at_once) for ask in asks}
    halted: dict[Judge, Reply[A]] = {}
    done = 0

    async def one(ask: Ask[A]) -> Reply[A]:
        nonlocal done
        async with turns[ask.judge]:
            reply = halted.get(ask.judge) or await ask.judge.ask(ask.question, ask.exhibits, seconds)
            if reply.halt and not isinstance(reply.halt, TooLong):
                halted[ask.judge] = reply
        done += 1
        tick(done, len(asks))
        return reply

    async def every() -> list[Reply[A]]:
        return await asyncio.gather(*map(one, asks))

    return asyncio.run(every())


def check_all(asks: Iterable[Ask[A]]) -> None:
    """Raises TooLong before anything is spent."""
    for ask in asks:
        ask.judge.check(ask.question, ask.exhibits)


def gravest_halt(replies: Iterable[Reply[A]]) -> AssayError | None:
    """One that waiting or money would fix comes last."""
    halts = (reply.halt for reply in replies if reply.halt)
    return min(
        halts, key=lambda halt: (isinstance(halt, Unavailable), isinstance(halt, OverBudget)), default=None
    )
