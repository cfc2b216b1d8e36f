"""Scoring a version: by the user's commands, or by a panel of judges."""

import math
from typing import TYPE_CHECKING, Protocol

from assay.files import Files

if TYPE_CHECKING:
    from assay.loop.scoring.result import Probe, Result, Seeds


class Scoring(Protocol):
    def prepare(
        self,
        version: Files,
        limit: float = math.inf,
        parent: Files | None = None,
        seeds: "Seeds | None" = None,
    ) -> "Result":
        """All that comes once for a version, before its first run. With `seeds`, that includes the stages."""

    def run(
        self, version: Files, seeds: "Seeds", split: str = "dev", limit: float = math.inf
    ) -> "Result": ...

    def probe(self, kind: "Probe", version: Files, seeds: "Seeds") -> "Result":
        """A run outside the budget: to find answers that are remembered, or with hard-coded seeds made to vary."""
