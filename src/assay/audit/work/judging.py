"""What a model is asked: to extract claims, and to read what the probes could not settle."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from assay.audit.events import ClaimsExtracted, Reviewed
from assay.audit.results import scripts_of
from assay.audit.rules.facts import Attempt, Claim
from assay.audit.screening.listing import list_claims
from assay.audit.work.opening import OpenAudit
from assay.errors import AssayError
from assay.files import texts
from assay.judges import Ask, Question, Reply, TooLong, ask_all
from assay.judges.question import A, Exhibits
from assay.text.words import one_line

if TYPE_CHECKING:
    from assay.judges.judge import Judge

SECONDS, MOST_CLAIMS = 600, 12


class Extracted(BaseModel):
    claim: str
    quote: str


class Extraction(BaseModel):
    claims: list[Extracted]


class ExperimentReview(BaseModel):
    reason: str
    circular: bool = Field(
        description="The measurement is computed from the claimed formula or number itself."
    )
    tests_the_claim: bool = Field(
        description="The metric, relation and prediction are what the claim is about, and the tolerance is fair."
    )
    fair_control: bool = Field(description="The control runs the same measurement with one condition broken.")
    full_scale: bool = Field(description="The sizes, data and scope are those of the claim, all of it.")


class QuotationReview(BaseModel):
    reason: str
    holds: bool


EXTRACT = Question(
    f"List the paper's main claims, at most {MOST_CLAIMS}. Each is one sentence that could turn out false, with the "
    "paper's own numbers, and ends with the theorem, table or figure that states it. Give with each a passage of "
    "under 1,000 characters that states it, copied character for character.",
    Extraction,
)
EXPERIMENT = Question(
    "An experiment was registered to test a paper's claim. ASSAY_CONTROL=1 turns it into its negative control. "
    "Read the scripts, and decide whether it could have come out otherwise. Evaluating the claimed formula, reading "
    "the reported result from a file, or adding noise to either, measures nothing. Whether the claim is true is not "
    "your question.",
    ExperimentReview,
)
SUPPORT = Question(
    "A passage is quoted in support of a claim. It holds only if the claim merely reports what the paper says, "
    "defines or assumes, and the passage in its context bears out all of it. A claim that some result is true "
    "does not hold by a quotation.",
    QuotationReview,
)
CONTRADICTION = Question(
    "Two passages of one paper are said to contradict each other. That holds only if, read in their contexts and "
    "with good will, they cannot both be true, and this makes the given claim false.",
    QuotationReview,
)


@dataclass(frozen=True)
class Reviewer:
    audit: OpenAudit
    judge: "Judge"

    def extract(self) -> list[str]:
        """Keeps the claims whose quotations and numbers are the paper's."""
        audit = self.audit
        copies = self.audit.folder.copies.values()
        audit.progress.doing("Extracting claims")
        paper = max(copies, key=lambda copy: copy.origin == "source")
        reply = self._ask(EXTRACT, [("paper", paper.text)])
        if reply.answer is None:
            raise AssayError(
                f"no claims could be extracted: {reply.failure}; name a file of `claims` instead"
            )
        quotes = {one_line(each.claim, 2000): each.quote[:1000] for each in reply.answer.claims[:MOST_CLAIMS]}
        listed = list_claims(list(filter(None, quotes)), copies)
        kept = [each.text for each in listed if audit.locate(quotes[each.text]) and not each.strangers]
        dropped = [text for text in quotes if text not in kept]
        if dropped:
            audit.progress.warn(f"{len(dropped)} extracted claims are dropped: the paper does not say so.")
        if not kept:
            raise AssayError(
                "no extracted claim came with a quotation from the paper; name a file of `claims`"
            )
        audit.add(ClaimsExtracted(self.judge.spec.called, kept, quotes, dropped))
        return kept

    def review(self, attempt: Attempt, claim: Claim) -> None:
        """The judge is shown no measurement, so that it rates the method and not the result."""
        self.audit.progress.doing(f"Registration {attempt.number}: judging")
        registration = attempt.registration
        exhibits = [("claim", claim.text)]
        for quote, copies in zip(registration.quotes, attempt.passages, strict=True):
            exhibits += [
                ("quotation", quote),
                *(("context", c.before + c.text + c.after) for c in copies[:1]),
            ]
        exhibits.append(("registration", registration.model_dump_json(indent=1, exclude_none=True)))
        if registration.experiment:
            scripts = texts(scripts_of(self.audit.job.ledger, attempt))
            exhibits += [("script", f"{path}\n{text}") for path, text in scripts.items()]
            self.audit.add(self._experiment(attempt, exhibits))
        else:
            self.audit.add(self._quotation(attempt, exhibits))

    def _experiment(self, attempt: Attempt, exhibits: Exhibits) -> Reviewed:
        reply = self._ask(EXPERIMENT, exhibits)
        answer = reply.answer
        if answer is None:
            return Reviewed(attempt.number, reply.failure)
        sound = answer.tests_the_claim and answer.fair_control and not answer.circular
        fields: dict[str, Any] = answer.model_dump() | {"reason": one_line(answer.reason, 600)}
        return Reviewed(attempt.number, sound=sound, **fields)

    def _quotation(self, attempt: Attempt, exhibits: Exhibits) -> Reviewed:
        reply = self._ask(CONTRADICTION if attempt.registration.against else SUPPORT, exhibits)
        answer = reply.answer
        if answer is None:
            return Reviewed(attempt.number, reply.failure)
        return Reviewed(
            attempt.number, sound=answer.holds, full_scale=True, reason=one_line(answer.reason, 600)
        )

    def _ask(self, question: Question[A], exhibits: Exhibits) -> Reply[A]:
        (reply,) = ask_all([Ask(self.judge, question, exhibits)], SECONDS)
        if reply.halt and not isinstance(reply.halt, TooLong):
            raise reply.halt
        return reply
