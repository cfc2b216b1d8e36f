"""What `assay init` makes of autoresearch's forks and of pi-autoresearch projects."""

import json
import tomllib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from assay.integrations.init import recognise
from assay.loop.task.folder import TaskFolder
from assay.loop.task.spec import load_task

FORK = {"prepare.py": "TIME_BUDGET = 2 * 60\n", "train.py": 'print(f"val_f1: {0.5}")\nprint("seconds: 1")\n'}
MEASURE = "echo METRIC steps=1\necho METRIC size_kb=2\n"
PRIMARY = "## Metrics\n- **Primary**: steps (count, lower is better)\n"


def init(project, files, *arguments):
    said = " ".join(project.write(files).assay("init", *arguments).out.split())
    return tomllib.loads((project.folder / "assay.toml").read_text()), said


def aim(task):
    return task["score"].get("metric", ""), task["score"].get("direction", "")


def config(metric, direction):
    return json.dumps({"type": "config", "metricName": metric, "bestDirection": direction}) + "\n"


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("**The goal is simple: get the highest val_f1.**", ("val_f1", "max")),
        ("Goal: minimise `seconds`.\n\n```\ngrep '^val_f1:\\|^seconds:' run.log\n```", ("seconds", "min")),
        ("Read it with `grep '^val_f1:' run.log`.\n\nHigher is better.", ("val_f1", "max")),
        ("`grep '^val_f1:' run.log`\n\n8. If val_f1 improved (higher), keep it", ("val_f1", "max")),
        ("```\ncommit\tval_f1\tstatus\tdescription\n```", ("val_f1", "")),
        ("`grep '^val_f1:' run.log`. Report val_f1 and peak_mb (lower is better).", ("val_f1", "")),
        ("Goal: the highest val_f1.\n\n8. If val_f1 improved (lower), keep it", ("val_f1", "")),
        ("Goal: the highest val_f1.\n\n`grep '^seconds:' run.log`", ("", "")),
        ("The goal: get the lowest val_bpb.\n\n`grep '^val_bpb:' run.log`", ("", "")),
        ("Make it good.", ("", "")),
    ],
)
def test_a_forks_metric_and_direction_are_read_or_asked_for(project, program, expected):
    task, said = init(project, FORK | {"program.md": program})
    assert aim(task) == expected
    for key, value in zip(("metric", "direction"), expected, strict=True):
        assert (f"The {key} is {value}, from program.md:" if value else f"Fill in `{key}`") in said
    assert "bits per byte" not in task["goal"]
    assert task["score"]["guards"] == ["assay.seconds <= 240"]


@pytest.mark.parametrize(("program", "expected"), [("Go.", ("val_bpb", "min")), ("Goal: speed.", ("", ""))])
def test_the_original_metric_stands_unless_there_is_another_goal(project, program, expected):
    task, _ = init(project, FORK | {"program.md": program, "train.py": "print('val_bpb: 1')"})
    assert aim(task) == expected


def test_a_fork_may_edit_one_file_and_run_another(project):
    program = """
        - `evaluate.py` - fixed harness, which imports `model.py`. Do not modify.
        - `model.py` - the file you modify.

        **What you CANNOT do:**
        - Modify `data.py`.

        Get the lowest error: that is the goal.
        ```
        uv run evaluate.py \\
            --size 3 > run.log 2>&1
        ```
        """
    files = {"program.md": program, "evaluate.py": "print('error:', 1)", "model.py": "", "data.py": ""}
    task, _ = init(project, files)
    assert (task["edit"], task["score"]["command"]) == (["model.py"], "python evaluate.py --size 3")
    assert aim(task) == ("error", "min")
    assert "guards" not in task["score"]


def test_another_program_md_is_no_loop(project):
    project.write({"program.md": "# Programme\n\n9:00 Welcome\n", "train.py": ""})
    assert recognise(project.folder).kind == "plain"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"autoresearch.md": PRIMARY}, ("steps", "min")),
        ({"autoresearch.md": "- **Primary**: `steps` (a second,\n  higher is better)"}, ("steps", "max")),
        ({"autoresearch.md": "- Primary: steps\n- Secondary: size_kb (lower is better)"}, ("steps", "")),
        ({"autoresearch.md": "- Primary: wall time (lower is better)"}, ("", "")),
        ({"autoresearch.jsonl": config("steps", "lower") + config("size_kb", "higher")}, ("size_kb", "max")),
        ({"autoresearch.md": PRIMARY, "autoresearch.jsonl": config("gone", "higher")}, ("steps", "min")),
        ({"autoresearch.md": PRIMARY, "autoresearch.jsonl": config("steps", "higher")}, ("steps", "")),
        ({"autoresearch.md": PRIMARY, "autoresearch.jsonl": config("size_kb", "lower")}, ("", "")),
        ({"autoresearch.sh": "# Primary metric: size_kb (lower is better)\n" + MEASURE}, ("size_kb", "min")),
        ({"autoresearch.sh": "echo METRIC steps=1"}, ("steps", "")),
        ({"autoresearch.md": PRIMARY, ".auto/measure.sh": "sh other.sh"}, ("", "")),
        ({}, ("", "")),
    ],
)
def test_a_pi_projects_metric_and_direction_are_read_or_asked_for(project, files, expected):
    task, said = init(project, {"autoresearch.sh": MEASURE} | files)
    assert aim(task) == expected
    assert ("Fill in `direction`" in said) == (not expected[1])


def test_a_pi_project_with_no_script_asks_for_the_command(project):
    log = '{"type": "config", "metric_name": "ms", "direction": "lower"}'
    task, said = init(project, {"autoresearch.jsonl": log})
    assert (aim(task), task["score"].get("command", "")) == (("ms", "min"), "")
    assert "Fill in `command`" in said


def test_nothing_that_judges_or_records_is_editable(project):
    scope = """
        ## Files in Scope
        - `route.py` - the planner, which uses `helper.py`. Do not change the API.
        - `pkg/**`, `.auto/*` and `autoresearch.md`
        - `autoresearch.sh`, `autoresearch.checks.sh`, `NOTES.md`, `package.json`, `tests/`, `tools/*.py`

        | `eval.rs` | the interpreter |

        ## Off Limits
        - `pkg/fixed.py`
        - The signatures in `route.py`
        """
    names = """route.py helper.py pkg/a.py pkg/deep/b.py pkg/fixed.py pkg/a_test.py pkg/run_verifier.py NOTES.md
        package.json .auto/ideas.md tests/one.py tools/benchmark.py tools/lib.py src/eval.rs"""
    files = dict.fromkeys(names.split(), "") | {
        "autoresearch.md": PRIMARY + scope.replace("        ", ""),
        "autoresearch.sh": MEASURE,
        "autoresearch.checks.sh": "python -m pkg.run_verifier && npm test",
        "tools/timer.py": "print(f'METRIC steps={1}')",
    }
    task, said = init(project, files)
    assert task["edit"] == ["route.py", "pkg/a.py", "pkg/deep/", "tools/lib.py", "src/eval.rs"]
    assert "Left out of `edit`" in said
    TaskFolder(project.folder, load_task(project.folder))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--metric", "size_kb", "--direction", "max"], ("size_kb", "max")),
        (["--metric", "size_kb"], ("size_kb", "")),
        (["--metric", "steps"], ("steps", "min")),
        (["--direction", "max"], ("steps", "max")),
    ],
)
def test_the_user_overrules_the_files(project, arguments, expected):
    task, said = init(project, {"autoresearch.sh": MEASURE, "autoresearch.md": PRIMARY}, *arguments)
    assert aim(task) == expected
    assert (said.count("The metric "), said.count("The direction ")) == (1, 1)
    assert "exists already" in project.refused("init", "--skill", *arguments)


WORDS = [
    "`",
    "**",
    "\n",
    "\n- ",
    "\n## Files in Scope\n",
    "```",
    "train.py",
    "*",
    "/",
    ".",
    "!",
    " ",
    "\\",
    "é",
]
WORDS += ["Primary: ", "val_f1", "goal: highest ", "python ", " > run.log", "grep '^", "'", "x" * 300, "./"]


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(WORDS), max_size=25).map("".join))
def test_any_instructions_give_a_draft_that_stays_in_its_folder(project, text):
    project.write(FORK | {"program.md": text, "pi/autoresearch.md": text, "pi/autoresearch.sh": MEASURE})
    assert set(recognise(project.folder).edit) <= {"train.py", "*train.py", "train.py*", "*train.py*"}
    assert recognise(project.folder / "pi").edit == []
