"""The tasks that `assay init` drafts for ordinary projects. `test_results.py` runs those for benchmark tools."""

import tomllib

import pytest

from assay.loop.task.folder import globs

LIBRARY = {
    "setup.py": "from setuptools import setup\nsetup()\n",
    "conftest.py": "",
    "marks/__init__.py": "",
    "marks/inline/rules.py": "",
    "marks/tests/test_inner.py": "def test_it(): ...",
    "marks/benchmark.py": "",
    "docs/conf.py": "",
    "bin/release.py": "print('released')",
    "tests/test_marks.py": "def test_it(): ...",
}
SUITE = {"bench/bench_parse.py": "def test_parse(benchmark):\n    benchmark(int)\n"}
TRAINER = {
    "train.py": "import model, metrics\nopen('conf/small.yaml')\nprint(f'Epoch {1} | val acc: {0.5:.2%}')\n",
    "model.py": "",
    "metrics.py": "",
    "plot.py": "",
    "conf/small.yaml": "",
}


def draft(project, files, *options):
    project.write(files).assay("init", *options)
    return tomllib.loads((project.folder / "assay.toml").read_text())


def editable(task, files):
    return set(globs(task["edit"]).match_files(files))


def test_a_library_is_scored_by_its_benchmarks_and_only_its_source_is_editable(project):
    task = draft(project, LIBRARY | SUITE)
    assert task["score"]["command"].endswith("bench/bench_parse.py")
    assert (task["score"]["metric"], task["score"]["direction"]) == ("seconds", "min")
    assert task["score"]["check"] == "python -m pytest -q -x marks tests"
    assert editable(task, [*LIBRARY, *SUITE, "sitecustomize.py"]) == {
        "marks/__init__.py",
        "marks/inline/rules.py",
    }


def test_without_a_scorer_none_is_made_up(project):
    score = draft(project, LIBRARY)["score"]
    assert (score["command"], score["metric"], score["direction"]) == ("", "", "")
    assert "fill in `command`" in project.refused("doctor")


def test_a_trainer_may_change_what_it_imports_but_not_its_metrics(project):
    task = draft(project, TRAINER)
    assert editable(task, TRAINER) == {"train.py", "model.py", "conf/small.yaml"}
    assert [task["score"][key] for key in ("command", "metric", "direction")] == [
        "python train.py",
        "val acc",
        "max",
    ]


@pytest.mark.parametrize(
    "prints",
    [
        "print('loss: %.3f' % 1); print('acc: {:.2f}'.format(1))",
        "print('parameters:', 1000)",
        "print('neg_loss =', 1)",
        "report(loss)",
    ],
)
def test_an_unclear_metric_is_left_to_the_user(project, prints):
    score = draft(project, {"train.py": prints})["score"]
    assert (score["metric"], score["direction"]) == ("", "")


@pytest.mark.parametrize(
    ("evaluator", "run", "command"),
    [
        ("import train\nprint('accuracy:', train.fit())", None, "python evaluate.py"),
        ("print('accuracy:', load('model.pt'))", None, "python train.py && python evaluate.py"),
        ("print('accuracy:', read('$ASSAY_OUT'))", "python train.py", "python evaluate.py"),
    ],
)
def test_an_evaluator_is_the_scorer_and_is_not_editable(project, evaluator, run, command):
    task = draft(project, {"train.py": "def fit(): ...", "evaluate.py": evaluator})
    assert (task["score"].get("run"), task["score"]["command"], task["edit"]) == (run, command, ["train.py"])


def test_of_several_trainers_the_user_names_one_and_no_edit_of_theirs_is_lost(project):
    script = "import net\nnet.loss.backward()\n"
    files = {"net/__init__.py": "", "examples/a/fit.py": script, "examples/b/fit.py": script}
    assert "could be examples/a/fit.py" in project.write(files).assay("init").out
    task = draft(project, {}, "--command", "python examples/b/fit.py --fast", "--metric", "val_loss")
    assert task["score"]["command"] == "PYTHONPATH=. python examples/b/fit.py --fast"
    assert (editable(task, files), task["score"]["direction"]) == (
        {"net/__init__.py", "examples/b/fit.py"},
        "min",
    )
    assert "exists already" in project.refused("init", "--command", "python examples/a/fit.py")


def test_missing_packages_get_a_setup_and_data_elsewhere_is_shown(project, home):
    for name in ("data/corpus", ".ssh/data"):
        (home / name).mkdir(parents=True)
    script = "import not_installed_anywhere\nopen('~/data/corpus', '~/data/gone', '~/.ssh/data', '/')\n"
    task = draft(project, {"train.py": script, "requirements.txt": "", "wandb/old.log": ""})
    assert task["score"]["setup"] == "python3 -m venv .venv && pip install --requirement=requirements.txt"
    assert (task["sandbox"]["read"], task["ignore"]) == (["~/data/corpus"], ["wandb/"])


def test_it_runs_none_of_the_projects_code(project, monkeypatch):
    trap = f"open({str(project.folder / 'ran')!r}, 'w')\n"
    monkeypatch.chdir(project.folder)
    draft(
        project,
        {"train.py": f"import helper\n{trap}", "helper.py": trap, "sitecustomize.py": trap, "setup.py": trap},
    )
    assert not (project.folder / "ran").exists()


def test_a_rust_crate(project):
    files = {
        "Cargo.toml": "",
        "build.rs": "",
        "src/lib.rs": "",
        "tests/it.rs": "",
        "benches/parse.rs": "criterion_main!(b);",
    }
    task = draft(project, files)
    assert editable(task, files) == {"src/lib.rs"}
    assert task["score"]["build"] == "cargo bench --bench parse --no-run"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["train it.py", "train'$(x)\".py", "train[1]\\1.py"])
def test_odd_names_stay_names(project, name):
    project.write({name: "RATE = 0.5\nprint('accuracy:', RATE)\n"}).assay("init")
    assert project.assay("doctor", "--json").json["ok"]


@pytest.mark.slow
def test_the_setup_that_init_drafts_installs_into_the_environment_that_it_makes(project):
    setup = "python3 -m venv .venv && command -v pip | grep -q task/.venv/bin/pip"
    assert project.number().task(score={"setup": setup}).tries("echo 2 >x").run()["keeps"] == 1
