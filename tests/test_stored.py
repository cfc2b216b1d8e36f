"""What a release stored opens whole. Each set in tests/stored was written once, and is never written again."""

import json
import shutil
from pathlib import Path

import pytest

import assay
from assay.audit.decisions import approve_claim
from assay.core.ledger import Ledger
from assay.core.ledger.versions import Versions, version_id

JOBS = [state.parent for state in sorted((Path(__file__).parent / "stored").glob("*/*/.assay"))]
pytestmark = pytest.mark.parametrize("stored", JOBS, ids=lambda path: f"{path.parent.name}-{path.name}")


@pytest.fixture
def known(stored, tmp_path, monkeypatch):
    """What the release said of the job, a copy of which is now the current folder."""
    monkeypatch.chdir(shutil.copytree(stored, tmp_path / stored.name, symlinks=True))
    return json.loads(stored.with_suffix(".json").read_text())


def still_holds(then, now, place=""):
    """Later releases may add fields."""
    if isinstance(then, dict):
        for key, value in then.items():
            still_holds(value, now[key], f"{place}.{key}")
    elif isinstance(then, list):
        for number, (before, after) in enumerate(zip(then, now, strict=True)):
            still_holds(before, after, f"{place}[{number}]")
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), place


def read_what_waits(known):
    """The release gave points for tests that nobody had read. Once they are read, its verdicts hold again."""
    for claim in assay.status().get("audits", [{"claims": []}])[0]["claims"]:
        if claim["awaits"] == "reader":
            assert not claim["points"]
            approve_claim(Path(), claim["number"], claim["digest"])
    for audit in known["status"].get("audits", []):
        for claim in [*audit["claims"], *known["tables"]["claims"]]:
            for wording in ("reason", "gates"):
                claim.pop(wording, None)
        del audit["logbook"], audit["digest"], audit["published"], audit["flags"], known["status"]["flags"]


def test_it_opens_whole(known):
    with Ledger(Path()) as ledger:
        events = list(ledger.events(every_job=True))
        attachments = sum(len(ledger.attachments(event.id)) for event in events)
        for version in filter(None, (event.data["version"] for event in ledger.events("try"))):
            assert version_id(Versions(ledger.state).load(version)) == version
    assert (len(events), attachments) == (known["events"], known["attachments"])
    read_what_waits(known)
    still_holds(known["status"], assay.status())
    still_holds(known["tables"], assay.export())
    assert "</main>" in assay.report()


def test_running_it_again_repeats_and_loses_nothing(known):
    assay.run()
    read_what_waits(known)
    tables = assay.export()
    for name in known["tables"].keys() - {"result", "score"}:  # these name the sandbox, which may be another
        still_holds(known["tables"][name], tables[name], name)
