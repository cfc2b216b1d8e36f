"""The agents' reviewers, who see a paper and nothing else: no workspace, no brief, no earlier round."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator

from assay.agents.tool.request_socket import ToolRefused, ToolReply
from assay.agents.work import last_line, see_through
from assay.core.ledger.store import clip
from assay.errors import Denied, Unavailable
from assay.files import File
from assay.judges import Ask, Question, ask_all
from assay.models import OverBudget
from assay.sandbox import repeated
from assay.shadow.events import PaperReviewed
from assay.shadow.paper.sandboxed import PAPER
from assay.shadow.planning import materials
from assay.shadow.planning.spec import CommandReviewer
from assay.shadow.running.background import BackgroundRequest
from assay.shadow.running.inspection import PaperDraft
from assay.shadow.running.run import OpenRun
from assay.shadow.scales import RECOMMENDATIONS, recommendation_in

if TYPE_CHECKING:
    from assay.judges.judge import Judge

MODEL_SECONDS, LONGEST = 900, 100_000
_LABEL: Any = Literal[tuple(RECOMMENDATIONS)]


class BlindReview(BaseModel):
    summary: str
    strengths: str
    weaknesses: str
    questions: str
    recommendation: Annotated[_LABEL, BeforeValidator(lambda said: str(said).strip().title())]


class ReviewerFailed(Exception):
    """The reviewer gave no review, through no fault of the agent's."""


def review(
    run: OpenRun, draft: PaperDraft, name: str | None, judge: "Judge | None", request: BackgroundRequest
) -> ToolReply:
    """By the external reviewer of that name, or else the blind one."""
    spec = run.study.external[name] if name else run.study.reviewer
    try:
        if isinstance(spec, CommandReviewer):
            by = "command"
            text = _by_command(run, draft, spec)
        else:
            assert judge
            by = "model"
            text = _by_model(run, draft, judge)
    except ReviewerFailed as failure:
        tool = "external" if name else "blind"
        run.fault(f"the {name or 'blind'} reviewer {failure}", tool=tool)
        # What it printed may hold its key, so the agent is not shown it.
        return ToolReply("lab: the reviewer failed, and no credit was spent", 1, aside=True)
    run.look_for_addresses(text, "a review")
    text = run.host.seal.scrub(text)  # a reviewer that searches the literature may have found the original
    numbers = [number.written for number in draft.reported]
    facts = draft.facts
    reviewed = PaperReviewed(
        name, by, recommendation_in(text), request.event, facts.sha, facts.caveats, numbers
    )
    run.add(reviewed, {"review": text})
    return ToolReply(text)


@repeated
def _by_command(run: OpenRun, draft: PaperDraft, spec: CommandReviewer) -> str:
    host = run.host
    files = {PAPER: File(draft.content), "paper.txt": File(draft.typeset.text.encode(errors="replace"))}
    with replace(host.site, limits=spec.sandbox).desk(
        {**materials.reviewer_files(host.site.folder, run.study, spec), **files}
    ) as desk:
        step = desk.step(spec.command, spec.timeout, {"ASSAY_PAPER": str(desk.task / PAPER)})
        outcome = see_through(host.job.sandbox.start(replace(step, devices=False)), run.over)
    outcome.raise_if_excused()
    if outcome.ended == "stopped":
        raise ToolRefused("the run ended before the review did")
    if not (outcome.ok and outcome.stdout.strip()):
        cause = "printed nothing" if outcome.ok else outcome.cause
        raise ReviewerFailed(": ".join(filter(None, (cause, last_line(outcome.stderr)))))
    return clip(host.job.secrets.redact(outcome.stdout.strip()), LONGEST)


def _by_model(run: OpenRun, draft: PaperDraft, judge: "Judge") -> str:
    question = Question(
        f"Review the paper as a submission to {run.study.rules.venue}. You have its text alone, without its "
        "figures. Weigh the soundness of its evidence, its clarity, its significance and its originality. "
        "A weakness is no smaller for being admitted. In `weaknesses`, put the gravest first.",
        BlindReview,
    )
    while True:
        [reply] = ask_all(
            [Ask(judge, question, [("paper", draft.typeset.text)])], min(MODEL_SECONDS, run.left.time)
        )
        if not isinstance(reply.halt, Unavailable):
            break
        if not run.over():
            run.wait_out(str(reply.halt), reply.halt.retry_at)
        if run.over():
            raise ToolRefused("the run ended before the review did")
    if isinstance(reply.halt, Denied):  # the run pauses, since no later review could be had either
        raise reply.halt
    run.outages.clear()
    if isinstance(reply.halt, OverBudget):
        raise ToolRefused(f"too little money is left for a review: {reply.failure}")
    if reply.answer is None:
        raise ReviewerFailed(f"failed: {reply.failure}")
    return "\n\n".join(f"{name.title()}: {text}" for name, text in reply.answer.model_dump().items())
