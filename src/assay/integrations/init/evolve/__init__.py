"""Tasks made for OpenEvolve or ShinkaEvolve: a program, an evaluator and settings. None of them is changed.

Names match in any letter case, at the top of the folder.

- Program. OpenEvolve: `initial_program.*`, `init_program.*`, `initial.*`, `initial_*`, or a file with
  `EVOLVE-BLOCK-START`. ShinkaEvolve: the same, or `init_program_path`.
- Evaluator. OpenEvolve: `evaluator.py`, `evaluate.py`, `eval*.py` or the like, with `evaluate(program_path)`.
  ShinkaEvolve: the same names, with `--program_path` and `--results_dir`.
- Settings. OpenEvolve: `config.yaml`, else the first other configuration by name. ShinkaEvolve: the script
  that builds an `EvolutionConfig`, as far as its values are spelled out, and its YAML file. Hydra's groups
  are not read.

In a program with `EVOLVE-BLOCK` markers, a try from any proposer is void if it changes a line outside them.
Marked modules that the program imports are editable too. The limits are 1 MB and 5,000 settings for a YAML
file, and 5 MB for a Python file.

The evaluator gets a stand-in as its `program_path`, whose functions run in the candidate's sandbox: these are
isolated calls. It may import the stand-in in any way, any number of times, in threads or in subprocesses. The
evaluator goes under `private`, with the modules and files that it names and the program does not. Check that
list: add a file of answers that it missed, and remove a file whose path the evaluator hands to the program.

Scoring is `self-reported` if the program is not Python, or if the evaluator reads its text, executes or
inspects that, runs it as a script, or is not seen to import it. `assay init` names the line. Should an
isolated evaluator read the stand-in's text in its own process after all, the run has no score.

The metric is `combined_score` or, where an OpenEvolve evaluator gives none, the mean of its numbers. It
always comes from `evaluate`, so that all scores are on one scale. A cascade is left switched off, since here
a try that misses a stage's bound has no score, whereas OpenEvolve goes on from it. Switch it on if the start
passes the bounds.

What the evaluator gives, and what that counts as:

- Zero, after a call to the program raised or never returned; or anything, after all calls did: no score.
- Zero, after it caught a time-out, a failed process or any `Exception`: no score (OpenEvolve).
- Zero, with `validity`, `valid` or `runs_successfully` at zero: no score (OpenEvolve).
- Zero or less, or no `combined_score`, with an `error` text or `timeout: True`: no score (OpenEvolve).
- `correct: false`: no score (ShinkaEvolve).
- Any other zero: a score.

The first needs isolation. The script then reads the file in `ASSAY_CALLS`, which has a `?` for each request
to the candidate, a `.` for each function that returned, and a `+` for each other answer. For the second it
adds a line to the evaluator's exception handlers, in memory. These tries are logged as `crash`.

The proposer is shown the metrics, the artifacts and the error texts, as in those tools, so an evaluator
should put no answers there. It never sees ShinkaEvolve's `private` metrics, or what the evaluator prints.
"""

import fnmatch
import itertools
import os
import re
from pathlib import Path

from assay.agents.edits import START, read_source
from assay.integrations.init.draft import TaskDraft, render, settle
from assay.integrations.init.evolve import openevolve, shinka
from assay.integrations.init.evolve.loading import needs_the_text
from assay.integrations.init.evolve.settings import ImportedSettings, key_notes
from assay.integrations.init.evolve.sources import EvaluatorSources
from assay.integrations.init.instructions import Instructed

EVALUATORS = ("evaluator.py", "evaluate.py", "eval.py", "eval*.py", "*evaluator*.py", "*_eval*.py")
PROGRAMS = (
    "initial_program.*",
    "init_program.*",
    "initial.*",
    "initial[_-]*",
    "init[_-]prog*",
    "seed_program.*",
)
NO_PROGRAM = re.compile(r"(?i).*\.(ya?ml|json|md|png|log|pyc|bak|orig|ipynb)|best_.*|assay[._].*|\..*|.*~")
EVALUATE = re.compile(
    r"(?m)^(?:(?:async )?def evaluate\s*\(\s*\w|evaluate\s*=|from \S+ +import .*\bevaluate\b)"
)


def imported(folder: Path) -> TaskDraft | None:
    names = sorted(path.name for path in folder.iterdir() if path.is_file() and path.name.isprintable())
    evaluators = {name: kind for name in _matching(names, EVALUATORS) if (kind := _kind(_text(folder, name)))}
    others = [name for name in names if name not in evaluators and not NO_PROGRAM.fullmatch(name)]
    marked = [name for name in others if re.search(rf"(?m)^\W*{START}", _text(folder, name))]
    programs = _matching(others, PROGRAMS) or marked
    if not evaluators:
        return None
    evaluator, peer = next(iter(evaluators.items()))
    if not programs and (peer == "ShinkaEvolve" or "program_path" in _text(folder, evaluator)):
        programs = _matching(others, ("program.*", "solution.*", "main.*"))
    if not programs and peer != "ShinkaEvolve":
        return None
    tool = shinka if peer == "ShinkaEvolve" else openevolve
    settings = tool.read(folder, names)
    program = settings.file("evo_config.init_program_path") or next(
        iter(sorted(programs, key=lambda name: name not in marked)), None
    )
    if program is None:
        return None
    evaluator = settings.file("job_config.eval_program_path") or evaluator
    theirs = EvaluatorSources(folder, program)
    ours = EvaluatorSources(folder, evaluator, but=program)
    script = _free_script_name(folder)
    draft = TaskDraft(peer, f"Improve {program}.", plateau=0)
    draft.command = f"python {script}"
    draft.search = {"strategy": "population"}
    draft.edit = [program, *(name for name in marked if name != program and name in theirs.trees)]
    values = tool.carry(settings, draft, ours)
    draft.scripts[script] = render(
        "evolve/score.py.jinja", peer=peer, program=program, evaluator=evaluator, **values
    )
    _divide(draft, settings, ours, theirs)
    draft.notes = [
        *_scoring(draft, ours, theirs),
        *draft.notes,
        *key_notes(draft.proposers),
        *settings.notes(),
    ]
    rivals = [name for name in (*programs, *evaluators) if name not in (*draft.edit, *ours.trees)]
    if rivals:
        draft.notes.insert(0, f"Took {program} and {evaluator}, and not {', '.join(rivals)}.")
    source = evaluator
    if peer == "OpenEvolve" and not any("combined_score" in text for text in ours.texts()):
        source = (
            f"the mean of all the numbers that {evaluator} returns, as in OpenEvolve, unless it gives one"
        )
    settle(draft, "metric", [Instructed("combined_score", source)])
    settle(draft, "direction", [Instructed("max", f"{peer}, which always maximises")])
    for paths in (draft.edit, draft.private, draft.ignore):
        paths[:] = (re.sub(r"([*?[\\])", r"\\\1", path) for path in paths)  # they are read as globs
    return draft


def _text(folder: Path, name: str) -> str:
    path = (folder / name).resolve()
    return (read_source(path.parent, path.name) or "").removeprefix("\ufeff")


def _matching(names: list[str], patterns: tuple[str, ...]) -> list[str]:
    found = (name for pattern in patterns for name in names if fnmatch.fnmatchcase(name.lower(), pattern))
    return list(dict.fromkeys(found))


def _kind(evaluator: str) -> str | None:
    if "--program_path" in evaluator and "--results_dir" in evaluator:
        return "ShinkaEvolve"
    if EVALUATE.search(evaluator):
        return "OpenEvolve"
    if "program_path" in evaluator and "results_dir" in evaluator:
        return "ShinkaEvolve"
    return None


def _free_script_name(folder: Path) -> str:
    names = (f"assay_score_{number}.py" if number > 1 else "assay_score.py" for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(folder / name))


def _divide(
    draft: TaskDraft, settings: ImportedSettings, ours: EvaluatorSources, theirs: EvaluatorSources
) -> None:
    """What only the evaluator uses may hold answers, and the other tool's own files may hold keys."""
    shared = {*draft.edit, *theirs.files()}
    own = [path for path in ours.files() if not any(_overlap(path, other) for other in shared)]
    results = [path for path in draft.ignore if (ours.folder / path).is_dir()]
    draft.private = [
        *draft.scripts,
        *(path for path in own if not any(_overlap(path, other) for other in results)),
    ]
    draft.ignore = [*results, *(name for name in settings.files if name not in {*shared, *own})]


def _overlap(one: str, other: str) -> bool:
    return Path(one).is_relative_to(other) or Path(other).is_relative_to(one)


def _scoring(draft: TaskDraft, ours: EvaluatorSources, theirs: EvaluatorSources) -> list[str]:
    program = theirs.first
    evaluator = ours.first
    cause = needs_the_text(ours, program) if program.endswith(".py") else f"{program} is not Python"
    if cause:
        notes = [
            f"Scoring is self-reported, since {cause}. The candidate runs in the evaluator's sandbox, "
            "where it could read the answers or forge its score."
        ]
    else:
        draft.isolate = [program]
        notes = [
            f"Scoring is isolated: {evaluator} gets a stand-in for {program}, whose functions run in another "
            f"sandbox. The candidate cannot read {', '.join(draft.private)}; add any other file that holds "
            "answers to `private`."
        ]
    if draft.isolate and (ours.imports("time") or ours.imports("timeit")):
        notes.append(
            "The evaluator's clock stands still while data is copied between the sandboxes. Each call still adds "
            "about 0.1 ms, and a result that is far larger than the arguments adds a part of its copying."
        )
    if evaluator not in draft.private:
        notes.append(f"{program} uses {evaluator}, so the candidate and the proposer can read that file.")
    place = ours.naming(program)
    if place:
        notes.append(
            f"{place} names {program}, which here is always the version being scored. If the evaluator "
            "compares with the original, point it at a copy under another name."
        )
    return notes
