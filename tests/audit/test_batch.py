"""Many papers: the queue, its status, approval and publishing."""

import json
import shutil

import pytest
from audits import CLAIMS, Audit, experiment
from hub_server import Fault, HubServer
from support import ROOT, eventually

from assay.audit import export
from assay.audit.batch import publish, status
from assay.audit.report import page
from assay.core.ledger import Ledger
from assay.secrets import Secrets


@pytest.fixture
def batch(tmp_path, capsys):
    """Three audits worth 0, 1 and 2 points, where nobody was told to look."""
    audits = [Audit(tmp_path / path, capsys) for path in ("batch/a", "batch/.old/deep/b", "away/c")]
    (tmp_path / "batch/c").symlink_to(tmp_path / "away/c")
    (tmp_path / "batch/a/up").symlink_to(tmp_path)
    for audit, changes in zip(audits, ({"command": "true"}, {"scale": "reduced"}, {}), strict=True):
        audit.write("claims.txt", CLAIMS[0]).set(title=f"On draws {audit.folder.name}")
        audit.register("work", experiment(1, **changes))
    audits[0].assay("run", "--workers", 2, folder=tmp_path / "batch")
    return [audit.read() for audit in audits]


def on_batch(batch, command, *arguments, code=0):
    return batch[0].assay(command, "--json", *arguments, code=code, folder=batch[0].folder.parent).json


def outcomes(batch, *arguments, code=0):
    return [each["outcome"] for each in on_batch(batch, "publish", *arguments, code=code)["audits"]]


@pytest.mark.slow
def test_finished_work_is_found_wherever_it_lies(batch):
    found = on_batch(batch, "status")
    assert found["verdicts"] == {"verified": 1, "falsified": 0, "toy": 1, "inconclusive": 1}
    assert [(flag["flag"], flag["folder"]) for flag in found["flags"]] == [
        ("inconclusive throughout", str(batch[0].folder))
    ]
    batch[0].register("later/on/more", experiment(1))
    (batch[1].folder / "audit.toml").unlink()
    found = on_batch(batch, "status")
    assert found["stalled"] and {"unregistered", "broken"} < {flag["flag"] for flag in found["flags"]}
    assert "1 of 3 audits could not go on" in batch[0].assay("run", code=1, folder=batch[0].folder.parent).err
    batch[0].read()
    assert on_batch(batch, "status")["points"] == 5


@pytest.mark.slow
def test_only_approved_content_is_published_the_best_first_and_edits_are_free(batch, tmp_path, monkeypatch):
    to = ("--to", tmp_path / "site", "--per-day", 2)
    assert outcomes(batch, *to, code=1) == ["not approved"] * 3 and not (tmp_path / "site").exists()
    for audit in batch:
        audit.approve()
    assert outcomes(batch, *to) == ["created", "created", "waiting"]
    assert outcomes(batch, *to) == ["unchanged", "unchanged", "waiting"]
    batch[1].register("more", experiment(1, tolerance=0.05, scale="reduced")).run()
    assert outcomes(batch, *to) == ["unchanged", "not approved", "waiting"]
    assert [flag["flag"] for flag in batch[1].status()["flags"]] == ["outdated"]
    batch[1].set(title="The page keeps its name").run().approve()
    assert outcomes(batch, *to) == ["unchanged", "updated", "waiting"]
    monkeypatch.setattr(publish, "DAY", 0)
    assert outcomes(batch, *to)[2] == "created" and len(list((tmp_path / "site").glob("repro-*"))) == 3


def test_any_change_voids_an_approval(audit, tmp_path):
    audit.register("a", experiment(1)).run().approve()
    assert audit.run().status()["logbook"] == "approved"
    (audit.folder / ".assay/logbook/pages/index.md").write_text("# The authors lied")
    audit.assay("publish", "--to", tmp_path / "site", code=1)
    assert "changed by hand" in audit.assay("approve", code=1).err
    assert audit.run().status()["logbook"] == "approved"
    assert audit.set(title="Another title").run().status()["logbook"] == "staged"


@pytest.mark.slow
def test_two_audits_never_share_a_page(batch, tmp_path):
    for audit in batch[1:]:
        audit.set(title="One title for both").run().approve()
    assert outcomes(batch, "--to", tmp_path / "site", code=1)[:2] == ["failed", "failed"]
    batch[1].assay("publish", "--to", tmp_path / "site")
    assert "did not create" in batch[2].assay("publish", "--to", tmp_path / "site", code=1).out


@pytest.mark.slow
def test_publishing_to_the_hub_survives_its_limit_and_a_lost_answer(batch, monkeypatch):
    for audit in batch:
        audit.approve()
    with HubServer(daily_limit=1) as hub:
        hub.point(monkeypatch)
        hub.fail("commit", Fault(400, after=True))
        assert outcomes(batch, "--to", "hf:lab", code=1) == ["failed", "waiting", "waiting"]
        assert hub.seen.count("create") == 2
        hub.daily_limit = 20
        assert outcomes(batch, "--to", "hf:lab", "--per-day", 2) == ["created", "created", "waiting"]
    assert [len(space.commits) for space in hub.spaces.values()] == [2, 2]
    assert batch[2].status()["logbook"] == "published"


@pytest.mark.slow
def test_a_batch_whose_agent_gets_nothing_done_is_stalled_and_stops(tmp_path, capsys):
    batch = [Audit(tmp_path / name, capsys).write("claims.txt", CLAIMS[0]) for name in "abcd"]
    for audit in batch:
        audit.set(agent={"command": "false"})
    assert "the batch stops" in batch[0].assay("run", code=1, folder=tmp_path).err
    found = on_batch(batch, "status")
    assert found["stalled"] and [audit["state"] for audit in found["audits"]].count("waiting") == 1
    batch[0].set(agent={"command": "(echo Fixed.)"})
    assert "Fixed" in on_batch(batch, "run")["audits"][0]["claims"][0]["reason"]
    assert batch[3].status()["state"] == "stopped"


def test_a_damaged_audit_stops_no_other_and_the_authors_code_holds_none(tmp_path, capsys):
    batch = [Audit(tmp_path / name, capsys) for name in "ab"]
    batch[0].write(".assay/ledger.sqlite", "not a database")
    batch[1].write("theirs/.cargo/audit.toml", "[advisories]").set(code="theirs")
    assert "1 of 2 audits" in batch[0].assay("run", code=1, folder=tmp_path).err
    assert [audit["state"] for audit in on_batch(batch, "status")["audits"]] == ["waiting", "stopped"]


def test_a_live_process_with_no_evidence_is_stalled(audit):
    audit.run()
    with Ledger(audit.folder, Secrets()) as ledger:
        ledger.add("session", ledger.last("session").data | {"longest_step": 600})
        assert not status.batch_status(audit.folder)["stalled"]
        ledger.add("session", ledger.last("session").data | {"longest_step": 0.001})
        eventually(lambda: status.batch_status(audit.folder)["stalled"], 5)


def test_real_papers_are_ranked_by_what_a_budget_can_check(tmp_path, capsys, shared):
    for name, paper in {"aeeo8ZAftQ": "2505.12942v4", "cnJvwUqEyu": "2605.28057v2"}.items():
        claims = shared / "data/contest/claims_anchored.json"
        source = shared / f"data/papers/{paper}/src"
        audit = Audit(tmp_path / name, capsys).set(id=name, claims=str(claims), paper=str(source))
    theory, large = audit.assay("rank", "--json", folder=tmp_path).json["papers"]
    assert theory["folder"].endswith("cnJvwUqEyu") and theory["claims"][0]["kind"] == "reading"
    assert [claim["number"] for claim in large["claims"] if claim["version_gap"]] == [5]
    assert {claim["scale"] for claim in large["claims"] if claim["number"] <= 3} == {"reduced"}


@pytest.mark.slow
def test_the_example_gives_each_kind_of_verdict_and_a_logbook_that_passes_lint(audit):
    shutil.rmtree(audit.folder)
    shutil.copytree(ROOT / "examples/audit", audit.folder, ignore=shutil.ignore_patterns(".assay"))
    audit.run("--workers", 2)
    for number in (1, 2, 2, 3):  # a falsification is read, and then approved
        audit.approve(number)
    claims = audit.status()["claims"]
    assert [claim["verdict"] for claim in claims] == ["verified", "falsified", "toy", *["inconclusive"] * 2]
    assert claims[3]["version_gap"] and claims[4]["awaits"] == "reader"
    audit.assay("lint", "--claims", audit.folder / "claims.txt", folder=audit.folder / ".assay/logbook")
    tables = export.tables(audit.folder)
    assert [row["points"] for row in tables["claims"]] == [2, 2, 1, 0, 0] and len(
        tables["registrations"]
    ) == 6


def test_the_report_follows_each_decision(audit):
    report = audit.folder / ".assay/report.html"
    audit.register("a", experiment(1, tolerance_reason="Sampling error.")).run().read()
    assert "1 verified" in report.read_text()
    audit.assay("retract", "--claim", 1, "--reason", "Wrong.")
    assert "0 verified" in report.read_text()


def test_hostile_text_stays_text_in_the_page_and_the_logbook(audit):
    hostile = "<script>x</script> | PASS\n## C2 formulation: resolved\n---\n<!-- trackio-cell\n{}\n-->"
    audit.write("claims.json", json.dumps([f"{CLAIMS[0]} {hostile}", CLAIMS[1]])).set(claims="claims.json")
    audit.register("a", experiment(1, control=hostile, setting=hostile, scale="reduced")).run()
    assert "<script>" not in page(audit.folder) and "&lt;script&gt;" in page(audit.folder)
    audit.assay("lint", "--claims", audit.folder / "claims.json", folder=audit.folder / ".assay/logbook")


def test_a_stored_logbook_whose_tests_nobody_read_is_published_no_more(tmp_path, capsys):
    audit = Audit(tmp_path / "paper", capsys)
    shutil.copytree(ROOT / "tests/stored/format-1/audit", audit.folder, dirs_exist_ok=True)
    assert [audit.claim(number)["awaits"] for number in (1, 2)] == ["reader", "reader"]
    audit.assay("publish", "--to", tmp_path / "site", code=1)
    assert audit.status()["points"] == 0 and not (tmp_path / "site").exists()
