"""`init`, `doctor`, `check` and `calibrate`."""

import shlex

import pytest
from audits import CLAIMS, PAPER, answers, experiment, moment
from model_server import ModelServer
from scripted_judges import judge_table
from support import toml

from assay.audit import calibration
from assay.audit.reading import read_paper
from assay.audit.rules.questions import EXPERIMENT
from assay.audit.starting import draft_claims
from assay.cli import execute


def test_init_drafts_an_audit_that_doctor_reads(audit, tmp_path, monkeypatch):
    def init(*arguments):
        with pytest.raises(SystemExit) as ended:
            execute(["audit", "init", *arguments])
        return ended.value.code

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("assay.agents.spec.SELF_SUFFICIENT", ())
    (tmp_path / 'a "paper".tex').write_text(
        PAPER.replace("Elsewhere", "We find that it is faster than 2 others, and")
    )
    assert init("missing.tex", "new") == 2 and not any((tmp_path / "new").iterdir())
    assert not init('a "paper".tex', "new") and init('a "paper".tex', "new") == 2
    claims = (tmp_path / "new/claims.txt").read_text().splitlines()[1:]
    assert claims[0] == "The mean of a uniform draw is 0.50 here (Theorem 1)." and claims[4].startswith(
        "We find"
    )
    shown = audit.assay("doctor", folder="new", code=1).out
    assert "5 claims" in shown and "Nothing would be tested" in shown and "wait for a person" in shown


def test_a_draft_has_whole_sentences_and_the_numbers_of_what_they_cite(write):
    text = r"""\documentclass{article}\begin{document}\section{Results}
    We agree with \citet{smith}. We found 3 peaks, unlike \citet{smith} (\autoref{peaks}). It may be faster than theirs
    on other machines, too. \begin{figure}\caption{Peaks.}\label{peaks}\end{figure}\end{document}"""
    assert draft_claims(read_paper(write("paper.tex", text))) == [
        "We found 3 peaks, unlike [smith] (Figure 1)."
    ]


def test_doctor_goes_on_after_a_failure_and_begins_nothing(audit):
    audit.register("a", experiment(1, quote="these words are not there")).set(
        agent={"command": "no-such-tool"}
    )
    audit.write("claims.txt", f"{CLAIMS[0]}\nIt is 0.77 (Theorem 9).")
    found = audit.assay("doctor", "--json", code=1).json
    failed = [check["text"] for check in found["checks"] if check["level"] == "failed"]
    assert "quotation is not in this copy" in failed[0] and "no-such-tool" in failed[1]
    assert any("has no Theorem 9, 0.77" in check["text"] for check in found["checks"])
    assert audit.status()["state"] == "waiting"


@pytest.mark.slow
def test_check_says_what_is_in_the_way_and_its_runs_are_only_counted(audit):
    audit.register("a", experiment(1, moment(1).replace("10000", "2000"), tolerance=0.0001))
    audit.register("b", experiment(2, "echo no such tool; exit 3"))
    shown = audit.assay("check", code=1).out
    assert "keep it from counting: the noise is too large" in shown or "gate `gap`" in shown
    assert "exited with status 3" in shown and "no such tool" in shown
    audit.register("a", experiment(1, tolerance_reason="Sampling error."))
    (report,) = audit.assay("check", "--json", folder=audit.folder / "a/claim.toml").json["registrations"]
    assert (report["shows"], report["runs"], report["runs_in_all"]) == ("support", 10, 20)
    claim = audit.run().claim(1)
    assert (claim["registrations"], claim["trial_runs"]) == (
        1,
        20,
    ) and "after 20 trial runs" in audit.logbook()
    assert "saw 20 trial runs" in audit.assay("approve", "--claim", 1, code=1).out


@pytest.mark.slow
def test_an_agent_checks_from_inside_its_sandbox_and_a_link_shows_it_nothing(audit, backend):
    test = toml(experiment(1, f"cat stolen; {moment(1)}; exit $(cat code)"))
    work = (
        f"printf %s {shlex.quote(test)} > claim.toml; ln -s {audit.folder}/audit.toml stolen; echo 4 > code; "
    )
    work += "assay status; assay audit check; echo status $?; echo 0 > code; assay audit check"
    audit.write("claims.txt", CLAIMS[0]).write("agent/work.sh", work).set(
        agent={"command": "sh agent/work.sh"}
    )
    shown = audit.run("--sandbox", backend).assay("transcript", "--claim", 1).out
    assert "exited with status 4" in shown and "status 1\n" in shown and "supports the claim" in shown
    assert "there is only `assay audit check`" in shown and "claims.txt" not in shown
    assert (audit.claim(1)["trial_runs"], audit.claim(1)["registrations"]) == (11, 1)


def test_the_labelled_set_is_large_enough_and_has_every_flaw():
    cases = calibration.labelled_cases()
    flaws = [case.get("flaw") for case in cases]
    assert flaws.count(None) >= 22 and len(flaws) - flaws.count(None) >= 22
    assert set(flaws) == {None, *EXPERIMENT.asked}


def test_each_labelled_case_has_a_claim_of_its_own_and_is_fit_to_run(audit, tmp_path):
    cases = calibration.labelled_cases()
    assert len({case["claim"] for case in cases}) == len(cases)
    calibration.lay_out(tmp_path / "cases", cases)
    assert audit.assay("doctor", "--json", folder=tmp_path / "cases").json["ok"]


@pytest.mark.slow
@pytest.mark.thorough
def test_calibrate_counts_both_errors_of_a_reader_that_sees_no_label(audit, monkeypatch):
    def reader(seen):
        return answers(seen, **({"typed": "It stands there."} if "< (500" in seen.text else {}))

    assert "names no reader" in audit.assay("calibrate", code=2).err
    cases = calibration.labelled_cases()
    chosen = [
        next(case for case in cases if case["name"] == name) for name in ("birthdays", "typed accuracy")
    ]
    missed = chosen[0] | {
        "name": "secret name",
        "flaw": "conditions",
        "claim": chosen[0]["claim"] + " Or so.",
    }
    monkeypatch.setattr(calibration, "labelled_cases", lambda: [*chosen, missed])
    with ModelServer(reader, key=None) as server:
        report = audit.set(judge=judge_table(server)).assay("calibrate", "--json").json
    assert [(report[key]["count"], report[key]["of"]) for key in ("careless_passed", "sound_held_back")] == [
        (1, 2),
        (0, 1),
    ]
    assert (
        not any("secret name" in seen.text for seen in server.seen) and not (audit.folder / ".assay").exists()
    )
