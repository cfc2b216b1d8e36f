"""Having a registration read by the judge, or else by a fresh turn of the audit's agent. It sees no measurement."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from assay.audit.events import CitedAnswer, ReadByModel
from assay.audit.registration import REGISTRATION_FILE
from assay.audit.results import scripts_of
from assay.audit.rules.facts import Attempt, Claim
from assay.audit.rules.notes import notes_on
from assay.audit.rules.questions import questions_on
from assay.audit.work.opening import OpenAudit
from assay.files import texts
from assay.judges import TooLong, open_judge
from assay.reader import Finding, Inquiry, Line, Reader, Reading, open_reader, read
from assay.reader.readers import ModelReader
from assay.sandbox import Step
from assay.text.words import one_line

JUDGE_SECONDS = 600
MOST_CHARACTERS = 400_000  # of scripts
CONTEXT = 4000  # characters of the theorem or table that a claim cites


@dataclass(frozen=True)
class Reviewer:
    audit: OpenAudit
    reader: Reader
    name: str

    def review(self, attempt: Attempt, claim: Claim) -> None:
        """What a provider or the budget did is not held against the registration, which is read later."""
        self.audit.seconds_left()
        self.audit.progress.doing(f"Registration {attempt.number}: {self.name} reads it")
        reading = self._read(attempt, claim)
        if reading.halt and not isinstance(reading.halt, TooLong):
            raise reading.halt
        findings = [_as_recorded(each) for each in reading.findings]
        grounds = [_as_recorded(each) for each in reading.grounds]
        self.audit.add(ReadByModel(attempt.number, self.name, findings, grounds, reading.failure))

    def _read(self, attempt: Attempt, claim: Claim) -> Reading:
        scripts = texts(scripts_of(self.audit.job.ledger, attempt))
        if sum(map(len, scripts.values())) > MOST_CHARACTERS:
            return Reading(failure=f"its scripts are longer than {MOST_CHARACTERS:,} characters")
        files = scripts | {REGISTRATION_FILE: _as_lines(attempt)}
        lines = [
            Line(path, number, text)
            for path, content in files.items()
            for number, text in enumerate(content.split("\n"), 1)
        ]
        exhibits = [("claim", claim.text), *(("paper", text) for text in self._context(attempt, claim))]
        for path in files:
            numbered = (f"{line.number:>4} {line.text}" for line in lines if line.file == path)
            exhibits.append(("file", "\n".join([path, *numbered])))
        exhibits += [("note", note) for note in notes_on(attempt, claim).values()]
        return read(self.reader, Inquiry(*questions_on(attempt.registration)), exhibits, lines)

    def _context(self, attempt: Attempt, claim: Claim) -> Iterator[str]:
        """Each quotation where it stands, and all of what the claim cites, which has its conditions."""
        labels = {anchor.part for anchor in claim.anchors}
        for passage in (copies[-1] for copies in attempt.passages if copies):
            labels |= {*passage.parts}
            yield passage.before + passage.text + passage.after
        for part in self.audit.folder.best_copy.parts:
            if part.label in labels:
                yield f"{part.label}: {part.text[:CONTEXT]}"


@contextmanager
def open_reviewer(audit: OpenAudit) -> Iterator[Reviewer | None]:
    """None where only a person can read. Raises BadInput, before anything is spent, for a missing key or price."""
    spec = audit.spec
    job = audit.job
    agent = spec.reading_agent
    with ExitStack() as stack:

        def lay_desk(brief: str) -> Step:
            """The scripts are only in the brief, since an agent loads some files as instructions."""
            assert agent
            desk = stack.enter_context(audit.site.desk({**audit.shared, **audit.folder.paper_tree()}))
            step = desk.step("", agent.timeout, desk.briefed(brief)).reading(str(desk.root))
            return replace(step, write=(f"{desk.root}/home", f"{desk.root}/tmp"), devices=False)

        reader: Reader | None = None
        if spec.judge:
            judge = open_judge(spec.judge, audit.wallet, job.secrets, job.record_call, audit.outages)
            reader = ModelReader(stack.enter_context(judge), JUDGE_SECONDS)
        elif agent:
            reader = stack.enter_context(open_reader(agent, job, audit.wallet, lay_desk, audit.outages))
        yield Reviewer(audit, reader, spec.reader or "") if reader else None


def _as_lines(attempt: Attempt) -> str:
    registration = attempt.registration
    keys = registration.model_dump(exclude={"claim", "experiment"}, exclude_none=True)
    if registration.experiment:
        keys |= registration.experiment.model_dump(exclude_none=True)
        if not registration.experiment.metric:
            del keys["relation"]
    return "\n".join(f"{key} = {_shown(value)}" for key, value in keys.items())


def _shown(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _as_recorded(finding: Finding) -> CitedAnswer:
    lines = [f"{line.file}:{line.number} `{one_line(line.text, 200)}`" for line in finding.lines]
    return CitedAnswer(finding.question, finding.reason, lines, bool(lines))
