"""`assay audit doctor`: whether an audit can work. It asks no model, and records no evidence."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from assay.audit.registration import REGISTRATION_FILE
from assay.audit.rules.facts import attempt_of
from assay.audit.rules.finding import unfit
from assay.audit.rules.gates import FEWEST_SEEDS
from assay.audit.rules.needs import reach
from assay.audit.work.auditor import hire
from assay.audit.work.opening import OpenAudit, open_audit
from assay.audit.work.reviewing import open_reviewer
from assay.core.checkup import Checkup
from assay.progress import Progress
from assay.text.words import count, duration, listed


def diagnose(folder: Path, progress: Progress, sandbox: str = "auto") -> dict[str, Any]:
    found = Checkup()
    with open_audit(folder, progress, sandbox) as audit:
        found.note_sandbox(audit.job.sandbox, audit.unenforced)
        _check_paper(audit, found)
        if audit.spec.claims or audit.record.extraction:
            with found.trying():
                _check_claims(audit, found)
                _check_drafts(audit, found)
        else:
            found.note("ok", "The judge will extract the claims.")
        with found.trying():
            audit.set_up()
            _check_agents(audit, found)
        with found.trying():
            _check_reader(audit, found)
    return found.as_json()


def _check_paper(audit: OpenAudit, found: Checkup) -> None:
    for path, paper in audit.folder.copies.items():
        words = count(len(paper.text.split()), "word")
        found.note("ok", f"{path.name} has {words} and {count(len(paper.parts), 'numbered part')}.")
    if audit.folder.best_copy.origin == "pdf":
        found.note(
            "warning",
            "A formula that is read from a PDF can refute nothing. Add the LaTeX source to `paper`.",
        )


def _check_claims(audit: OpenAudit, found: Checkup) -> None:
    audit.preview_claims()
    claims = audit.record.claims
    seconds = audit.spec.budget.time / len(claims)
    scales = Counter(reach(claim.need, seconds) for claim in claims)
    found.note(
        "ok",
        f"{count(len(claims), 'claim')}, with {duration(seconds)} for each. By their wording, that allows full scale "
        f"for {scales['full']}, and reduced scale for {scales['reduced']}.",
    )
    for claim in claims:
        lacking = [anchor.label for anchor in claim.anchors if anchor.gap] + claim.strangers
        if lacking:
            found.note(
                "warning",
                f"Claim {claim.number} cannot be falsified, since this copy has no {listed(lacking)}.",
            )


def _check_drafts(audit: OpenAudit, found: Checkup) -> None:
    for inside, draft in audit.drafts.items():
        name = f"{inside}/{REGISTRATION_FILE}"
        with found.trying():
            attempt = attempt_of(0, audit.describe(draft, "folder", name), audit.record.setting)
            objection = unfit(attempt, audit.vet(draft, name))
            if objection:
                found.note("failed", f"{name}: {objection}.")
    if audit.drafts:
        found.note(
            "ok",
            f"The folder holds {count(len(audit.drafts), 'registration')}; `assay audit check` runs them.",
        )
    elif not audit.spec.agent:
        found.note(
            "failed", f"Nothing would be tested: name an [agent], or write a {REGISTRATION_FILE} yourself."
        )


def _check_agents(audit: OpenAudit, found: Checkup) -> None:
    spec = audit.spec
    if spec.setup:
        found.note("ok", "`setup` works.")
    for role, agent in (("agent", spec.agent), ("clean room", spec.cleanroom)):
        if agent:
            with found.trying(), ExitStack() as stack:
                hire(audit, agent, stack)
                found.note("ok", f"The {role} starts in its sandbox, and can read the paper.")
    if not (spec.agent or spec.cleanroom):
        found.note(
            "warning", "Nothing can be falsified without a clean room: name an [agent] or a [cleanroom]."
        )
    elif spec.seeds < FEWEST_SEEDS:
        found.note("warning", f"Only a counterexample can falsify with fewer than {FEWEST_SEEDS} `seeds`.")


def _check_reader(audit: OpenAudit, found: Checkup) -> None:
    with open_reviewer(audit) as reviewer:
        if reviewer:
            found.note("ok", f"{reviewer.name} reads each test. `assay audit calibrate` measures how well.")
        else:
            found.note(
                "warning", "No [judge], agent or model can read the tests, so each will wait for a person."
            )
