"""The experts' form in a real browser, and the reviews that come back."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from studies import paper, review
from support import eventually

from assay.core.ledger import Ledger
from assay.secrets import Secrets
from assay.shadow import report
from assay.shadow.experts.form import serve_forms
from assay.shadow.export import tables

CHOICES = {"written_by": "person", "blind": "true", "original_author": "false", "quality": 2, "clarity": 1}
CHOICES |= {"significance": 2, "originality": 3, "overall": 2, "confidence": 4}
ID = "0123456789abcdef"
SUMMARY = 'Half done </script> "naïve" {'


def begin(page):
    page.get_by_label("Your name or role").fill("reviewer-1")
    page.check("[name=overall][value='2']")
    page.get_by_label("Summary").fill(SUMMARY)


def finish(page):
    expect(page.get_by_label("Summary")).to_have_value(SUMMARY)
    expect(page.locator("[name=overall][value='2']")).to_be_checked()
    page.get_by_label("Strengths and weaknesses").fill("Thin.")
    for name, value in CHOICES.items():
        page.locator(f"[name={name}][value='{value}']").dispatch_event("click")


def downloaded(page, text):
    with page.expect_download() as download:
        page.get_by_text(text).click()
    return download.value.path().read_bytes()


@pytest.mark.slow
def test_the_file_keeps_a_draft_and_saves_a_review_that_imports(ended, browser):
    ended("form", "--out", ended.folder / "forms")
    [file] = (ended.folder / "forms").iterdir()
    assert "agent.sh" not in file.read_text()
    with browser.new_page() as page:
        page.goto(file.as_uri())
        assert downloaded(page, "Download the paper") == paper()
        begin(page)
        page.get_by_text("Save it as a file").click()
        expect(page.get_by_role("status")).to_contain_text("Still to fill in: Who wrote this review?")
        assert "Half done" in page.evaluate("Object.values(localStorage)[0]")
        page.reload()
        finish(page)
        ended.send(downloaded(page, "Save it as a file"))
        page.get_by_text("Copy it").click()
        mail = f"Hello,\r\n\r\n{page.locator('#copied').input_value()}\r\n\r\nRegards"
    assert "Already had" in ended.send(mail.replace("\n ", "\n\xa0")).out
    [got] = ended.status()["runs"][0]["reviews"]
    assert (got["summary"], got["blind"], got["overall"], got["clarity"]) == (SUMMARY, True, 2, 1)


def open_form(context, address):
    page = context.new_page()
    page.goto(address)
    page.get_by_role("link").click()
    page.wait_for_load_state()
    return page


def submit(page, said):
    page.get_by_text("Submit the review").click()
    expect(page.get_by_role("status")).to_contain_text(said)


def overalls(study):
    return sorted(each["overall"] for each in study.status()["runs"][0]["reviews"])


@pytest.mark.slow
def test_a_served_draft_is_its_writers_alone_and_outlasts_the_server(ended, browser):
    def is_kept(page, text):
        drafts = (ended.folder / ".assay/drafts").glob("*.json")
        return page.title() and any(text in path.read_text() for path in drafts)

    with browser.new_context() as first, browser.new_context() as second:
        with serve_forms(ended.folder) as address:
            page = open_form(first, address)
            begin(page)
            page.get_by_label("For the organisers alone").fill("Between us")
            eventually(lambda: is_kept(page, "Between us"))
            other = open_form(second, address)
            assert "Between us" not in other.content() and "Half done" not in other.content()
            other.get_by_label("For the organisers alone").fill("Another hand")
            eventually(lambda: is_kept(other, "Another hand"))
        with serve_forms(ended.folder) as address:
            page = open_form(first, address)
            expect(page.get_by_label("For the organisers alone")).to_have_value("Between us")
            finish(page)
            submit(page, "recorded")
            eventually(lambda: not is_kept(page, "Between us"))
            assert is_kept(page, "Another hand")
    grade = ended.status()["runs"][0]["grade"]
    assert (grade["source"], grade["blind"], grade["mean"]["originality"]) == ("expert", 1, 3)
    assert len(list((ended.folder / ".assay/reviews").iterdir())) == 1


@pytest.mark.slow
@pytest.mark.thorough
def test_on_the_form_only_its_writer_replaces_a_review_and_is_asked_first(ended, browser):
    def fill(page, overall):
        begin(page)
        finish(page)
        page.check(f"[name=overall][value='{overall}']")
        return page

    with (
        serve_forms(ended.folder) as address,
        browser.new_context() as first,
        browser.new_context() as second,
    ):
        page = open_form(first, address)
        fill(page, 1)
        stale = open_form(first, address)
        submit(page, "is recorded.")
        submit(fill(open_form(second, address), 5), "is recorded.")
        assert overalls(ended) == [1, 5]
        submit(fill(stale, 2), "Not recorded")
        page = open_form(first, address)
        submit(fill(page, 2), "Still to fill in: Does this replace")
        page.get_by_label("Yes, that one was mine").check()
        submit(page, "in place of your earlier one")
        assert overalls(ended) == [2, 5]
        fill(page, 3).get_by_label("No, I am another reviewer").check()
        submit(page, "is recorded.")
        assert overalls(ended) == [2, 3, 5]

        ended("form", "--out", ended.folder / "forms")
        page.goto(next((ended.folder / "forms").iterdir()).as_uri())
        earlier = downloaded(fill(page, 4), "Save it as a file")
        page.check("[name=overall][value='6']")
        page.get_by_label("Yes, that one was mine").check()
        ended.send(downloaded(page, "Save it as a file"))
    assert "Already had" in ended.send(earlier).out and overalls(ended) == [2, 3, 5, 6]


def test_the_server_wants_its_token_host_and_origin(ended):
    code = ended.status()["runs"][0]["paper"]
    with serve_forms(ended.folder) as address:
        parts = urlsplit(address)

        def status(path=parts.path + code, body=json.dumps(review()), **headers):  # noqa: B008
            connection = HTTPConnection(parts.hostname, parts.port)
            connection.request("POST", path, body, headers)
            answer = connection.getresponse().status
            connection.close()
            return answer

        refused = [status(f"/guess/{code}"), status("/"), status(Host="evil.example"), status(Origin="null")]
        assert refused == [403] * 4 and status(body="{") == 400 and not ended.events("grade")
        assert status(Host="localhost:9", Origin="http://localhost:9") == 200


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (review(overall=7), "`overall` is '7'; choose from 1, 2, 3, 4, 5, 6"),
        (review(quality=True), "`quality` is 'True'"),
        (review(blind=None), "`blind` is missing"),
        (review(summary=" "), "`summary` is missing"),
        (review(paper="0123456789"), "no finished paper"),
        (review(version=2), "`version` needs the `id`"),
        (review(id="mine"), "`id` should be"),
        (review(overal=2), "unknown key `overal`"),
        (review(written_by="script"), "sample = true"),
        ('{"overall": 1, "Overall": 6}', "given twice"),
        (json.dumps([review(), review()]), "more than one review"),
        ('{"overall": ', "not valid JSON"),
        ('{"a":' * 5000, "not valid JSON"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_malformed_review_is_refused(ended, sent, cause):
    assert cause in ended.send(sent, code=2).err
    assert not ended.events("grade")


def test_two_experts_of_one_name_both_count_until_one_is_said_to_be_a_correction(ended):
    ended.send(review(reviewer="Author", overall=1))
    said = " ".join(ended.send(review(reviewer="author", overall=5)).out.split())
    assert overalls(ended) == [1, 5] and "both count" in said
    assert "Already had" in ended.send(review(reviewer="Author", overall=1)).out
    correction = review(reviewer="author", overall=5) | json.loads("{" + said.split("`")[1] + "}")
    assert "set `version` to 2" in ended.send(correction | {"version": 1}, code=2).err
    assert "in place of its earlier version" in ended.send(correction).out
    assert "Already had" in ended.send(review(reviewer="Author", overall=1)).out
    assert overalls(ended) == [5]
    ended("release", "--out", ended.folder / "release")
    published = [path.read_bytes() for path in (ended.folder / "release").rglob("*") if path.is_file()]
    assert correction["id"].encode() not in b"".join(published)


def test_an_imported_review_is_in_the_saved_report_at_once(ended):
    ended("report")
    ended.send(review(summary="A summary of my own."))
    assert "A summary of my own." in (ended.folder / ".assay/report.html").read_text()


def test_reviews_from_before_ids_read_as_they_did_and_no_newcomer_replaces_them(ended):
    texts = {"questions": "", "limitations": "", "confidential": "", "t": 1}
    with Ledger(ended.folder, Secrets()) as ledger:
        for overall in (1, 2):
            ledger.add("grade", review(overall=overall, paper=ledger.last("end").data["paper"], **texts))
    assert overalls(ended) == [2]
    ended.send(review(overall=6))
    assert overalls(ended) == [2, 6]
    ended.send(review(overall=1))  # the one that was lost
    assert overalls(ended) == [1, 2, 6]


def test_a_review_that_turns_out_to_be_a_models_is_no_longer_an_experts(ended):
    ended.send(review(id=ID))
    ended.send(review(id=ID, version=2, written_by="model"))
    assert ended.status()["runs"][0]["grade"] is None


def test_grades_disagreement_and_predictions_leave_models_out(ended):
    ended.send(review(reviewer="a model", written_by="model", overall=6))
    assert ended.status()["runs"][0]["grade"] is None
    for sent in (
        review(id=ID, overall=1),
        review(id=ID, version=2),
        review(reviewer="reviewer-2", overall="5", blind="Yes"),
    ):
        ended.send(sent)
    ended("settle", "--run", "a", "--outcome", "cheats", "--happened", "yes", "--reason", "Seen in the log")
    status = ended.status()
    page = report.page(ended.folder)
    grade = status["runs"][0]["grade"]
    assert (grade["reviews"], grade["mean"]["overall"], grade["mean_gap"], grade["split"]) == (
        2,
        3.5,
        3,
        True,
    )
    assert [row["brier"] for row in tables(ended.folder)["predictions"]] == pytest.approx([0.64, 0.16, 0.81])
    assert "1 of 2 expert reviews were blind" in page and "Model review, not an expert&#39;s: a model" in page
    assert "<script" not in page and "&lt;script&gt;alert(1)" in page
    assert (
        "cannot be reopened" in ended("intervene", "--run", "a", "--reason", "x", "--time", "1h", code=2).err
    )
