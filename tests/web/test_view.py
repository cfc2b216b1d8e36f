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
def page(any_browser):
    page = any_browser.new_context(viewport={"width": 400, "height": 800}).new_page()
    page.asked = []
    page.faults = []
    page.on("request", lambda request: page.asked.append(request.url))
    page.on("pageerror", lambda fault: page.faults.append(fault))
    yield page
    assert {urlsplit(url).hostname for url in page.asked} == {"127.0.0.1"} and not page.faults
    page.context.close()


@pytest.fixture
def accused(tmp_path, capsys):
    audit = Audit(tmp_path / "batch/paper", capsys).register("a", experiment(2, setting=HOSTILE))
    return audit.clean_room(experiment(2, other_moment(2))).run().read()


def narrow(page):
    return page.evaluate("document.documentElement.scrollWidth") <= 400


@pytest.fixture
def night(project):
    """Two keeps, a discard and two crashes of one cause."""
    project.number().write({"hostile": HOSTILE, "a.sql": "-- comment\nselect 1;\n"}).tries(
        "(echo 3; cat hostile) >x; cat hostile",
        "echo 11 >x; printf '\\033[31mred\\033[0m\\nfirst crash\\n'",
        "echo 12 >x; echo second crash",
        "echo 0 >x; echo zero",
        "echo 9 >x; (echo '++i;'; seq 700) >a.sql; echo nine",
    )
    run = 'n=$(head -1 x); [ $n -lt 10 ] || python -S -c "{}[$n]" && echo $n >$ASSAY_OUT/x'
    return project.task(edit=["x", "a.sql"], score={"run": run}, budget={"tries": 1, "runs": 30})


@pytest.mark.slow
def test_the_front_page_follows_a_loop_and_keeps_the_readers_place(night, page):
    with viewing(night.folder) as address:
        page.goto(address)
        expect(page.locator("h1")).to_have_text("There is nothing to show yet.")
        night.run()
        expect(page.locator("h1")).to_contain_text("Try 1 improves")
        page.locator("#keep-1 summary").press("Enter")
        page.get_by_role("link", name="Best").press("Enter")
        expect(page.locator("h1")).to_have_text(f"Try 1: {HOSTILE}")
        assert page.locator("main script, img").count() == 0 and narrow(page)
        page.get_by_label("Compare with try").fill("1")
        page.go_back()
        night.task(budget={"tries": 5, "runs": 90}).run()
        expect(page.locator("h1")).to_contain_text("Try 5 improves")
        assert page.locator("#keep-1").evaluate("details => details.open") and narrow(page)
        assert page.locator("tr", has_text="KeyError: 12").inner_text().split()[:2] == ["2", "crash"]
        assert page.locator(".removed code").first.inner_text() == "-- comment"
        assert page.locator(".added code").first.inner_text() == "++i;"
        page.get_by_role("link", name="Show the whole diff").first.click()
        expect(page.locator(".added code", has_text="700")).to_have_count(1)
        if page.context.browser.browser_type.name == "chromium":  # Firefox can't be told to be dark
            paper = "getComputedStyle(document.body).backgroundColor"
            light = page.evaluate(paper)
            page.emulate_media(color_scheme="dark")
            assert page.evaluate(paper) != light
        assert page.goto(f"{address}try?n=77").status == 400
        page.goto(address)
    expect(page.get_by_role("status")).to_have_text("The viewer has stopped")


@pytest.mark.slow
def test_tries_are_searched_sorted_charted_and_compared(night, page):
    night.task(budget={"tries": 4, "runs": 30}).run()
    numbers = page.locator("#tries tbody td:first-child")
    with viewing(night.folder) as address:
        page.goto(f"{address}tries")
        expect(numbers).to_have_text(["4", "3", "2", "1", "0"])
        assert (
            HOSTILE in page.locator("#tries").inner_text()
            and page.locator("img").count() == 0
            and narrow(page)
        )
        page.get_by_role("searchbox").fill("keyerror")
        expect(numbers).to_have_text(["3", "2"])
        numbers.get_by_role("link", name="2").press("Enter")
        expect(page.locator(".output .red")).to_have_text("red")
        page.keyboard.press("ArrowRight")
        expect(page.locator("h1")).to_have_text("Try 3: second crash")
        page.go_back()
        page.go_back()
        expect(numbers).to_have_text(["3", "2"])
        page.get_by_role("searchbox").fill("")
        page.get_by_role("columnheader", name="score").click()
        night.task(budget={"tries": 5, "runs": 90}).run()
        expect(numbers).to_have_text(["5", "1", "0", "4", "3", "2"])
        page.get_by_label("Against").select_option("minutes")
        page.get_by_label("Compare try 4").check()
        page.get_by_label("Compare try 1").check()
        page.get_by_role("link", name="Compare tries 4 and 1").click()
        assert page.locator("tr", has_text="score").inner_text().split() == ["score", "0", "3"]
        page.go_back()
        best = page.locator("#chart .trace").last.locator(".point")
        best.hover(force=True)
        expect(page.locator(".hovertext")).to_contain_text("Try 5: 9")
        best.click(force=True)
        expect(page.locator("h1")).to_have_text("Try 5: nine")


@pytest.mark.slow
def test_a_running_loop_is_told_and_stopped_from_the_page(project, page):
    project.number().task(
        proposer={"command": "sleep 0.5; grep -q 'Try seven' $ASSAY_BRIEF && echo 7 >x; true"},
        budget={"tries": 500},
    )
    with (
        subprocess.Popen([sys.executable, "-m", "assay", "run", project.folder]) as run,
        viewing(project.folder) as address,
    ):
        try:
            page.goto(address)
            page.locator("#steering summary").click()
            page.get_by_label("For every later brief").fill("Try seven.")
            page.get_by_role("button", name="Tell the agent").press("Enter")
            expect(page.get_by_role("alert")).to_have_text("The agent will be told.")
            page.mouse.move(0, 0)
            expect(page.locator("h1")).to_contain_text("is the best after")
            page.get_by_label("End it in good order").check()
            page.get_by_role("button", name="Stop").press("Enter")
            assert run.wait(90) == 0
        finally:
            run.kill()
    assert (project.status()["stop_reason"], project.status()["best"]["score"]) == ("asked", 7)


@pytest.mark.slow
def test_a_decision_is_deliberate_bound_to_what_was_shown_and_can_be_undone(accused, page):
    saved = accused.folder / ".assay/report.html"
    with viewing(accused.folder.parent) as address:
        stale = page.context.new_page()
        stale.route("**/pulse", lambda route: route.abort())
        for each in (stale, page):
            each.bring_to_front()
            each.goto(address)
            each.get_by_label("Reason").fill("The script is wrong.")
            each.get_by_label("Reason").press("Enter")
        assert HOSTILE in page.locator("details[open]").inner_text() and narrow(page)
        assert accused.claim(2)["awaits"] == "person"
        page.get_by_label("the paper is wrong").check()
        page.get_by_role("button", name="Approve").press("Enter")
        expect(page.get_by_role("alert")).to_have_text("Approved. Claim 2 is falsified.")
        assert "Claim 2: falsified" in saved.read_text()
        stale.bring_to_front()
        stale.get_by_label("should not count").check()
        stale.get_by_role("button", name="Reject").click()
        expect(stale.locator("h1")).to_have_text("Nothing was changed.")
        page.bring_to_front()
        page.get_by_role("button", name="Undo").click()
        expect(page.get_by_role("alert")).to_have_text("Undone. Claim 2 is inconclusive.")
        page.get_by_label("Reason").fill("The script is wrong.")
        page.get_by_label("should not count").check()
        page.get_by_role("button", name="Reject").click()
        expect(page.get_by_role("alert")).to_contain_text("Rejected.")
    assert accused.claim(2)["awaits"] is None and "script is wrong" in accused.logbook()
    accused.assay("undo", "--claim", 2)
    assert accused.claim(2)["awaits"] == "person" and "took back" in saved.read_text()


@pytest.mark.slow
def test_nothing_changes_without_the_token_or_from_another_site(accused):
    command = [sys.executable, "-m", "assay", "view", accused.folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            address = urlsplit(viewer.stdout.readline().strip())

            digest = accused.claim(2)["digest"]

            def post(path=f"{address.path}approve", headers=None, **changes):
                fields = {"audit": ".", "claim": 2, "digest": digest, "sure": "on"} | changes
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
            assert post(sure="") == 400
            assert accused.claim(2)["awaits"] == "person"
            assert post() == post() == 303 and accused.claim(2)["verdict"] == "falsified"
        finally:
            viewer.send_signal(signal.SIGTERM)
    assert viewer.returncode == 130
