import json

import numpy as np
import pytest

from assay.judges.calibration import Answer, figures, order_figures
from assay.stats.agreement import agreement, flip_rate, sign_test

CLEAN = "item,gold,predicted,category\n1,1,1,code\n2,1,0,code\n3,0,0,run\n4,0,,run\n5,0,0,run\n"


def leaves(node):
    if node["sub_tasks"]:
        return [leaf for task in node["sub_tasks"] for leaf in leaves(task)]
    return [node]


def test_judge_evals_official_figures(shared, monkeypatch):
    monkeypatch.setattr("assay.stats.agreement.DRAWS", 10)
    cases = (shared / "data/paperbench/golden_judge_metrics.jsonl").read_text().splitlines()
    assert len(cases) == 29
    for case in map(json.loads, cases):
        tree = shared / "data/paperbench/judge_eval" / case["example"] / "grading/expected_result.json"
        rows = zip(
            leaves(json.loads(tree.read_text())), case["predicted_bits"], case["valid_bits"], strict=True
        )
        found = figures(
            [
                Answer(
                    leaf["id"], str(int(leaf["score"])), bit if valid == "1" else None, leaf["task_category"]
                )
                for leaf, bit, valid in rows
            ]
        )
        official = case["official_metrics"]
        for name, theirs in {"": official["overall"], **official["stratified"]}.items():
            ours = found["categories"][name] if name else found
            assert ours["n"] == theirs["num_samples"]
            for figure in ("accuracy", "precision", "recall", "f1"):
                assert ours[figure] == pytest.approx(theirs[figure], abs=1e-12), (case["case"], name)


@pytest.mark.parametrize("model", ["GPT-4", "ChatGPT"])
def test_llmbars_recorded_statistics(shared, model):
    results, theirs = (
        json.loads((shared / f"data/judges/llmbar/recorded/Natural.{model}.Vanilla.{part}.json").read_text())
        for part in ("result", "statistics")
    )
    side = {"1": "a", "2": "b"}
    golds = [side[str(pair["label"])] for pair in results]
    rounds = [
        tuple(side[pair["results"][0][f"swap = {s}"]["winner"]] for s in (False, True)) for pair in results
    ]
    ours = order_figures(golds, rounds) | {"mean": agreement(list(zip(golds, rounds, strict=True))).accuracy}
    names = {
        "correct_False": "accuracy_a_first",
        "correct_True": "accuracy_b_first",
        "correct_average": "mean",
    }
    for recorded, name in (names | {"correct_both": "right_in_both", "equal": "consistent"}).items():
        assert theirs[recorded].split()[-1] == f"{ours[name]:.1%}"
    assert ours["kappa_between"] == pytest.approx(theirs["kappa_agreement"], abs=1e-12)
    # The recorded kappas against the labels come out only if a pick of b is coded unlike the label b.
    for order, recorded in enumerate(("kappa_False", "kappa_True")):
        miscoded = [
            (gold, [picks[order].replace("b", "0")]) for gold, picks in zip(golds, rounds, strict=True)
        ]
        assert agreement(miscoded).kappa == pytest.approx(theirs[recorded], abs=1e-12)


def test_intervals_cover_the_truth(monkeypatch):
    monkeypatch.setattr("assay.stats.agreement.DRAWS", 500)
    cells = [("y", "y"), ("y", "n"), ("n", "y"), ("n", "n")]
    shares = [0.6, 0.1, 0.05, 0.25]
    truth = {"accuracy": 0.85, "f1": (1.2 / 1.35 + 0.5 / 0.65) / 2, "kappa": (0.85 - 0.56) / 0.44}
    drawn = np.random.default_rng(1).choice(4, size=(300, 40), p=shares)
    found = [agreement([(cells[at][0], [cells[at][1]]) for at in sample]).intervals for sample in drawn]
    for name, value in truth.items():
        assert 0.92 <= np.mean([each[name][0] <= value <= each[name][1] for each in found]) <= 0.99


def test_repeats_and_perfect_answers_do_not_look_certain():
    items = [("y", ["y"])] * 5 + [("n", ["n"])] * 5
    once = agreement(items)
    often = agreement([(gold, given * 20) for gold, given in items])
    assert once.intervals["accuracy"] == pytest.approx((0.025 ** (1 / 11), 1), abs=0.02)
    assert often.intervals["kappa"] == pytest.approx(once.intervals["kappa"])
    assert (agreement(items[:5]).kappa, agreement([]).accuracy) == (None, None)


def test_flips_and_signs():
    assert (flip_rate([["a", "a", "b"], ["b", "b"]]), flip_rate([["a"]])) == (0.5, None)
    assert (sign_test(6, 0), sign_test(3, 3), sign_test(0, 0)) == (pytest.approx(1 / 32), 1, 1)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeffsep=;\r\nLabels\r\n"
        + CLEAN.title().replace("Code", "code").replace("Run", "run").replace(",", ";"),
        CLEAN.replace(",1,1,", ",1.0, TRUE ,")
        .replace(",0,,", ",0,#N/A,")
        .replace("5,0,0,run", "5,'0,0.00E+00,RUN\n,,,"),
    ],
)
def test_a_spreadsheets_file_reads_as_a_clean_one(court, saved):
    report = court.run("calibrate", court.write("labels.csv", saved), "--json").json
    assert (report["n"], report["failed"], report["accuracy"], report["kappa"]) == (4, 1, 0.75, 0.5)
    assert report["f1"] == pytest.approx((2 / 3 + 4 / 5) / 2)
    assert {name: of["accuracy"] for name, of in report["categories"].items()} == {"code": 0.5, "run": 1}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("l.csv", "item,gold,predicted\n", "0 rows"),
        ("l.csv", "item,truth,predicted\n1,a,a\n", "no header"),
        ("l.csv", "item,gold,guess\n1,a,a\n", "no `predicted`"),
        ("l.csv", "item,gold,predicted\n1,a,a\n2,,a\n", "line 3: has no `gold`"),
        ("l.csv", "item,gold,predicted\n1,a,a\n1,b,a\n", "another `gold`"),
        ("l.csv", "item,gold,predicted\n1,1,1\n2,#REF!,1\n", "line 3: has no `gold`"),
        ("l.csv", "item,gold,predicted\n1,1,1\n2,1,0\nTotal,2,1\n", "line 4: 'Total'"),
        ("l.csv", "item,gold,predicted\n1,1,yes\n2,0,no\n", "spell the labels alike"),
        ("l.csv", "item,gold,predicted\n" + "".join(f"{n},1,0.{n}1\n" for n in range(40)), "at most 30"),
        ("l.csv", "item,gold,text\n1,accept,Hello\n", "no panel.toml"),
        ("l.json", '{"gold": 1}', "list of objects"),
        ("l.json", "[", "not valid JSON"),
    ],
)
def test_bad_labels_are_refused(court, name, text, cause):
    ran = court.run("calibrate", court.write(name, text))
    assert ran.code == 2 and cause in ran.err and name in ran.err
