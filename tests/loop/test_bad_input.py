"""Bad input gets exit status 2 and its cause, before anything is spent or recorded."""

import pytest

CASES = {
    "a misspelt key": ({"score": {"metrc": "score"}}, "did you mean `metric`"),
    "a misspelt table": ({"budgt": {"tries": 1}}, "did you mean `budget`"),
    "a missing key": ({"score": {"direction": None}}, "`score.direction` is required"),
    "a wrong type": ({"budget": {"tries": "many"}}, "`budget.tries`: should be a valid integer"),
    "a value for a table": ({"budget": 5}, "should be a table"),
    "a direction": ({"score": {"direction": "up"}}, "'max' or 'min'"),
    "a time": ({"score": {"timeout": "5 fortnights"}}, "cannot read '5 fortnights'"),
    "a guard": ({"score": {"guards": ["fast"]}}, "cannot read 'fast'"),
    "a guard on nothing": ({"score": {"guards": ["loss < 1"]}}, "printed no `loss`"),
    "a guard that the start breaks": ({"score": {"guards": ["score > 1"]}}, "broke the guard score > 1"),
    "a measure": ({"score": {"metric": "assay.joules"}}, "not assay.joules"),
    "two ways to score": ({"score": {"isolate": ["x.py"]}}, "keep one"),
    "a file to isolate": ({"score": {"run": None, "isolate": ["x"]}}, "x is not one"),
    "no end": ({"budget": {"tries": None}}, "nothing would end the run"),
    "too few runs": ({"budget": {"runs": 3}}, "raise it to"),
    "a missing editable file": ({"edit": ["x", "y"]}, "`edit` names y"),
    "a glob with no match": ({"edit": ["*.rs"]}, "matches no plain file"),
    "an edit outside": ({"edit": ["../x"]}, "outside the task's folder"),
    "an edit of the scorer": ({"edit": ["x", "*.sh"]}, "covers score.sh, which is part of the scorer"),
    "an edit of a lone scorer": ({"edit": ["*"], "score": {"run": None}}, "covers score.sh"),
    "an edit of a private file": ({"edit": ["x", "**/key"], "private": ["labels"]}, "covers labels/key"),
    "an edit of the holdout": ({"edit": ["labels/"], "holdout": {"files": ["labels"]}}, "`holdout.files`"),
    "a missing private file": ({"private": ["lables/"]}, "`private` names lables"),
    "a missing holdout": ({"holdout": {"private": ["final/"]}}, "`holdout.private` names final"),
    "a missing baseline": ({"baselines": {"plain": "nowhere"}}, "`baselines.plain`"),
    "a baseline of other files": ({"baselines": {"plain": "labels"}}, "stands in for"),
    "a missing path to read": ({"sandbox": {"read": ["~/no-such-data"]}}, "no-such-data"),
    "a value among the variables": ({"sandbox": {"env": ["A=1"]}}, "names alone"),
    "a failing set-up": ({"score": {"setup": "echo broken; false"}}, "`score.setup` exited with status 1"),
    "a failing build": ({"score": {"build": "no-such-compiler"}}, "A program is missing"),
    "a failing check": ({"score": {"check": "false"}}, "`score.check` exited"),
    "a failing scorer": ({"score": {"command": "cat absent"}}, "absent: No such file"),
    "a slow scorer": ({"score": {"command": "sleep 9", "timeout": "200ms"}}, "timed out"),
    "another metric": ({"score": {"metric": "acc"}}, "printed no `acc`"),
    "no number": ({"score": {"command": "echo score: nan"}}, "is nan"),
    "nothing to tune": ({"proposer": None}, "no numeric setting"),
    "two proposers": ({"proposer": {"agent": "claude"}}, "keep one"),
    "no key": ({"proposer": {"command": None, "model": "openai:gpt-5"}}, "OPENAI_API_KEY is not set"),
}


@pytest.fixture
def sound(project):
    return project.number().write({"labels/key": "1"}).tries("echo 2 >x")


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_a_faulty_task(sound, case):
    changes, cause = CASES[case]
    assert cause in sound.task(**changes).refused()
    assert "nothing has been" in sound.refused("status")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"edit = [", "not valid TOML"),
        ("goal = 'x'".encode("utf-16"), "not UTF-8"),
        (b"a = " + b"[" * 5000, "nested too deeply"),
        (b"#" * 2_000_000, "larger than the limit"),
    ],
    ids=["syntax", "encoding", "nesting", "size"],
)
def test_an_unreadable_task(project, content, cause):
    (project.folder / "assay.toml").write_bytes(content)
    assert cause in project.refused()


def test_a_task_as_people_save_and_type_it(sound):
    sound.task(edit="./x", score={"direction": "Maximize", "timeout": "1 min 30 s", "guards": "score<9"})
    task = sound.folder / "assay.toml"
    task.write_bytes(b"\xef\xbb\xbf" + task.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert sound.run()["best"] == {"try": 1, "score": 2}
    assert sound.events("session")[0]["task"]["score"]["timeout"] == 90


def test_a_fixed_start_is_the_start(sound):
    sound.write({"x": "oops\n"}).refused()
    assert sound.write({"x": "0\n"}).run()["start"]["score"] == 0


def test_a_private_link_to_an_open_file(sound):
    (sound.folder / "answers").symlink_to("labels/key")
    assert "list both" in sound.task(private=["answers"]).refused()


def test_a_key_in_an_editable_file(sound):
    assert "holds a key" in sound.write({"x": "hf_" + "aB3" * 12}).refused()


@pytest.mark.parametrize("command", ["status", "log", "diff", "holdout", "apply", "report", "run", "doctor"])
def test_an_empty_folder(project, command):
    assert str(project.folder) in project.refused(command)
    assert not list(project.folder.iterdir())


def test_doctor_still_reports_on_the_scorer_where_there_is_nothing_to_tune(sound):
    said = " ".join(sound.task(proposer=None).assay("doctor", code=1).out.split())
    assert "The start scores score 1" in said and "no numeric setting" in said and "`assay try`" in said


def test_an_unknown_sandbox_or_try(sound):
    assert "no sandbox 'jail'" in sound.refused("run", "--sandbox", "jail")
    sound.run()
    assert "no try 7" in sound.refused("diff", "--try", 7)
    assert "no [holdout]" in sound.refused("holdout")
