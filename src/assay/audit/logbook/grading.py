"""A model's opinion of a logbook, formed on what the contest's judge would have seen.

- A verdict that earns points needs a quote of at least three words that is in the logbook and is not just the
  claim. Otherwise it becomes inconclusive, as does a claim that the model leaves out or grades twice
  differently. `set_aside` says why.
- A contradiction that the model reports is shown only if both of its quotes are in the logbook.
- Disagreement does not change the exit status. No answer, or too small a budget, gives 1.

`--json` prints `model`, `note`, `usd`, `points`, `possible_points`, `characters`, `characters_read`,
`contradictions` and `claims` (each with `claim`, `text`, `verdict`, `reason`, `quote`, `set_aside`,
`logbook_says` and `agrees`).
"""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict

from assay.audit.logbook.reading.book import Book
from assay.audit.verdicts import POINTS, Verdict
from assay.config import lower
from assay.errors import AssayError
from assay.judges import Ask, JudgeSpec, Question, ask_all, open_judge
from assay.judges.panel_use import SECONDS
from assay.judges.quotes import Source
from assay.models import Call, Wallet
from assay.secrets import Secrets
from assay.text.words import one_line

FEWEST_WORDS = 3  # of a quote
NOTE = "These verdicts are one model's opinion of the logbook's text. It saw no paper, and ran nothing."
_INSTRUCTIONS = f"""\
Someone tried to reproduce a paper and kept a logbook. You have the paper's numbered claims and that logbook, \
and nothing else. Decide what the logbook's evidence shows about each claim.

- verified: work that was really carried out, at the claim's own scale, supports it.
- falsified: such work contradicts it.
- toy: work was carried out, but on a smaller scale or on only part of the claim.
- inconclusive: the evidence is absent, merely asserted, or too weak to tell.

The author's own verdicts count for nothing; look at what was run and measured. A check that could not have \
come out otherwise, such as working out a formula and comparing it with itself, is inconclusive. Using a \
comparable model in place of the paper's does not by itself make a run toy.

Answer once for each claim. `quote` is at least {FEWEST_WORDS} consecutive words or numbers of the evidence, \
copied exactly from the logbook; it may be empty only for an inconclusive claim. `reason` is a sentence or two. \
`contradictions` lists each pair of passages in the logbook that cannot both be true, copied exactly."""


class _Answer(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})


class Grade(_Answer):
    claim: int
    quote: str
    reason: str
    verdict: Annotated[Verdict, BeforeValidator(lower)]


class Contradiction(_Answer):
    first: str
    second: str


class Grades(_Answer):
    claims: list[Grade]
    contradictions: list[Contradiction]


QUESTION = Question(_INSTRUCTIONS, Grades)


def grade(book: Book, spec: JudgeSpec, usd: float | None, secrets: Secrets) -> dict[str, Any]:
    """It keeps no record: the logbook may be anyone's, and its folder is left as it is."""
    view = secrets.redact(book.view.text)
    claims = "\n".join(f"{number}. {' '.join(text.split())}" for number, text in enumerate(book.claims, 1))
    calls: list[Call] = []
    wallet = Wallet(usd)
    with open_judge(spec, wallet, secrets, calls.append) as judge:
        [reply] = ask_all(
            [Ask(judge, QUESTION, [("claims", secrets.redact(claims)), ("logbook", view)])], SECONDS
        )
    if reply.answer is None:
        raise reply.halt or AssayError(
            f"{spec.model} gave no verdicts: {reply.failure}; try again, or another model"
        )
    source = Source(view)
    rows = [_row(book, number, reply.answer.claims, source) for number in range(1, len(book.claims) + 1)]
    return {
        "note": NOTE,
        "model": spec.model,
        "usd": None if any(call.usd is None for call in calls) else wallet.spent,
        "characters": book.view.length,
        "characters_read": len(book.view.text),
        "points": sum(POINTS[row["verdict"]] for row in rows),
        "possible_points": max(POINTS.values()) * len(rows),
        "claims": rows,
        "contradictions": [
            {"first": one_line(pair.first, 600), "second": one_line(pair.second, 600)}
            for pair in reply.answer.contradictions
            if pair.first != pair.second and all(source.holds(text, 2) for text in (pair.first, pair.second))
        ],
    }


def _row(book: Book, number: int, grades: Sequence[Grade], source: Source) -> dict[str, Any]:
    given = [each for each in grades if each.claim == number]
    text = book.claims[number - 1]
    said = book.says(number)
    quote = given[0].quote if given and source.holds(given[0].quote, FEWEST_WORDS) else None
    set_aside = None
    if not given:
        set_aside = "the model left this claim out"
    elif len({each.verdict for each in given}) > 1:
        set_aside = "the model gave this claim two verdicts"
    elif POINTS[given[0].verdict] and (not quote or Source(text).holds(quote)):
        fault = "only repeats the claim" if quote else "is not in the logbook, or is too short"
        set_aside = f"the model said {given[0].verdict}, but its quote {fault}"
    verdict = "inconclusive" if set_aside else given[0].verdict
    return {
        "claim": number,
        "text": text,
        "verdict": verdict,
        "reason": one_line(given[0].reason, 600) if given else None,
        "quote": quote and one_line(quote, 600),
        "set_aside": set_aside,
        "logbook_says": said.word.lower() if said else None,
        "agrees": verdict in said.meanings if said else None,
    }
