"""One command's use of a panel: its budget, and its place in the ledger beside the panel file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from assay.core.ledger import Ledger
from assay.errors import AssayError
from assay.judges.asking import Ask, Tick, ask_all, gravest_halt, open_judge
from assay.judges.panel import Panel
from assay.judges.question import A, Reply
from assay.judges.spec import JudgeSpec
from assay.models import Call, Wallet
from assay.secrets import Secrets

if TYPE_CHECKING:
    from assay.judges.judge import Judge

SECONDS = 900  # for one answer
Report = dict[str, Any]


@dataclass
class PanelUse:
    panel: Panel
    judges: list["Judge"]
    ledger: Ledger
    wallet: Wallet
    tick: Tick
    unpriced: list[Call]
    halt: AssayError | None = None  # why some questions went unanswered, if the user can fix it

    @property
    def state(self) -> Path:
        return self.ledger.state

    def ask(self, asks: Sequence[Ask[A]]) -> list[Reply[A]]:
        replies = ask_all(asks, SECONDS, self.tick)
        self.halt = gravest_halt(replies)
        return replies

    def record(self, kind: str, report: Report, attach: dict[str, str] | None = None) -> Report:
        """The report as it is stored: with its cost, and without secrets."""
        usd = None if self.unpriced else self.wallet.spent
        return self.ledger.add(kind, report | {"usd": usd}, attach).data


@contextmanager
def open_panel(
    panel: Panel, specs: Sequence[JudgeSpec], tick: Tick = lambda done, of: None
) -> Iterator[PanelUse]:
    """The ledger has one writer, so this fails at no cost while a loop runs in the panel's folder."""
    secrets = Secrets.from_env(os.environ)
    wallet = Wallet(panel.spec.usd)
    unpriced: list[Call] = []

    def record(call: Call) -> None:
        ledger.add("judge call", asdict(call))  # a loop sums `call` events as its own spending
        if call.usd is None:
            unpriced.append(call)

    with ExitStack() as stack:
        ledger = stack.enter_context(Ledger(panel.path.parent, secrets))
        judges = [stack.enter_context(open_judge(spec, wallet, secrets, record)) for spec in specs]
        yield PanelUse(panel, judges, ledger, wallet, tick, unpriced)
