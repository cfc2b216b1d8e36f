"""The experts' form in a real browser, and the reviews that come back."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from studies import paper, review
from support import eventually

from assay.shadow import report
from assay.shadow.experts.form import serve_forms
from assay.shadow.export import tables

CHOICES = {"written_by": "person", "blind": "true", "original_author": "false", "quality": 2, "clarity": 1}
CHOICES |= {"significance": 2, "originality": 3, "overall": 2, "confidence": 4}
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


def test_the_served_form_keeps_a_draft_across_servers_and_submits(ended, browser):
    with serve_forms(ended.folder) as address, browser.new_page() as page:
        page.goto(address)
        page.get_by_role("link").click()
        begin(page)
        drafts = ended.folder / ".assay/drafts"
        eventually(
            lambda: page.title() and any("Half done" in path.read_text() for path in drafts.glob("*.json"))
        )
    with serve_forms(ended.folder) as address, browser.new_page() as page:
        page.goto(address)
        page.get_by_role("link").click()
        finish(page)
        page.get_by_text("Submit the review").click()
        expect(page.get_by_role("status")).to_contain_text("recorded")
    grade = ended.status()["runs"][0]["grade"]
    assert (grade["source"], grade["blind"], grade["mean"]["originality"]) == ("expert", 1, 3)
    assert not list(drafts.iterdir()) and len(list((ended.folder / ".assay/reviews").iterdir())) == 1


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


def test_a_review_that_turns_out_to_be_a_models_is_no_longer_an_experts(ended):
    ended.send(review(reviewer="Caf\xe9 one"))
    ended.send(review(reviewer="cafe\u0301  one", written_by="model"))
    assert ended.status()["runs"][0]["grade"] is None


def test_grades_disagreement_and_predictions_leave_models_out(ended):
    ended.send(review(reviewer="a model", written_by="model", overall=6))
    assert ended.status()["runs"][0]["grade"] is None
    for sent in (review(overall=1), review(), review(reviewer="reviewer-2", overall="5", blind="Yes")):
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
