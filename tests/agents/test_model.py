from dataclasses import replace

import pytest
from model_server import Fail, Say

from assay.models.spec import PROVIDERS

MODELS = ["openai:gpt-6.1-sol", "anthropic:claude-sonnet-5-5"]
GOOD = Say("Set x to 2\nx.py\n```python\nx = 2\n```")


def test_an_edit_that_does_not_apply_is_repaired(desk):
    bad = Say("x.py\n<<<<<<< SEARCH\nx = 7\n=======\nx = 2\n>>>>>>> REPLACE")
    server = desk.serve(bad, Say("x.py\n```\nx = 3\n```", stop="length"), GOOD)
    work = desk.hire(model=MODELS[0]).work(desk.assign())
    assert (work.ended, desk.read()) == ("done", "x = 2\n")
    assert "are not there" in server.seen[1].text and "cut off" in server.seen[2].text
    assert "x = 7" in work.transcript


def test_openais_own_address_is_asked_through_responses(desk, monkeypatch):
    server = desk.serve(GOOD)
    monkeypatch.setitem(PROVIDERS, "openai", PROVIDERS["openai"]._replace(url=f"{server.url}/v1"))
    work = desk.hire(model=MODELS[0], effort="low", usd=5).work(desk.assign())
    assert (work.ended, desk.read(), desk.charged) == ("done", "x = 2\n", pytest.approx(server.usd))
    assert (server.seen[0].api, server.seen[0].body["reasoning"]["effort"]) == ("responses", "low")


def test_repairs_are_bounded(desk):
    server = desk.serve(Say("What a fine file."))
    work = desk.hire(model=MODELS[0]).work(desk.assign())
    assert (work.ended, len(server.seen), desk.read()) == ("crash", 3, "x = 1\n")


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_refusals_and_empty_replies_are_asked_again_a_few_times(desk, model):
    server = desk.serve(Say(""), Say("No.", stop="refusal"), GOOD, Say(""))
    agent = desk.hire(model=model)
    assert [agent.work(desk.assign()).ended for _ in range(2)] == ["done", "unavailable"]
    assert len(server.seen) == 6


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize("model", MODELS)
def test_a_rejected_request_says_why(desk, model):
    desk.serve(Fail(400, "prompt is too long"))
    work = desk.hire(model=model).work(desk.assign())
    assert (work.ended, work.reason) == ("crash", "the request failed: prompt is too long")


def test_a_link_is_not_followed_to_show_a_file(desk):
    server = desk.serve(GOOD)
    assignment = desk.assign()
    (desk.root / "labels").write_text("the answers")
    (desk.folder / "y.py").symlink_to(desk.root / "labels")
    desk.hire(model=MODELS[0]).work(replace(assignment, files=["x.py", "y.py"]))
    assert "x = 1" in server.seen[0].text and "the answers" not in server.seen[0].text


@pytest.mark.slow
@pytest.mark.thorough
def test_a_real_model_is_heard_and_its_bad_edits_are_rejected(desk, llama_server):
    """SmolLM2 is too weak to edit code, so either ending will do."""
    agent = desk.hire(
        model="openai:smollm2", base_url=llama_server, max_tokens=24, usd=1, price={"input": 1, "output": 2}
    )
    work = agent.work(desk.assign(seconds=300))
    assert work.ended == "done" or (work.ended, desk.read()) == ("crash", "x = 1\n"), work
    assert all(call.basis == "usage" and 0 < call.tokens.output <= 24 for call in desk.settled)
    billed = sum(call.tokens.input + 2 * call.tokens.output for call in desk.settled) / 1e6
    assert desk.charged == pytest.approx(billed) and billed > 0


@pytest.mark.slow
def test_files_that_are_shown_again_are_cached(desk):
    server = desk.serve(GOOD)
    agent = desk.hire(model=MODELS[1])
    for brief, text in [("one", "x = 1"), ("two", "x = 1"), ("three", "x = 5")]:
        agent.work(desk.assign({"x.py": text}, brief))
    marked = [
        ["cache_control" in block for block in seen.body["messages"][0]["content"]] for seen in server.seen
    ]
    assert marked == [[False, False], [True, False], [False, False]]


def test_a_model_that_only_refuses_is_not_waited_for(desk):
    desk.serve(Say("No.", stop="refusal"))
    work = desk.hire(model=MODELS[0]).work(desk.assign())
    assert (work.ended, work.reason) == ("crash", "refused the task, 3 times")
