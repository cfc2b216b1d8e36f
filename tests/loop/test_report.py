import pytest

HOSTILE = "</pre><script>document.title='run'</script><img src=x> $x^$ \x1b[2J"


@pytest.fixture
def report(project):
    project.number(noise=0.1).write({"plain/x": "2\n"}).task(
        goal=HOSTILE, holdout={}, baselines={'"<b>$^$"': "plain"}
    )
    project.write({"hostile": HOSTILE}).task(score={"run": "cp x $ASSAY_OUT # $ASSAY_SPLIT"})
    project.tries("echo 0 >x", "(echo 9; cat hostile) >x; cat hostile", "false").run("--seed", 1)
    project.assay("holdout")
    out = project.folder.parent / "report.html"
    project.assay("report", "--out", out)
    return out


@pytest.mark.slow
def test_in_a_browser(report, browser):
    page = browser.new_page(viewport={"width": 400, "height": 800})
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    assert requests == [report.as_uri()]
    assert page.inner_text("h1").startswith("Try 2 improves score on the development data")
    legend = page.locator("svg text").all_text_contents()
    assert {"try", "noise", "lead", "best", "keep", "baseline <b>$^$"} <= set(legend)
    for row in ("Search", "Confirmation", "Holdout"):
        assert page.locator("td", has_text=row).count() == 1
    assert page.locator(".added").all_inner_texts()[1].split("\n")[1].startswith("</pre><script>")
    assert page.locator("script, img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    line = "getComputedStyle(document.querySelector('svg text')).fill"
    light = page.evaluate(line)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(line) != light


@pytest.mark.slow
def test_agents_text_cannot_steer_a_terminal(report, project):
    assert "\x1b" not in project.assay("log").out + project.assay("log", "--try", 2).out
