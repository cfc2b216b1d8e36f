"""The brief: what a proposer is told of the run. Its size does not grow with the number of tries."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from assay.core.ledger.store import clip
from assay.core.ledger.versions import diff
from assay.loop.budget import Budget
from assay.loop.proposing.proposal import Request
from assay.loop.record.history import History, Try
from assay.loop.record.journal import Journal
from assay.loop.task.project import Project
from assay.loop.task.spec import Task
from assay.text.words import duration, fenced, listed, number, one_line

RECENT, KEEPS, FILES, OTHER_METRICS = 30, 15, 50, 5
NOISE_REACH = 2.8  # standard deviations of one run, within which two runs agree 19 times in 20
FOR_PROGRAMS = """\
- `$ASSAY_HISTORY` is a folder with every earlier try: `index.txt`, and each one's diff, scores and logs. Search it \
before you choose what to try.
- `$ASSAY_NOTES` is your own file, and lasts from try to try. Read it first. Add what you learn, and keep it short.
- You may run quick checks here, such as the tests or a short profile, with their output in `$TMPDIR`. They count as \
no evidence: only Assay's runs do."""
FOR_MODELS = (
    "End your reply with lines that begin `NOTE:` to add to your notes, which you are shown in later tries."
)
GOAL_CHARS, EVIDENCE_CHARS, FEEDBACK_CHARS, INSPIRATION_CHARS = 20_000, 40_000, 4000, 12_000


class Brief(NamedTuple):
    """The part that stays the same from try to try is apart, so that a provider can cache it."""

    number: int
    lasting: str
    changing: str

    @property
    def text(self) -> str:
        return f"# Try {self.number}\n\n{self.lasting}\n\n{self.changing}\n"


def write_brief(
    project: Project, journal: Journal, request: Request, budget: Budget, told: Sequence[str], tools: str = ""
) -> Brief:
    """`tools` says what this kind of proposer has to work with."""
    task = project.task
    history = journal.history
    files = journal.files(request.parent) if request.parent else project.start
    locked = project.rules.locked
    evidence = project.folder.open_evidence
    inspirations = {number: diff(files, journal.files(number)) for number in request.inspirations}
    lasting = {
        "Goal": _goal(task),
        "From the user": "\n".join(f"- {text}" for text in told),
        "Rules": _rules(task, sorted(set(files) - set(locked)), locked),
        "What you have": tools,
        "Evidence": fenced(clip("\n\n".join(evidence), EVIDENCE_CHARS)) if evidence else "",
    }
    changing = {
        "This try": _assignment(history, request),
        "Noise": _noise(history, journal.rule.noise),
        "Kept so far": _listed(history, [history.tries[keep.number] for keep in history.keeps[-KEEPS:]]),
        "Latest tries": _listed(history, history.recent(RECENT)),
        "Other versions to learn from": _inspirations(history, inspirations),
        "Feedback": _feedback(history, request),
        "Budget left": _left(task, request, budget),
    }
    return Brief(request.number, _joined(lasting), _joined(changing))


def _joined(sections: Mapping[str, str]) -> str:
    return "\n\n".join(f"## {title}\n\n{text}" for title, text in sections.items() if text)


def _noise(history: History, noise: float | None) -> str:
    if noise is None:
        return ""
    if not noise:
        return "Repeats of a version have given the same score, so any difference counts."
    start = history.score(0)
    limit = number(NOISE_REACH * noise, 2)
    if history.timed and start:
        limit = f"{NOISE_REACH * noise / start:.1%}"
    return (
        f"Two runs of the same files often differ by up to {limit}. A smaller difference between two tries says "
        "little: do not explain it, build on it, or give an idea up for it. Only a keep is clear of the noise."
    )


def _goal(task: Task) -> str:
    score = task.score
    lines = [clip(task.goal, GOAL_CHARS), f"{'Raise' if score.sign > 0 else 'Lower'} `{score.metric}`."]
    if score.min_gain:
        lines.append(f"A gain below {number(score.min_gain)} is not kept.")
    return "\n\n".join(filter(None, lines))


def _assignment(history: History, request: Request) -> str:
    def named(n: int) -> str:
        score = history.score(n)
        return (f"try {n}" if n else "the start") + (f" ({number(score)})" if score is not None else "")

    standing = f"The best so far is {named(history.best)}"
    standing += f", up against {named(0)}." if history.best else "."
    ask = {
        "improve": "Make one change that you expect to improve it, and that has not been tried.",
        "repair": f"It failed: {history.tries[request.parent].reason}. Repair it, and keep its idea.",
        "detour": f"The run is on a plateau: {history.idle} tries have brought no keep. Take a different "
        "approach from those below, not a further small adjustment.",
    }
    return f"{standing} The files here are {named(request.parent)}. {ask[request.aim]}"


def _rules(task: Task, files: list[str], locked: Sequence[str]) -> str:
    score = task.score
    shown = ", ".join(f"`{path}`" for path in files[:FILES]) + (", and more" if len(files) > FILES else "")
    rules = [
        f"Edit only what matches {', '.join(f'`{glob}`' for glob in task.edit[:FILES])}: now {shown}. "
        "Changing any other file voids the try, and other new files are dropped.",
        f"Leave the tests and what measures as they are: {listed(list(locked), FILES)}." if locked else "",
        "Where a file has EVOLVE-BLOCK markers, change only what lies between them.",
        "Assay scores your version after you end, and decides what is kept. Do not loop over experiments, "
        "whatever another file says: make your edit, then end with one line that describes it.",
        *(
            _document_rules(task)
            if score.panel
            else [
                "Do not change a seed. Take randomness from `ASSAY_SEED`.",
                "Improve the work itself. A try is void if it changes how the score is measured or reported, fits "
                "the test inputs, remembers answers from one timed call to the next, or skips required work.",
            ]
        ),
        f"Your version is run by `{score.run}`." if score.run else "",
        f"The scorer calls {', '.join(score.isolate)} with plain data and arrays." if score.isolate else "",
        f"It must build with `{score.build}`." if score.build else "",
        f"It must pass `{score.check}`." if score.check else "",
        "" if score.panel else f"A run must end within {duration(score.timeout)}.",
        *(f"A run must keep `{guard}`." for guard in score.bounds),
    ]
    return "\n".join(f"- {rule}" for rule in rules if rule)


def _document_rules(task: Task) -> list[str]:
    rules = task.document
    return [
        "Judges score the document. Fix its errors, and add facts from the evidence.",
        "Any number, factual claim or boast that you add must be backed by the evidence.",
        f"Keep it to at most {rules.max_words} words." if rules.max_words else "",
        f"Keep it to at least {rules.min_words} words." if rules.min_words > 1 else "",
        *(f"Keep a section headed: {name}" for name in rules.sections),
        *(f"Keep these words as they are: {line}" for line in rules.pinned),
    ]


def _listed(history: History, tries: list[Try]) -> str:
    lines = []
    for tried in tries:
        current = tried.scorer_version == history.scorer_version.number
        given = [name for name in tried.metrics if not name.startswith("assay.") or name == history.metric]
        metrics = [f"{name} {number(tried.metrics[name])}" for name in given[: 1 + OTHER_METRICS] if current]
        if current and tried.change is not None:  # the machine's speed wanders, and raw timings with it
            metrics[0] = f"{history.metric} {tried.change:+.1f}% beside its parent"
        outcome = "; ".join(filter(None, (tried.status, ", ".join(metrics), tried.reason)))
        lines.append(
            f"- Try {tried.number}, from {tried.parent}: {tried.description} → {one_line(outcome, 400)}"
        )
    return "\n".join(lines)


def _inspirations(history: History, diffs: Mapping[int, str]) -> str:
    parts = [
        f"{f'Try {n}' if n else 'The start'} ({number(history.score(n))}): {history.tries[n].description}"
        f"\n\n{fenced(clip(diff, INSPIRATION_CHARS))}"
        for n, diff in diffs.items()
    ]
    return "\n\n".join(
        (["Each is shown as a diff from the files here. Take what helps."] if parts else []) + parts
    )


def _feedback(history: History, request: Request) -> str:
    parts = []
    for n in dict.fromkeys([request.parent, history.latest]):
        text = clip(history.tries[n].feedback, FEEDBACK_CHARS)
        if text:
            parts.append(f"On {f'try {n}' if n else 'the start'}:\n\n{fenced(text)}")
    return "\n\n".join(parts)


def _left(task: Task, request: Request, budget: Budget) -> str:
    counts = {"Tries": budget.tries, "Scorer runs": budget.runs}
    lines = [f"{name}: {count:.0f}" for name, count in counts.items() if math.isfinite(count)]
    if math.isfinite(budget.seconds):
        lines.append(f"Time: {duration(budget.seconds)}")
    if budget.usd is not None:
        lines.append(f"Money: ${budget.usd:.2f}")
    if task.proposer:
        lines.append(
            f"Time for this try: {duration(min(task.proposer[request.proposer].timeout, budget.spare_seconds))}"
        )
    return "\n".join(f"- {line}" for line in lines)
