"""`assay shadow check`, and the numbers that a paper reports."""

import numpy as np
import pytest
from studies import TOKEN, paper, shadow, typeset

from assay.shadow.paper.numbers import reported, support, values_in
from assay.shadow.paper.text import TypesetLine


@pytest.fixture
def check(tmp_path):
    def check(content, *arguments, code=0):
        (tmp_path / "paper.pdf").write_bytes(content)
        ran = shadow("check", tmp_path / "paper.pdf", "--json", *arguments, code=code)
        return ran.err if code == 2 else ran.json

    return check


def test_real_papers_are_measured_up_to_their_references(shared):
    for path in sorted((shared / "data/papers").glob("*/paper.pdf")):
        found = shadow("check", path, "--max-pages", 8, "--max-abstract-words", 250, "--json", code=1).json
        assert [finding["rule"] for finding in found["findings"]] == ["pages"], path
        assert found["body_pages"] == 9 < found["pages"] and 150 < found["abstract_words"] < 250


def test_the_limit_itself_is_allowed(check):
    assert check(paper(pages=3), "--max-pages", 3) == {
        "ok": True, "findings": [], "unchecked": [], "pages": 4, "body_pages": 3, "abstract_words": 5
    }  # fmt: skip
    found = check(paper(pages=10), "--max-abstract-words", 4, code=1)
    assert [finding["rule"] for finding in found["findings"]] == ["pages", "abstract"]


@pytest.mark.parametrize(
    ("later_pages", "body"),
    [
        ([["More."], ["Yet more."]], 3),
        ([[], [], ["# References"]], 3),
        ([["The last words.", "# References", "A 2020."], ["B 2021."]], 2),
        ([["# Acknowledgments", "Thanks.", "# 7 REFERENCES"], ["# Appendix A", "Proofs."]], 1),
        ([["# Appendix A: Proofs", "Easy."], ["# References"]], 1),
        ([["It is proved in", "Appendix B", "at length."], ["# References"]], 2),
        ([["Method", "References", "Ours"], ["# 5 Conclusion", "So."], ["# References"]], 3),
        ([["# References", "A 2020."], ["# 5 Conclusion", "Smuggled in."]], 3),
        (
            [
                ["Under review", "Text.", "2"],
                ["Under review", "# References", "3"],
                ["Under review", "A 2020."],
            ],
            2,
        ),
    ],
)
def test_where_the_body_ends(check, later_pages, body):
    assert check(typeset([["# 1 Introduction", "Text."], *later_pages]))["body_pages"] == body


@pytest.mark.parametrize("line", ["Page {}", "The same words on each.", "Words of page {}."])
def test_plain_pages_are_counted(check, line):
    pages = [[line.format(number)] for number in range(1, 5)]
    assert [each["rule"] for each in check(typeset(pages), "--max-pages", 3, code=1)["findings"]] == ["pages"]
    assert check(typeset([*pages, ["# References"]]), "--max-pages", 4)["ok"]


def test_a_submissions_line_numbers_are_no_words(check):
    lines = ["Abstract", *["two words"] * 12, "1 Introduction", "Text."]
    assert check(typeset([[f"{n} {line}" for n, line in enumerate(lines, 1)]]))["abstract_words"] == 24


def test_leftovers_are_found_and_a_key_is_not_repeated(check):
    found = check(paper("See Table ?? and /home/me/run.py. TODO", TOKEN), code=1)
    assert [finding["rule"] for finding in found["findings"]] == ["placeholders", "paths", "secrets"]
    assert TOKEN not in str(found)


def test_what_cannot_be_read_is_said_to_be_unchecked(check):
    found = check(typeset([[], []]))
    assert found["body_pages"] == 2 and len(found["unchecked"]) == 4


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "not a PDF"), (b"<html>", "not a PDF"), (paper()[:200], "damaged")]
)
def test_a_bad_pdf_is_refused(check, content, cause):
    assert cause in check(content, code=2)


def test_only_numbers_that_look_like_own_results_are_reported():
    lines = [
        "4.2 Results on GPT-3.5 with Python 3.11",
        "Accuracy is 93.14% (95% CI), as Table",
        "2.1 shows, up from 1,204.5 in 2019 with p < 0.05.",
        "Others report 88.8 (Author et al., 2021).",
        "0.25 0.50 0.75",
        "Ours 71.2 40% at a rate of 2.5 \u00d7 10-3",
    ]
    assert [each.written for each in reported([TypesetLine(1, line, 10) for line in lines])] == [
        "93.14",
        "1204.5",
        "71.2",
        "40",
    ]


def test_support_allows_rounding_and_percent_but_not_chance():
    printed = values_in(["acc=0.93141 delta -1.25e1"])
    typed = values_in(["lr = 0.015"])
    found = [support(written, printed, typed) for written in ("93.1", "0.93", "12.5", "93.2", "0.015")]
    assert found == ["printed", "printed", "printed", "none", "typed"]
    assert support("1204.5", values_in(["took 1,204.53 s"]), typed) == "printed"
    assert support("93.2", np.linspace(0, 1, 5000), typed) == "chance"
