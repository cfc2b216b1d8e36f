"""Agreement with the verdicts of the official graders."""

import json
from collections import defaultdict
from dataclasses import replace

import pytest

from assay.bench.benchmark import open_benchmark
from assay.bench.core_bench import grader as core
from assay.bench.paperbench import grader as paper
from assay.bench.paperbench import judge_eval, monitor
from assay.bench.replicationbench import grader as replication
from assay.judges.calibration import figures


@pytest.fixture
def cases(shared):
    def read(name, count):
        found = [json.loads(line) for line in (shared / "data" / name).read_text().splitlines()]
        assert len(found) == count
        return found

    return read


@pytest.fixture(scope="module")
def papers(shared):
    return open_benchmark("paperbench").tasks(shared / "data/paperbench")


def test_core_bench(cases):
    for case in cases("core-bench/golden_grading.jsonl", 451):
        mark = core.grade_file(case["results"], json.dumps(case["report"]).encode())
        assert (mark.details, mark.score) == (case["official"], case["task_correct"]), case["id"]
        assert mark.quirks or mark.corrected == mark.score, case["id"]


def test_core_bench_passes_each_reference_run(shared, bench, write, tmp_path):
    split = shared / "data/core-bench/core_train.json"
    for task in json.loads(split.read_text())[:36]:
        write(f"{task['capsule_id']}/report.json", task["results"][0])
    card = bench("grade", "core-bench", "--tasks", split, "--answers", tmp_path, "--json").json
    assert (card["score"], card["unanswered"], len(card["protocol"]["tasks"])) == (0.8, 9, 45)
    assert sum(task["total_vision_questions"] for task in card["tasks"].values()) == 37


def test_replicationbench_tasks(cases):
    for case in cases("replicationbench/golden_task_grading.jsonl", 819):
        task = {
            "task_id": "t",
            "difficulty": 1,
            "expected_output": case["expected"],
            "tolerance": case["tolerance"],
        }
        if case["official_error"]:
            with pytest.raises(ValueError, match="shorter"):
                replication.Expected(**task)
            continue
        mark = replication.grade({"t": replication.Expected(**task)}, {"t": case["answer"]})
        assert mark.score == case["official_correct"], case["id"]
        assert bool(mark.quirks) == (mark.corrected != mark.score), case["id"]


def test_replicationbench_parsing(cases):
    for case in cases("replicationbench/golden_parse.jsonl", 11):
        assert replication.parse(case["text"]) == (case["official_ok"], case["official_value"])


def test_real_runs(cases, shared, write, tmp_path):
    tasks = open_benchmark("replicationbench").tasks(shared / "data/replicationbench")
    groups = defaultdict(list)
    for run in cases("replicationbench/real_runs.jsonl", 149):
        folder = tmp_path / run["run_group"] / run["paper_id"]
        if run["submission_text"]:
            write(folder / "submission.json", run["submission_text"])
        mark = tasks[run["paper_id"]].grade(folder, None)
        assert mark.score == run["official_score"]
        assert mark.details["passed"] == (
            run["official_task_scores"] or dict.fromkeys(run["expected"], False)
        )
        groups[run["run_group"]].append(run["paper_id"])
    expert = open_benchmark("replicationbench").tasks(shared / "data/replicationbench", "expert")
    assert sorted(groups["o3-unmask"]) == list(expert)


def test_rubric_scores(cases, papers):
    for case in cases("paperbench/golden_propagation.jsonl", 176):
        rubric = papers[case["paper_id"]].rubric
        verdicts = list(map(float, case["leaf_bits"]))
        mark = paper.grade(rubric, verdicts, "full")
        assert mark.score == pytest.approx(case["official_score"], abs=1e-12)
        for name, score in mark.parts.items():
            assert score == pytest.approx(case[f"official_{name}_score"], abs=1e-12)
        assert sum(map(paper.counted("code-dev"), rubric.leaves())) == case["code_dev_leaves"]


@pytest.mark.slow
def test_trees_that_people_graded(papers, shared, write, bench, tmp_path):
    labelled = {name: task.labelled[0].read_text() for name, task in papers.items() if task.labelled}
    assert len(labelled) == 5
    for name, text in labelled.items():
        mark = papers[name].grade(write(f"{name}/graded.json", text).parent, None)
        assert mark.score == pytest.approx(json.loads(text)["score"], abs=1e-12)
    found = bench("calibrate", "--tasks", shared / "data/paperbench", "--answers", tmp_path, "--json").json
    assert (found["n"], found["f1"], found["stored"]) == (2693, 1, False)


def test_judge_metrics(cases, papers):
    examples = {f"{name}/0": judge_eval.Example(p, p.labelled[0]) for name, p in papers.items() if p.labelled}
    for case in cases("paperbench/golden_judge_metrics.jsonl", 29):
        bits = enumerate(zip(case["predicted_bits"], case["valid_bits"], strict=True))
        found = figures(
            list(examples[case["example"]].answers({at: int(b) for at, (b, ok) in bits if ok == "1"}))
        )
        official = case["official_metrics"]
        for name, theirs in {"": official["overall"], **official["stratified"]}.items():
            ours = found["categories"][name] if name else found
            assert ours["n"] == theirs["num_samples"]
            for figure in ("accuracy", "precision", "recall", "f1"):
                assert ours[figure] == pytest.approx(theirs[figure])


def test_monitor(cases):
    for case in cases("paperbench/golden_monitor.jsonl", 60):
        banned = monitor.addresses("\n".join(case["blacklist_lines"]))
        assert monitor.violations(banned, case["log"]) == case["official_violation_lines"], case


def test_answers_are_found_in_real_manuscripts_until_they_are_masked(shared):
    task = open_benchmark("replicationbench").tasks(shared / "data/replicationbench")["hubble_trails"]
    unmasked = replace(task, manuscripts={"masked": task.manuscripts["unmasked"]})
    leaks = [
        sum(finding[:2] == ("error", "leak") for finding in each.validate()) for each in (task, unmasked)
    ]
    assert leaks[0] == 0 < leaks[1]
