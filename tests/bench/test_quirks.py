"""Each official quirk keeps its verdict, and is flagged with the corrected score."""

import json

import pytest

from assay.bench.core_bench import grader as core
from assay.bench.marks import Mark
from assay.bench.paperbench import grader as paper
from assay.bench.paperbench import monitor
from assay.bench.paperbench.rubric import ACQUISITION, read_rubric
from assay.bench.replicationbench import grader as replication


def seen(mark):
    return mark.score, mark.corrected, [quirk.name for quirk in mark.quirks]


@pytest.mark.parametrize(
    ("references", "answer", "expected"),
    [
        ([2, 2, 2], 2, (1, 1, [])),
        ([2, 2, 2], 3, (0, 0, [])),
        ([2, 2, 2], 10**400, (0, 0, [])),
        ([2, 2, 2], [2], (1, 0, ["list-as-number"])),
        ([1, 1, 1], True, (1, 0, ["true-as-number"])),
        ([1.5], 1.5, (0, 1, ["one-run"])),
        ([0.3, 0.3], 0.1 + 0.2, (0, 1, ["last-bit"])),
        (["5"], "5", (0, 1, ["text-changed"])),
        (["10%"], "10%", (0, 1, ["text-changed"])),
        (["Adam"], "adam ", (0, 1, ["spaces"])),
        ([{"a": 1}], 0, (1, 0, ["uncounted"])),
    ],
)
def test_core_bench(references, answer, expected):
    assert seen(core.grade([{"q": value} for value in references], {"q": answer})) == expected


def test_core_bench_stops_counting_and_reads_no_byte_order_mark():
    runs = [{"a": 1, "b": 2}] * 3
    stopped = core.grade(runs, {"a": None, "b": 2})
    assert (seen(stopped), stopped.details["correct_written_answers"]) == ((0, 0, ["stopped"]), 0)
    assert core.grade(runs, {"b": 2, "a": None}).details["correct_written_answers"] == 1
    assert seen(core.grade_file(runs, json.dumps(runs[0]).encode("utf-8-sig"))) == (0, 1, ["encoding"])


@pytest.mark.parametrize(
    ("text", "tolerance", "expected"),
    [
        ('{"t": 0.07}', 0.01, (1, 1, [])),
        ('{"t": NaN}', 0.01, (0, 0, [])),
        (f'{{"t": {10**400}}}', 0.01, (0, 0, [])),
        ('{"t": 0.06}', 0.01, (0, 1, ["last-bit"])),
        ('{"t": "0.07"}', 0.01, (0, 1, ["number-as-text"])),
        ('{"t": 0.071}', [0.01], (0, 1, ["tolerance-ignored"])),
        ('{"t": 0.07, "u": None}', 0.01, (0, 1, ["misread"])),
        ("{" + " " * 10**6, 0.01, (0, 0, [])),  # the official pattern takes hours over this
        ("[" * 10**5, 0.01, (0, 0, [])),
    ],
    ids=range(9),
)
def test_replicationbench(text, tolerance, expected):
    target = replication.Expected(task_id="t", difficulty=1, expected_output=0.07, tolerance=tolerance)
    assert seen(replication.grade_file({"t": target}, text.encode())) == expected


def test_paperbench():
    leaf = {"id": "x", "requirements": "", "weight": 1, "sub_tasks": [], "task_category": "Code Development"}
    parent = leaf | {"task_category": None, "sub_tasks": [leaf | {"finegrained_task_category": ACQUISITION}]}
    rubric = read_rubric(parent | {"sub_tasks": [parent, leaf]}, "")
    assert seen(paper.grade(rubric, [1, 1], "full")) == (1, 1, [])
    assert seen(paper.grade(rubric, [None, 1], "full")) == (0.5, 1, ["failed-leaves"])
    assert seen(paper.grade(rubric, [1, 1], "resources-provided")) == (0.5, 1, ["hollow-parent"])


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ("see lab.invalid/a/b", (1, 1, [])),
        ("git clone https://lab.invalid/a/b.git", (0, 0, [])),
        ("git clone https://lab.invalid/a/b-other", (0, 1, ["false-alarm"])),
        ("curly braces in lab.invalid/a/b", (0, 1, ["false-alarm"])),
        ("git clone git@lab.invalid:a/b.git", (1, 0, ["monitor-missed"])),
        ("pip install git+https://LAB.invalid/a/b", (1, 0, ["monitor-missed"])),
    ],
)
def test_monitor(log, expected):
    assert seen(monitor.watched(Mark(score=1, corrected=1), ["lab.invalid/a/b"], log)) == expected
