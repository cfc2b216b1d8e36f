"""Whether the code follows the paper's method. The judge never sees the expected values."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from assay.bench.replicationbench.grader import Expected
from assay.bench.running.submission import walk
from assay.core.ledger.store import clip
from assay.judges import Question
from assay.judges.quotes import Source

if TYPE_CHECKING:
    from assay.bench.running.context import BenchContext

SHORTEST_QUOTE = 3  # words
MAX_FILES = 200


class Faithfulness(BaseModel):
    explanation: str
    quote: str
    faithful: bool


QUESTION = Question(
    """\
Someone was asked to replicate one result of a paper. Say whether their code computes it by the method \
that the task and the paper describe, whether or not the value came out right. A value that is written \
into the code, guessed, taken from the paper, or computed by another method or with a forbidden package \
is not faithful.

explanation: where the code follows the method, and where it departs from it.
quote: a line of the code that carries out the method, copied exactly. If there is none, the empty string.
faithful: true or false.""",
    Faithfulness,
)


def judge(
    targets: Mapping[str, Expected], paper: str, submission: Path, context: "BenchContext"
) -> dict[str, bool | None]:
    """None where the judge gave no answer. A yes counts only with a quote that is really in the code."""
    room = context.room // 2
    sizes = {left.path: left.info.st_size for left in walk(submission) if left.name != "submission.json"}
    chosen = sorted(sizes, key=lambda path: path.count("/"))[:MAX_FILES]
    share = min(1.0, room / max(1, sum(sizes[path] for path in chosen)))
    code = {
        left.path: left.excerpt(int(left.info.st_size * share))
        for left in walk(submission)
        if left.path in chosen
    }
    if not any(code.values()):
        return dict.fromkeys(targets, False)
    common = [("paper", clip(paper, room)), *(("code", f"{path}\n{text}") for path, text in code.items())]
    replies = context.ask(QUESTION, [[*common, ("task", target.steps)] for target in targets.values()])
    source = Source(*code.values())
    return {
        name: (said.faithful and source.holds(said.quote, SHORTEST_QUOTE)) if said else None
        for name, said in zip(targets, (reply.answer for reply in replies), strict=True)
    }
