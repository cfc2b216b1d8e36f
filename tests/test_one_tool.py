"""What the four jobs do alike, and the mistakes that a newcomer makes between them."""

import itertools
import shutil
import signal

import pytest
from click.testing import CliRunner
from support import ROOT

import assay
from assay.cli import app, execute
from assay.cli.batch import show_status
from assay.core.ledger.store import COMMANDS
from assay.jobs import FILES


@pytest.fixture
def typed(capsys):
    def run(*words):
        with pytest.raises(SystemExit) as ended:
            execute(list(map(str, words)))
        return ended.value.code or 0, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(("meant", "held"), list(itertools.permutations(FILES, 2)))
def test_another_jobs_command_names_the_right_one(typed, tmp_path, meant, held):
    (tmp_path / FILES[held]).touch()
    code, said = typed(*COMMANDS[meant].split()[1:], tmp_path)
    assert code == 2 and f"`{COMMANDS[held]} {tmp_path}`" in said
    assert [path.name for path in tmp_path.iterdir()] == [FILES[held]]


@pytest.mark.parametrize("command", ["init", "doctor", "log", "holdout", "apply", "shadow form"])
def test_nothing_is_written_beside_an_audit(typed, tmp_path, monkeypatch, command):
    (tmp_path / "audit.toml").touch()
    monkeypatch.chdir(tmp_path)
    assert "`assay audit run` runs it" in typed(*command.split())[1]
    assert "is for loops" in typed("export", "--format", "autoresearch")[1]
    with pytest.raises(assay.BadInput, match="describes an audit"):
        assay.apply()
    assert len(list(tmp_path.iterdir())) == 1


def test_audits_below_a_loop_are_still_found(typed, tmp_path):
    (tmp_path / "assay.toml").touch()
    shutil.copytree(ROOT / "examples/audit", tmp_path / "paper", ignore=shutil.ignore_patterns(".assay"))
    code, said = typed("audit", "rank", tmp_path)
    assert code == 0 and "paper: up to" in said
    assert "is a file; name the folder" in typed("run", tmp_path / "assay.toml")[1]


def test_a_shell_completes_a_sandbox():
    asked = {"_ASSAY_COMPLETE": "bash_complete", "COMP_WORDS": "assay run --sandbox b", "COMP_CWORD": "3"}
    assert CliRunner().invoke(app, prog_name="assay", env=asked).output == "plain,bubblewrap\n"


def test_a_benchmark_run_ends_with_a_report_that_holds_the_transcript(typed, tmp_path):
    (tmp_path / "bench.toml").write_text(
        f'benchmark = "replicationbench"\ntasks = "{ROOT}/examples/bench/replicationbench/tasks"\n'
        "agent.command = \"echo '<b>'$((6 * 7))\"\n"
    )
    report = tmp_path / ".assay/report.html"
    assert f"Report: {report}" in typed("bench", "run", tmp_path)[1]
    assert "&lt;b&gt;42" in report.read_text()


def test_a_study_says_what_was_not_enforced(typed, tmp_path):
    (tmp_path / "original.md").write_text(
        "The original says something else, and says it at some length. " * 5
    )
    (tmp_path / "study.toml").write_text(
        'question = "Why?"\npositions = []\noriginal.files = "original.md"\nbudget.time = "1m"\n'
        'arms.idle.command = "true"\n'
    )
    said = typed("shadow", "run", tmp_path, "--sandbox", "none")[1]
    assert "1 of 1 run ended" in said and "Not enforced: files" in said and "Report: " in said


def test_doctor_warns_of_a_check_that_refuses_the_rehearsed_try(project):
    project.number().tries("echo 2 >x").task(score={"check": "grep -qx 1 x || { echo pinned; false; }"})
    said = project.assay("doctor").out
    assert "would get no score, as `score.check`" in said and "| pinned" in said


def test_the_start_has_no_interval_against_itself_on_the_holdout(project):
    project.number(noise=0.01).write({"later": "7\n"}).tries("echo -5 >x").task(holdout={"files": ["later"]})
    project.write({"plain/x": "3\n"}).task(baselines={"plain": "plain"}).run()
    [row] = (line for line in project.assay("holdout").out.splitlines() if line.startswith("Holdout"))
    assert row.split()[-1] == "0"


def test_an_audits_hint_names_the_audits_own_key(typed, tmp_path):
    shutil.copytree(ROOT / "examples/audit", audit := tmp_path / "a", ignore=shutil.ignore_patterns(".assay"))
    (audit / "audit.toml").write_text(
        'paper = "paper.tex"\nclaims = "claims.txt"\nsetup = "no-such-program"\n'
    )
    assert "install it in `setup`" in typed("audit", "run", audit)[1]


def test_an_interrupted_audit_does_not_ask_for_approval(capsys):
    audit = {"claims": [], "unenforced": [], "folder": ".", "logbook": "staged", "published": []}
    for state in ("interrupted", "stopped"):
        show_status({"verdicts": {}, "points": 0, "flags": [], "audits": [audit | {"state": state}]})
        assert ("assay audit approve" in capsys.readouterr().out) == (state == "stopped")


@pytest.mark.parametrize("command", ["status", "report", "audit status"])
def test_ctrl_c_is_no_failed_check(typed, monkeypatch, command):
    monkeypatch.setattr("assay.jobs.kind_of", lambda _: signal.default_int_handler(signal.SIGINT, None))
    assert typed(*command.split())[0] == 130


def test_a_report_to_a_missing_folder_is_bad_input(project):
    project.number().tries("echo 2 >x").task()
    project.run()
    assert "choose another place for --out" in project.refused(
        "report", "--out", project.folder / "no/r.html"
    )


def test_workers_are_not_ignored_for_a_study(tmp_path):
    (tmp_path / "study.toml").touch()
    with pytest.raises(assay.BadInput, match="takes its `workers` from"):
        assay.run(tmp_path, workers=2)
