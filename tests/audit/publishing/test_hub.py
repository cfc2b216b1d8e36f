import sys

import pytest
from hub_server import STARTER, Fault, Space, rate_limit

from assay.audit.logbook import ClaimEntry, Logbook, space_name, write
from assay.audit.publishing import DailyLimit, open_target
from assay.audit.publishing.target import MARKER
from assay.errors import AssayError, BadInput

FIRST = {"README.md": b"---\nsdk: static\n---\nA logbook.", "pages/a/page.md": b"one", "index.html": b"1"}
SECOND = {"README.md": FIRST["README.md"], "pages/b/page.md": b"two", "index.html": b"2"}
KEPT = {".gitattributes": STARTER[".gitattributes"]}
ROUTES = ["info", "create", "commits", "validate", "preupload", "commit"]


def publish(files=FIRST, name="repro-x"):
    target = open_target("hf:alice")
    if not target.exists(name):
        target.create(name)
    return target.upload(name, files)


def test_a_logbook_arrives_exactly_as_written(hub):
    book = Logbook(
        'On "x": a | b',
        "abcDEF1234",
        None,
        [ClaimEntry(1, "A claim.", "inconclusive", "No data.")],
        [],
        [],
        0,
    )
    assert publish(write(book), space_name(book)) == f"{hub.url}/spaces/alice/{space_name(book)}"
    assert hub.spaces[f"alice/{space_name(book)}"].files == write(book) | KEPT


def test_an_edit_replaces_all_in_one_commit_and_no_edit_makes_none(hub):
    for files in (FIRST, FIRST, SECOND, SECOND):
        publish(files)
    assert hub.spaces["alice/repro-x"].files == SECOND | MARKER | KEPT
    assert (hub.seen.count("commit"), hub.seen.count("create")) == (2, 1)


def test_the_daily_limit_is_read_from_the_message_and_leaves_edits_free(hub, pauses):
    hub.daily_limit = 1
    publish()
    with pytest.raises(DailyLimit, match="1 per day"):
        publish(name="repro-y")
    assert pauses == []
    open_target("hf:alice").create("repro-x")
    publish(SECOND)
    assert list(hub.spaces) == ["alice/repro-x"]
    assert hub.spaces["alice/repro-x"].files["index.html"] == b"2"


@pytest.mark.parametrize("route", ROUTES)
def test_an_ordinary_429_is_waited_out(hub, pauses, route):
    hub.fail(route, rate_limit(188), Fault(429, headers={"Retry-After": "7"}))
    publish()
    assert pauses == [189, 8]
    assert hub.spaces["alice/repro-x"].files == FIRST | MARKER | KEPT


@pytest.mark.parametrize("fault", [rate_limit(300), rate_limit(86_400), Fault(429)])
def test_waiting_is_bounded(hub, pauses, fault):
    hub.fail("preupload", *[fault] * 20)
    with pytest.raises(AssayError, match="longer than 11 min") as raised:
        publish()
    assert not isinstance(raised.value, DailyLimit)
    assert sum(pauses) <= 660


@pytest.mark.parametrize(
    ("route", "fault"),
    [(route, Fault(503)) for route in ROUTES]
    + [(route, Fault(status, after=True)) for route in ("create", "commit") for status in (500, None)],
)
def test_a_retry_after_any_failure_makes_one_space_and_one_commit(hub, route, fault):
    hub.fail(route, fault)
    with pytest.raises(AssayError, match="safe to try again"):
        publish()
    publish()
    space = hub.spaces["alice/repro-x"]
    assert (space.files, len(space.commits), hub.created_today) == (FIRST | MARKER | KEPT, 2, 1)


@pytest.mark.parametrize(
    "space",
    [
        Space({"app.py": b"mine"}),
        Space(STARTER | {"index.html": b"my page"}, ["initial commit", "Update index.html"]),
        Space(STARTER | {"index.html": b"my page"}, ["Duplicate from bob/page"]),
    ],
)
def test_someone_elses_space_is_left_alone(hub, space):
    hub.spaces["alice/repro-x"] = space
    target = open_target("hf:alice")
    for act in (lambda: target.create("repro-x"), lambda: target.upload("repro-x", FIRST)):
        with pytest.raises(AssayError, match="Assay did not put there"):
            act()
    assert set(hub.seen) <= {"info", "commits"}


def test_a_change_between_the_check_and_the_commit_is_not_overwritten(hub, monkeypatch):
    preupload = hub._preupload

    def meanwhile(name, body):
        hub.spaces[name] = Space({"app.py": b"mine"}, ["initial commit", "Mine"])
        return preupload(name, body)

    monkeypatch.setattr(hub, "_preupload", meanwhile)
    with pytest.raises(AssayError, match="412"):
        publish()
    assert hub.spaces["alice/repro-x"].files == {"app.py": b"mine"}


def test_an_upload_never_spends_a_slot(hub):
    with pytest.raises(AssayError, match="is gone"):
        open_target("hf:alice").upload("repro-x", FIRST)
    assert hub.created_today == 0


@pytest.mark.parametrize("token", ["", "another-dummy-token"])
def test_a_missing_or_wrong_token_names_the_fix(hub, monkeypatch, token):
    monkeypatch.setenv("HF_TOKEN", token)
    monkeypatch.delenv("HUGGING_FACE_HUB_TOKEN", raising=False)
    with pytest.raises(AssayError, match="set HF_TOKEN"):
        publish()


def test_the_extra_is_named_when_the_client_is_missing(monkeypatch):
    monkeypatch.delitem(sys.modules, "assay.audit.publishing.hub", raising=False)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(BadInput, match="`hub` extra"):
        open_target("hf:alice")


def test_one_owner_has_one_address(hub):
    assert open_target("HF: Alice").address == open_target("hf:alice").address == "hf:alice"
    assert hub.seen == []


@pytest.mark.parametrize("address", ["", "hf:", "hf:alice/space", "hf://alice", "hf:a b", "s3://bucket"])
def test_a_bad_address_is_refused(hub, address):
    with pytest.raises(BadInput):
        open_target(address)
