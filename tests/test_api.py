"""The public functions, for those who drive or read a loop from Python."""

import json
import pickle

import pytest

import assay


def test_results_are_dicts_with_attributes(project):
    status = assay.run(project.number().tries("echo 2 >x", "true").task(budget={"runs": 20}).folder)
    assert status == project.status() == json.loads(json.dumps(status)) == pickle.loads(pickle.dumps(status))
    assert (status.best.number, status.gain.established) == (1, True)
    assert not hasattr(status, "bset")
    assert assay.log(project.folder) == project.log()
    assert assay.log(project.folder)[2].status == "skipped"
    assert assay.diff(project.folder) == assay.diff(project.folder, try_number=1) == project.assay("diff").out


def test_ask_and_tell(project):
    project.number().task(budget={"tries": 3, "runs": 30})
    rows = []
    with assay.open_loop(project.folder) as loop:
        while asked := loop.ask():
            assert "Raise `score`" in asked.brief
            for path in ("score.sh", "../x"):
                with pytest.raises(assay.BadInput, match="not under `edit`"):
                    loop.tell(asked, {path: "echo score: 9"})
            step = -2 if asked.number == 2 else 3
            rows.append(loop.tell(asked, {"x": str(int(asked.files["x"]) + step)}, f"by {step}"))
            with pytest.raises(assay.BadInput, match="told already"):
                loop.tell(asked, {})
    assert [(row.parent, row.metrics["score"]) for row in rows] == [(0, 4), (1, 2), (1, 7)]
    status = assay.status(project.folder)
    assert (status.stop_reason, status.gain.estimate, status.proposer_isolated) == ("tries", 6, False)
    assert (project.folder / "x").read_text() == "1\n"


def test_leaving_early_confirms_what_there_is(project):
    with assay.open_loop(project.number().task(budget={"runs": 20}).folder) as loop:
        loop.tell(loop.ask(), {"x": "2"})
    status = assay.status(project.folder)
    assert (status.stop_reason, status.gain.established) == ("finished", True)
