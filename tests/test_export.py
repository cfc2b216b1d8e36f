"""Taking a job elsewhere: tables, a git branch, schemas, completion and the public functions."""

import csv
import json
import os
import subprocess
import tomllib

import jsonschema
import pytest
from click.testing import CliRunner
from support import ROOT, git

import assay
from assay.cli import app
from assay.cli.tooling import SHAPES
from assay.text.sheets import as_csv

FORMULA = '=HYPERLINK("x");@SUM(1)\t"é'


@pytest.fixture
def loop(project):
    project.number().write({"formula": FORMULA})
    return project.tries(
        "echo 3 >x; cat formula", "echo -2 >x; echo worse", "echo x >x", "echo 9 >x; echo nine"
    )


def test_tables_are_the_same_as_json_and_as_csv_and_hold_no_formula(loop, tmp_path):
    loop.run()
    tables = loop.assay("export").json
    assert [row["status"] for row in tables["tries"]] == ["start", "keep", "discard", "crash", "keep"]
    assert (tables["result"][0]["gain.estimate"], len(tables["runs"])) == (8, loop.status()["runs"])
    loop.assay("export", "--format", "CSV", "--out", tmp_path / "out")
    with open(tmp_path / "out/tries.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert (
        rows[1]["description"] == "'" + tables["tries"][1]["description"]
        and rows[2]["metrics.score"] == "-2.0"
    )
    assert "exists already" in loop.refused("export", "--format", "csv", "--out", tmp_path / "out")


@pytest.mark.parametrize("text", ["=1", "+1", "-1", "@a", "\t=1", "\r=1", " =1", "\uff1d1", '"=1'])
def test_no_text_starts_a_formula(text):
    header, row = csv.reader(as_csv([{text: text}]).decode("utf-8-sig").splitlines(keepends=True))
    assert header[0][0] == row[0][0] == "'"


def test_autoresearchs_log_is_read_back_by_recheck(loop, tmp_path):
    loop.run()
    log = tmp_path / "results.tsv"
    loop.assay("export", "--format", "autoresearch", "--out", log)
    header, *rows = (line.split("\t") for line in log.read_text().splitlines())
    assert header == ["commit", "score", "memory_gb", "status", "description"]
    assert [(float(row[1]), row[3]) for row in rows] == [
        (1, "keep"),
        (3, "keep"),
        (-2, "discard"),
        (0, "crash"),
        (9, "keep"),
    ]
    checked = json.loads(CliRunner().invoke(app, ["recheck", str(log), "--noise", "3", "--json"]).stdout)
    assert (checked["keeps"], checked["within_noise"]) == (2, 1)


@pytest.mark.slow
def test_a_keep_that_lost_its_place_on_a_new_scorer_version_is_exported_as_a_discard(project, tmp_path):
    project.number().tries("echo 3 >x").run()
    assert project.task(score={"direction": "min"}).run()["best"]["try"] == 0
    log = tmp_path / "results.tsv"
    project.assay("export", "--format", "autoresearch", "--out", log)
    assert [line.split("\t")[3] for line in log.read_text().splitlines()[1:]] == ["keep", "discard"]


def test_a_branch_from_an_applied_best_holds_no_file_before_the_try_that_made_it(project):
    project.number().task(edit=["x", "*.new"]).tries("echo 3 >x", "echo 9 >x; echo y >y.new").run()
    project.assay("apply")
    repo = project.folder
    git(repo, "init", "-q", "-b", "main")
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Applied")
    project.assay("export", "--format", "git", "--out", "best")
    held = [git(repo, "ls-tree", "--name-only", f"best~{back}", "y.new") for back in (2, 1, 0)]
    assert held == ["", "", "y.new"]


def test_a_branch_has_a_commit_for_each_keep_and_nothing_else_changes(loop):
    loop.run()
    assert "no git repository" in loop.refused("export", "--format", "git", "--out", "best")
    repo = loop.folder.parent
    git(repo, "init", "-q", "-b", "main")
    (loop.folder / "x").write_text("older\n")
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Mine")
    (loop.folder / "formula").write_text("unsaved work")
    before = git(repo, "status", "--short", "--branch")
    loop.assay("export", "--format", "git", "--out", "assay/best")
    subjects = git(repo, "log", "--format=%s", "assay/best").splitlines()
    assert [subject[:9] for subject in subjects] == ["Try 4: ni", "Try 1: =H", "The start", "Mine"]
    assert (
        git(repo, "diff", "--name-only", "main", "assay/best") == "task/x"
        and git(repo, "show", "assay/best:task/x") == "9"
    )
    assert git(repo, "status", "--short", "--branch") == before and git(repo, "fsck", "--strict") == ""
    for name in ("assay/best", "assay", "main/x", "a..b", "-x"):
        loop.refused("export", "--format", "git", f"--out={name}")


@pytest.mark.slow
def test_the_public_functions(loop, tmp_path):
    status = assay.run(str(loop.folder), seed=1)
    assert status == assay.status(loop.folder) == loop.status() and status["gain"]["estimate"] == 8
    assert "Try 4 improves" in assay.report(loop.folder) and len(assay.export(loop.folder)["tries"]) == 5
    assert assay.apply(loop.folder) == ["x"] and (loop.folder / "x").read_text() == "9\n"
    for call in (
        lambda: assay.holdout(loop.folder),
        lambda: assay.status(tmp_path),
        lambda: assay.run(loop.folder, workers=0),
    ):
        with pytest.raises(assay.BadInput):
            call()


@pytest.mark.parametrize("name", SHAPES)
def test_each_schema_accepts_the_examples_and_refuses_a_typo(name):
    validator = jsonschema.Draft202012Validator(json.loads(CliRunner().invoke(app, ["schema", name]).stdout))
    tables = [
        tomllib.loads(path.read_text())
        for path in (ROOT / "examples").rglob(name)
        if ".assay" not in path.parts
    ]
    assert tables
    for table in tables:
        validator.validate(table)
        assert not validator.is_valid(table | {"no_such_key": 1})


def test_bash_completes_commands():
    script = (
        'eval "$(assay completion bash)"; COMP_WORDS=(assay audit re); COMP_CWORD=2; _assay_completion assay'
    )
    shown = subprocess.check_output(
        ["bash", "-c", script + '; echo "${COMPREPLY[@]}"'], text=True, env=os.environ
    )
    assert shown.split() == ["report", "retract"]
