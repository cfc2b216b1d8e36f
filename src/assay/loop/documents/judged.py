"""A panel as a loop's scorer."""

import json
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import asdict, replace

from assay.files import Files
from assay.judges import Assessment, Judges, Panel, TooLong
from assay.loop.documents.rules import document_of, faults, word_count
from assay.loop.scoring.result import Probe, Result, Seeds, guarded
from assay.loop.scoring.scorer import Scorer
from assay.loop.task.spec import Task
from assay.models import Wallet
from assay.text.words import one_line

ERRORS_SHOWN, WIDTH = 12, 300


class JudgedScorer:
    """Of all that the judges say, the proposer learns the panel's mean and the errors."""

    def __init__(
        self,
        task: Task,
        panel: Panel,
        commands: Scorer,
        start: Files,
        convene: Callable[[bool], AbstractContextManager[Judges]],
        stack: ExitStack,
        wallet: Wallet,
    ) -> None:
        """`convene` opens the held-out judges, or the others; each is opened when it is first needed."""
        self._task = task
        self._panel = panel
        self._commands = commands
        self._start = start
        self._convene = convene
        self._stack = stack
        self._wallet = wallet
        self._seated: dict[bool, Judges] = {}

    def prepare(
        self, version: Files, limit: float = math.inf, parent: Files | None = None, seeds: Seeds | None = None
    ) -> Result:
        spent = self._wallet.spent
        return replace(self._vetted(version, limit, parent), usd=self._wallet.spent - spent)

    def _vetted(self, version: Files, limit: float, parent: Files | None) -> Result:
        try:
            start = document_of(self._start)
            text = document_of(version)
        except UnicodeDecodeError:
            return Result("invalid", "the document is not UTF-8 text")
        broken = list(faults(self._task.document, start, text, self._panel.evidence))
        if broken:
            return Result("invalid", one_line(f"the document {'; it '.join(broken)}", 1000))
        checked = self._commands.prepare(version, limit)
        if not checked.ok or parent is None:
            return checked
        judges = self._judges(holdout=False)
        seconds = min(self._task.score.timeout, limit)
        try:
            unbacked = judges.unbacked(start, text, seconds)
            if unbacked is None:
                return replace(checked, status="invalid", reason="its claims could not be checked")
            if unbacked:
                claims = "; ".join(f'"{one_line(claim, WIDTH)}"' for claim in unbacked[:5])
                return replace(checked, status="invalid", reason=f"the evidence does not back {claims}")
            return replace(checked, edit_kind=judges.kind_of_edit(document_of(parent), text, seconds))
        except TooLong as error:
            return replace(checked, status="invalid", reason=str(error))

    def probe(self, kind: Probe, version: Files, seeds: Seeds) -> Result:
        """A document has neither seeds nor calls."""
        return self.run(version, seeds)

    def run(self, version: Files, seeds: Seeds, split: str = "dev", limit: float = math.inf) -> Result:
        text = document_of(version)
        began = time.monotonic()
        spent = self._wallet.spent
        try:
            found = self._judges(split == "holdout").assess(text, min(self._task.score.timeout, limit))
        except TooLong as error:
            return Result("invalid", str(error))
        outputs = {"judges": json.dumps(asdict(found)["ratings"], indent=1, ensure_ascii=False)}
        result = Result("ok", outputs=outputs, seconds=time.monotonic() - began)
        if found.score is None:
            missing = ", ".join(rating.judge for rating in found.ratings if rating.score is None)
            return replace(result, status="crash", reason=f"no usable reply came from {missing}")
        wanted = {r.judge: one_line(r.would_change_mind, WIDTH) for r in found.ratings if r.would_change_mind}
        metrics = {self._task.score.metric: found.score, "words": float(word_count(text))}
        usd = self._wallet.spent - spent
        result = replace(result, metrics=metrics, feedback=_errors(found), wanted=wanted, usd=usd)
        return guarded(result, self._task.score)

    def _judges(self, holdout: bool) -> Judges:
        if holdout not in self._seated:
            self._seated[holdout] = self._stack.enter_context(self._convene(holdout))
        return self._seated[holdout]


def _errors(found: Assessment) -> str:
    errors = list(dict.fromkeys(error for rating in found.ratings for error in rating.errors))[:ERRORS_SHOWN]
    return "\n".join(f'Error in "{one_line(e.quote, WIDTH)}": {one_line(e.problem, WIDTH)}' for e in errors)
