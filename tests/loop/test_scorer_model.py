"""Scoring steps that call a model, or hold a key. The provider is scripted."""

import pytest
from model_server import KEY, Fail, ModelServer, Say

from assay.core import outages
from assay.models import relay

# As many scorers do, it takes a failed call for a wrong answer.
SCORER = """
    import json, os, urllib.request
    print(os.environ["OPENAI_API_KEY"][::-1])
    body = json.dumps({"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 100}).encode()
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    try:
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        urllib.request.urlopen(urllib.request.Request(url, body, headers))
        print("score:", open(os.environ["ASSAY_OUT"] + "/x").read())
    except OSError:
        print("score: 0")
    """


@pytest.fixture
def server(project, monkeypatch):
    monkeypatch.setattr(relay, "FIRST_PAUSE", 0.001)
    monkeypatch.setattr(outages, "LONGEST_PAUSE", 0.1)
    project.number().write({"score.py": SCORER})
    project.task(score={"command": "python score.py", "model": {"model": "openai:gpt-6.1-sol"}})
    with ModelServer(Say("Hello")) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.mark.slow
def test_calls_are_counted_and_capped_and_the_key_stays_outside(project, server):
    project.task(proposer={"command": "echo $ASSAY_TRY$ASSAY_TRY >x"}, budget={"usd": 0.06, "plateau": 0})
    status = project.run()
    assert (status["stop_reason"], status["gain"]["established"]) == ("usd", True)
    assert 0.03 < status["usd"] == pytest.approx(server.usd)
    assert status["usd"] <= 0.06
    assert "score: 11" in project.printed(1, "command")
    assert KEY[::-1] not in project.printed(1, "command")


@pytest.mark.slow
def test_an_outage_repeats_the_run(project, server):
    server.script = [*[Say("Hello")] * 5, *[Fail(529, "Overloaded")] * 15, Say("Hello")]
    status = project.tries("echo 2 >x", "echo 3 >x").run()
    assert project.events("wait")
    assert (project.statuses(), status["noise"]) == (["keep", "keep"], 0)


@pytest.mark.slow
def test_no_credit_is_no_crash_of_the_try(project, server):
    project.tries("echo 2 >x", "echo 3 >x").task(budget={"tries": 1}).run()
    server.script = [Fail(402, "Your credit balance is too low")]
    assert "credit" in project.task(budget={"tries": 2}).assay("run", code=1).err
    server.script = [Say("Hello")]
    assert project.run()["best"] == {"try": 2, "score": 3}


def test_a_variable_for_the_scorer_alone(project, monkeypatch):
    monkeypatch.setenv("GRADER_API_KEY", KEY)
    absent = '[ -z "$GRADER_API_KEY" ]'
    score = {"run": f"{absent} && cp x $ASSAY_OUT", "check": absent, "env": ["GRADER_API_KEY"]}
    project.number().task(score=score | {"command": f"! {absent} && sh score.sh"}).tries(
        f"{absent} && echo 2 >x"
    )
    status = project.run()
    assert status["gain"]["established"]
    assert not any("GRADER" in gap for gap in status["unenforced"])
    status = project.task(sandbox={"network": True}).run()
    assert any("had GRADER_API_KEY and the network" in gap for gap in status["unenforced"])
