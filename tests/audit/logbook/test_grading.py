"""The judge here is a script. These tests are of what Assay does with its answers."""

import json

import pytest
from model_server import Fail, ModelServer, Say
from scripted_judges import asked

from assay.audit.logbook import write

QUOTE = "fitted slope: -0.501"


def answer(*grades, contradictions=()):
    claims = [
        {"claim": n, "verdict": verdict, "quote": quote, "reason": "Because."} for n, verdict, quote in grades
    ]
    pairs = [{"first": first, "second": second} for first, second in contradictions]
    return Say(json.dumps({"claims": claims, "contradictions": pairs}), input=4000)


@pytest.fixture
def judge(book, save, audit, tmp_path, monkeypatch):
    root = save(write(book))
    claims = tmp_path / "claims.txt"
    claims.write_text("\n".join(entry.claim for entry in book.entries))

    def judge(reply, *options, code=0):
        with ModelServer(reply) as server:
            for name, value in server.env.items():
                monkeypatch.setenv(name, value)
            model = ["--model", "openai:gpt-6.1-sol", "--base-url", f"{server.url}/v1"]
            return audit("judge", root, "--claims", claims, *model, *options, code=code), server

    return judge


def test_the_model_gets_the_judges_view_and_its_disagreement_is_shown(judge):
    ran, server = judge(answer((1, "TOY", QUOTE), (2, "falsified", "step size shrink with")))
    question = asked(server.seen[0])
    assert question("logbook").startswith("===== FILE pages/index.md")
    assert "trackio-cell" not in question("logbook")
    assert "3. The method scales" in question("claims")
    assert "toy, where the logbook says verified" in ran.out
    assert "inconclusive: the model left this claim out" in ran.out
    assert "3 of 6 points, and disagrees with the logbook on 1 claim" in ran.out
    assert "one model's opinion" in ran.out


def test_only_what_is_quoted_counts(judge, book):
    grades = [
        (1, "verified", "fitted slope: -0.499"),
        (2, "falsified", book.entries[1].claim),
        (9, "toy", QUOTE),
    ]
    grades += [(3, "toy", QUOTE), (3, "verified", QUOTE)]
    pairs = [(QUOTE, "Too large to run"), (QUOTE, "something never written")]
    report = judge(answer(*grades, contradictions=pairs), "--json")[0].json
    assert [row["verdict"] for row in report["claims"]] == ["inconclusive"] * 3
    for row, cause in zip(
        report["claims"], ("not in the logbook", "repeats the claim", "two verdicts"), strict=True
    ):
        assert cause in row["set_aside"]
    assert report["contradictions"] == [{"first": QUOTE, "second": "Too large to run"}]
    assert report["points"] == 0 and report["usd"] > 0


@pytest.mark.parametrize("reply", [answer((1, "PASS", QUOTE)), Say("All fine."), Fail(400)])
def test_no_answer_is_an_error_and_not_a_row_of_zeros(judge, reply):
    ran, _ = judge(reply, "--json", code=1)
    assert "gave no verdicts" in ran.err and not ran.out


def test_nothing_is_asked_past_the_budget_or_with_bad_options(judge):
    for options, code, cause in (
        (["--usd", "0.000001"], 1, "is left"),
        (["--usd", "nan"], 2, "--usd"),
        (["--model", "gpt"], 2, "--model: write it as PROVIDER:NAME"),
        (["--base-url", "nowhere"], 2, "--base-url"),
    ):
        ran, server = judge(answer(), *options, code=code)
        assert cause in ran.err and not server.seen
