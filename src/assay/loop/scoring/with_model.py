"""A scorer whose steps call `[score.model]`: through the gateway, within the budget, and without the key."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from assay.agents.program import gateway_variables, with_env
from assay.core.outages import Outages
from assay.errors import Unavailable
from assay.files import Files
from assay.loop.scoring.result import Probe, Result, Seeds
from assay.loop.scoring.scorer import Scorer
from assay.models import Wallet
from assay.models.access_token import AccessToken
from assay.sandbox import Step

if TYPE_CHECKING:
    from assay.models.gateway import Gateway


class ModelScorer:
    """Its methods raise OverBudget, Denied, or Unavailable once the job can wait no longer."""

    def __init__(self, commands: Scorer, gateway: "Gateway", wallet: Wallet, outages: Outages) -> None:
        self._commands = commands
        self._gateway = gateway
        self._wallet = wallet
        self._outages = outages

    def prepare(
        self, version: Files, limit: float = math.inf, parent: Files | None = None, seeds: Seeds | None = None
    ) -> Result:
        return self._through_outages(partial(self._commands.prepare, version, limit, parent, seeds))

    def run(self, version: Files, seeds: Seeds, split: str = "dev", limit: float = math.inf) -> Result:
        return self._through_outages(partial(self._commands.run, version, seeds, split, limit))

    def probe(self, kind: Probe, version: Files, seeds: Seeds) -> Result:
        return self._through_outages(partial(self._commands.probe, kind, version, seeds))

    def _through_outages(self, work: Callable[[], Result]) -> Result:
        """Work that met an outage is done again even if it gave a score, as a scorer may count that as a miss."""
        while True:
            spent = self._wallet.spent
            with self._gateway.admit(whole_replies=True) as access:
                self._commands.connect = partial(self._connect, access)
                result = work()
            outage = _outage(access, result)
            if outage is None:
                self._outages.clear()
                return replace(result, usd=self._wallet.spent - spent)
            self._outages.wait(f"the scorer's model is unavailable: {outage}", outage.retry_at)

    def _connect(self, access: AccessToken, step: Step) -> Step:
        gateway = self._gateway
        variables = gateway_variables(gateway.url, access.token, gateway.endpoint.model or "")
        return with_env(replace(step, door=gateway.door), variables)


def _outage(access: AccessToken, result: Result) -> Unavailable | None:
    if isinstance(access.halt, Unavailable):
        return access.halt
    if access.halt:
        raise access.halt
    cause = access.trouble
    if result.ran_late and not cause:
        cause = access.excuse(result.seconds)
    return Unavailable(cause) if cause else None
