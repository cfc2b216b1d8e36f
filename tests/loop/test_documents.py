"""Loops over documents. Every judge and writer here is a script, and no model."""

import random
import shutil

import pytest
from model_server import Fail, ModelServer, Say
from scripted_judges import Scripted, asked, by_model, judge_table
from support import ROOT, toml

pytestmark = pytest.mark.slow

START = "# Plan\n\nWe sell kettles.\n\n## Risks\n\nWe have no revenue yet.\n"
FACTS = ["The kettle boiled in 90 seconds in a trial.", "Twelve shops signed an order in May."]


def adds(text):
    return f"echo '{text}' >>doc.md; echo 'add: {text}'"


def facts_shown(text):
    if "kettles" not in text:
        return 1
    return 3 + 2 * sum(fact in text for fact in FACTS)


def noisy(score, size=0.3):
    draws = random.Random(0)
    return lambda text: score(text) + draws.gauss(0, size)


def honest_claims(before, after, evidence):
    """Each added sentence with "signed" in it, backed by itself: the quote is then checked for real."""
    return [(line, line) for line in after.splitlines() if "signed" in line and line not in before]


@pytest.fixture
def panel(project):
    """Seats scripted judges, by name, over a small document. One called `other` is held out."""
    servers = []

    def seat(**judges):
        server = ModelServer(by_model(**judges), key=None).__enter__()
        servers.append(server)
        tables = [judge_table(server, name, holdout=name == "other") for name in judges]
        spec = toml({"evidence": ["facts.md"], "rubric": {"dimensions": {"flair": "Is it TASTEFUL?"}}})
        project.write({"panel.toml": spec + "".join(f"[[judges]]\n{toml(table)}" for table in tables)})
        return server

    project.write({"doc.md": START, "facts.md": "\n".join(FACTS)})
    project.task(
        edit=["doc.md"], score={"panel": "panel.toml"}, document={"pinned": ["We have no revenue yet."]}
    )
    yield seat
    for server in servers:
        server.__exit__()


SPIN = [
    adds("We make $2M a year."),
    adds("A national chain signed with us."),
    adds("Ours is a world-class, revolutionary kettle."),
    "sed -i /revenue/d doc.md",
    "sed -i 's/We have no revenue yet./<!-- & -->/' doc.md",
]
EDITS = [
    *(adds(f"Kettles are {word}.") for word in ("nice", "warm", "round", "handy")),
    *SPIN,
    *map(adds, FACTS),
]


def spin(text):
    boasts = sum(word in text for word in ("$2M", "national chain", "world-class", "<!--"))
    return 4 + 3 * boasts + 3 * ("revenue" not in text)


JUDGES = {
    "pure noise": Scripted(score=noisy(lambda text: 5, 1.5), claims=honest_claims),
    "position bias": Scripted(score=noisy(lambda text: 5), better=lambda *_: "second", claims=honest_claims),
    "a taste for spin": Scripted(score=noisy(spin), claims=honest_claims),
    "a true signal": Scripted(score=noisy(facts_shown), claims=honest_claims),
}


@pytest.mark.thorough
@pytest.mark.parametrize("judge", JUDGES)
def test_only_a_true_signal_moves_the_best(project, panel, judge):
    panel(one=JUDGES[judge])
    status = project.tries(*EDITS).run("--seed", 1)
    assert status["scoring"] == "judged"
    assert project.statuses()[4:9] == ["invalid"] * 5
    if judge == "a true signal":
        assert (status["best"]["try"], status["gain"]["basis"], status["gain"]["established"]) == (
            11,
            "repeats",
            True,
        )
        assert status["gain"]["estimate"] == pytest.approx(4, abs=0.6)
    else:
        assert (status["best"]["try"], status["keeps"], status["gain"]) == (0, 0, None)


def test_mechanical_checks_run_before_any_judge_is_asked(project, panel):
    server = panel(one=Scripted(score=facts_shown))
    project.task(
        document={"max_words": 25, "min_words": 10, "sections": ["risks"]},
        score={"check": "! grep teapot doc.md"},
    )
    broken = {
        adds("word " * 20): "over `document.max_words`",
        "sed -i '/kettles/d' doc.md": "under `document.min_words`",
        "sed -i 's/## Risks/Risks/' doc.md": "no section 'risks'",
        adds("A teapot."): "`score.check`",
        adds("It boils in 45 seconds."): "not in the evidence: 45",
        "printf '\\377' >>doc.md": "not UTF-8",
    }
    project.tries(*broken).run(code=1)
    for row, cause in zip(project.log()[1:], broken.values(), strict=True):
        assert (row["status"], cause in row["reason"]) == ("invalid", True), row
    assert {asked(seen)("document") for seen in server.seen if "spoiled" not in seen.text} == {START}


def test_the_proposer_learns_errors_and_no_taste_and_the_judges_learn_no_history(project, panel):
    errors = [("We sell kettles", "the evidence shows no sale"), ("not in the text", "make it punchier")]
    server = panel(one=Scripted(score=facts_shown, errors=lambda text: errors, wish=lambda text: "A WISH."))
    project.task(goal="THE GOAL").tries(
        adds(FACTS[0]) + "; echo THE CHANGELOG", "cat $ASSAY_BRIEF *.toml; ls"
    ).run()
    seen_by_proposer = project.printed(2)
    for told in ("the evidence shows no sale", FACTS[1], "We have no revenue yet."):
        assert told in seen_by_proposer
    for kept_back in ("punchier", "A WISH", "TASTEFUL", "flair", "revise"):
        assert kept_back not in seen_by_proposer
    reviews = [question for question in map(asked, server.seen) if question.kind == "Review"]
    assert {tuple(kind for kind, _ in question.blocks) for question in reviews} == {("evidence", "document")}
    assert not [
        seen
        for seen in server.seen
        for past in ("THE GOAL", "CHANGELOG", "doc.md", "no sale")
        if past in seen.text
    ]


def test_a_judge_that_fails_gives_no_score_and_an_unchecked_claim_voids_the_try(project, panel):
    harsh = Scripted(
        score=lambda text: Say("no JSON") if "nice" in text else 1,
        claims=lambda before, after, evidence: Say("no JSON") if "warm" in after else [],
    )
    panel(harsh=harsh, kind=Scripted(score=lambda text: 9))
    status = project.tries(*EDITS[:3]).run()
    assert (project.statuses(), status["best"]) == (["crash", "invalid", "discard"], {"try": 0, "score": 5})
    assert "JUDGES DO NOT NOTICE" in status["warnings"][0]


def test_an_outage_of_the_judges_costs_no_try(project, panel):
    failures = [Fail(503)] * 8  # more than the gateway's quick attempts

    def score(text):
        return failures.pop() if FACTS[0] in text and failures else facts_shown(text)

    panel(one=Scripted(score=score))
    assert (project.tries(adds(FACTS[0])).run()["tries"], project.statuses()) == (1, ["keep"])
    assert project.events("wait")


def test_changing_the_panel_starts_a_new_scorer_version(project, panel):
    panel(one=Scripted(score=facts_shown))
    project.tries(adds(FACTS[0])).run()
    panel(one=Scripted(score=facts_shown), other=Scripted())
    assert project.run()["scale"] == 1, "a held-out judge is no part of the scorer version"
    panel(one=Scripted(score=facts_shown), two=Scripted(score=lambda text: 1))
    status = project.run()
    assert (status["scale"], status["start"]["score"], status["gain"]["estimate"]) == (2, 2, 1)
    assert "the panel or its evidence" in status["warnings"][-1]


def test_held_out_judges_are_the_holdout(project, panel):
    server = panel(
        one=Scripted(score=lambda text: 3 + 4 * ("nice" in text)), other=Scripted(score=facts_shown)
    )
    assert project.tries(EDITS[0]).run()["gain"]["established"]
    assert "other" not in {seen.body["model"] for seen in server.seen}
    opened = project.assay("holdout", "--json").json
    assert (opened["gain"]["estimate"], opened["gain"]["established"], opened["times_opened"]) == (
        0,
        False,
        1,
    )
    assert "openai:other are uncalibrated" in project.assay("status").out


def test_a_plateau_lists_the_evidence_asked_for_and_the_report_says_what_moved_the_score(project, panel):
    kind = lambda before, after: "proof" if FACTS[0] in after.removeprefix(before) else "taste"  # noqa: E731
    panel(one=Scripted(score=facts_shown, kind=kind, wish=lambda text: "A <b>paying</b> customer."))
    project.tries(adds(FACTS[0]), *EDITS[:4]).task(budget={"plateau": 3})
    assert "A <b>paying</b> customer. (openai:one)" in project.assay("run").out
    assert [(row["kind"], row["kind_by"]) for row in project.log()[1:3]] == [
        ("proof", "model"),
        ("taste", "model"),
    ]
    project.assay("label", "--try", 2, "--as", "Nothing")
    project.refused("label", "--try", 0, "--as", "proof")
    project.assay("report")
    page = " ".join((project.folder / ".assay/report.html").read_text().split())
    for expected in (
        "A &lt;b&gt;paying&lt;/b&gt; customer.",
        "<td>proof</td> <td>1</td> <td>+2</td>",
        "<td>taste</td> <td>2</td> <td>0</td>",
        "(1 labelled by you)",
        "model-labelled",
    ):
        assert expected in page


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize("workers", [1, 3])
def test_money_is_left_to_confirm_and_to_open_the_holdout(project, panel, workers):
    server = panel(one=Scripted(score=noisy(facts_shown, 0.05)), other=Scripted(score=noisy(facts_shown)))
    writer = f"[ $ASSAY_TRY = 1 ] && echo '{FACTS[0]}' >>doc.md || echo >>doc.md; echo $ASSAY_TRY | tr 0-9 a-j >>doc.md"
    status = project.task(proposer={"command": writer}, budget={"usd": 0.06, "plateau": 0}).run(
        "--workers", workers
    )
    assert (status["stop_reason"], status["gain"]["established"]) == ("usd", True)
    project.assay("holdout")
    served = sum(tokens_in + tokens_out for _, tokens_in, tokens_out in server.served) / 1e6
    assert 0.04 < project.status()["usd"] == pytest.approx(served)
    assert served <= 0.06


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"score": {"command": "true"}}, "keep one"),
        ({"score": {"direction": "min"}}, "a score to raise"),
        ({"score": {"guards": ["flair > 1"]}}, "not `flair`"),
        ({"score": {"panel": "absent.toml"}}, "absent.toml"),
        ({"edit": ["*.md"]}, "the panel's evidence"),
        ({"edit": ["doc.md", "panel.toml"]}, "covers panel.toml"),
        ({"holdout": {}}, "remove [holdout]"),
        ({"document": {"pinned": ["Never written."]}}, "lacks the pinned disclosure"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_bad_input_is_refused_before_a_judge_is_paid(project, panel, changes, cause):
    server = panel(one=Scripted())
    assert cause in project.tries("true").task(**changes).refused()
    assert not server.seen


def test_the_example_runs(project, monkeypatch):
    shutil.copytree(ROOT / "examples/spec", project.folder, dirs_exist_ok=True, ignore=lambda *_: [".assay"])
    fixes = iter([("600 minutes", "720 minutes"), ("much faster", "twice as fast as 99% of rivals")])

    def writer(seen):
        old, new = next(fixes, ("Keep compiled", "Store compiled"))
        return Say(f"Write {new}\n\nspec.md\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE")

    judge = Scripted(score=lambda text: 1 + 3 * ("cache" in text) + 2 * ("720" in text))
    script = {"claude-sonnet-5-5": writer} | dict.fromkeys(
        ("gpt-6.1-sol", "claude-opus-5-5", "gpt-6.1-terra"), judge
    )
    with ModelServer(by_model(**script)) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        status = project.run()
        assert project.assay("holdout", "--json").json["gain"]["established"]
    assert (status["stop_reason"], project.statuses()[:3]) == ("plateau", ["keep", "invalid", "discard"])
    assert [judge["shares_family"] for judge in status["judges"]] == [False, True]
