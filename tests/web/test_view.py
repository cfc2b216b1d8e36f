"""`assay view`, in a real browser."""

import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest
from audits import Audit, experiment, other_moment
from playwright.sync_api import expect

from assay.web import viewing

HOSTILE = "</span></pre><script>document.title='run'</script><img src=//elsewhere.invalid/x>"


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 400, "height": 800})
    page.asked = []
    page.faults = []
    page.on("request", lambda request: page.asked.append(request.url))
    page.on("pageerror", lambda fault: page.faults.append(fault))
    yield page
    assert {urlsplit(url).hostname for url in page.asked} == {"127.0.0.1"} and not page.faults
    page.close()


@pytest.fixture
def accused(tmp_path, capsys):
    audit = Audit(tmp_path / "batch/paper", capsys).register("a", experiment(2, setting=HOSTILE))
    return audit.clean_room(experiment(2, other_moment(2))).run().read()


def narrow(page):
    return page.evaluate("document.documentElement.scrollWidth") <= 400


@pytest.mark.slow
def test_a_loop_is_shown_live_from_before_its_start_and_works_from_the_keyboard(project, page):
    project.number().write({"hostile": HOSTILE}).tries(
        "(echo 3; cat hostile) >x; cat hostile", "echo 9 >x; echo nine"
    )
    project.task(score={"run": "head -1 x > $ASSAY_OUT/x"}, budget={"tries": 1})
    with viewing(project.folder) as address:
        page.goto(address)
        expect(page.locator("h1")).to_have_text("There is nothing to show yet.")
        project.run()
        expect(page.locator("h1")).to_contain_text("Try 1 improves")
        page.locator("#tries summary").press("Enter")
        project.task(budget={"tries": 2}).run()
        expect(page.locator("h1")).to_contain_text("Try 2 improves")
        assert page.locator("#tries").evaluate("details => details.open") and narrow(page)
        assert page.locator("tr", has_text="tries").first.inner_text().split() == ["tries", "2", "2"]
        page.locator("#tries").get_by_role("link", name="1", exact=True).press("Enter")
        expect(page.locator("h1")).to_have_text(f"Try 1: {HOSTILE}")
        assert (
            page.locator(".output").first.inner_text() == HOSTILE
            and "+3" in page.locator(".added").all_inner_texts()
        )
        assert page.locator("main script, img").count() == 0 and narrow(page)
        assert page.locator("h2").all_inner_texts()[-2:] == ["Lineage", "Built on it"]
        paper = "getComputedStyle(document.body).backgroundColor"
        light = page.evaluate(paper)
        page.emulate_media(color_scheme="dark")
        assert page.evaluate(paper) != light
        page.goto(f"{address}tries?from=0")
        page.get_by_label("Try").fill("2")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Try 2: nine")
        assert page.goto(f"{address}try?n=77").status == 400
        page.goto(address)
    expect(page.get_by_role("status")).to_have_text("The viewer has stopped")


@pytest.mark.parametrize(("button", "verdict"), [("Approve", "falsified"), ("Reject", "inconclusive")])
def test_a_falsification_is_decided_beside_its_evidence(accused, page, button, verdict):
    with viewing(accused.folder.parent) as address:
        page.goto(address)
        case = page.locator("details[open]")
        assert case.locator("section h3").all_inner_texts() == [
            "The paper says",
            "Evidence (registration 1)",
            "Clean room",
        ]
        assert HOSTILE in case.inner_text() and narrow(page)
        page.get_by_label("Reason").fill("The script is wrong.")
        page.get_by_role("button", name=button).press("Enter")
        expect(page.get_by_text(f"Claim 2: {verdict}.")).to_be_visible()
    assert accused.claim(2)["verdict"] == verdict and ("script is wrong" in accused.logbook()) == (
        button == "Reject"
    )


def test_nothing_changes_without_the_token_or_from_another_site(accused):
    command = [sys.executable, "-m", "assay", "view", accused.folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            address = urlsplit(viewer.stdout.readline().strip())

            def post(path=f"{address.path}approve", headers=None, **changes):
                fields = {"audit": ".", "claim": 2, "digest": accused.claim(2)["digest"]} | changes
                headers = {"Content-Type": "application/x-www-form-urlencoded", **(headers or {})}
                connection = HTTPConnection(address.netloc)
                connection.request("POST", path, urlencode(fields), headers)
                return connection.getresponse().status

            assert address.hostname == "127.0.0.1"
            assert post("/approve") in (403, 404) and post("/guess/approve") == 403
            assert (
                post(headers={"Origin": "http://other.invalid"})
                == post(headers={"Host": "other.invalid"})
                == 403
            )
            assert (post(audit="../paper"), post(claim="two"), post(digest="stale")) == (400, 400, 409)
            assert accused.claim(2)["awaits"] == "person"
            assert post() == 303 and accused.claim(2)["verdict"] == "falsified"
        finally:
            viewer.send_signal(signal.SIGTERM)
    assert viewer.returncode == 130
