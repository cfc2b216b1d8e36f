import pytest
from screen import PROSE, as_pdf, pdf

from assay.audit.reading import read_paper

PICTURE = "q 500 0 0 700 50 50 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
ENCRYPTED = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"
TEXT = [PROSE] * 5


def heading(label, font="bold"):
    return [(font, label), ("italic", " Every bound holds.")]


def labels(path):
    return [part.label for part in read_paper(path).statements]


def test_a_mention_is_no_statement(write, gaps):
    page = [
        *TEXT,
        heading("Theorem 1 (Main)."),
        heading("Lemma 1"),
        "This follows by",
        "Theorem 7. The rest is routine.",
        "Theorem 8 shows that it is.",
        [("bold", "B.1 Proof of")],
        [("bold", "Theorem 9.")],
        "We are done.",
        heading("Remark 1.", "italic"),
    ]
    paper = write("paper.pdf", pdf([page]))
    assert labels(paper) == ["Theorem 1", "Lemma 1", "Remark 1"]
    assert gaps(paper, "Theorem 1", "Theorem 7", "Theorem 8", "Theorem 9") == [False, True, True, True]


def test_with_one_font_the_wording_decides(write):
    page = [*TEXT, "Theorem 3.1. It holds.", "Lemma 3.2 (Key). So does this, by", "Theorem 3.3. And so on."]
    assert labels(write("paper.pdf", pdf([page]))) == ["Theorem 3.1", "Lemma 3.2"]


def test_a_label_that_may_have_been_overlooked_is_unknown(write, gaps):
    page = [
        *TEXT,
        heading("Theorem 1."),
        heading("Theorem 3."),
        "We use Theorem 2, Table 4 and Lemma 5 of [7].",
    ]
    assert gaps(write("paper.pdf", pdf([page])), "Theorem 2", "Table 4", "Lemma 5") == [None, None, True]


def test_a_scanned_page_may_hold_anything(write, gaps):
    paper = write("paper.pdf", pdf([[*TEXT, heading("Theorem 1.")], PICTURE]))
    assert gaps(paper, "Theorem 1", "Theorem 2") == [False, None]


def test_each_kind_has_its_page(write):
    paper = read_paper(write("misnamed.tex", as_pdf(2)))
    found = [part.label for part in paper.parts if part.page == 2]
    assert paper.origin == "pdf" and found == ["Section 2", "Theorem 2.1", "Equation 2", "Table 2"]


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"\n<!DOCTYPE html><title>Log in to get the %PDF-1.5</title>", "an HTML page"),
        (pdf([TEXT], ENCRYPTED), "encrypted"),
        (pdf([PICTURE, PICTURE]), "scanned"),
        (pdf([PICTURE + " BT /roman 9 Tf (arXiv stamp) Tj ET"]), "scanned"),
        (pdf([TEXT])[:200], "damaged"),
        (pdf([[]] * 1001), "limit of 1,000 pages"),
        (b"Forbidden", "not a PDF"),
        (b"", "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_readable_pdf_is_refused(write, screen, content, cause):
    ran = screen(write("paper.pdf", content), "--json", code=2)
    assert "paper.pdf" in ran.err and cause in ran.err and not ran.out
