"""Drafting a task for a project that was made for no loop, from what its files show. None of its code is run.

What each key is drafted from:

- `command`, `results`: A script that evaluates or trains; else a pytest-benchmark, pyperf, Criterion, Go or
  Google Benchmark suite, a hyperfine line, or a benchmark script. `--command` names another, and the rest is
  drafted around it.
- `metric`, `direction`: What that script prints, and the metric's name; or `--metric` and `--direction`.
- `build`, `check`: Cargo, Go, CMake, make or npm; pytest or unittest.
- `edit`: The source, without what tests, measures or builds it.
- `setup`, `sandbox.read`: The packages that the Python on your PATH lacks, and data that the code names
  outside the folder.
"""

from pathlib import Path

from assay.integrations.init.draft import TaskDraft, settle
from assay.integrations.init.instructions import Instructed
from assay.integrations.init.plain.builds import BuildCommand, find_build
from assay.integrations.init.plain.editable import find_editable
from assay.integrations.init.plain.project import PlainProject
from assay.integrations.init.plain.python import draft_data, draft_environment
from assay.integrations.init.plain.scorers import TIMES, FoundScorer, find_scorers, scorer_of
from assay.text.metrics.names import direction_by_name
from assay.text.words import listed

TIMING_GOAL = "Make the code faster, without changing what it computes."
NAME_IT = "Fill in `command`; or give it to `assay init --command`, which drafts the rest around it."


def draft_plain(folder: Path, command: str | None = None, metric: str | None = None) -> TaskDraft:
    """`command` and `metric` are the user's, if they named them."""
    project = PlainProject(folder)
    build = find_build(project)
    draft = TaskDraft(command="", metric="", direction="")
    scorer = scorer_of(project, command) if command else _choose_scorer(project, build, draft)
    draft.command = scorer.command
    draft.run = scorer.run
    draft.results = scorer.results
    draft.notes += scorer.notes

    draft.setup = build.setup
    draft.build = scorer.build or build.command
    draft.check = build.check
    if not build.check:
        draft.notes.append(
            "No tests were found for `check`, so nothing stops a try that gives wrong answers."
        )

    draft.edit = find_editable(project, scorer, build.suffixes)
    if not draft.edit:
        draft.notes.append("No source was found that a try may change. Fill in `edit`.")
    draft_environment(project, scorer, draft)
    draft_data(project, scorer, draft)
    if scorer.command or scorer.results or metric:
        _draft_aim(project, scorer, draft, metric)
    draft.notes.append("The built-in tuner changes only numbers. To have the code changed, name an `agent`.")
    return draft


def _choose_scorer(project: PlainProject, build: BuildCommand, draft: TaskDraft) -> FoundScorer:
    found = find_scorers(project)
    likeliest = [scorer for scorer in found if scorer.rank == found[0].rank]
    if len(likeliest) == 1:
        draft.notes.append(f"The scorer is {found[0].source}.")
        if found[1:]:
            others = listed([scorer.source for scorer in found[1:]], 5)
            draft.notes.append(f"There is also {others}. `assay init --command` drafts for another.")
        return found[0]
    if found:
        draft.notes.append(f"The scorer could be {listed([each.source for each in likeliest], 8)}. {NAME_IT}")
    elif build.command:
        draft.notes.append(
            "No benchmark was found. To time the program on an input of yours, fill in `command` like this: "
            f"hyperfine --warmup 1 --export-json {TIMES} './program arguments'"
        )
        return FoundScorer("", "", results=TIMES)
    else:
        draft.notes.append(f"No benchmark or training script was found. {NAME_IT}")
    return FoundScorer("", "")


def _draft_aim(project: PlainProject, scorer: FoundScorer, draft: TaskDraft, metric: str | None) -> None:
    if scorer.results:
        draft.goal = TIMING_GOAL
        findings = [Instructed("seconds", "the geometric mean of the benchmarks")]
    else:
        findings = scorer.printed(project)
        if scorer.subject:
            draft.goal = f"Improve the result of {scorer.subject}."
    if metric:
        findings = [Instructed(metric, "--metric")]
    # Of a lone name that says nothing, such as `parameters`, it is likelier that the score was overlooked.
    elif len(findings) == 1 and not _direction(findings[0].value):
        findings = []
    settle(draft, "metric", findings)
    direction = _direction(draft.metric)
    settle(draft, "direction", [Instructed(direction, "the metric's name")] if direction else [])
    if draft.command and not draft.metric:
        draft.notes.append("`assay doctor` runs the command, and lists the metrics that it prints.")


def _direction(metric: str) -> str | None:
    return "max" if metric == "score" else direction_by_name(metric)
