"""The built-in tuner as the proposer. It runs none of the user's code, so it needs no sandbox."""

import random
from typing import Any

from assay.files import Files, texts
from assay.loop.budget import Budget
from assay.loop.proposing.proposal import NoProposal, Proposal, Proposing, Request
from assay.loop.record.events import Proposed, ScorerVersion
from assay.loop.record.journal import Journal
from assay.loop.task.project import Project
from assay.loop.tuner import Tuner, find_settings


def _unlocked(project: Project, files: Files) -> dict[str, str]:
    return {path: text for path, text in texts(files).items() if not project.rules.locks.holds(path)}


class TunerProposer:
    uses_model = False

    def __init__(self, journal: Journal, project: Project) -> None:
        if not project.task.proposer and not find_settings(_unlocked(project, project.start)):
            raise project.folder.fault(
                "there is no [proposer], and the built-in tuner finds no numeric setting in the editable files "
                "(Python, JSON, TOML or YAML). Name a setting, such as `RATE = 0.1`, or add a [proposer]. "
                "To make the tries yourself, use `assay try`"
            )
        self._journal = journal
        self._project = project
        self._tuner = Tuner()
        self._learnt = 0
        self._unscored: list[Proposed] = []
        self.facts: dict[str, Any] = {"agent": "tuner", "isolated": True}

    def assign(self, request: Request, budget: Budget) -> Proposing:
        """It is quick and has a memory, so it leaves a worker nothing to do."""
        self._learn()
        parent = self._journal.files(request.parent) if request.parent else self._project.start
        rng = random.Random(f"{self._journal.seeds.seed} {self._journal.seeds.job} {request.number}")
        tuning = self._tuner.propose(_unlocked(self._project, parent), rng, bold=request.aim == "detour")
        if tuning is None:
            raise NoProposal("plateau", "the tuner has tried every value that it can reach")
        files = {**parent, **{path: parent[path].with_text(text) for path, text in tuning.files.items()}}
        return lambda _: Proposal(files, tuning.description, tuning=tuning.memo)

    def _learn(self) -> None:
        """From the ledger, so that a resumed run knows as much. Tries under another scorer version teach nothing."""
        ledger = self._journal.ledger
        history = self._journal.history
        if not history.count:
            return
        if not self._learnt and (scorer_version := ledger.newest(ScorerVersion)):
            self._learnt = scorer_version.event_id
        for event in ledger.read(Proposed, after=self._learnt):
            self._learnt = event.event_id
            if event.tuning is not None:
                self._unscored.append(event)
        made = self._unscored
        self._unscored = []
        for tried in made:
            status = history.tries[tried.number].status
            if status == "pending":
                self._unscored.append(tried)
            if status in ("pending", "skipped"):
                continue
            gain = None
            before = history.scores.get(tried.parent or 0)
            if before and (after := history.scores.get(tried.number)):
                seed, score = next(iter(after.items()))
                gain = history.sign * (score - before.get(seed, sum(before.values()) / len(before)))
            self._tuner.learn(tried.tuning, gain)
