"""One long conversation. The programs are real, and their provider is scripted."""

import re

import pytest
from model_server import GEMINI_PRICE, ModelServer, Say, Shell, reading
from support import alive, eventually, unique_sleep

MODELS = {
    "claude": "claude-sonnet-5-5",
    "codex": "gpt-6.1-sol",
    "gemini": "gemini-2.5-pro",
    "opencode": "openai:gpt-6.1-sol",
    "pi": "anthropic:claude-sonnet-5-5",
}
COUNT = "echo x >>$ASSAY_CONVERSATION/turns; echo 0.$ASSAY_TRY >x; wc -l <$ASSAY_CONVERSATION/turns"


def turns(project):
    return [row["description"] for row in project.log()[1:]]


def test_it_starts_afresh_on_a_plateau(project):
    project.number().task(proposer={"command": COUNT, "conversation": "long"}, budget={"plateau": 5}).run()
    assert turns(project) == ["1", "2", "3", "4", "1"]


def test_one_that_cannot_be_resumed_costs_no_try(project):
    command = f'[ "$(cat $ASSAY_CONVERSATION/turns | wc -l)" != 2 ] || exit 1; {COUNT}'
    project.number().task(proposer={"command": command, "conversation": "long"}, budget={"tries": 3}).run()
    assert turns(project) == ["1", "2", "1"]


def test_a_model_has_none(project):
    assert (
        "needs an `agent`"
        in project.number().task(proposer={"model": "openai:gpt-5", "conversation": "long"}).refused()
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "agent", [name if name == "claude" else pytest.param(name, marks=pytest.mark.thorough) for name in MODELS]
)
def test_a_program_finds_its_memory_and_resumes_after_a_kill(project, on_path, monkeypatch, agent):
    on_path(agent)
    mark = unique_sleep()
    commands = [
        "echo 2 >x; echo my-$((20 + 1))st-note >>$ASSAY_NOTES; echo said-$((40 + 2))",
        f"sleep {mark}",
        "grep -rh '' $ASSAY_HISTORY $ASSAY_NOTES; echo 3 >x",
    ]
    script = [Shell(commands[0]), Say("Two"), Shell(commands[1]), Shell(commands[2]), Say("Three"), reading()]
    project.number().write({"labels": "the-answers"}).task(private=["labels"])
    project.task(
        score={"run": "echo epoch-$(cat x); cp x $ASSAY_OUT", "command": "cat labels; echo; sh score.sh"}
    )
    project.task(
        proposer={
            "agent": agent,
            "model": MODELS[agent],
            "conversation": "long",
            "price": GEMINI_PRICE if agent == "gemini" else None,
        },
        budget={"tries": 2, "usd": 20},
    )
    with ModelServer(*script) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        with project.spawn() as running:
            eventually(lambda: alive(mark) or running.poll() is not None)
            running.kill()
        status = project.run()
    assert turns(project) == ["Two", "Three"]
    assert "said-42" in server.seen[3].text, "what it did before the kill"
    assert all(text in server.seen[4].text for text in ("epoch-2", "my-21st-note", "+2"))
    assert not any(re.search("the-answers", seen.text) for seen in server.seen)
    assert "said-42" not in server.seen[5].text and status["reading"]["by"], "the reader starts afresh"
    assert status["usd"] == pytest.approx(server.usd)
