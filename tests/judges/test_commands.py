import itertools
import json

import pytest
from model_server import Fail, Say
from scripted_judges import Scripted, asked, judge_table

from assay.core.ledger import Ledger
from assay.secrets import Secrets

BY_LENGTH = Scripted(score=len)


def in_turn(*values):
    turns = itertools.cycle(values)
    return lambda *_: next(turns)


@pytest.fixture(autouse=True)
def _documents(court):
    court.write("short.md", "Short")
    court.write("long.md", "Long text")


def test_a_score_comes_with_its_noise_and_its_standing(court):
    noisy = Scripted(score=in_turn(2, 5, 5), errors=lambda text: [("Short", "Untrue."), ("Tall", "Absent.")])
    court.seat({"writer": "openai:noisy-2"}, noisy=noisy, steady=Scripted(score=lambda text: 8))
    report = court.run("score", "short.md", "--json").json
    first, second = report["judges"]
    assert (report["score"], report["n"], report["flip_rate"]) == (6, 3, pytest.approx(1 / 3))
    assert (first["spread"], first["flip_rate"]) == pytest.approx((3**0.5, 2 / 3))
    assert (second["spread"], second["flip_rate"], second["verdicts"]) == (0, 0, {"accept": 3})
    assert (first["errors"], first["dropped"]) == ([{"quote": "Short", "problem": "Untrue."}], 3)
    assert [judge["shares_family"] for judge in report["judges"]] == [True, False]
    shown = court.run("score", "short.md").out
    assert "Score 6.00" in shown and "The verdicts of steady are uncalibrated." in shown


def test_the_wire_holds_no_history(court):
    court.write("evidence/by-marguerite.md", "Three clinics ran it.")
    script = Scripted(
        score=lambda text: 7.25, errors=lambda text: [("text", "Zebras.")], wish=lambda _: "Okapis."
    )
    court.seat({"evidence": ["evidence/*.md"], "writer": "anthropic:quill", "repeats": 2}, one=script)
    court.run("score", court.write("draft-v1-by-octavia.md", "Older text"))
    court.run("score", court.write("draft-v2-by-octavia.md", "Newer text"))
    earlier, _, later, again = court.server.seen
    assert later.body == again.body and [m["role"] for m in later.body["messages"]] == ["system", "user"]
    assert asked(later).blocks == [("evidence", "Three clinics ran it."), ("document", "Newer text")]
    past = ("Older", "7.25", "Zebras", "Okapis", "octavia", "marguerite", "quill", "draft", str(court.folder))
    assert not [word for word in past if word in later.text + str(later.headers)]
    assert len(later.text) == len(earlier.text) and "improve" not in later.text


def test_what_was_got_is_shown_when_a_judge_fails(court):
    court.seat({"repeats": 1}, kind=Scripted(score=lambda text: 9), harsh=Fail(401))
    ran = court.run("score", "short.md", "--json")
    assert (ran.code, ran.json["score"], ran.json["judges"][0]["score"]) == (1, None, 9)
    assert "check the key" in ran.err and "Missing, 1 answer" in court.run("score", "short.md").out


def test_the_budget_holds_and_a_loop_is_not_charged(court):
    server = court.serve(Scripted())
    court.panel([judge_table(server, max_tokens=100)], usd=0.008, repeats=20)
    ran = court.run("score", "short.md", "--json")
    assert ran.code == 1 and "`usd`" in ran.err and 0 < ran.json["n"] == len(server.seen) < 20
    with Ledger(court.folder) as ledger:
        assert ledger.total("judge call", "charge") == pytest.approx(ran.json["usd"])
        assert ran.json["usd"] <= 0.008 and not ledger.count("call")


def test_nothing_is_asked_while_a_loop_holds_the_ledger(court):
    court.seat(one=Scripted())
    with Ledger(court.folder, Secrets()):
        ran = court.run("score", "short.md")
        assert court.load().notes(court.folder / ".assay")[0]["calibration"] is None
    assert (ran.code, court.server.seen) == (1, []) and "already running" in ran.err


@pytest.mark.parametrize(
    ("script", "preferred", "bias"),
    [(BY_LENGTH, "b", 0), (Scripted(better=lambda *_: "first"), None, 1)],
)
def test_position_alone_wins_no_comparison(court, script, preferred, bias):
    report = court.seat(one=script).run("compare", "short.md", "long.md", "--json").json
    assert (report["preferred"], report["position_bias"], report["n"]) == (preferred, bias, 3)
    assert sorted(asked(seen)("first") for seen in court.server.seen) == ["Long text"] * 3 + ["Short"] * 3


def test_one_round_or_one_order_shows_no_preference(court):
    shown = court.seat({"repeats": 1}, one=BY_LENGTH).run("compare", "short.md", "long.md").out
    assert "No preference is shown" in shown and "B in 1" in shown
    half = Scripted(better=lambda first, second: "first" if first == "Short" else Say("Hm."))
    ran = court.seat({"repeats": 1}, one=half).run("compare", "short.md", "long.md", "--json")
    assert (ran.code, ran.json["preferred"], ran.json["a"]) == (1, None, 0)


def test_a_calibration_goes_with_scores_until_the_instrument_changes(court):
    court.seat({"repeats": 1}, one=BY_LENGTH)
    court.write("l.csv", "item,gold,text,file\n1,reject,No,\n2,Accept,,long.md\n3,accept,,short.md\n")
    report = court.run("calibrate", "l.csv", "--json").json
    assert (report["n"], report["accuracy"], report["stored"]) == (3, pytest.approx(2 / 3), True)
    with Ledger(court.folder, Secrets()) as ledger:
        ledger.new_job()
        ledger.add("job", {"kind": "loop"})
    shown = court.run("score", "short.md").out
    assert "67% of the time" in shown and "not shown to beat chance" in shown
    assert "uncalibrated" in court.run("compare", "short.md", "long.md").out
    court.seat({"repeats": 1, "rubric": {"dimensions": {"wit": "Is it funny?"}}}, one=BY_LENGTH)
    assert "uncalibrated" in court.run("score", "short.md").out


def test_a_calibration_on_pairs_says_nothing_of_scores(court):
    court.seat({"repeats": 1}, one=BY_LENGTH)
    pairs = [("xxx", "x", 1), ("x", "xx", 2), ("xx", "xx", 1), ("x", "xxx", 1)]
    entries = [{"input": "Be long.", "output_1": a, "output_2": b, "label": gold} for a, b, gold in pairs]
    report = court.run("calibrate", court.write("pairs.json", json.dumps(entries)), "--json").json
    assert (report["n"], report["items"], report["accuracy"]) == (8, 4, 5 / 8)
    assert (report["orders"]["consistent"], report["orders"]["position_bias"]) == (0.75, 0.25)
    assert asked(court.server.seen[0])("task") == "Be long."
    assert "on 4 items" in court.run("compare", "short.md", "long.md").out
    assert "uncalibrated" in court.run("score", "short.md").out


def test_a_run_that_was_cut_short_is_not_stored(court):
    court.seat(one=Scripted(score=lambda text: Fail(503) if text == "last" else 1))
    ran = court.run("calibrate", court.write("l.csv", "item,gold,text\n1,reject,first\n2,accept,last\n"))
    assert ran.code == 1 and "Not stored" in ran.out and "accuracy 0.500" in ran.out
    assert court.load().notes(court.folder / ".assay")[0]["calibration"] is None


def test_recorded_predictions_are_stored_only_for_a_named_judge(court):
    court.seat(one=Scripted(), two=Scripted())
    court.write("l.csv", "item,gold,predicted\n1,accept,accept\n2,reject,reject\n")
    assert not court.run("calibrate", "l.csv", "--json").json["stored"]
    assert not (court.folder / ".assay").exists()
    assert "one, two" in court.run("calibrate", "l.csv", "--panel", "panel.toml").err
    assert court.run("calibrate", "l.csv", "--judge", "two").code == 0
    one, two = (note["text"] for note in court.load().notes(court.folder / ".assay"))
    assert "uncalibrated" in one and "Assay did not see made" in two and not court.server.seen
    court.write("l.csv", "item,gold,predicted\n1,a,a\n2,b,b\n")
    assert court.run("calibrate", "l.csv", "--judge", "one").code == 2


@pytest.mark.parametrize(
    ("text", "cause"), [(" \n", "is empty"), ("%PDF-1.7", "not plain text"), ("word " * 5000, "context")]
)
def test_a_document_that_cannot_be_judged_is_refused(court, text, cause):
    ran = court.seat(one=Scripted()).run("score", court.write("doc.md", text))
    assert (ran.code, ran.out, court.server.seen) == (2, "", []) and cause in ran.err


def test_the_panel_is_found_beside_the_document(court, monkeypatch):
    court.seat({"repeats": 1}, one=BY_LENGTH)
    monkeypatch.chdir(court.write("elsewhere/doc.md", "Text").parent)
    assert court.run("score", "../short.md", "--json").json["score"] == 5
    assert "--panel" in court.run("score", "doc.md").err


@pytest.mark.slow
@pytest.mark.thorough
def test_a_real_model_gives_typed_answers(court, llama_server):
    """SmolLM2's choice means nothing; this shows that a real server takes the request."""
    court.panel([{"model": "openai:smollm2", "base_url": llama_server, "max_tokens": 32}], repeats=1)
    report = court.run("compare", "short.md", "long.md", "--json").json
    assert (report["n"], report["judges"][0]["failures"], report["usd"]) == (1, [], None)
