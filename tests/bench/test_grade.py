"""Answers from elsewhere: grading, cards, comparisons, and what is wrong with the input."""

import json
import os

import numpy as np
import pytest
from scipy.stats import binomtest

from assay.bench.results.record import GradedAttempt, scored
from assay.bench.results.score import BenchProtocol
from assay.errors import BadInput
from assay.stats.bounded import bounded_interval, expected_best

POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"


@pytest.fixture
def graded(bench, write, tmp_path):
    """Grades attempts at twelve capsules. Each attempt is the numbers of those that it gets right."""
    split = write("split.json", [{"capsule_id": f"c{n}", "results": [{"q": n}] * 3} for n in range(12)])

    def grade(name, *attempts, options=(), code=0):
        folders = []
        for number, right in enumerate(attempts):
            folder = tmp_path / f"{name}{number}"
            folder.mkdir(exist_ok=True)
            folders += ["--answers", folder]
            for n in right:
                write(folder / f"c{n}/report.json", {"q": n})
        saved = ("--out", tmp_path / f"{name}.json", "--json")
        ran = bench("grade", "core-bench", "--tasks", split, *folders, *saved, *options, code=code)
        return ran.err if code else ran.json

    return grade


def test_the_mean_stands_beside_best_and_all_of_n(graded, bench, tmp_path):
    card = graded("a", range(6), range(3, 9))
    assert [card[name] for name in ("score", "n", "best_of_n", "all_of_n", "empty")] == [
        0.5,
        2,
        0.75,
        0.25,
        0,
    ]
    assert card["human_baseline"] is card["usd"] is card["protocol"]["variant"] is None
    assert bench("card", tmp_path / "a.json", "--json").json == card
    text = bench("card", tmp_path / "a.json").out
    assert "Human baseline  not measured" in text and "12 of 24 attempts gave no answer" in text


def test_more_attempts_at_the_same_papers_do_not_narrow_the_interval(graded):
    once = graded("a", range(6))
    often = graded("b", *[range(6)] * 5)
    assert (once["low"], once["high"]) == (often["low"], often["high"])


@pytest.mark.parametrize(("passed", "of"), [(0, 1), (0, 5), (3, 3), (9, 45)])
def test_for_pass_or_fail_the_interval_is_the_exact_one(passed, of):
    exact = binomtest(passed, of).proportion_ci()
    assert bounded_interval([1] * passed + [0] * (of - passed)) == pytest.approx(tuple(exact), abs=0.01)


def test_the_interval_covers_a_skewed_mean_with_three_papers():
    samples = np.random.default_rng(1).beta(0.2, 0.8, size=(100, 3))
    assert sum(low <= 0.2 <= high for low, high in map(bounded_interval, samples.tolist())) >= 95


def test_best_of_fewer_attempts_than_were_made():
    assert expected_best([0, 1, 0], 2) == pytest.approx(2 / 3)


def test_compare_pairs_by_paper(graded, bench, tmp_path):
    for name, right in (("none", []), ("one", [0]), ("all", range(12))):
        graded(name, right)
    close, far = (
        bench("compare", tmp_path / "none.json", tmp_path / f"{n}.json", "--json").json
        for n in ("one", "all")
    )
    assert close["difference"]["low"] < 0 < close["difference"]["estimate"] == 1 / 12
    assert (close["difference"]["established"], far["difference"]["established"]) == (False, True)
    text = bench("compare", tmp_path / "all.json", tmp_path / "none.json").out
    assert "The first is better" in text and "not stated: variant" in text


def test_attempts_that_were_cut_short_cannot_buy_a_lead(graded, bench, write, tmp_path):
    graded("half", range(2))
    absent = [
        {"task": f"c{n}", "number": k, "reason": "the judge refused"} for n in range(12) for k in (2, 3)
    ]
    card = graded("all", range(12))
    for cut_short in (False, True):
        saved = write("all.json", card | {"left_out": [each | {"cut_short": cut_short} for each in absent]})
        found = bench("compare", tmp_path / "half.json", saved, "--json").json["difference"]
        assert found["low"] > 0 and found["established"] != cut_short
    assert "the score would be 33.3%" in bench("card", saved).out


def test_attempts_by_different_rubrics_are_not_averaged():
    protocol = BenchProtocol(
        benchmark="b", variant=None, code="", credit="", tasks=["p"], keys={"p": "new"}, judge=None
    )
    old, new, nothing = (
        GradedAttempt(task="p", number=1, score=score, corrected=score, key=key)
        for score, key in ((1, "old"), (1, None), (0, None))
    )
    assert scored(protocol, [old, nothing]).keys == {"p": "old"}
    with pytest.raises(BadInput, match="different versions"):
        scored(protocol, [old, new])


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (("--variant", "Easy"), "variant: hard, against easy"),
        (("--variant", "hard", "--only", "c1"), "11 are in the first"),
    ],
)
def test_compare_refuses_another_protocol(graded, bench, tmp_path, options, named):
    graded("a", [1], options=("--variant", "hard"))
    graded("b", [1], options=options)
    refusal = bench("compare", tmp_path / "a.json", tmp_path / "b.json", "--json", code=2)
    assert named in refusal.err and not refusal.out


def test_compare_refuses_changed_answers(graded, bench, tmp_path):
    graded("a", [1])
    split = tmp_path / "split.json"
    split.write_text(split.read_text().replace('"q": 7', '"q": 8'))
    graded("b", [1])
    assert (
        "c7 are of another version" in bench("compare", tmp_path / "a.json", tmp_path / "b.json", code=2).err
    )


def test_timed_people_are_the_baseline(graded, bench, write, tmp_path):
    graded("agent", [0, 5, 6])
    assert "needs its time" in graded("people", [0], options=["--human"], code=2)
    for n in (0, 1, 2, 3):
        write(f"people0/c{n}/attempt.toml", 'time = "2h"')
    graded("people", [0, 1, 2], options=["--human"])
    paths = tmp_path / "agent.json", "--people", tmp_path / "people.json"
    baseline = bench("card", *paths, "--json").json["human_baseline"]
    assert [baseline[name] for name in ("score", "entrant_score", "median_seconds")] == [0.75, 0.25, 7200]
    assert "holds no people's" in bench("card", *reversed(paths), code=2).err
    graded("people", [], options=["--human", "--variant", "easy"])
    assert "variant" in bench("card", *paths, code=2).err


def test_a_malformed_answer_fails_its_task_alone_and_nothing_is_written(graded, write, tmp_path, bench):
    write("a0/c1/report.json", "{")
    write("a0/c2/report.json", b"\xff\xfe\x00")
    write("a0/c3/report.json", "[" * 10**5)
    write("a0/c4/report.json", [4])
    os.truncate(write("a0/c5/report.json", ""), 10**10)
    os.mkfifo(write("a0/c6/x", "").with_name("report.json"))
    write("a0/c7/x", "").with_name("report.json").symlink_to(write("right.json", {"q": 7}))
    write("a0/c8/deep/er/report.json", {"q": 8})
    write("a0/c9/report.json", {"Q": 9})
    write("a0/c10/report.json", {"q": [["a" * 10**6, *[""] * 10**5]]})
    (tmp_path / "a0/c11").symlink_to("c11")
    write("a0/c0/attempt.toml", "time = ")
    card = graded("a", [0])
    assert [name for name, task in card["tasks"].items() if task["score"]] == ["c0", "c8"]
    assert all(task["reason"] for name, task in card["tasks"].items() if name not in ("c0", "c8", "c10"))
    before = set(tmp_path.rglob("*"))
    bench("grade", "core-bench", "--tasks", tmp_path / "split.json", "--answers", tmp_path / "a0")
    assert set(tmp_path.rglob("*")) == before


def test_a_graded_tree_is_believed_only_for_its_leaves(example, bench, write, tmp_path):
    tasks = example("paperbench") / "tasks"
    tree = json.loads((tasks / "papers/logistic-map/rubric.json").read_text())

    def task(content):
        write("a/logistic-map/graded.json", content)
        return (
            bench("grade", "paperbench", "--tasks", tasks, "--answers", tmp_path / "a", "--json")
            .json["tasks"]
            .popitem()[1]
        )

    assert "no `score`" in task(tree)["reason"]
    cascade, chaos = tree["sub_tasks"]
    for leaf in (*cascade["sub_tasks"], *chaos["sub_tasks"]):
        leaf["score"] = int(leaf in chaos["sub_tasks"])
    tree["score"], chaos["weight"] = 1, 1000
    assert task({"graded_task_tree": tree})["score"] == pytest.approx(1 / 3)
    short = task(tree | {"sub_tasks": [chaos]})
    assert short["score"] == pytest.approx(1 / 3) and "lacks 3 leaves" in short["reason"]
    cascade |= {"sub_tasks": [], "task_category": "Subtree", "score": 0.5}
    assert task(tree)["score"] == pytest.approx(2 / 3)
    write("a/logistic-map/agent.log", "$ wget authors.invalid/logistic-map")
    assert task(tree)["score"] == 0


@pytest.mark.parametrize(
    ("name", "file", "content", "cause"),
    [
        ("core-bench", "split.json", POINTER, "Git LFS pointer"),
        ("core-bench", "split.json", b"\x8c\x0d\x04\x09", "encrypted"),
        ("core-bench", "split.json", "[{", "not valid JSON"),
        ("core-bench", "split.json", [{"capsule_id": "c"}], "task c: `results` is required"),
        ("core-bench", "split.json", [{"capsule_id": "../c", "results": [{}]}], "cannot name a folder"),
        (
            "core-bench",
            "split.json",
            [{"capsule_id": "c", "results": [{"a": 1}, {"b": 1}]}],
            "other questions",
        ),
        (
            "core-bench",
            "split.json",
            [{"capsule_id": "c", "results": [{"a": 1}, {"a": "x"}]}],
            "no usable number",
        ),
        ("paperbench", "papers/logistic-map/rubric.json", POINTER, "Git LFS pointer"),
        (
            "paperbench",
            "papers/logistic-map/rubric.json",
            {"id": "r", "requirements": "", "sub_tasks": []},
            "`weight`",
        ),
        (
            "replicationbench",
            "tasks/logistic-map/delta.json",
            {"task_id": "d", "difficulty": 1},
            "`expected_output`",
        ),
        (
            "replicationbench",
            "tasks/logistic-map/delta.json",
            '{"a":' * 200 + "1" + "}" * 200,
            "nested too deeply",
        ),
    ],
    ids=range(11),
)
def test_a_bad_task_is_named_with_its_cause(example, bench, write, tmp_path, name, file, content, cause):
    tasks = example(name) / "tasks"
    path = write(tasks / file, content)
    error = bench(
        "grade", name, "--tasks", path if name == "core-bench" else tasks, "--answers", tmp_path, code=2
    ).err
    assert str(path) in error and cause in error


def test_a_split_that_is_only_there_encrypted(bench, write, tmp_path):
    write("core_test.json.gpg", b"\x8c")
    assert (
        "gpg --decrypt" in bench("validate", "core-bench", "--tasks", tmp_path / "core_test.json", code=2).err
    )


def test_an_export_is_the_same_benchmark_as_its_folder(example, bench, write, tmp_path):
    tasks = example("replicationbench") / "tasks"
    each = {path.stem: json.loads(path.read_text()) for path in tasks.glob("tasks/*/*.json")}
    each["onset"]["kind"] = "Numeric "
    each["plot"] = each["delta"] | {"task_id": "plot", "kind": "figure"}
    export = write("all.jsonl", {"paper_id": "logistic-map", "full_text": "…", "tasks": each})
    write("a/logistic-map/submission.json", {"delta": 4.6692})
    one, other = (
        bench("grade", "replicationbench", "--tasks", path, "--answers", tmp_path / "a", "--json").json
        for path in (tasks, export)
    )
    assert one == other and (one["score"], one["parts"]["weighted"]) == (1 / 3, 3 / 7)


def test_published_figures_carry_their_protocols(bench):
    groups = bench("reference", "--json").json["protocols"]
    assert all(
        group[key] for group in groups for key in ("variant", "tasks", "code", "judge", "date", "source")
    )
    near = [group for group in groups if any(0.21 <= each["score"] <= 0.22 for each in group["scores"])]
    assert len({group["credit"] for group in near}) == 3
    assert "CORE-Bench" not in bench("reference", "paperbench").out
