"""What a proposer finds in ASSAY_HISTORY, and what it does not."""

import shutil

import pytest

LOOK = 'cd "$ASSAY_HISTORY"; grep -r "" .'


def seen(project, *edits):
    project.tries(*edits, LOOK).run()
    return project.printed(len(edits) + 1)


@pytest.mark.slow
def test_it_has_each_try_with_its_diff_scores_and_logs(project, backend):
    project.number(noise=0.01).task(
        score={"run": "echo epoch $(cat x); cp x $ASSAY_OUT", "check": "echo tested; test -s x"}
    )
    project.tries("echo 5 >x; echo five", "echo 2 >x; echo two", ": >x", LOOK).run("--sandbox", backend)
    text = project.printed(4)
    rows = [line.split(":", 1)[1].split() for line in text.splitlines() if line.startswith("./index.txt")]
    assert [row[:3] for row in rows[2:]] == [
        ["0", "-", "start"],
        ["1", "0", "keep"],
        ["2", "1", "discard"],
        ["3", "1", "invalid"],
    ]
    assert float(rows[3][3]) == pytest.approx(5, abs=0.1)
    for line in (
        "2/diff.patch:-5",
        "2/diff.patch:+2",
        "2/run.log:epoch 2",
        "3/check.log:tested",
        "1/summary.txt:noise: 0.0",
    ):
        assert f"./tries/{line}" in text


def test_it_is_read_only_and_opens_nothing_else(project, backend):
    pry = (
        "echo x >>$ASSAY_HISTORY/index.txt || echo closed; cat $ASSAY_HISTORY/../ledger.sqlite || echo hidden"
    )
    project.number().tries("echo 2 >x", pry).run("--sandbox", backend)
    assert project.printed(2).startswith("closed\nhidden")


SCORERS = {
    "two steps": {"run": "cp x.py $ASSAY_OUT", "command": "cat labels; echo score: 1"},
    "one command": {"command": "cat labels; echo score: 1"},
    "calls": {
        "isolate": ["x.py"],
        "command": "python -c \"import x; x.show(open('labels').read()); print('score: 1')\"",
    },
}


@pytest.mark.parametrize("way", SCORERS)
def test_nothing_private_gets_in(project, way):
    project.write({"x.py": "def show(text):\n    print(text, flush=True)\n", "labels": "the-answers\n"})
    project.task(
        edit=["x.py"], private=["labels"], score=SCORERS[way] | {"metric": "score", "direction": "max"}
    )
    text = seen(project, "echo '# more' >>x.py")
    assert "+# more" in text and "the-answers" not in text
    assert "the-answers" in project.assay("log", "--try", 1).out


def test_what_was_printed_beside_private_files_stays_out_when_there_are_none_any_more(project):
    project.write({"x": "1", "labels": "the-answers\n"})
    project.task(
        edit=["x"],
        private=["labels"],
        score={"command": "cat labels; echo score: $(cat x)", "metric": "score", "direction": "max"},
    )
    project.tries("echo 2 >x").run()
    shutil.rmtree(project.folder / ".assay/history")
    (project.folder / "labels").write_text("open\n")
    text = seen(project.task(private=None), "echo 2 >x")
    assert "command.log:open" in text and "the-answers" not in text


@pytest.mark.slow
def test_the_holdout_stays_out(project):
    project.number().write({"test/y": "held-out\n"})
    project.task(
        holdout={"files": ["test"]},
        score={"run": "cat test/y; cp x $ASSAY_OUT; [ $ASSAY_SPLIT = dev ] || grep -q held test/y"},
    )
    project.tries("echo 2 >x").run()
    project.assay("holdout")
    assert "held-out" not in seen(project, "echo 2 >x")


def test_doctor_leaves_it_alone_and_a_new_job_empties_it(project):
    project.number().tries("echo 2 >x; echo the first job", "true").run()
    project.assay("doctor")
    assert "the first job" in (project.folder / ".assay/history/index.txt").read_text()
    project.tries(LOOK).run("--new", code=1)
    assert "the start" in project.printed(1) and "the first job" not in project.printed(1)


def test_a_try_writes_only_what_is_new(project):
    project.number().task(proposer={"command": "echo 0.$ASSAY_TRY >x"}, budget={"tries": 4}).run()
    old = project.folder / ".assay/history/tries/2/summary.txt"
    old.write_text("untouched")
    project.task(budget={"tries": 8}).run()
    assert old.read_text() == "untouched"
    assert len((project.folder / ".assay/history/index.txt").read_text().splitlines()) == 2 + 8


def test_the_brief_says_what_is_noise(project):
    project.number(noise=1).tries("cat $ASSAY_BRIEF; echo 2 >x").run()
    assert "Two runs of the same files often differ by up to" in project.printed(1)
