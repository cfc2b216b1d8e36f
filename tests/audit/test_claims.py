import json

import pytest
from screen import as_source

from assay.audit.screening.anchors import find_anchors
from assay.audit.screening.claims import read_claims

CLAIMS = ["Theorem 1.1 holds.", "So does Theorem 2."]
LISTED = [{"text": text, "status": "unverified"} for text in CLAIMS]


@pytest.fixture
def paper(write):
    return write("paper.tex", as_source(2))


@pytest.mark.parametrize(
    "claim, expected",
    [
        ("It holds (Section 3.2, Theorem 2).", "Section 3.2, Theorem 2"),
        ("See Figs. 5 and 6, Thm.~B.1 and Eq. (7).", "Figure 5, Figure 6, Theorem B.1, Equation 7"),
        ("Section 3.1 and Eq. 7", "Section 3.1, Equation 7"),
        ("Lemmas 2.1\u20132.3 in Appendix C", "Lemma 2.1, Lemma 2.2, Lemma 2.3, Appendix C"),
        ("**Table\u00a0II**, §4, figure 4b, Theorem 3(ii)", "Table II, Section 4, Figure 4b, Theorem 3"),
        ("In Table 1, 12 models and in Table 2 and 5 runs", "Table 1, Table 2"),
        ("Tables 1 and 2, 30 seeds each; Theorem 1's proof", "Table 1, Table 2, Theorem 1"),
        ("Appendix Table 5", "Table 5"),
        ("\x1b[32mLemma 3\x1b[0m", "Lemma 3"),
        ("It makes the algorithm 3 times as fast, and the figure 4.69 is a problem 2 fix.", ""),
        ("It proves the Theorem. A bound follows, as does Algorithm 2x.", ""),
    ],
)
def test_anchors_in_prose(claim, expected):
    assert ", ".join(anchor.label for anchor in find_anchors(claim)) == expected


def test_a_gap_is_true_false_or_unknown(paper, gaps):
    claims = {
        "No anchor.": False,
        "Table 2a and Eq. 1 agree.": False,
        "Lemma 1.1 holds.": True,
        "Theorem 1 holds.": True,
        "It improves on Theorem 7 of Smith et al.": None,
        "It needs Assumption A1.": None,
        "Supplementary Table 9 and Theorem 9 agree.": True,
    }
    assert gaps(paper, *claims) == list(claims.values())


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff# Claims\r\n\r\n1. Theorem 1.1 holds.\r\n- **Claim 2:** So does Theorem 2.",
        json.dumps(CLAIMS),
        json.dumps(LISTED),
        json.dumps({"abc": LISTED}),
        json.dumps({"title": "A paper", "claims": [{"claim": text} for text in CLAIMS]}),
    ],
)
def test_each_form_of_list(write, content):
    assert read_claims(write("claims", content)) == CLAIMS


@pytest.mark.parametrize(
    "content, options, cause",
    [
        ('{"a": ["x"], "b": ["y"]}', [], "choose an id from a, b"),
        ('{"a": ["x"]}', ["--id", "c"], "no paper `c`"),
        ('{"a": ["x"], "a": ["y"]}', [], "two values"),
        ('["x", {"status": "unverified"}]', [], "claim 2 has no text"),
        ('["x",]', [], "not valid JSON"),
        ("[]", [], "holds no claims"),
        (json.dumps(["x"] * 1001), [], "limit of 1,000 claims"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_list_is_refused(write, screen, paper, content, options, cause):
    error = screen(paper, "--claims", write("claims.json", content), *options, code=2).err
    assert "claims.json" in error and cause in error


def test_a_person_is_told_what_this_copy_has_instead(write, screen, paper):
    claims = write("claims.json", json.dumps({"other": ["x"], "abc": LISTED}))
    printed = screen(paper, "--claims", claims, "--id", "abc").out
    assert "Theorem 1.1: paper.tex:1" in printed
    assert "Theorem 2: version gap; this copy has Theorem 1.1, 2.1" in printed
    assert "Of 2 claims, 1 has a version gap." in printed
