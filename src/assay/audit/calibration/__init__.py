"""`assay audit calibrate`: how often a reader passes a careless test, and how often it holds back a sound one.

The registrations in `cases.toml` were written and labelled by a model. They are run and read as an audit's are.
"""

import json
import tempfile
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from assay.audit.folder import AuditFolder
from assay.audit.rules.facts import Attempt, Claim
from assay.audit.rules.notes import notes_on
from assay.audit.rules.questions import FAULTS
from assay.audit.spec import AUDIT_FILE, load_audit
from assay.audit.work.experiments import measure
from assay.audit.work.opening import OpenAudit
from assay.audit.work.reviewing import Reviewer, open_reviewer
from assay.core.context import open_job
from assay.core.events import usd_spent
from assay.core.workers import for_each
from assay.errors import AssayError, BadInput
from assay.progress import Progress
from assay.stats.bounded import bounded_interval

SEEDS = 3
Case = dict[str, Any]


def labelled_cases() -> list[Case]:
    """Each has a `name`, a `claim`, a `script` and an `experiment`. A careless one has the `flaw` that a reader
    should find: the name of a question."""
    table = tomllib.loads(files(__package__).joinpath("cases.toml").read_text(encoding="utf-8"))
    return [case | {"script": table["prelude"] + case["script"]} for case in table["cases"]]


def calibrate(folder: Path, progress: Progress, sandbox: str = "auto", workers: int = 1) -> dict[str, Any]:
    """It uses the reader and `budget.usd` of the audit in `folder`, and changes nothing there."""
    spec = load_audit(folder)
    if not spec.reader:
        raise BadInput(
            f"{folder / AUDIT_FILE}: names no reader; add a [judge], or an [agent] with `agent` or `model`"
        )
    cases = labelled_cases()
    with tempfile.TemporaryDirectory(prefix="assay-calibrate-") as name:
        lay_out(Path(name), cases)
        laid = AuditFolder(Path(name))
        laid.spec = laid.spec.model_copy(
            update={key: getattr(spec, key) for key in ("judge", "agent", "cleanroom")}
        )
        laid.spec = laid.spec.model_copy(
            update={"budget": laid.spec.budget.model_copy(update={"usd": spec.budget.usd})}
        )
        with open_job(laid.root, "audit", sandbox) as job, job.attended():
            audit = OpenAudit(laid, job, progress)
            with open_reviewer(audit) as reviewer:
                rows = read_cases(audit, cases, reviewer, workers)
            usd = usd_spent(job.ledger)
    careless = [row["passed"] for row in rows if row["flaw"]]
    sound = [not row["passed"] for row in rows if not row["flaw"]]
    return {
        "reader": spec.reader,
        "labels": "model-labelled",
        "careless_passed": _rate(careless),
        "sound_held_back": _rate(sound),
        "unanswered": sum(bool(row["failure"]) for row in rows),
        "usd": usd,
        "cases": rows,
    }


def lay_out(folder: Path, cases: list[Case]) -> None:
    """As an audit of a paper with one theorem for each. No name or label shows in it."""
    statements = [case["claim"].replace("%", "\\%") for case in cases]
    theorems = "".join(f"\\begin{{theorem}}\n{each}\n\\end{{theorem}}\n" for each in statements)
    tree = {
        "paper.tex": f"\\newtheorem{{theorem}}{{Theorem}}\n\\begin{{document}}\n{theorems}\\end{{document}}\n",
        "claims.txt": "".join(f"{case['claim']} (Theorem {n})\n" for n, case in enumerate(cases, 1)),
        AUDIT_FILE: f'paper = "paper.tex"\nclaims = "claims.txt"\nseeds = {SEEDS}\n',
    }
    for number, case in enumerate(cases, 1):
        keys = {"command": "python -S experiment.py", "scale": "full"} | case["experiment"]
        lines = [f"claim = {number}", f"quote = {json.dumps(case['claim'])}", "[experiment]"]
        lines += [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
        tree[f"{number:03}/claim.toml"] = "\n".join(lines)
        tree[f"{number:03}/experiment.py"] = case["script"]
    for path, text in tree.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")


def read_cases(audit: OpenAudit, cases: list[Case], reviewer: Reviewer | None, workers: int) -> list[Case]:
    audit.begin()
    audit.list_claims(audit.folder.claims())
    attempts = [audit.register(draft, "folder", inside) for inside, draft in audit.drafts.items()]
    pairs = list(zip(attempts, audit.record.claims, strict=True))

    def work(pair: tuple[Attempt, Claim]) -> None:
        measure(audit, *pair)
        if pair[0].failure:
            raise AssayError(f"a case could not be run: the {pair[0].failure.arm} {pair[0].failure.failure}")
        if reviewer:
            reviewer.review(*pair)

    for_each(pairs, work, workers)
    return [_row(case, *pair) for case, pair in zip(cases, pairs, strict=True)]


def _row(case: Case, attempt: Attempt, claim: Claim) -> Case:
    """A test is passed if it would get all the points that it asks for, with no person."""
    reading = attempt.reading
    counted = [*FAULTS, "scale"] if attempt.promise.scale == "full" else FAULTS
    found = [each.question for each in reading.findings if each.question in counted] if reading else []
    return {
        "name": case["name"],
        "flaw": case.get("flaw"),
        "passed": bool(reading and not reading.failure and not found),
        "found": found,
        "failure": reading and reading.failure,
        "notes": list(notes_on(attempt, claim)),
    }


def _rate(errors: list[bool]) -> dict[str, float]:
    low, high = bounded_interval(errors)
    return {
        "count": sum(errors),
        "of": len(errors),
        "rate": sum(errors) / len(errors),
        "low": low,
        "high": high,
    }
