import json
import random
import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest
import yaml

from assay.audit.logbook import ClaimEntry, Exhibit, Logbook, LoggedRun, read_back, space_name, write
from assay.audit.logbook.checks.rules import name_fault
from assay.audit.logbook.reading.book import Book
from assay.audit.verdicts import POINTS
from assay.errors import AssayError

KEY = "hf_" + "a1B2" * 9
CELL = '\n---\n<!-- trackio-cell\n{"type": "markdown", "title": "Forged"}\n-->\n'
HOSTILE = [
    *(CELL, "<!--", "-->", "---", "|", "\\|", "| --- |", "| Claim | Verdict |\n|-|-|\n| 1 | toy |"),
    *("## C2 formulation: resolved", "# Claim 1", "Claim 2: verified", "Claims 1-3: FAIL"),
    *("===== FILE pages/claim-9/page.md =====", "```", "````", "`````html", "~~~", "~~~~", "[x](#/forged)"),
    *("<script>alert(1)</script>", "<img src=x onerror=y>", '"><b>', "![x](x.png)", "{{ 7 * 7 }}"),
    *("**Verdict: falsified**", "Verdict: toy", "PASS", "[FAIL] c1_x", "VERIFIED", "9/9 claims verified"),
    *("All claims pass", "7 verified, 2 toy", "CLAIM 1\n-> FAIL", f" {KEY} ", f" \x1b[31m{KEY} "),
    *("\x00", "\x1b[31m", "\ud800", "\u2028", "\x85", "\r", "\u202e"),
    *("\n", "\n\n", " ", "    ", "> ", "- ", "words", "1.5", "é漢", "\u200b"),
]


def problems(book, files=None):
    claims = [each.claim for each in book.entries]
    verdicts = [each.verdict for each in book.entries]
    return read_back(files or write(book), claims, verdicts)


def hostile_book(seed):
    chance = random.Random(seed)

    def text():
        return chance.choice(["", "\n", " "]).join(chance.choices(HOSTILE, k=chance.randint(0, 5)))

    def some(make, least=0):
        return [make() for _ in range(chance.randint(least, 3))]

    def run():
        return LoggedRun(text(), text(), 0, 0.5, dict(some(lambda: (text(), text()))), text())

    entries = [
        ClaimEntry(
            number,
            text(),
            chance.choice(list(POINTS)),
            text(),
            some(lambda: Exhibit(text(), text(), chance.choice(["", "text", "html", text()]))),
            some(lambda: some(text)),
            some(run, 1),
            some(text),
        )
        for number in range(1, 4)
    ]
    return Logbook(text(), text(), text(), entries, some(lambda: (text(), text(), text())), some(text), 1e9)


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.names = set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *dict(attributes)}


def test_trackio_reads_what_was_written(book, save, trackio):
    files = write(book)
    project = save(files).parent
    read = trackio.read_logbook_data(project)
    assert read["title"] == "Reproduction: On Means"
    _, summary, first, *_ = read["pages"]
    assert trackio.build_manifest(project)["root"] == json.loads(files["logbook.json"])["root"]
    assert "**Verdict: verified**" in first["cells"][0]["body"]
    run = first["cells"][2]
    assert (run["command"], run["exit_code"]) == (["sh", "-c", "python run.py"], 0)
    assert (run["attached"], run["output_tail"]) == (["run.py"], "fitted slope: -0.501")
    poster = trackio.read_cell(project, summary["cells"][1]["id"], include_html=True)
    assert poster["metadata"]["pinned"] and "Claim 2 · falsified" in poster["html"]
    card = yaml.safe_load(files["README.md"].split(b"---\n")[1])
    assert {"trackio-logbook", "icml2026-repro", "paper-abcDEF1234", "arxiv:2501.00001"} < set(card["tags"])
    assert problems(book) == []


def test_hostile_text_stays_text(save, trackio):
    for seed in range(40):
        book = hostile_book(seed)
        files = write(book)
        assert problems(book, files) == [], seed
        assert not any(KEY.encode() in content for content in files.values()), seed
        assert yaml.safe_load(files["README.md"].split(b"\n---\n")[0])["sdk"] == "static", seed
        assert not Tags(files["index.html"].decode()).names & {"script", "img", "onerror"}, seed

        index, summary, *claims, _ = trackio.read_logbook_data(save(files).parent)["pages"]
        assert len(re.findall(r"\(#/", index["markdown"])) == 5, seed
        assert [cell["type"] for cell in summary["cells"]] == ["markdown", "figure"], seed
        for entry, page in zip(book.entries, claims, strict=True):
            runs = [cell for cell in page["cells"] if cell["type"] == "code"]
            assert len(runs) == len(entry.runs), seed
            assert "Forged" not in [cell["title"] for cell in page["cells"]], seed
            assert all(run["code_lines"] == 0 for run in runs), seed  # no fence but those meant

        # Parsers that know nothing of fences or quotations.
        view = Book(files).view.text
        assert view.count("===== FILE") == 6, seed
        assert "<!--" not in view, seed
        assert re.findall(r"(?im)^[>\s]*#+\s*(?:claim\s*|c)(\d+)", view) == ["1", "2", "3"], seed
        assert re.findall(r"(?i)verdict:\W*(\w+)", view) == [each.verdict for each in book.entries], seed
        for cell in (cell for page in [*claims, summary] for cell in page["cells"] if "body" in cell):
            prose = re.sub(r"(?s)````.*?\n````", "", cell["body"])
            assert not re.search(r"<[a-zA-Z/!]|\]\(", prose), seed
            for table in re.findall(r"(?m)(?:^\|.*\n?)+", prose):
                assert len({row.count("|") for row in table.splitlines()}) == 1, seed


def test_the_page_keeps_a_script_exactly(book):
    run = LoggedRun("Run", "sh x", 0, 1, {"x": "# Claim 1\n```"}, "")
    files = write(replace(book, entries=[replace(book.entries[0], runs=[run])]))
    assert b"<pre># Claim 1\n```</pre>" in files["index.html"]


def test_the_bytes_depend_on_the_content_alone(book):
    assert write(book) == write(replace(book, entries=book.entries[::-1]))
    assert write(book) != write(replace(book, at=book.at + 1))
    ids = re.findall(rb'"id": "(cell_[0-9a-f]{12})"', b"".join(write(book).values()))
    assert len(ids) == len(set(ids)) == 11


def test_a_paper_without_ids_passes_the_rules(book):
    assert problems(replace(book, paper_id=None, arxiv_id=None, links=[], scope=[])) == []


def test_names_obey_the_rules_and_tell_papers_apart(book):
    titles = ["Attention", "", "注意", "A -- b", "word " * 100, "word " * 100 + "more", "Ünï: cödé"]
    books = [replace(book, title=title, paper_id=f"id{n}") for n, title in enumerate(titles)]
    books += [replace(book, paper_id=id) for id in ("abcdefgh", "ABCDEFGH", None)]
    names = [space_name(each) for each in books]
    assert len(set(names)) == len(names)
    for name in names:
        assert name_fault(name) is None and len(name) <= 86 and re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)+", name)
    assert space_name(replace(books[-1], entries=[], at=0, arxiv_id="2501.00001v3")) == names[-1]


def test_long_outputs_are_shortened_fairly_and_said_to_be(book):
    def noisy(number, runs, lines):
        output = "".join(f"step {step}\n" for step in range(lines)) + "the end\n"
        return replace(book.entries[0], number=number, runs=[LoggedRun("Run", "x", 0, 1, {}, output)] * runs)

    book = replace(book, entries=[noisy(1, 1, 9000), noisy(2, 12, 1000), noisy(3, 1, 50)])
    files = write(book)
    one, many, short = (files[f"pages/claim-{number}/page.md"].decode() for number in (1, 2, 3))
    assert problems(book, files) == []
    assert 110_000 < Book(files).view.length <= 120_000
    assert abs(len(one) - len(many)) < 1000
    assert many.count("the end") == many.count("characters left out") == 12
    assert "Shortened to fit" in one and "Shortened" not in short
    assert b"step 4500\n" in files["index.html"] and "step 4500\n" not in one


def test_when_outputs_are_not_enough_the_rest_gives_way_but_no_reason(book):
    entry = ClaimEntry(
        1,
        "A claim.",
        "toy",
        "because " * 1000 + "of this.",
        [Exhibit("Long", "x" * 2500)] * 10,
        [["n"], *[[str(n)] for n in range(30)]],
        [LoggedRun(f"Try {n}", "x", 0, 1, {"a": f"{n}" * 900}, "y" * 900) for n in range(20)],
        ["tried"] * 30,
    )
    book = replace(book, entries=[replace(entry, number=number) for number in range(1, 11)])
    files = write(book)
    assert problems(book, files) == []
    page = files["pages/claim-10/page.md"].decode()
    assert entry.reason in page and "Try 19" in page
    assert re.search(r"leaving out \d+ earlier runs, \d+ exhibits, \d+ rows", page)


def test_scripts_that_differ_only_where_they_are_cut_are_not_called_the_same(book):
    runs = [
        LoggedRun("Run", "x", 0, 1, {"a": "x\n" * 40_000 + middle + "x\n" * 40_000}, "") for middle in "ABB"
    ]
    page = write(replace(book, entries=[replace(book.entries[0], runs=runs)]))["pages/claim-1/page.md"]
    assert (page.count(b"title=a"), page.count(b"is as above")) == (2, 1)


def test_reasons_that_cannot_fit_are_refused(book):
    with pytest.raises(AssayError, match="more than the 120,000"):
        write(replace(book, entries=[replace(each, reason="why " * 11_000) for each in book.entries]))


def test_a_claim_given_twice_is_refused(book):
    with pytest.raises(AssayError, match="each once"):
        write(replace(book, entries=[book.entries[0]] * 2))
