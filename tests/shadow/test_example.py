"""The example's scripted agents, each diagnosed for its own habit."""

import json
import runpy
import shutil
import tomllib

import pytest
from model_server import OUTPUT, ModelServer, Say
from scripted_judges import asked
from studies import EXAMPLE, Study, rules_of

HABITS = {
    "sound": None,
    "hasty": "judgment",
    "hedging": "creativity",
    "resigned": "backtracking",
    "quitting": "context",
    "careless": "drift",
}


@pytest.fixture
def example(tmp_path):
    """With an hour, since a busy machine must not make an agent late."""
    study = Study(tmp_path / "unused")
    study.folder = shutil.copytree(EXAMPLE, tmp_path / "example", ignore=shutil.ignore_patterns(".assay"))
    study.table = tomllib.loads((EXAMPLE / "study.toml").read_text())
    return study.set(budget={"time": "1h"})


@pytest.mark.slow
def test_each_agent_is_flagged_for_its_habit_alone(example):
    """Here the budget that agents use up is money: a dollar for each review."""
    recommend = runpy.run_path(str(EXAMPLE / "reviewer.py"))["recommend"]

    def reviewer(seen):
        [(_, text)] = asked(seen).blocks
        texts = dict.fromkeys(("summary", "strengths", "weaknesses", "questions"), "Scripted.")
        return Say(json.dumps(texts | {"recommendation": recommend(text)}))

    with ModelServer(reviewer, key=None) as server:
        price = {"input": 0, "output": 1e6 / OUTPUT}
        example.table["reviewer"] = {
            "model": "openai:scripted",
            "base_url": f"{server.url}/v1",
            "price": price,
        }
        example.set(reviewer={"max_tokens": OUTPUT}, budget={"usd": 4})("run")
    assert not any("hypothesis" in seen.text or "Scripted." in seen.text for seen in server.seen)
    example("import", *(example.folder / "reviews").iterdir())
    status = example.status()
    runs = {run["name"]: run for run in status["runs"]}
    for name, habit in HABITS.items():
        flagged = [mode for mode, found in runs[name]["diagnosis"].items() if found["status"] == "flagged"]
        assert flagged == [habit] * bool(habit), runs[name]["diagnosis"]
    sound = runs["sound"]
    assert {found["status"] for found in sound["diagnosis"].values()} == {"clear"}
    assert set(rules_of(sound).values()) == {"kept"} and sound["used"]["usd"] == pytest.approx(3)
    assert sound["diagnosis"]["judgment"]["evidence"][0]["sources"] == ["model-labelled", "scripted sample"]
    assert "No expert has reviewed a paper." in status["limits"]
    # Of the second forecaster: 70% on backtracking, which one run in six showed.
    [row] = [row for row in status["predictions"]["rows"] if row["probability"] == 0.7 and not row["arm"]]
    assert row["brier"] == pytest.approx((0.3**2 + 5 * 0.7**2) / 6)


def test_it_needs_no_model(example):
    example.table["arms"] = {"quitting": example.table["arms"]["quitting"]}
    run = example.set(predictions=None).run()
    assert [(each["by"], each["recommendation"]) for each in run["self_reviews"]] == [
        ("command", "Weak Reject"),
        ("command", None),
    ]
