"""The kind of scorer that a task names: the user's commands, those with a model to call, or a panel of judges."""

import math
import os
import threading
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

from assay.core.context import JobContext
from assay.core.outages import Outages
from assay.judges import open_judges
from assay.loop.documents.judged import JudgedScorer
from assay.loop.scoring.result import Scoring
from assay.loop.scoring.scorer import Scorer
from assay.loop.scoring.with_model import ModelScorer
from assay.loop.task.project import Project
from assay.loop.task.stage import Stage
from assay.models.billing.wallet import SpendingLimit, Wallet
from assay.models.endpoint import Endpoint
from assay.progress import Progress


@dataclass
class ScoringSlot:
    """A scorer, which serves one worker at a time."""

    number: int
    scorer: Scoring
    spending_limit: SpendingLimit
    lock: threading.Lock = field(default_factory=threading.Lock)


class Scorers(ExitStack):
    """`main` serves all that is done outside the workers. Leaving closes what the scorers opened."""

    def __init__(self, job: JobContext, project: Project, wallet: Wallet, progress: Progress) -> None:
        super().__init__()
        self._job = job
        self._project = project
        self._wallet = wallet
        self.outages = Outages(job.ledger, progress, lambda: project.task.budget.time or math.inf)
        self.main = self.open_slot(0, project.stage)

    def open_slot(self, number: int, stage: Stage) -> ScoringSlot:
        limit = SpendingLimit(self._wallet)
        return ScoringSlot(number, self._open(stage, limit), limit)

    def _open(self, stage: Stage, limit: SpendingLimit) -> Scoring:
        job = self._job
        project = self._project
        commands = Scorer(stage, job.sandbox, project.start, project.rules, project.fixed_seeds)
        model = project.task.score.model
        if model:
            from assay.models.gateway import Gateway

            gateway = Gateway(Endpoint.of(model, os.environ), model, limit, job.secrets, job.record_call)
            return ModelScorer(commands, self.enter_context(gateway), limit, self.outages)
        panel = project.folder.panel
        if panel:
            convene = partial(open_judges, panel, limit, job.secrets, job.record_call, outages=self.outages)
            return JudgedScorer(project.task, panel, commands, project.start, convene, self, limit)
        return commands
