"""Putting fixed questions to a reader, and checking the lines that it cites."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import BaseModel

from assay.errors import AssayError, Denied, Unavailable
from assay.judges import Question
from assay.judges.question import Exhibits
from assay.models import OverBudget
from assay.reader.readers import Reader
from assay.text.words import one_line

ATTEMPTS = 2
PASSING = (Unavailable, Denied, OverBudget)
SHORTEST_QUOTE = 8  # characters, unless it is the whole line
HOW_TO_ANSWER = """\
Answer every question, under its name. Give your reason first. Answer yes only for what is plainly so, \
and then cite the lines that show it: the file, the line's number, and its text copied exactly. \
Comments and names are the author's claims, not facts."""


class Line(NamedTuple):
    file: str
    number: int
    text: str
    removed: bool = False


class Citation(BaseModel):
    file: str
    line: int
    text: str


class ReadersAnswer(BaseModel):
    question: str
    reason: str
    answer: Literal["yes", "no"]
    citations: list[Citation]


class Answers(BaseModel):
    answers: list[ReadersAnswer]


@dataclass(frozen=True)
class Inquiry:
    """To each question, by its name, a yes is a fault. To those in `must_show`, a no needs its lines too."""

    purpose: str
    questions: Mapping[str, str]
    must_show: Mapping[str, str] = field(default_factory=dict)  # what to cite

    @property
    def question(self) -> Question[Answers]:
        asked = "\n".join(f"- {name}: {text}" for name, text in self.questions.items())
        shown = "".join(f" With a no to `{name}`, cite {what}." for name, what in self.must_show.items())
        return Question(f"{self.purpose}\n\n{asked}\n\n{HOW_TO_ANSWER}{shown}", Answers)


class Finding(NamedTuple):
    question: str
    reason: str  # the reader's own words
    lines: list[Line]  # none: it is only a doubt


@dataclass(frozen=True)
class Reading:
    findings: list[Finding] = field(default_factory=list)
    failure: str | None = None  # why the questions were not all answered
    halt: AssayError | None = None  # its cause, if asking again at once would not help
    grounds: list[Finding] = field(default_factory=list)  # each no that had to be shown

    @property
    def passes(self) -> bool:
        """Whether its failure is a provider's or the budget's, so that asking later may fix it."""
        return isinstance(self.halt, PASSING)


def read(reader: Reader, inquiry: Inquiry, exhibits: Exhibits, citable: Sequence[Line]) -> Reading:
    """A reader that passes a question over, or cites nothing true, is asked once more."""
    reading = None
    for _ in range(ATTEMPTS):
        reply = reader.ask(inquiry.question, exhibits)
        if reply.answer is None:
            return reading or Reading(failure=reply.failure, halt=reply.halt)
        reading = _checked(reply.answer, inquiry, citable)
        is_settled = not reading.failure and not reading.findings
        if is_settled or any(finding.lines for finding in reading.findings):
            break
    assert reading
    return reading


def _checked(given: Answers, inquiry: Inquiry, citable: Sequence[Line]) -> Reading:
    answers = [(answer.question.strip().lower(), answer) for answer in given.answers]
    findings = []
    grounds = []
    for name, answer in answers:
        lines = (_cited(citation, citable) for citation in answer.citations[:10])
        found = Finding(name, one_line(answer.reason, 500), sorted(set(filter(None, lines))))
        if name in inquiry.questions and answer.answer == "yes":
            findings.append(found)
        elif name in inquiry.must_show:
            grounds.append(found)
    failures = [
        f"it did not answer the question `{name}`" for name in inquiry.questions if name not in dict(answers)
    ]
    failures += [f"it cited no true line for `{each.question}`" for each in grounds if not each.lines]
    return Reading(findings, next(iter(failures), None), grounds=grounds)


def _cited(citation: Citation, citable: Sequence[Line]) -> Line | None:
    """The text decides, since models miscount lines."""
    quote = "".join(citation.text.strip().partition("\n")[0].split())
    matches = []
    for line in citable:
        if quote and line.file == citation.file.removeprefix("./"):
            text = "".join(line.text.split())
            bare = quote.lstrip("+-")
            if text in (quote, bare) or (len(bare) >= SHORTEST_QUOTE and bare in text):
                matches.append(line)
    return min(matches, key=lambda line: abs(line.number - citation.line), default=None)
