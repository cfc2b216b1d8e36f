"""Whatever text a parser gets, it answers or raises its own error.

Each gets a good sample with words of its language spliced in. For a long search:

    ASSAY_TEST_EXAMPLES=5000 pytest tests/properties
"""

import gzip
import io
import json
import math
import os
import tarfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from assay import config
from assay.agents import edits, reply
from assay.audit.logbook.checks import lint
from assay.audit.logbook.reading.book import Book
from assay.audit.paper import Paper
from assay.audit.reading import archive
from assay.audit.reading.latex import read_latex
from assay.audit.reading.sources import Unpacked
from assay.audit.rules.quantities import quantities
from assay.audit.screening.anchors import find_anchors
from assay.audit.screening.claims import read_claims
from assay.audit.screening.passages import Passages
from assay.bench.core_bench import grader as core_bench
from assay.bench.paperbench.rubric import read_rubric
from assay.bench.replicationbench import grader as replicationbench
from assay.errors import AssayError
from assay.integrations.init.evolve.settings import ImportedSettings
from assay.integrations.recheck import read_log, review
from assay.judges import new_numbers
from assay.judges.labels import read_labels
from assay.loop.scoring.calls import assay_columns as columns
from assay.loop.scoring.calls import assay_wire as wire
from assay.loop.task.spec import Task
from assay.loop.tuner import find_settings
from assay.secrets import Secrets
from assay.shadow.experts import review as expert_review
from assay.shadow.paper import numbers
from assay.shadow.paper.text import TypesetLine
from assay.text.metrics import NoScore, OutputReading

SEEDED = settings(
    max_examples=int(os.environ.get("ASSAY_TEST_EXAMPLES", "40")),
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
# Digits that int() refuses, letters whose other case is ASCII, and numbers too long for a float or for int().
ODD = [*" \n\r\t\0-.,0a²\u0663\u0130\u0131\u017f\ufeff\u2028", "1", "9" * 400, "9" * 5000, "1e999", "nan"]
JSON = r'{ } [ ] " : \ null true NaN [] {} "a": \ud83d \u0000'


class Parser(NamedTuple):
    read: Callable[[str, Path], object]  # gets a folder for files; true for the sample
    sample: str
    words: str


def saved(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def latex(text, _):
    files = {"main.tex": text.encode(), "b.tex": b"\\section{B}"}
    return read_latex(Unpacked("paper", files), "main.tex").parts


def passage(text, _):
    passages = Passages(Paper("pdf", text, ()))
    found = passages.find(text.partition(" ")[2])
    assert not found or found.start < found.end
    return found


def quantity(text, _):
    found = quantities(text, ["Table 2"])
    assert all(math.isfinite(each.value) and each.slack > 0 for each in found)
    return found


def logbook(text, _):
    page, _, manifest = text.encode().partition(b"@@")
    book = Book({"pages/index.md": page, "pages/claim-1-a/page.md": page, "logbook.json": manifest})
    return lint(book, Secrets()) and book.stated


def score(text, _):
    with suppress(NoScore):
        reading = OutputReading().read(text)
        assert math.isfinite(reading.value("acc"))
        return reading.sample("acc", reading.value("acc"))


def edit(text, folder):
    file = saved(folder, "a.py", "x = 1\ny = 2\n")
    try:
        edits.apply(reply.parse(text, ["a.py"]).edits, folder, ["a.py"], "a.py".__eq__)
    except reply.BadEdit:
        assert file.read_text() == "x = 1\ny = 2\n"
        return None
    return file.read_text() == "x = 3\ny = 2\n"


def tuned(name):
    def read(text, _):
        found = find_settings({name: text})
        assert all(text[slice(*each.span)].strip() for each in found)
        return found

    return read


def logged(name):
    return lambda text, folder: review(read_log(saved(folder, name, text)))


def evolve(text, folder):
    found = ImportedSettings(folder, [saved(folder, "config.yaml", text).name])
    found.load("config.yaml")
    return found.notes() and found.take("timeout", float) and found.arguments("llm")


def message(text, _):
    """The caller takes any Exception for a garbled reply. What does arrive is data, and can cross again."""
    try:
        arrived = columns.unpack(text.encode("latin-1"), wire.rebuild_column)
    except Exception:
        return None
    return packed_message(arrived)


def packed_message(value):
    return b"".join(columns.pack(value, wire.describe_column)).decode("latin-1")


def task(text, _):
    found = config.parse_toml("assay.toml", text, Task)
    assert 0 < found.score.timeout < math.inf
    return found


def paper_numbers(text, _):
    values = numbers.values_in([text])
    found = numbers.reported([TypesetLine(1, line, 10) for line in text.split("\n")])
    return [numbers.support(each.written, values, values) for each in found]


def answer(text, _):
    target = replicationbench.Expected.model_construct(
        expected_output=[1.5, {"b": 2}], tolerance=0.1, difficulty=1
    )
    marks = (
        replicationbench.grade_file({"a": target}, text.encode()),
        core_bench.grade_file([{"c": 1.0, "d": "x"}, {"c": 2.0, "d": "x"}], text.encode()),
    )
    assert all(0 <= mark.score <= 1 for mark in marks)
    return all(mark.score for mark in marks)


def rubric(text, _):
    root = read_rubric(config.parse_json("rubric.json", text), "rubric.json")
    assert 0 <= root.score([1.0] * len(list(root.leaves()))) <= 1
    return root


PARSERS = {
    "latex": Parser(
        latex,
        r"\documentclass{article} \newtheorem{lem}{Lemma}[section] \newcommand{\x}[1][a]{#1} \def\y#1{#1} "
        r"\setcounter{section}{2} \begin{document} \section{A} \input{b} \begin{lem} \x \y{b} \end{lem} "
        r"\begin{align} a \\ b \end{align} \begin{table} \caption{c} \end{table} \end{document}",
        r"{ } [ ] % \ # #2 * $$ \\ \x \y \def \let \iffalse \ifx \ifnum \else \fi \newif \begin \end {lem} {section} "
        r"\appendix \input \verb \tag \label \csname \addtocounter \numberwithin \newenvironment \declaretheorem "
        r"\renewcommand{\thesection}{\Roman{section}} \renewcommand{\thelem}{\thelem} \begin{subequations}",
    ),
    "claims": Parser(
        lambda text, folder: "".join(read_claims(saved(folder, "claims", text))).encode(),
        '{"p": {"claims": [{"text": "Theorem 1 holds"}, "So does 2"]}}',
        JSON + " # * Claim",
    ),
    "anchors": Parser(
        lambda text, _: find_anchors(text),
        "Theorems 1.2-1.5 and Eq. (7) of Smith et al., Figs. 5, 6 and A.2",
        "Table § ( ) and to of Aa [ ' A. IV",
    ),
    "quantities": Parser(
        quantity,
        r"In Table 2, at least 93.2 ± 0.4% or about 1,200 and $3\times10^{-4}$",
        r"% ± \pm { } ^ e ~ ,000 between no \times Aa",
    ),
    "passages": Parser(
        passage, "The bound holds for ev- ery sample of size $n = 1,200$ or more.", "$ ~ `` \\% \u0301"
    ),
    "logbook": Parser(
        logbook,
        '# Claim 1: a\n---\n<!-- trackio-cell\n{"type": "code", "title": "Run", "id": "c"}\n-->\n'
        "```output\nPASS c1\n```\n"
        "**Verdict: verified**\n\n| Claim | Verdict | Points |\n|---|---|---|\n| 1 | toy | 1 |\n\nTotal: 2/4 points\n"
        '[a](#/claim-1-a)@@{"title": "T", "tags": ["icml2026-repro"], "root": {"children": [{"slug": "a"}]}}',
        JSON + " # | ``` * ( ) ]( / < > Claims points verified falsified Total",
    ),
    "labels": Parser(
        lambda text, folder: read_labels(saved(folder, "labels.csv", text)).predictions(),
        'item,gold,predicted\na,1,"1.0"\nb,pass,\n',
        '" ; sep= gold #REF! total',
    ),
    "metrics": Parser(
        score, 'loss=1, acc: 0.1\n{"acc": 0.5, "items": [0, 1]}', JSON + ' = % acc "returns": \x1b['
    ),
    "new numbers": Parser(
        lambda text, _: new_numbers("", text, []),
        "1. We saved $1.2m, or twelve percent, in six million and five runs (Table 2).",
        "% $ e k _ # * > ]( ,000 six million and",
    ),
    "edits": Parser(
        edit,
        "Raise x\na.py\n```python\n<<<<<<< SEARCH\nx = 1\n=======\nx = 3\n>>>>>>> REPLACE\n```\n",
        "``` ~~~ ~ ======= ../ / # * file: a.py EVOLVE-BLOCK-START",
    ),
    "tuner, Python": Parser(
        tuned("a.py"),
        "lr = 1e-3  # assay: 1e-4..1e-2\nsize = 2**9\ndef f(n=1 << 4): return g(rate=-0.5, seed=1)\n",
        "( ) [ ] ** << = ; ' f'{1}' \\ # #assay: .. freeze lambda: + 0x \f j",
    ),
    "tuner, JSON": Parser(
        tuned("a.json"), '{"lr": 0.1, // assay: 0..1\n "n": [2, {"k": 3}]}', JSON + " // # '"
    ),
    "tuner, TOML": Parser(
        tuned("a.toml"),
        "lr = 0.1 # assay: 0..1\n[[a.b]]\nn = [2, {k = 3}]\n",
        "[ ] { } = ' \" ''' \"\"\" \\ # a. _",
    ),
    "tuner, YAML": Parser(
        tuned("a.yaml"),
        "lr: &r 0.1 # assay: 0..1\nn:\n  - *r\n  - {k: 3}\n",
        '[ ] { } : ? | &r *r !!int --- " \\U #',
    ),
    "results.tsv": Parser(
        logged("results.tsv"),
        "commit\tval_bpb\tstatus\tdescription\na\t0.9\tkeep\tstart\nb\t0.8\tkeep\twider\nc\t0\tcrash\tdeeper\n",
        '" ; # keep discard baseline e-320 %',
    ),
    "log.jsonl": Parser(
        logged("log.jsonl"),
        '{"type": "config", "bestDirection": "higher"}\n'
        '{"metric": 1, "status": "keep"}\n{"metric": 2, "status": "keep"}\n',
        JSON + " e-320 //",
    ),
    "OpenEvolve": Parser(
        evolve,
        "timeout: 60\nllm: &l\n  a: 1\n  b: {c: [x]}\nmore: {<<: *l}\n",
        '[ ] { } : ? &l *l <<: !!bool !!int !!timestamp !!set 2020-13-01 --- " \\U \\ud83d a.b: 0x',
    ),
    "wire": Parser(
        message,
        packed_message([np.zeros(2, "f4"), {"a": 2**70}, range(9), {1}, [("x", 1.5), ("y", None)]]),
        " ".join([*map(chr, range(18)), "\xff" * 8, "O", "V8", "named", "enum", "record", "fraction"]),
    ),
    "task": Parser(
        task,
        'goal = "g"\nedit = "a.py"\n[score]\ncommand = "c"\nmetric = "m"\ndirection = "max"\ntimeout = "1h 30.5m"\n'
        'guards = ["m <= 1"]\n[sandbox]\nmemory = "1.5GB"\n',
        "[ ] { } = \" ' \\ a. ms GiB <= inf ~ / *",
    ),
    "bench answers": Parser(
        answer, '{"a": [1.5, {"b": 2}], "c": "1.5%", "d": "X"}', JSON + " ``` ```json ' ( % None"
    ),
    "rubric": Parser(
        rubric,
        '{"id": "r", "requirements": "", "weight": 1, "sub_tasks": [{"id": "a", "requirements": "", "weight": 2,'
        ' "sub_tasks": [], "task_category": "Code Execution"}]}',
        JSON,
    ),
    "review": Parser(
        lambda text, _: json.dumps(expert_review.parse(text, "review"), ensure_ascii=False).encode(),
        'Here it is: {"Overall": 4, "summary": "Sound,\nbut small"} Regards',
        JSON + ' "overall"',
    ),
    "paper numbers": Parser(
        paper_numbers, "Table 3.1 shows 93.2% and 1,204.5\n0.1 0.2 0.3", "% e ,000 § Table and x [ ( et"
    ),
}


def spliced(sample, words):
    """Up to four times, a few items of the sample give way to a few words."""

    def splice(changes):
        changed = sample
        for at, cut, added in changes:
            changed = changed[:at] + sample[:0].join(added) + changed[at + cut :]
        return changed

    added = st.lists(st.sampled_from(words), max_size=3)
    change = st.tuples(st.sampled_from(range(len(sample) + 1)), st.integers(0, 4), added)
    return st.lists(change, min_size=1, max_size=4).map(splice)


@pytest.mark.parametrize("name", PARSERS)
def test_any_text_gives_an_answer_or_a_message(name, tmp_path):
    read, sample, words = PARSERS[name]
    assert read(sample, tmp_path)

    @SEEDED
    @given(spliced(sample, [*words.split(" "), *ODD]))
    def check(text):
        with suppress(AssayError):
            read(text, tmp_path)

    check()


def packed(kind):
    out = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(out, "w") as file:
            for name, method in (("a.tex", zipfile.ZIP_DEFLATED), ("é.tex", zipfile.ZIP_LZMA)):
                file.writestr(zipfile.ZipInfo(name), "text", method)
        return out.getvalue()
    with tarfile.open(fileobj=out, mode="w") as file:
        entry = tarfile.TarInfo("é.tex")
        entry.size = 4
        file.addfile(entry, io.BytesIO(b"text"))
    if kind == "tar.gz":
        return gzip.compress(out.getvalue(), mtime=0)
    return out.getvalue()[:2048]


@pytest.mark.parametrize("kind", ["zip", "tar", "tar.gz"])
def test_a_damaged_archive_gives_its_files_or_a_message(kind):
    def read(content):
        return archive.unpack("paper", archive.decompress("paper", content))

    sample = packed(kind)
    assert read(sample)["é.tex"] == b"text"

    @SEEDED
    @given(st.dictionaries(st.sampled_from(range(min(len(sample), 600))), st.integers(0, 255), max_size=4))
    def check(changes):
        with suppress(AssayError):
            read(bytes(changes.get(at, byte) for at, byte in enumerate(sample)))

    check()
