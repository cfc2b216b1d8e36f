import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_server import ModelServer, Say
from support import alive, eventually, unique_sleep

import assay
from assay.core.ledger import Ledger
from assay.loop.memory import notes


def stored(project):
    with Ledger(project.folder) as ledger:
        return notes.read_notes(ledger)


@pytest.mark.slow
def test_they_last_through_failures_and_restarts_and_are_shown_as_text(project, backend):
    project.number().tries(
        'echo "<b>one" >>$ASSAY_NOTES; exit 1', "sed -i s/one/first/ $ASSAY_NOTES; echo 2 >x"
    )
    project.run("--sandbox", backend)
    project.tries("", "", "cat $ASSAY_NOTES").run()
    assert project.printed(3).strip() == "<b>first"
    assert "&lt;b&gt;first" in assay.report(project.folder)


def test_workers_lose_none_of_each_others_lines(project):
    write = "echo line $ASSAY_TRY >>$ASSAY_NOTES; sleep 0.2; echo 0.$ASSAY_TRY >x"
    project.number().task(proposer={"command": write}, budget={"tries": 9}).run("--workers", 3)
    assert sorted(stored(project).splitlines()) == [f"line {number}" for number in range(1, 10)]


@pytest.mark.slow
def test_what_was_written_before_a_kill_is_kept(project):
    mark = unique_sleep()
    project.number().tries(f"echo learnt >>$ASSAY_NOTES; sleep {mark}")
    with project.spawn() as running:
        eventually(lambda: alive(mark))
        running.kill()
    project.tries("cat $ASSAY_NOTES; echo 2 >x").run()
    assert project.printed(1).strip() == "learnt"


@pytest.mark.slow
@pytest.mark.parametrize(
    "spoil", ["rm $ASSAY_NOTES", "ln -sf FOLDER/labels $ASSAY_NOTES", "rm $ASSAY_NOTES; mkfifo $ASSAY_NOTES"]
)
def test_a_file_that_is_replaced_by_another_kind_changes_nothing(project, spoil):
    project.number().write({"labels": "the-answers"}).task(private=["labels"])
    project.tries(
        "echo mine >$ASSAY_NOTES; echo 2 >x", spoil.replace("FOLDER", str(project.folder)), "cat $ASSAY_NOTES"
    ).run()
    assert project.printed(3).strip() == "mine"


def test_past_the_limit_the_oldest_lines_go(project, monkeypatch):
    monkeypatch.setattr(notes, "MOST_CHARS", 9)
    project.number().tries("seq 100 105 >$ASSAY_NOTES; echo 2 >x").run()
    assert stored(project) == "104\n105\n"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.data())
def test_no_line_that_either_adds_is_lost(data):
    base = [f"old {n}\n" for n in range(data.draw(st.integers(0, 4)))]
    sides = []
    for name in "ab":
        lines = [line for line in base if data.draw(st.booleans())]
        for n in range(data.draw(st.integers(0, 3))):
            lines.insert(data.draw(st.integers(0, len(lines))), f"{name} {n}\n")
        sides.append(lines)
    merged = notes.merge_notes(*("".join(lines) for lines in (base, *sides)))
    assert {*sides[0], *sides[1]} - {*base} <= {*merged.splitlines(keepends=True)}


def test_a_model_is_shown_its_notes_the_log_near_misses_and_failures(project, monkeypatch):
    def writes(value, note=""):
        return Say(f"Set x to {value}\n\nx\n```\n{value}\n```\n{note}")

    run = "echo epoch-$(cat x); cp x $ASSAY_OUT; ! grep -q bad x"
    with ModelServer(writes(2, "NOTE: two is good"), writes(1.5), writes("bad"), writes(0)) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        project.number().task(
            goal="A high x.",
            score={"run": run},
            proposer={"model": "openai:gpt-6.1-sol"},
            budget={"tries": 5},
        ).run()
    prompts = [seen.body["messages"][-1]["content"] for seen in server.seen if "# Try" in seen.text]
    parts = [
        "A high x.",
        "# Files that",
        "- two is good",
        "epoch-2",
        "A near miss, at 1.5",
        "+1.5",
        "A failure",
        "epoch-bad",
        "# Try 5",
    ]
    assert [prompts[4].index(part) for part in parts] == sorted(prompts[4].index(part) for part in parts)
    assert len({prompt.partition("# Files that")[0] for prompt in prompts}) == 1, (
        "so that a provider can cache it"
    )
