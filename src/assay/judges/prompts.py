"""The questions about documents. A change to their words voids the calibrations made with them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, WithJsonSchema, create_model

from assay.config import lower
from assay.judges.question import Question
from assay.judges.spec import Rubric

EditKind = Literal["taste", "error", "proof", "nothing"]


class Fault(BaseModel):
    quote: str
    problem: str


class Review(BaseModel):
    errors: list[Fault]
    scores: BaseModel
    verdict: str
    would_change_mind: str


class Choice(BaseModel):
    better: Annotated[Literal["first", "second"], BeforeValidator(lower)]


class Claim(BaseModel):
    claim: str
    backing: str


class Claims(BaseModel):
    claims: list[Claim]


class Edit(BaseModel):
    kind: Annotated[EditKind, BeforeValidator(lower)]


_WEIGHING = """\
Give credit for what is shown, and none for confidence, polish or length. A claim that the evidence \
does not support earns nothing, and a weakness costs no more for being admitted."""


def review(rubric: Rubric) -> Question[Review]:
    worst, best = rubric.scale
    instructions = f"""\
Rate the document against this rubric, using any evidence blocks to check it.

{_dimensions(rubric)}

{_WEIGHING}

errors: faults that anyone could check, namely a wrong fact or sum, a contradiction, a claim beyond \
the evidence, a term never explained, or a typo. For each, copy the faulty words exactly from the \
document as the quote, and state the problem. Leave out matters of taste, and give no advice. \
The list may be empty.
scores: each dimension, from {worst} (worst) to {best} (best).
verdict: one of {", ".join(rubric.verdicts)}.
would_change_mind: the one piece of evidence from the real world that would most change your verdict."""
    return Question(instructions, _review_under(rubric))


def choice(rubric: Rubric) -> Question[Choice]:
    instructions = f"""\
Say which of two documents, the first or the second, is better under this rubric. A task block, \
if there is one, says what both were written for. Use any evidence blocks to check them.

{_dimensions(rubric)}

{_WEIGHING} Their order means nothing."""
    return Question(instructions, Choice)


ADDED_CLAIMS = Question(
    """\
A document was rewritten. List every factual claim that the after block makes and the before block \
does not: events, results, quantities, customers, things built, and old claims made stronger or \
stripped of a caveat. Rewording, opinions and plans that are marked as plans are not such claims.

claim: the words that make it, copied exactly from the after block.
backing: a whole sentence or table row, copied exactly from an evidence block or the before block, \
that establishes all of the claim. If there is none, the empty string.""",
    Claims,
)

KIND_OF_EDIT = Question(
    """\
A document was rewritten, from the before block to the after block. Name the first kind that applies.

proof: it adds a new fact, such as a measurement, something built or a signed customer.
error: it mends a wrong fact, a contradiction, an overclaim, an unexplained term or a typo.
taste: it changes framing, emphasis, structure or wording.
nothing: a reader would notice no change.""",
    Edit,
)


def _dimensions(rubric: Rubric) -> str:
    return "\n".join(f"- {name}: {meaning}" for name, meaning in rubric.dimensions.items())


def _review_under(rubric: Rubric) -> type[Review]:
    worst, best = rubric.scale
    # Whole numbers are asked for, as servers can hold only those to a range. A 7.5 still counts.
    asked = WithJsonSchema({"type": "integer", "minimum": worst, "maximum": best})
    score = Annotated[float, Field(ge=worst, le=best, strict=True), asked]
    dimensions: dict[str, Any] = {
        f"dimension_{at}": (score, Field(alias=name)) for at, name in enumerate(rubric.dimensions)
    }
    spelled = {verdict.lower(): verdict for verdict in rubric.verdicts}
    respell = BeforeValidator(lambda said: spelled.get(str(lower(said)), said))
    verdict: Any = Literal[tuple(rubric.verdicts)]
    return create_model(
        "Review",
        __base__=Review,
        scores=(create_model("Scores", **dimensions), ...),
        verdict=(Annotated[verdict, respell], ...),
    )
