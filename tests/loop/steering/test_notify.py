import json
import shutil

import pytest
from model_server import Fail, ModelServer, Say

from assay.loop.steering import notify
from assay.models import relay


@pytest.fixture
def sent(project, home, tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    file = tmp_path / "sent"
    project.number().write({"notify.sh": f"cat >>{file}"}).task(notify="sh notify.sh")
    project.tries("echo 2 >x; echo '$(touch made)'", "echo 0 >x")
    return lambda: [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def test_it_is_told_of_a_keep_and_the_end(project, sent):
    project.run("--allow-notify")
    keep, end = sent()
    assert (keep["event"], keep["try"], keep["description"]) == ("keep", 1, "$(touch made)")
    assert (end["event"], end["status"]["gain"]["established"]) == ("end", True)
    project.run("--new")
    assert len(sent()) == 4, "consent is given once"


@pytest.mark.slow
def test_consent_is_for_this_folder_this_command_and_its_script(project, sent, tmp_path):
    assert "without your consent" in project.assay("run").err
    assert sent() == []
    project.run("--allow-notify")
    count = len(sent())
    script = (project.folder / "notify.sh").read_text()
    project.write({"notify.sh": f"{script} # changed"}).run()
    project.write({"notify.sh": script}).task(notify="sh notify.sh now").run()
    project.folder = shutil.copytree(project.task(notify="sh notify.sh").folder, tmp_path / "copy")
    project.run()
    assert len(sent()) == count


@pytest.mark.parametrize(("command", "said"), [("exit 3", "status 3"), ("sleep 60", "was stopped")])
def test_its_failure_harms_nothing(project, sent, monkeypatch, command, said):
    monkeypatch.setattr(notify, "SECONDS", 0.3)
    ran = project.task(notify=command).assay("run", "--json", "--allow-notify")
    assert ran.json["gain"]["established"] and said in ran.err


@pytest.mark.slow
def test_it_is_told_of_a_long_wait_once_and_of_an_error(project, sent, monkeypatch):
    monkeypatch.setattr(notify, "LONG_WAIT", 1)
    monkeypatch.setattr(relay, "FIRST_PAUSE", 0.001)
    with ModelServer(*[Fail(529, "Overloaded")] * 6, Fail(401), Say("")) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        project.task(proposer={"command": None, "model": "openai:gpt-6.1-sol"}).assay(
            "run", "--allow-notify", code=1
        )
    wait, end = sent()
    assert (wait["event"], "Overloaded" in wait["reason"], "401" in end["error"]) == ("wait", True, True)
