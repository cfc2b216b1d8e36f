"""A package outside Assay adds an agent, a sandbox and a strategy."""

import json
import os
import subprocess
import sys

import pytest
from model_server import ModelServer, Say, reading
from support import ROOT


@pytest.mark.slow
def test_a_loop_runs_on_plug_ins_and_is_read_without_them(project, tmp_path):
    install = ["install", "--quiet", "--no-index", "--no-build-isolation", "--target", tmp_path / "site"]
    subprocess.run([sys.executable, "-m", "pip", *install, ROOT / "examples/plugin"], check=True)
    project.number().task(score={"run": "cp x $ASSAY_OUT; [ $(nice) -gt 0 ]"}, search={"strategy": "restart"})
    project.task(proposer={"agent": "asker", "model": "openai:gpt-5"}, budget={"tries": 2, "runs": 20})
    assert "there is no agent 'asker'; choose claude, codex" in project.refused()

    edits = [Say(f"echo {value} >x; echo Set x to {value}") for value in (1.5, 2)]
    with ModelServer(*edits, Say(f"echo '{reading().text}'")) as server:
        env = os.environ | server.env
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(tmp_path / "site"), env.get("PYTHONPATH")]))
        with project.spawn("--sandbox", "nice", env=env, stdout=subprocess.PIPE) as run:
            status = json.load(run.stdout)
    assert (status["gain"]["established"], status["usd"]) == (True, pytest.approx(server.usd))
    assert status["reading"]["by"] == "asker openai:gpt-5"
    assert [(row["parent"], row["description"]) for row in project.log()[1:]] == [
        (0, "Set x to 1.5"),
        (0, "Set x to 2"),
    ]
    assert project.status()["sandbox"] == "nice"
    project.assay("report")


def test_an_unknown_name_is_refused_with_the_choices(project):
    assert "choose apptainer, bubblewrap, docker, landlock" in project.number().tries("true").refused(
        "run", "--sandbox", "jail"
    )
    assert "choose lead, population" in project.task(search={"strategy": "luck"}).refused()
