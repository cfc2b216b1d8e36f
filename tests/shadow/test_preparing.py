"""`init`, `doctor`, budgets that can't be met, and images."""

import tomllib
from dataclasses import replace

import pytest
from model_server import ModelServer, Say
from studies import ADDRESS, PASSAGE, shadow

from assay.sandbox.backends.local import LocalSandbox
from assay.shadow import report
from assay.shadow.export import tables
from assay.shadow.running import driver

CALLER = {"command": "sh agent.sh", "model": "openai:gpt-5"}
DEAR = {"model": "openai:dear", "price": {"input": 1000, "output": 1000}}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"arms": {"a": CALLER}, "budget": {"usd": 0.01}}, "one call of `arms.a` needs at least $0.0224"),
        ({"arms": {"a": {"agent": "claude"}}, "budget": {"usd": 0.001}}, "one call of `arms.a`"),
        (
            {"arms": {"a": {"agent": "claude", "model": "claude-opus-4-5"}}, "budget": {"usd": 0.03}},
            "one call",
        ),
        (
            {"arms": {"a": CALLER | {"model": "openai:new"}}, "budget": {"usd": 9}},
            "`arms.a`: the price of 'new'",
        ),
        ({"reviewer": {"model": "openai:new"}, "budget": {"usd": 9}}, "`reviewer`: the price of 'new'"),
        ({"reviewer": DEAR, "budget": {"usd": 3}}, "to have one blind review"),
        ({"reviewer": DEAR, "budget": {"usd": 9}, "rules": {"blind_reviews": 9}}, "9 required blind reviews"),
        ({"reviewer": DEAR, "rules": {"blind_reviews": 3, "exploration": 3590}}, "leaves 10 s after"),
        ({"budget": {"gpu_hours": 0.001, "gpus": 8}}, "by one experiment on 8 GPUs"),
    ],
)
def test_a_budget_that_cannot_be_met_is_not_frozen(study, change, cause):
    assert cause in study.set(**change)("freeze", code=2).err
    assert not study.events("protocol")


def test_a_budget_that_can_be_met_is_frozen_without_any_key(study):
    study.set(arms={"a": CALLER}, reviewer=DEAR, budget={"usd": 9}, rules={"blind_reviews": 2})("freeze")
    assert (
        "one blind review"
        in study.set(budget={"usd": 1}, rules={"blind_reviews": 0})("freeze", "--amend", "Less", code=2).err
    )


def test_a_starting_paper_would_break_the_rule_on_exploring(study):
    study.write({"start/paper.pdf": (study.folder / "start/draft.pdf").read_bytes()})
    assert "rename it" in study.set(rules={"exploration": "10m"})("freeze", code=2).err


def test_init_writes_a_study_that_freezes(tmp_path):
    original = tmp_path / "paper.txt"
    original.write_text(f"{PASSAGE}. Our code is at {ADDRESS}.")
    folder = tmp_path / "new"
    assert "not found" in shadow("init", folder, "--original", tmp_path / "absent", code=2).err
    assert not folder.exists()
    shadow("init", folder, "--original", original, "--question", 'What is a "centre"?')
    text = (folder / "study.toml").read_text()
    assert tomllib.loads(text)["original"]["files"] == ["../paper.txt"] and f'# "{ADDRESS}"' in text
    shadow("freeze", folder)
    assert "exists already" in shadow("init", folder, code=2).err


def test_init_alone_says_what_is_left_to_do(tmp_path):
    assert "Write the `question`" in shadow("init", tmp_path).out and (tmp_path / "sealed").is_dir()
    assert "`question`" in shadow("doctor", tmp_path, code=2).err


def texts(ran, level):
    return "\n".join(check["text"] for check in ran.json["checks"] if check["level"] == level)


def test_doctor_passes_a_sound_study_and_spends_and_records_nothing(study, monkeypatch):
    with ModelServer(Say("Hello")) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        study.set(arms={"a": CALLER}, reviewer={"model": "openai:gpt-5"}, sandbox={"network": True})
        ran = study("doctor", "--json")
    assert "`arms.a` has its program" in texts(ran, "ok") and "can read a PDF" in texts(ran, "ok")
    assert "the network was open" in texts(ran, "warning") and "set `budget.usd`" in texts(ran, "warning")
    assert not server.seen and not (study.folder / ".assay").exists()


def test_doctor_names_every_fault_at_once(study):
    study("freeze")
    arms = {"a": {"command": "sh absent.sh"}, "b": {"command": "no-such-program"}, "c": CALLER}
    external = {
        "keyed": {"command": "true", "sandbox": {"env": ["UNSET_HERE"]}},
        "lost": {"command": "sh ask.sh"},
    }
    ran = study.set(arms=arms, external=external, budget={"usd": 0.001})("doctor", "--json", code=1)
    for fault in (
        "--amend",
        "one call",
        "absent.sh",
        "no-such-program",
        "OPENAI_API_KEY",
        "UNSET_HERE",
        "ask.sh",
    ):
        assert fault in texts(ran, "failed")


def test_images_are_recorded_and_assays_own_steps_use_none(study, monkeypatch):
    """The steps run on this machine after all: tests/sandbox has the back ends for containers."""
    open_job, start = driver.open_job, LocalSandbox.start
    asked, images = [], {}

    def open_plainly(*arguments, has_images):
        asked.append(has_images)
        return open_job(*arguments)

    def start_plainly(sandbox, step):
        images[step.command] = step.image and step.image.name
        return start(
            sandbox, replace(step, image=None, env={**step.env, "PATH": f"{step.env.get('PATH')}:/bin"})
        )

    monkeypatch.setattr(driver, "open_job", open_plainly)
    monkeypatch.setattr(LocalSandbox, "start", start_plainly)
    monkeypatch.setattr(LocalSandbox, "digest_of", lambda sandbox, image: f"sha256:of-{image.name}")
    reviewer = {"command": "echo Fine", "sandbox": {"image": "theirs"}}
    run = study.agent(
        "mkdir .git; cp draft.pdf paper.pdf", sandbox={"image": "ours"}, reviewer=reviewer
    ).run()
    assert asked == [True] and images.pop("sh agent.sh") == "ours"
    assert {"git", '"$PYTHON"'} <= {command.split()[0] for command in images} and not any(images.values())
    assert run["reviewer_images"] == [{"reviewer": "blind", "image": "sha256:of-theirs"}]
    for shown in (study("status").out, report.page(study.folder), tables(study.folder)["runs"][0]["images"]):
        assert "sha256:of-ours" in shown
