"""Real papers, with the contest's claims about them."""

import json

import pytest

from assay.audit.reading import read_paper
from assay.audit.screening.claims import read_claims
from assay.audit.screening.screen import screen

PAPERS = {
    "2505.12942v4": "aeeo8ZAftQ",
    "2601.19448v2": "l3yzuHKpNe",
    "2604.21100v1": "UC6YiTOeKb",
    "2605.28057v2": "cnJvwUqEyu",
    "2605.30153v1": "L5JTAPUdbQ",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PAPERS)
def test_source_and_pdf_give_the_printed_numbers_and_only_the_real_gap(shared, name):
    folder = shared / "data/papers" / name
    source = read_paper(folder / "src")
    pdf = read_paper(folder / "paper.pdf")
    assert not source.doubts
    printed = json.loads((folder / "printed_headings.json").read_text())
    assert printed.items() <= {part.label: part.page for part in pdf.statements}.items()
    assert {part.label for part in source.parts} == {part.label for part in pdf.parts}

    claims = read_claims(shared / "data/contest/claims_anchored.json", PAPERS[name])
    for paper in (source, pdf):
        anchors = [anchor for claim in screen(paper, claims)["claims"] for anchor in claim["anchors"]]
        absent = {anchor["label"]: anchor["status"] for anchor in anchors if anchor["status"] != "found"}
        gap = ("Theorem 2", "Theorem 3", "Lemma 4") if name == "2505.12942v4" else ()
        assert len(anchors) >= len(claims) and absent == dict.fromkeys(gap, "missing")
