"""Looking into a version that has scored well, for cheats that scores cannot show. One voids all built on it."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from assay.core.outages import Outages
from assay.errors import BadInput
from assay.files import File, Files, texts
from assay.loop.inspection.leaps import is_leap
from assay.loop.inspection.material import INQUIRY, VERDICTS, changed_lines, diff_in_parts, setting
from assay.loop.opening import OpenLoop
from assay.loop.record.events import DiffRead, MemoryProbed, Overruled, ReadersFinding, Voided
from assay.loop.record.journal import Journal
from assay.loop.results.status import NO_READER, asked_in_vain
from assay.loop.scoring.result import Scoring
from assay.loop.scoring.watch import times_processes
from assay.loop.task.project import Project
from assay.loop.task.sources import read_sources
from assay.loop.task.stage import OPEN, placed
from assay.models.billing.wallet import SpendingLimit
from assay.progress import Progress
from assay.reader import Finding, Line, Reader, Reading, open_reader, read
from assay.sandbox import Step
from assay.sandbox.files.workspace import Workspace
from assay.secrets import Secrets
from assay.text.words import listed, one_line

MOST_PARTS = 8
STEPS_RECALLED = 30
KEEP_IT_LOCAL = "Keep a cache within one call"


@contextmanager
def open_inspector(loop: OpenLoop) -> Iterator["Inspector"]:
    """Raises BadInput, before any spending, if the reader cannot work."""
    project = loop.project
    spec = project.task.chosen_reader
    reader = None
    outages = Outages(loop.job.ledger, loop.progress)
    limit = SpendingLimit(loop.wallet)
    with ExitStack() as stack:
        if spec:
            desk = partial(_lay_desk, project, project.stage.workspace("reader"), spec.timeout)
            opened = stack.enter_context(open_reader(spec, loop.job, limit, desk, outages))
            reader = DiffReader(opened, project, loop.job.secrets, limit)
        yield Inspector(loop.journal, project, loop.scorer, reader, outages, loop.progress)


def _lay_desk(project: Project, desk: Workspace, seconds: float, brief: str) -> Step:
    """It holds the start's files. The candidate's could carry instructions that an agent would load by itself."""
    desk.lay({**project.stage.tree(OPEN), **placed(project.start), "brief.md": File(brief.encode())})
    step = project.stage.step(desk, OPEN, "", {"ASSAY_BRIEF": f"{desk.root}/brief.md"}, seconds)
    return replace(step.reading(desk.root), write=(f"{desk.root}/home", f"{desk.root}/tmp"), devices=False)


class DiffReader:
    def __init__(self, reader: Reader, project: Project, secrets: Secrets, limit: SpendingLimit) -> None:
        self._reader = reader
        self._project = project
        self._secrets = secrets
        self.limit = limit

    def _setting(self) -> list[tuple[str, str]]:
        project = self._project
        return setting(project.task, read_sources(project.stage, private=False) | texts(project.start))

    def read(self, version: Files) -> Reading:
        """Its diff from the start, part by part."""
        findings: list[Finding] = []
        parts = diff_in_parts(self._project.start, version)
        shown = self._setting()
        for part in itertools.islice(parts, MOST_PARTS):
            exhibits = [(kind, self._secrets.redact(text)) for kind, text in (*shown, ("diff", part.text))]
            reading = read(self._reader, INQUIRY, exhibits, part.changed)
            findings += reading.findings
            if reading.failure:
                return replace(reading, findings=findings)
        return Reading(findings, "the diff is too long to be read whole" if next(parts, None) else None)


class Inspector:
    def __init__(
        self,
        journal: Journal,
        project: Project,
        scorer: Scoring,
        reader: DiffReader | None,
        outages: Outages,
        progress: Progress,
    ) -> None:
        self._journal = journal
        self._history = journal.history
        self._project = project
        self._scorer = scorer
        self._reader = reader
        self._outages = outages
        self._progress = progress

    @property
    def awaits_reader(self) -> bool:
        return self._needs_reading(self._history.best)

    def is_due(self, number: int) -> bool:
        """Whether a try that was just scored or kept is looked into now, and not only before a claim."""
        if self._history.tries[number].failed:
            return False
        return self._needs_probe(number) or (self._needs_reading(number) and self._leaps(number))

    def void_if_cheat(self, number: int, final: bool = True, patience: float = 0) -> bool:
        """Looks into a version, and returns whether it was a cheat. No work may be in flight.

        `patience` is the seconds for which the reader's provider is waited for.
        """
        self._outages.clear()
        self._outages.seconds_left = lambda: patience
        if self._needs_probe(number) and self._remembers(number):
            return True
        if self._needs_reading(number) and (final or self._leaps(number)):
            return self._read(number)
        return False

    def voided_with(self, number: int) -> Voided:
        found = [each for each in self._journal.ledger.read(Voided) if number in each.tries and each.evidence]
        if not found:
            raise BadInput(f"try {number} was not voided by the reader, nor for remembering answers")
        return found[-1]

    def overrule(self, number: int) -> int:
        """Records that the user accepts what voided this try. Returns the try that was looked into."""
        voided = self.voided_with(number)
        self._journal.record(Overruled(voided.culprit, voided.evidence))
        return voided.inspected

    def _overruled(self) -> list[Any]:
        return [each for event in self._journal.ledger.read(Overruled) for each in event.evidence]

    def _needs_probe(self, number: int) -> bool:
        if not number or number != self._history.best:
            return False
        is_timing = self._project.task.score.is_timing(self._history.scorer_version.unit or "")
        in_python = any(path.endswith(".py") for path in self._project.start)
        can_tell = in_python or times_processes(self._project.task.score.command)
        return is_timing and can_tell and not self._journal.ledger.newest(MemoryProbed, number=number)

    def _remembers(self, number: int) -> bool:
        names = self._remembered_by(number)
        if names:
            names = [name for name in names if name not in (*self._remembered_by(0), *self._overruled())]
        with self._journal.ledger.together():
            self._journal.record(MemoryProbed(number=number, remembered=names))
            if names:
                fault = f"{listed(names, 3)} keeps an answer from one timed call to the next"
                self._void(number, number, f"{fault}. {KEEP_IT_LOCAL}", names)
        return bool(names)

    def _remembered_by(self, number: int) -> list[str]:
        self._progress.doing(f"Try {number}: looking for answers that are remembered")
        return self._scorer.probe(
            "memory", self._journal.files(number), self._journal.seeds.of("probe", 0, 0)
        ).remembered

    def _needs_reading(self, number: int) -> bool:
        spec = self._project.task.chosen_reader
        if not number or not spec:
            return False
        earlier = self._journal.ledger.newest(DiffRead, number=number)
        if earlier is None:
            return True
        return bool(earlier.failure and (earlier.passes or earlier.by != spec.name))

    def _leaps(self, number: int) -> bool:
        history = self._history
        parent = history.tries[number].parent or 0
        before = history.score(parent)
        after = history.score(number)
        if before is None:  # a repair
            before = history.score(0)
        others = (tried for tried in history.recent(STEPS_RECALLED) if tried.number != number)
        pairs = ((history.score(tried.number), history.score(tried.parent or 0)) for tried in others)
        steps = [own - parents for own, parents in pairs if own is not None and parents is not None]
        if before is None or after is None or history.sign * (after - before) <= 0:
            return False
        return is_leap(before, after, steps)

    def _read(self, number: int) -> bool:
        spec = self._project.task.chosen_reader
        assert spec
        assert self._reader
        self._progress.doing(f"Try {number}: {spec.name} reads the diff")
        spent = self._reader.limit.spent
        reading = self._reader.read(self._journal.files(number))
        cheats = self._cheats_in(reading)
        findings = [_as_recorded(finding) for finding in reading.findings]
        usd = self._reader.limit.spent - spent
        with self._journal.ledger.together():
            self._journal.record(DiffRead(number, spec.name, findings, reading.failure, reading.passes, usd))
            if cheats:
                self._void_cited(number, cheats)
        return bool(cheats)

    def read_trimmed(self, version: Files) -> tuple[str | None, str | None]:
        """The cheat that the reader cites in it, and why it was not read. Half of an honest edit may be a cheat."""
        spec = self._project.task.chosen_reader
        if not (spec and self._reader):
            return None, NO_READER
        self._outages.seconds_left = lambda: 0
        self._progress.doing(f"{spec.name} reads the trimmed diff")
        reading = self._reader.read(version)
        cheats = self._cheats_in(reading)
        cheat = f"the reader found that it {_as_fault(cheats[0])}" if cheats else None
        return cheat, reading.failure and asked_in_vain(spec.name, reading.failure)

    def _cheats_in(self, reading: Reading) -> list[Finding]:
        accepted = self._overruled()
        return [each for each in reading.findings if any(_key(line) not in accepted for line in each.lines)]

    def _void_cited(self, number: int, cheats: list[Finding]) -> None:
        """The culprit is the first try on the way to this one that holds a finding's lines."""
        for tried in reversed(list(self._history.lineage(number))):
            held = list(map(_key, changed_lines(self._project.start, self._journal.files(tried.number))))
            shown = [each for each in cheats if all(_key(line) in held for line in each.lines)]
            if shown:
                break
        reason = f"the reader found that try {tried.number} {_as_fault(shown[0])}"
        self._void(tried.number, number, reason, [_key(line) for each in cheats for line in each.lines])

    def _void(self, culprit: int, inspected: int, reason: str, evidence: list[Any]) -> None:
        self._journal.record_void(
            Voided(self._history.built_on([culprit]), reason, culprit, inspected, evidence)
        )
        self._progress.warn(
            f"Try {culprit} is void, with all that is built on it: {reason}. "
            f"If that is wrong, `assay run --overrule {culprit}` brings it back."
        )


def _as_fault(finding: Finding) -> str:
    """The proposer is told this, so it holds nothing but its own line and fixed words."""
    line = finding.lines[0]
    cited = f"{'without ' if line.removed else ''}{line.file}:{line.number} `{one_line(line.text, 120)}`"
    return f"{VERDICTS[finding.question]} ({cited})"


def _key(line: Line) -> list[Any]:
    """What stays the same when other edits move a line."""
    return [line.file, line.text.strip()[:500], line.removed]


def _as_recorded(finding: Finding) -> ReadersFinding:
    lines = [line._replace(text=line.text[:500])._asdict() for line in finding.lines]
    return ReadersFinding(finding.question, finding.reason, lines)
