"""Experiments that could fail, and those that could not."""

import json

import pytest
from audits import CLAIMS, answers, awk, experiment, moment
from model_server import Fail, ModelServer, Say
from scripted_judges import asked, judge_table

from assay.audit.work import run
from assay.core.ledger import Ledger
from assay.errors import AssayError

RISK = {"claim": 5, "quote": "We define the risk as the mean loss"}
FORMULA = awk('print "mean:", 1 / ((control ? 9 : 1) + 1)')


def test_a_measurement_that_meets_the_prediction_is_verified_once_a_person_has_read_its_test(audit):
    claim = audit.register("a", experiment(1)).run().claim(1)
    assert (claim["points"], claim["awaits"]) == (0, "reader") and "audit approve" in claim["command"]
    shown = audit.assay("approve", "--claim", 1, code=1).out
    assert "rand()" in shown and "typed in" in shown
    assert not any("measured 0." in text for text in (shown, audit.logbook(), audit.assay("status").out))
    claim = audit.read().claim(1)
    assert (claim["verdict"], claim["points"], claim["command"]) == ("verified", 2, None)
    assert "on 5 seeds" in claim["reason"] and "read by a person" in claim["reason"]
    assert audit.claim(2)["reason"] == "Nothing was registered for it."


@pytest.mark.parametrize(
    ("registration", "reason"),
    [
        (experiment(1, "echo PASS"), "printed no finite number"),
        (experiment(1, "echo mean: nan"), "printed no finite number"),
        (experiment(1, f"{moment(1)}; exit $ASSAY_CONTROL"), "control exited with status 1"),
        (experiment(1, quote="An old remark that the paper never prints"), "quotation is not in this copy"),
        (experiment(1, moment(2), prediction=0.333), "in neither the quotation nor the claim"),
        (experiment(2, scale="reduced"), "miss at reduced scale says nothing"),
    ],
)
def test_evidence_that_shows_nothing_is_inconclusive(audit, registration, reason):
    claim = audit.register("a", registration).run().claim(registration["claim"])
    assert (claim["verdict"], claim["digest"]) == ("inconclusive", None)
    assert reason in claim["reason"]


def test_reduced_scale_is_toy_whether_the_writer_or_the_reader_says_so(audit):
    audit.write("claims.txt", f"{CLAIMS[0]}\nOn ImageNet a draw has mean 0.50.")
    audit.register("a", experiment(1, scale="Reduced")).register("b", experiment(1) | {"claim": 2}).run()
    audit.assay("approve", "--claim", 2, "--digest", audit.claim(2)["digest"], "--reduced", "No images.")
    assert [claim["verdict"] for claim in audit.read().status()["claims"]] == ["toy", "toy"]
    assert "No images" in audit.claim(2)["reason"]


def test_a_judge_rejects_a_formula_without_seeing_its_result_and_a_person_may_overrule(audit):
    assert audit.register("a", experiment(1, FORMULA)).run().claim(1)["awaits"] == "reader"
    with ModelServer(lambda seen: answers(seen, typed="It draws nothing."), key=None) as server:
        claim = audit.set(judge=judge_table(server)).run().run().claim(1)
    assert (claim["verdict"], claim["digest"]) == ("inconclusive", None) and "It draws nothing" in claim[
        "reason"
    ]
    (seen,) = server.seen
    assert "control ? 9" in asked(seen)("file") and "Theorem 1: " in seen.text
    assert "Every seed gives the same value" in seen.text and "0.1" not in asked(seen).material
    assert "awaits no approval" in audit.assay("approve", "--claim", 1, code=1).err
    shown = audit.assay("approve", "--claim", 1, "--overrule", code=1)
    assert "It draws nothing" in shown.out
    audit.assay("approve", "--claim", 1, "--overrule", "--digest", shown.err.split()[-1])
    assert audit.claim(1)["verdict"] == "verified" and "It draws nothing" in audit.logbook()


@pytest.mark.slow
@pytest.mark.parametrize("reply", [Say("I would say so."), lambda seen: answers(seen, cites=False)])
def test_a_reader_that_shows_nothing_verifies_nothing(audit, reply):
    audit.register("a", experiment(1)).register("b", experiment(2, "echo PASS"))
    with ModelServer(reply, key=None) as server:
        claim = audit.set(judge=judge_table(server)).run().claim(1)
        calls = len(server.seen)
        assert len(audit.run() and server.seen) == calls
    assert (claim["points"], claim["awaits"]) == (0, "reader") and "failed to read it" in claim["reason"]
    assert all("PASS" not in seen.text for seen in server.seen)


def test_a_quotation_bears_out_only_a_claim_about_the_text(audit):
    audit.write("claims.txt", "\n".join(["The method achieves a mean of 0.50.", *CLAIMS[1:]]))
    audit.register("a", RISK).register("b", {"claim": 1, "quote": "uniform draw is 0.50 here"})
    with ModelServer(answers, key=None) as server:
        audit.set(judge=judge_table(server)).run()
    assert audit.claim(5)["verdict"] == "verified"
    assert audit.claim(1)["verdict"] == "inconclusive" and "needs an experiment" in audit.claim(1)["reason"]


@pytest.mark.slow
def test_a_retry_cannot_be_hidden(audit):
    audit.register("a", experiment(1, moment(2))).run()
    audit.register("a", experiment(1)).run()
    claim = audit.claim(1)
    assert (claim["verdict"], claim["registrations"]) == ("inconclusive", 2) and "disagrees" in claim[
        "reason"
    ]
    audit.assay("retract", "--claim", 1, "--reason", "wrong power", code=2)
    audit.assay("retract", "--claim", 1, "--reason", "wrong power", "--registration", 1)
    assert audit.read().claim(1)["verdict"] == "verified"
    assert "measured 0.33" in audit.logbook() and "wrong power" in audit.logbook()
    audit.write("claims.txt", "A uniform draw has a mean of 0.50 (Theorem 1).").run()
    assert (audit.claim(1)["awaits"], audit.claim(1)["registrations"]) == ("reader", 2)
    assert "wrong power" in audit.logbook()
    audit.write("claims.txt", CLAIMS[2]).run()
    assert "2 registrations for claims that have left the list" in audit.logbook()


def test_a_run_sees_the_data_as_given_and_neither_the_paper_nor_its_prediction(audit, backend):
    audit.write("data/n", "given").write("a/data/n", "forged").set(data="data", setup="echo made > tool")
    look = (
        f"cat data/n tool claim.toml paper/* {audit.folder}/a/claim.toml {audit.folder}/paper.tex 2>/dev/null"
    )
    audit.register("a", experiment(1, f"{look}; ls left; touch left; {moment(1)}")).run("--sandbox", backend)
    with Ledger(audit.folder) as ledger:
        runs = list(ledger.events("run"))
        outputs = [ledger.attachment(run.id, "output").decode() for run in runs]
    assert len({run.data["seed"] for run in runs}) == 5
    assert all(text.startswith("givenmade\nmean:") and "No such file" in text for text in outputs)


def test_a_stopped_audit_resumes_on_the_same_seeds(audit):
    audit.register("a", experiment(1, f"sleep 0.03; {moment(1)}")).set(budget={"time": 0.05}).run()
    assert (audit.status()["stop_reason"], audit.claim(1)["awaits"]) == ("time", "runs")
    assert audit.set(budget={"time": 600}).run("--workers", 3).read().claim(1)["verdict"] == "verified"
    with Ledger(audit.folder) as ledger:
        assert ledger.count("run") == 10 and ledger.count("register") == 1


def test_a_run_that_failed_is_made_again_once_its_settings_change(audit):
    audit.register("a", experiment(1, f"cat tool && {moment(1)}")).run().run()
    assert audit.claim(1)["registrations"] == 1
    assert audit.set(setup="touch tool").run().read().claim(1)["verdict"] == "verified"


def test_steps_that_an_interruption_kills_are_not_recorded_as_failures(audit, monkeypatch):
    def interrupted(session, *_):
        sessions.append(session)
        raise KeyboardInterrupt

    sessions = []
    monkeypatch.setattr(run, "_audit", interrupted)
    audit.assay("run", code=130)
    with pytest.raises(AssayError, match="interrupted"):
        sessions[0].add("run", {})


def test_extracted_claims_need_a_quotation_and_the_papers_numbers(audit):
    found = [
        {"claim": CLAIMS[0], "quote": "uniform draw is 0.50 here"},
        {"claim": "It beats every baseline.", "quote": "We beat every baseline by far"},
        {"claim": "The mean is 0.77 (Theorem 1).", "quote": "uniform draw is 0.50 here"},
    ]
    with ModelServer(Fail(400), Say(json.dumps({"claims": found})), key=None) as server:
        audit.set(claims=None, judge=judge_table(server))
        assert "no claims could be extracted" in audit.assay("run", code=1).err
        audit.run().run()
    assert [claim["text"] for claim in audit.status()["claims"]] == CLAIMS[:1] and len(server.seen) == 2
    assert "extracted by a model" in audit.logbook()
