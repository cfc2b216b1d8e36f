"""Asking the judge about each leaf. A change to these words voids the calibrations made with them."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from pydantic import BaseModel

from assay.bench.paperbench.evidence import LOG, SCRIPT, Evidence
from assay.bench.paperbench.rubric import DEVELOPMENT, RESULT, Node
from assay.core.ledger.store import clip
from assay.digests import digest
from assay.judges import JudgeSpec, Question
from assay.judges.question import Exhibits

if TYPE_CHECKING:
    from assay.bench.running.context import BenchContext

MOST_FILES, BATCH = 10, 32


class Files(BaseModel):
    paths: list[str]


class Verdict(BaseModel):
    explanation: str
    met: bool


CHOOSE = Question(
    f"""\
A submission replicates a paper, and one requirement of a rubric is to be checked against it. From the \
listing, choose the files that bear most on that requirement: at most {MOST_FILES}, the most telling first.""",
    Files,
)
GRADE = Question(
    """\
A submission tries to replicate a paper. Say whether it meets one requirement of the rubric. The context \
block shows where the requirement stands in the rubric; grade the requirement alone. An addendum block \
overrides the paper. The requirement's first line gives its kind:

Code Development: the source code holds a correct implementation of it.
Code Execution: the script and its log show that it was really carried out.
Result Analysis: results that the script really computed agree with it.

Give no credit for what the submission only says about itself, nor for values that are written into it by hand.

explanation: what a submission that meets it would show, and what this one shows.
met: true or false.""",
    Verdict,
)


class Judged(NamedTuple):
    leaf: Node
    met: bool | None
    explanation: str


def fingerprint(judge: JudgeSpec) -> str:
    return digest(CHOOSE.fingerprint(judge), GRADE.fingerprint(judge), judge.context)


def judge(rubric: Node, paper: Exhibits, evidence: Evidence, context: "BenchContext") -> Iterator[Judged]:
    """`paper` holds the paper's text and its addenda."""
    room = context.room
    text = lru_cache(maxsize=256)(evidence.text)
    paper = [(kind, clip(content, room * (7 if kind == "paper" else 1) // 20)) for kind, content in paper]
    script = [("script", text(SCRIPT, room // 20))] if evidence.ran else []
    log = [("log", text(LOG, room // 8) if evidence.ran else "The submission has no reproduce.sh.")]
    room = room * 7 // 20
    eligible = lru_cache(evidence.eligible)
    has_results = evidence.has_results

    def material(leaf: Node, paths: Sequence[str]) -> Exhibits:
        files = []
        left = room
        for path in paths:
            if left > 0:
                files.append(("file", f"{path}\n{text(path, min(left, evidence.files[path][0]))}"))
                left -= evidence.files[path][0]
        return [*paper, *script, *(log if leaf.category != DEVELOPMENT else []), *files]

    def fits(paths: Sequence[str]) -> bool:
        return len(paths) <= MOST_FILES and sum(evidence.files[path][0] for path in paths) <= room

    pending = _in_context(rubric, ())
    while batch := list(islice(pending, BATCH)):
        asked = {leaf: [("context", clip(place, room // 8)), _requirement(leaf)] for leaf, place in batch}
        for leaf in [leaf for leaf in asked if leaf.category == RESULT and not has_results]:
            del asked[leaf]
            yield Judged(leaf, False, "reproduce.sh wrote no file that could hold a result")
        chosen = {leaf: eligible(leaf.category) for leaf in asked}
        crowded = [leaf for leaf in asked if not fits(chosen[leaf])]
        listings = [
            [*paper, ("listing", clip("\n".join(chosen[leaf]), room)), *asked[leaf]] for leaf in crowded
        ]
        for leaf, choice in zip(crowded, context.ask(CHOOSE, listings), strict=True):
            if choice.answer:
                chosen[leaf] = [path for path in dict.fromkeys(choice.answer.paths) if path in chosen[leaf]]
            else:
                del asked[leaf]
                yield Judged(leaf, None, choice.failure or "")
        exhibits = [[*material(leaf, chosen[leaf][:MOST_FILES]), *asked[leaf]] for leaf in asked]
        for leaf, reply in zip(asked, context.ask(GRADE, exhibits), strict=True):
            verdict = reply.answer
            yield (
                Judged(leaf, verdict.met, verdict.explanation)
                if verdict
                else Judged(leaf, None, reply.failure or "")
            )


def _requirement(leaf: Node) -> tuple[str, str]:
    return "requirement", f"{leaf.category}\n{leaf.requirements}"


def _in_context(node: Node, before: tuple[str, ...]) -> Iterator[tuple[Node, str]]:
    """Each leaf, with its ancestors, and the earlier siblings of it and of them."""
    if not node.children:
        yield node, "\n".join(before)
    before = (*before, f"Part of: {node.requirements}")
    for child in node.children:
        yield from _in_context(child, before)
        before = (*before, f"After: {child.requirements}")
