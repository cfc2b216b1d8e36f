"""The loop: propose, score, decide, record."""

import re
import time
from collections.abc import Mapping
from dataclasses import replace

from assay.errors import AssayError
from assay.files import Files
from assay.ledger.versions import version_id
from assay.loop.budget import Budget
from assay.loop.proposing.course import plan
from assay.loop.proposing.proposal import NoProposal, Proposal, Proposer, Request, leak, objection
from assay.loop.rule import Finish, Measure, Move, Propose
from assay.loop.scoring.scorer import Result
from assay.loop.session import Session
from assay.loop.task.fingerprint import DataWatch
from assay.pages.words import number, one_line

FRUITLESS = 100
RANDOM = re.compile(rb"(?i)rand|shuffle|seed|uuid|\btime\b|clock|getpid|dropout")


class Driver:
    def __init__(self, session: Session, budget: Budget) -> None:
        self._session, self._history, self._budget = session, session.history, budget
        self._watch = DataWatch(session.stage, session.history.scale["marks"])
        self._unshown: int | None = None
        self.detail: str | None = None  # why the proposer could go no further

    def search(self, proposer: Proposer) -> Finish:
        first = self._history.count
        while isinstance(action := self.settle(), Propose):
            task, latest = self._session.task, self._history.tries[-FRUITLESS:]
            # Such tries use no runs, so a budget of runs alone would never end them.
            if (
                not task.budget.tries
                and latest[0].number > first
                and not any(each.metrics for each in latest)
            ):
                raise AssayError(
                    f"the last {FRUITLESS} tries gave no score; the latest {latest[-1].status}: {latest[-1].reason}"
                )
            # A panel's failure is the judges', and no repair of the document would mend it.
            request = plan(
                self._history,
                action.parent,
                task.budget.plateau,
                proposer.uses_model and not task.score.panel,
            )
            if request.aim == "detour" and not task.proposer:
                request = request._replace(parent=action.parent)  # the tuner leaps from where it stands
            self._session.progress.doing(f"Try {request.number}: proposing")
            began = time.monotonic()
            try:
                with self._budget.holding_back():
                    self.enter(request, proposer.propose(request, self._budget))
            except NoProposal as end:
                self._budget.ended_by, self.detail = end.limit, end.detail
            self._budget.proposing.note(time.monotonic() - began)
        return action

    def settle(self) -> Propose | Finish:
        """Does as the keep rule asks, until it wants a new try or the end."""
        while True:
            action = self._session.search.next(self._budget.left())
            if not isinstance(action, Move):
                self._show()
                self._watch.check(now=isinstance(action, Finish))
            match action:
                case Move():
                    self._move(action)
                case Measure(tried, index):
                    self._score(tried, index)
                case Propose(_, index) if self._history.waiting:
                    self._score_first(self._history.waiting[0], index)
                case _:
                    return action

    def enter(self, request: Request, proposal: Proposal) -> None:
        """Records a try before it is scored, so that no interruption costs the proposer's work."""
        session, files, rejection, version = self._session, proposal.files, proposal.rejection, ""
        description = one_line(session.secrets.redact(proposal.description), 200)
        if files is not None and not (rejection := leak(session, files)):
            version = version_id(files)
            rejection = objection(session, session.files(request.parent), files, version)
            if not rejection or rejection.status != "skipped":
                session.versions.save(
                    files, f"Try {request.number}, from try {request.parent}: {description}"
                )
        facts = {"try": request.number, "parent": request.parent, "aim": request.aim, "version": version}
        with session.ledger.together():
            session.record(
                "try",
                facts | {"description": description, **proposal.facts},
                {"proposer": proposal.transcript},
            )
            if rejection:
                session.record("reject", {"try": request.number, **rejection._asdict()})
        self._unshown = request.number if rejection else None

    def _score_first(self, tried: int, index: int) -> None:
        session, self._unshown = self._session, tried
        files, earlier = session.files(tried), self._history.tries[tried]
        parent = (earlier.parent or 0) if earlier.status == "pending" else 0
        session.progress.doing(f"Try {tried}: building and checking")
        began, limit = time.monotonic(), max(self._budget.spare_seconds, self._budget.run_seconds)
        spent = session.wallet.spent
        prepared = session.scorer.prepare(files, limit, session.files(parent))
        self._budget.try_usd.note(session.wallet.spent - spent)
        self._budget.preparing.note(time.monotonic() - began)
        if prepared.ok:
            first = {
                "first": True,
                "parent": parent,
                "random": bool(session.folder.panel) or _touches_randomness(session.files(parent), files),
            }
            self._score(tried, index, first, prepared, limit - (time.monotonic() - began))
        else:
            failure = {"status": prepared.status, "reason": prepared.reason, "feedback": prepared.feedback}
            session.record("reject", {"try": tried, **failure}, prepared.outputs)

    def _score(
        self,
        tried: int,
        index: int,
        first: Mapping[str, object] | None = None,
        prepared: Result | None = None,
        limit: float = float("inf"),
    ) -> None:
        session = self._session
        session.progress.doing(f"Try {tried}: scoring{'' if first else ' again, to tell gain from noise'}")
        seeds = session.seeds.of("search", self._history.scale["scale"], index)
        result = session.run(session.files(tried), seeds, limit=limit)
        if result.status == "timeout" and limit < session.task.score.timeout:
            result = replace(result, reason=f"{result.reason}, at the end of `budget.time`")
        if prepared:
            result = replace(
                result, outputs=prepared.outputs | result.outputs, facts=prepared.facts | result.facts
            )
        run = session.record_run(
            "run", result, seeds, {"purpose": "search", "try": tried, "index": index, **(first or {})}
        )
        if result.ok:
            self._budget.note_run(tried, result.seconds, run.data.get("usd", 0.0))

    def _move(self, move: Move) -> None:
        history, search = self._history, self._session.search
        lead, best = history.lead, history.best
        self._session.record(
            "move", {"lead": move.lead, "best": move.best, "why": move.why, "noise": search.noise}
        )
        if move.best < best:
            self._session.progress.say(f"      a keep is taken back: {move.why}")
        elif move.best != best and move.best != self._unshown:
            self._session.progress.say(f"      try {move.best} is kept: {move.why}")
        elif move.lead == best != lead and lead != self._unshown:
            self._session.progress.say(f"      try {lead} loses the lead: {move.why}")

    def _show(self) -> None:
        """A try's line waits for the decision that follows its first run."""
        if self._unshown is not None:
            tried, score = self._history.tries[self._unshown], self._history.score(self._unshown)
            shown = "" if score is None else number(score)
            reason = f" ({tried.reason})" if tried.reason else ""
            self._session.progress.say(
                f"{tried.number:>5} {tried.status:<8}{shown:>11}  {tried.description}{reason}"
            )
            self._unshown = None


def _touches_randomness(parent: Files, files: Files) -> bool:
    return any(RANDOM.search(file.content) for path, file in files.items() if parent.get(path) != file)
