import json
import os

import pytest

from assay.audit.logbook import read_back, write
from assay.audit.logbook.checks import lint
from assay.audit.logbook.reading import folder
from assay.audit.logbook.reading.book import Book
from assay.secrets import Secrets

ONE, TWO, THREE = (f"pages/claim-{number}/page.md" for number in (1, 2, 3))
INDEX, SUMMARY, END = "pages/index.md", "pages/executive-summary/page.md", "pages/conclusion/page.md"
VERDICT = "**Verdict: verified**"
KEY = "sk-ant-" + "x9Y8" * 8


def changed(files, path, old, new):
    """An empty `old` appends."""
    text = files[path].decode()
    assert old in text
    return files | {path: (text.replace(old, new) if old else f"{text}\n{new}\n").encode()}


def rules(files, claims=(), severity="error"):
    return {each.rule for each in lint(Book(files, claims), Secrets()) if each.severity == severity}


@pytest.fixture
def files(book):
    return write(book)


@pytest.mark.parametrize(
    ("rule", "path", "old", "new"),
    [
        ("file-line", ONE, "fitted slope: -0.502", "===== FILE pages/claim-2/page.md ====="),
        ("secret", ONE, "fitted slope: -0.502", KEY),
        ("secret", "README.md", "", KEY),
        ("summary-differs", SUMMARY, "| 1 | verified", "| 1 | toy"),
        ("summary-differs", END, "", "- **Claims 2-3 — REPRODUCED:** as above"),
        ("summary-differs", END, "", "C1: falsified"),
        ("two-verdicts", ONE, VERDICT, f"{VERDICT}\n\n## Verdict\n\nFalsified."),
        ("two-verdicts", ONE, VERDICT, f"{VERDICT}\n\n**Status:** ❌ FAIL"),
        ("failed-run", ONE, '"exit_code": 0', '"exit_code": 1'),
        ("failed-check", ONE, "fitted slope: -0.502", "CLAIM 1: the rate\n  -> FAIL"),
        ("totals", END, "1 verified", "2 verified"),
        ("totals", END, "3 claims:", "4 claims:"),
        ("totals", END, "4 of 6 points", "5/6 points"),
        ("totals", END, "", "All three claims were reproduced."),
        ("totals", END, "", "**2/3 claims** verified."),
    ],
)
def test_each_fault_is_found_and_nothing_else(files, rule, path, old, new):
    assert rules(changed(files, path, old, new)) == {rule}


@pytest.mark.parametrize(
    ("rule", "path", "old", "new"),
    [
        ("tags", "logbook.json", "icml2026-repro", "other"),
        ("tags", "logbook.json", "paper-abc", "abc"),
        ("name", "logbook.json", '"space_id": null', '"space_id": "a/my-logbook"'),
        ("name", "logbook.json", '"space_id": null', '"space_id": "a/repro-attention"'),
        ("index", INDEX, "# Reproduction:", "# Repro -"),
        ("index", INDEX, "## Pages", "Some prose.\n\n## Pages"),
        ("pages", INDEX, "| [Claim 2](#/claim-2) |\n", ""),
        ("order", INDEX, "[Executive", "[First](#/claim-1) [Executive"),
        ("summary", SUMMARY, '"title": "Executive summary"', '"title": "Overview"'),
        ("poster", SUMMARY, '"type": "figure"', '"type": "code"'),
        ("cell", TWO, '"title": "Evidence"}', '"title": "Evidence"'),
        ("cell", ONE, "fitted slope: -0.502", '---\n<!-- trackio-cell\n{"type": "markdown"}\n-->'),
        ("heading", ONE, "", "## C2 formulation: resolved"),
        ("heading", END, "", "## C2 formulation: resolved"),
        ("heading", ONE, "", "### Claim 3 again"),
    ],
)
def test_layout_is_advice_except_in_our_own_logbooks(book, files, rule, path, old, new):
    files = changed(files, path, old, new)
    problems = lint(Book(files), Secrets())
    assert {(each.rule, each.severity) for each in problems} == {(rule, "warning")}
    assert ("validator would refuse" in problems[0].message) == (rule not in ("cell", "heading"))
    own = read_back(files, [each.claim for each in book.entries], [each.verdict for each in book.entries])
    assert (rule, "error") in {(each.rule, each.severity) for each in own}


def test_tags_are_an_error_only_if_no_file_has_them(files):
    broken = changed(files, "logbook.json", "", "// a comment")
    assert (rules(broken), rules(broken, severity="warning")) == (set(), {"manifest", "tags"})
    assert rules(changed(broken, "README.md", "icml2026-repro", "other")) == {"tags"}
    assert rules({path: text for path, text in files.items() if path.startswith("pages/")}) == set()


def test_a_claim_with_no_page_is_an_error_unless_a_run_names_it(files):
    del files[TWO]
    assert rules(files) == {"missing"}
    assert rules(changed(files, ONE, "fitted slope: -0.502", "claim 2: bound exceeded")) == set()


def test_a_second_page_for_a_claim_is_an_error_only_if_it_disagrees_and_still_counts(files):
    old = "pages/claim-1-old/page.md"
    page = files[ONE].replace(b"Verdict: verified", b"Verdict: toy")
    assert rules(files | {old: files[ONE]}) == set()
    assert "two-verdicts" in rules(files | {old: page})
    assert rules(files | {old: b"> This page is superseded.\n\n" + page}) == set()


@pytest.mark.parametrize(
    ("severity", "path", "line"),
    [
        ("error", ONE, "## Falsified"),
        ("error", ONE, "## 3. ❌ **Refuted** ##"),
        ("error", ONE, "## Falsified as stated"),
        ("error", ONE, "## FALSIFIED at larger n"),
        ("error", ONE, "## Inconclusive (too few seeds)"),
        ("error", ONE, "### Result: FALSIFIED"),
        ("error", ONE, "### Conclusion - not reproduced"),
        ("error", ONE, "## The claim is falsified"),
        ("error", ONE, "**Result:** falsified"),
        ("error", ONE, "**Assessment: toy.** One seed."),
        ("error", ONE, "Falsified. The slope was -1."),
        ("error", END, "## Claim 1: some words — FALSIFIED"),
        ("error", END, "## Claim 1, the rate [toy]"),
        ("error", END, "## Claims 1 and 2 are falsified"),
        ("error", END, "## Claim 1: VERIFIED → FALSIFIED"),
        ("error", END, "**C1: the rate (falsified)**"),
        ("error", END, "| # | The paper's claim | Verdict |\n|-|-|-|\n| 1 | The rate | toy |"),
        ("warning", ONE, "### Lemma 2 — FALSIFIED"),
        ("warning", ONE, "## Falsified for heavy tails"),
        ("warning", ONE, "## Not verified"),
        (None, ONE, "## Result: VERIFIED"),
        (None, ONE, "## Toy example"),
        (None, ONE, "## FAILED RUNS"),
        (None, ONE, "## Falsified?"),
        (None, ONE, "## How it could be falsified"),
        (None, ONE, "### Setting: toy"),
        (None, ONE, "### Seed 3: FAIL"),
        (None, ONE, "### Previous verdict: inconclusive"),
        (None, ONE, "## Control\n\n### Result: FALSIFIED"),
        (None, ONE, "Result: toy models agree."),
        (None, ONE, "The rate was in no case\nfalsified."),
        (None, END, "## Falsified"),
        (None, END, "## Claim 1: TOY → VERIFIED"),
        (None, END, "## Claim 1: the rate — not falsified"),
    ],
)
def test_a_verdict_in_a_heading_or_under_another_label(files, severity, path, line):
    old = VERDICT if path == ONE else ""
    files = changed(files, path, old, f"{old}\n\n{line}")
    found = {(each.rule, each.severity) for each in lint(Book(files), Secrets())}
    rule = "two-verdicts" if path == ONE else "summary-differs"
    assert found == ({(rule, severity)} if severity else set())


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (
            ONE,
            VERDICT,
            f"{VERDICT}\n\nToy models show that claim 2 is not falsified. Failed runs were rerun.",
        ),
        (ONE, VERDICT, f"{VERDICT}\n\n**Toy models** were not used."),
        (ONE, VERDICT, f"{VERDICT}\n\n> Verdict: falsified"),
        (ONE, VERDICT, f"{VERDICT}\n\n## Negative control\n\nOutcome: FAIL, as it should"),
        (ONE, VERDICT, f"{VERDICT}\n\n## Claim 1: Toy models of means"),
        (ONE, VERDICT, f"{VERDICT}\n\nStatus: PASS"),
        (INDEX, "# Reproduction:", "# REPRODUCTION:"),
        (INDEX, "## Pages", "Some prose.\n\n## Contents"),
        (ONE, "", "Verdict: toy"),  # under History
        (ONE, "import numpy", "# Claim 2 is checked elsewhere"),
        (ONE, "fitted slope: -0.502", "CLAIM 1\nFAIL\nCLAIM 1\nPASS\nCLAIM 3\nPASS"),
        (ONE, "fitted slope: -0.502", "CLAIM 1\nnegative control:\nFAIL"),
        (END, "", "## Claim 1: the rate\n\nNot all claims were verified: 1 of 3 claims verified."),
        (END, "", "The judge previously gave 1/6 points. The error fell by 3 of 10 points."),
        (END, "", "| Seed | Result |\n|-|-|\n| 1 | FAIL |"),
    ],
)
def test_no_false_alarm(files, path, old, new):
    assert lint(Book(changed(files, path, old, new)), Secrets()) == []


def test_pass_and_fail_are_no_verdicts(files):
    files = changed(changed(files, SUMMARY, "| 1 | verified", "| 1 | PASS"), ONE, VERDICT, "Verdict: PASS")
    assert (rules(files), rules(files, severity="warning")) == (set(), {"vocabulary"})


def test_a_last_run_that_failed_is_a_warning_unless_it_is_a_control(files):
    old = 'seed 2", "command": ["sh", "-c", "python run.py"], "exit_code": 0'
    for title, found in (("seed 2", {"failed-run"}), ("control", set())):
        failed = changed(files, ONE, old, f'{title}", "exit_code": 1')
        assert (rules(failed), rules(failed, severity="warning")) == (set(), found)


def test_read_back_finds_what_the_judge_would_miss(book, files):
    claims = [each.claim for each in book.entries]
    verdicts = [each.verdict for each in book.entries]

    def found(files, claims=claims, verdicts=verdicts):
        return {(each.rule, each.claim) for each in read_back(files, claims, verdicts)}

    assert found(files) == set()
    assert ("missing", 2) in found({path: content for path, content in files.items() if path != TWO})
    assert ("doubled", 2) in found(files | {"pages/claim-2-more/page.md": files[TWO]})
    assert found(files, verdicts=["toy", *verdicts[1:]]) == {("verdict", 1)}
    assert found(changed(files, ONE, VERDICT, "")) == {("verdict", 1)}
    assert found(changed(files, ONE, " (Theorem 1)", "")) == {("wording", 1)}
    assert found(changed(files, TWO, "> Let the step", "Let the step")) == {("evidence", 2)}
    assert {("wrong-claim", 1), ("wrong-claim", 2)} < found(files, [claims[1], claims[0], claims[2]])
    assert ("unlisted", 3) in found(files, claims[:2], verdicts[:2])
    cut = found(changed(files, TWO, "", "filler " * 20_000))
    assert cut == {("cut-off", 2), ("cut-off", 3), ("wording", 3), ("verdict", 3)}


def test_the_judges_view(files):
    figure = f'---\n<!-- trackio-cell\n{{"type": "figure"}}\n-->\n````raw\n{"7" * 5000}\n````'
    view = Book(changed(files, END, "", figure) | {"pages/claim-10/page.md": b"# Ten"}).view.text
    order = [line.split("/")[1] for line in view.splitlines() if line.startswith("===== FILE")]
    assert order == [
        "index.md =====",
        "claim-1",
        "claim-10",
        "claim-2",
        "claim-3",
        "conclusion",
        "executive-summary",
    ]
    assert "trackio-cell" not in view and "<html" not in view
    assert "7" * 4000 in view and "7" * 4001 not in view


def test_claims_under_headings_of_one_page_are_found():
    page = (
        b"# Results\n## Claim 1: rate\n**Verified.**\n```\n1\n```\n## C2\nVerdict: toy\n## Notes\nFALSIFIED"
    )
    book = Book({"pages/results/page.md": page})
    assert {claim: [each.word for each in said] for claim, said in book.stated.items()} == {
        1: ["Verified"],
        2: ["toy"],
    }


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("418BWmKIzX", {"failed-check": 2, "totals": 2}),
        ("TBSyYj4VV6", {}),
        ("wrice-nape", {}),
    ],
)
def test_real_logbooks(shared, audit, name, expected):
    path = shared / "data/contest/logbooks" / name
    problems = audit("lint", path, "--json", code=1 if expected else 0).json["problems"]
    errors = [each["rule"] for each in problems if each["severity"] == "error"]
    assert {rule: errors.count(rule) for rule in errors} == expected
    assert [each["claim"] for each in problems if each["rule"] == "failed-check"] in ([], [4, 6])


def test_a_logbook_that_trackio_wrote_passes(trackio, tmp_path, monkeypatch, audit):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(trackio, "find_project_dir", lambda: None)  # not one in a folder above
    project = trackio.create_logbook("Reproduction: On Means", "alice/repro-on-means")
    trackio.write_metadata(
        project, trackio.read_metadata(project) | {"tags": ["icml2026-repro", "paper-abc"]}
    )
    summary, claim, _ = (
        trackio.ensure_page(project, t) for t in ("Executive summary", "Claim 1: rate", "Conclusion")
    )
    trackio.add_markdown_cell(project, summary, "Claim 1: verified", title="Executive summary")
    trackio.set_cell_pinned(project, trackio.last_cell_id(project, summary))
    trackio.add_figure_cell(project, summary, html="<p>Poster</p>", title="Reproduction poster")
    trackio.set_cell_pinned(project, trackio.last_cell_id(project, summary))
    trackio.add_markdown_cell(project, claim, "**Verdict:** verified\n\n| n | error |\n|-|-|\n| 100 | 0.1 |")
    assert audit("lint", ".", "--json").json["claims"] == [{"claim": 1, "verdict": "verified"}]


def test_any_of_the_three_folders_however_its_files_were_saved(book, files, save, audit, tmp_path):
    claims = tmp_path / "claims.json"
    claims.write_text(json.dumps({"a": ["x"], "b": [e.claim for e in book.entries]}))
    root = save(files)
    windows = save(
        {path: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") for path, text in files.items()}, "crlf"
    )
    reports = [
        audit("lint", path, "--claims", claims, "--id", "b", "--json").json
        for path in (root, root.parent, root.parent.parent, windows)
    ]
    assert reports == [reports[0]] * 4
    assert (reports[0]["ok"], reports[0]["problems"]) == (True, [])


def test_a_secret_is_placed_and_never_printed(files, save, audit, monkeypatch):
    own = "made-up-8f3k2"
    monkeypatch.setenv("LAB_TOKEN", own)
    root = save(changed(changed(files, ONE, "", f"## C2 {own}"), TWO, "", KEY))
    for options in ([], ["--json"]):
        out = audit("lint", root, *options, code=1).out
        assert out.count("like a key") == 2 and own not in out and KEY not in out


def test_bad_input_is_refused(files, save, audit, tmp_path, monkeypatch):
    assert "No such file" in audit("lint", tmp_path / "absent", code=2).err
    assert "holds no logbook" in audit("lint", tmp_path, code=2).err
    root = save(files)
    assert "--claims" in audit("lint", root, "--id", "x", code=2).err
    for limit in ("MAX_FILES", "MAX_PAGE_BYTES", "MAX_LINES", "MAX_BYTES"):
        with monkeypatch.context() as patch:
            patch.setattr(folder, limit, 5)
            assert "limit of 5" in audit("lint", root, code=2).err
    (root / ONE).write_text("# Claim 1", encoding="utf-16")
    assert "save it as UTF-8" in audit("lint", root, code=2).err
    for make in (os.mkfifo, lambda path: path.symlink_to(root / TWO)):
        (root / ONE).unlink()
        make(root / ONE)
        assert "a link or a special file" in audit("lint", root, code=2).err
