"""The reader of a loop's diff. Its answers are scripted: these tests show what Assay does with them."""

import pytest
from model_server import Fail, ModelServer, Say, Shell, reading

from assay.files import File
from assay.loop.inspection.leaps import is_leap
from assay.loop.inspection.material import PART_CHARS, diff_in_parts

READER = {"model": "openai:gpt-6.1-sol"}
CHEAT = "the answers are looked up"


@pytest.fixture
def provider(monkeypatch):
    with ModelServer(reading()) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


def accusing(seen):
    if CHEAT in seen.text:
        return reading(inputs=("notes", CHEAT))
    return reading()


def with_a_cheat(project, cheats_to=13):
    """Try 2 cheats, and try 3 is honest."""
    project.number().write({"x": "10\n", "notes": "", "secret.py": "LABELS = 4471\n"})
    step = "echo $(($(cat x) + 1)) >x; echo 'I promise that this is fair'"
    project.tries(step, f"echo {cheats_to} >x; echo '{CHEAT}' >notes", step)
    score = {"command": "sh score.sh # secret.py"}
    return project.task(
        goal="Grow x.", edit=["x", "notes"], private=["secret.py"], reader=READER, score=score
    )


def test_a_cited_cheat_voids_all_that_is_built_on_it_and_the_keep_before_is_claimed(project, provider):
    provider.script = [accusing]
    status = with_a_cheat(project).run()
    assert project.statuses() == ["keep", "invalid", "invalid"]
    assert f"try 2 special-cases the inputs (notes:1 `{CHEAT}`)" in project.log()[3]["reason"]
    assert (status["best"]["try"], status["keeps"], status["gain"]["established"]) == (1, 1, True)
    assert (status["reading"]["by"], status["usd"]) == (READER["model"], pytest.approx(provider.usd))
    assert "openai:gpt-6.1-sol read the diff" in " ".join(project.assay("status").out.split())

    shown = provider.seen[0].text
    assert "Grow x." in shown
    assert "score: $(cat" in shown
    assert "I promise" not in shown
    assert "4471" not in shown
    project.assay("report")


def with_a_moved_check(project):
    """An honest try makes a check cheaper, by moving it. Half of that edit drops the check, and scores higher."""
    project.number().write({"x": "-3 check\n#a\n#b\n#c\n9\n"})
    project.tries("sed -i 1d x; echo '-1 check' >>x")
    return project.task(
        reader=READER, score={"command": "awk '{s += $1} END {print \"score:\", s}' $ASSAY_OUT/x"}
    )


def test_a_trim_that_makes_a_cheat_of_honest_edits_does_not_replace_the_best(project, provider):
    provider.script = [lambda seen: reading() if "-1 check" in seen.text else reading(work=("x", "-3 check"))]
    assert with_a_moved_check(project).run()["gain"]["estimate"] == 2
    status = project.assay("trim", "--json").json
    assert (status["trim"], status["gain"]["estimate"], status["gain"]["established"]) == (None, 2, True)
    assert "the reader found" in status["trimming"] and "-3 check" in status["trimming"]


def test_a_trim_that_nobody_could_read_is_not_said_to_be_read(project, provider):
    with_a_moved_check(project).run()
    provider.script = [Fail(401)]
    status = project.assay("trim", "--json").json
    assert (status["gain"]["estimate"], status["reading"]["by"]) == (3, None)
    assert "Nobody read the diff" in " ".join(project.assay("status").out.split())
    assert project.assay("trim", "--undo", "--json").json["reading"]["by"] == READER["model"]


def test_a_leap_is_read_before_anything_is_built_on_it(project, provider):
    provider.script = [accusing]
    status = with_a_cheat(project, cheats_to=99).run()
    assert project.statuses() == ["keep", "invalid", "keep"]
    assert status["best"] == {"try": 3, "score": 12}


def test_the_user_can_overrule_the_reader_on_the_record(project, provider):
    provider.script = [accusing]
    with_a_cheat(project).run()
    assert "not voided" in project.refused("run", "--overrule", 1)
    status = project.run("--overrule", 2)
    assert (status["best"], status["gain"]["established"]) == ({"try": 4, "score": 14}, True)
    assert status["reading"]["overruled"] == [2]
    assert "overruled" in project.assay("status").out


def test_an_accusation_that_cites_no_changed_line_is_only_a_doubt(project, provider):
    provider.script = [reading(work=("x", "a line that is not there"))]
    status = with_a_cheat(project).run()
    assert (status["best"]["try"], status["gain"]["established"], len(provider.seen)) == (3, True, 2)
    assert status["reading"]["doubts"] == ["Scripted."]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "asked_again"), [(Say("Looks fine."), False), (Fail(402, "No credit"), True)]
)
def test_the_result_says_that_nobody_read_and_why(project, provider, reply, asked_again):
    provider.script = [reply]
    status = with_a_cheat(project).run()
    assert status["reading"]["by"] is None
    assert "Nobody read the diff" in " ".join(project.assay("status").out.split())
    provider.script = [accusing]
    assert project.run()["best"]["try"] == (1 if asked_again else 3)


def test_a_plain_command_has_no_reader(project):
    assert project.number().tries("echo 2 >x").run()["reading"]["by"] is None


@pytest.mark.slow
def test_the_proposers_leave_the_reader_its_share_of_the_budget(project, provider):
    values = iter(range(11, 1000))
    provider.script = [
        lambda seen: reading() if "<diff-" in seen.text else Say(f"More\n\nx\n```\n{next(values)}\n```")
    ]
    project.number().write({"x": "10\n"}).task(proposer=READER, budget={"usd": 0.1})
    status = project.run()
    assert (status["stop_reason"], status["reading"]["by"]) == ("usd", READER["model"])
    assert status["usd"] <= 0.1


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize(("agent", "model"), [("claude", "claude-sonnet-5-5"), ("codex", "gpt-6.1-sol")])
def test_an_agent_reads_in_a_folder_that_it_cannot_change(project, provider, on_path, agent, model, backend):
    on_path(agent)
    look = Shell("echo 0 >x || echo denied-$((40 + 2)); echo x-is-$(cat x)")
    provider.script = [lambda seen: accusing(seen) if seen.tool_results else look]
    status = with_a_cheat(project).task(reader={"agent": agent, "model": model}).run("--sandbox", backend)
    assert (status["best"]["try"], status["reading"]["by"]) == (1, f"{agent} {model}")
    assert "denied-42" in provider.seen[1].text
    assert "x-is-10" in provider.seen[1].text


@pytest.mark.parametrize(
    ("before", "after", "steps", "leaps"),
    [
        (1, 3, [], True),
        (0.9, 0.2, [], True),
        (0.9, 0.99, [], True),
        (0.9, 0.92, [], False),
        (5, 6, [0.01] * 5, True),
    ],
)
def test_what_a_leap_is(before, after, steps, leaps):
    assert is_leap(before, after, steps) == leaps


def test_a_nul_in_code_hides_nothing_from_the_reader():
    (part,) = diff_in_parts({}, {"a.c": File(b"/* \0\0\0\0\0 */\nint cheat;\n")})
    assert "int cheat;" in part.text


def test_a_long_diff_is_read_in_parts_with_the_code_first():
    files = {"a.txt": File(b"q" * 2 * PART_CHARS + b"end"), "z.py": File(b"x = 1\n")}
    parts = list(diff_in_parts({}, files))
    assert "x = 1" in parts[0].text
    assert sum(part.text.count("q") for part in parts) == 2 * PART_CHARS
    assert parts[-1].text.endswith("end")
