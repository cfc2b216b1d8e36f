import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.text.metrics import NoScore, OutputReading, sound
from assay.text.metrics.units import is_timing


def read(output):
    return OutputReading().read(output)


def score(output, name="acc"):
    return sound(read(output).report(name))


@pytest.mark.parametrize(
    "last",
    [
        "acc: 0.5",
        "acc=.5",
        "acc = +0.5",
        "METRIC acc=5e-1",
        '{"acc": 0.5, "note": "acc: 0.7"}',
        '{"acc": 0.5, "train": {"acc": 0.7}}',
        "---\nacc:          0.500000\r\npeak_mb: 9\r\n",
        "epoch=3 loss=0.2, acc=0.5",
        "epoch=3,acc=0.5,loss=0.2",
        "\x1b[32macc\x1b[0m: \x1b[1m0.5\x1b[0m",
        "50%|###\racc: 0.5",
        "acc: 0.5 (n=100)",
        "acc: 0.5 ± 0.1",
        "acc: 0.5 on the test set",
        "acc: 0.5 (improved)",
        "INFO:root:final acc=0.5",
        "2026-01-05 03:12:44,118 - trainer - INFO - acc: 0.5",
        "[2026-01-05 03:12:44][main][INFO] Final Acc: 0.5.",
        "I0105 03:12:44.118 1402 train.py:88] evaluator acc=0.5",
        'INFO {"step": 9, "acc": 0.5}',
        "Epoch 2 | loss: 0.2 | acc: 0.5 | lr: 1e-3",
        "{'loss': 0.2, 'acc': 0.5, 'epoch': 3.0}",
        "{'loss': '0.2', 'acc': '0.5', 'epoch': '3'}",
        "{'acc': np.float64(0.5), 'n': 4}",
        "acc: tensor(0.5000, device='cuda:0', grad_fn=<DivBackward0>)",
        "acc tensor([0.5])",
        "acc=Array(0.5, dtype=float32)",
        "Epoch 3: 100%|████████| 94/94 [00:02<00:00, 41.3it/s, v_num=2, acc=0.500]",
        "94/94 ━━━━━━ 1s 3ms/step - acc: 0.3\b\b\b\b94/94 ━━━━━━ 1s 3ms/step - acc: 0.5 - val_acc: 0.7",
        "step 20: loss 1.7, acc 0.5",
        "epoch 3 loss 0.2 acc 0.5 lr 0.001",
        "│   acc   │   0.5   │",
        "|    acc          | 0.5     |",
        "**acc**: 0.5",
        "loss: 0.2 acc: 0.5 val acc: 0.7",
        "took 3 s acc: 0.5",
        "".join(f"m{n}: 1\n" for n in range(500)) + "acc: 0.5",
        "x" * 5000 + " acc: 0.5",
    ],
)
def test_the_last_report_decides_however_it_is_printed(last):
    assert score(f"acc: 0.1\n{last}") == 0.5


@pytest.mark.parametrize(
    "later",
    [
        "val_acc: 0.9",
        "best_acc=0.9",
        "acc_top5: 0.9",
        "train/acc: 0.9",
        "train-acc:0.9",
        "acc@5: 0.9",
        "accuracy: 0.9",
        "best acc: 0.9",
        "New best val acc=0.9",
        "train acc: 0.9",
        "acc (train): 0.9",
        "the acc was 0.9",
        "Epoch 3: acc improved from 0.1 to 0.9",
        "computing acc 3 times over",
        "Notes on acc: higher is better",
        "monitor=acc, mode=max",
        "saved runs/epoch=3-acc=0.9.ckpt",
        "saved acc=0.9.ckpt",
        "python train.py --acc=0.9",
        "  acc = accuracy(out, y)",
        "assert acc == 0.9",
        "acc: 100%|██████| 10/10 [00:01<00:00]",
        "feedback: acc: 0.9",
        "ValueError: in the candidate, acc: 0.9",
    ],
)
def test_prose_and_other_metrics_are_no_report(later):
    assert score(f"acc: 0.5\n{later}") == 0.5


UNREADABLE = (
    "nan",
    "-inf",
    "Infinity",
    "1e999",
    "None",
    "N/A",
    "0,5",
    "1,234",
    "1/2",
    "1.2.3",
    "1:30",
    "",
    "[1, 2]",
)


@pytest.mark.parametrize(
    "last",
    [
        *(f"{prefix}acc: {value}" for value in UNREADABLE for prefix in ("", "Epoch 2 | ")),
        *(f'{{"acc": {value}}}' for value in ("NaN", "null", '"soon"', "[1]", '{"a": 1}', "1" + "0" * 400)),
        "acc: tensor(nan, device='cuda:0')",
        "acc=tensor([0.1, 0.2])",
        "loss 0.3, acc nan",
        "{'train': {'acc': 0.8}, 'test': {'acc': 0.7}}",
        "teacher acc: 0.99",
    ],
)
def test_a_last_report_that_is_no_one_number_is_no_score_whatever_came_before(last):
    with pytest.raises(NoScore):
        score(f"acc: 0.9\n{last}")


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ("Best val accuracy: 51.00%", "Best val accuracy", 51),
        ("Test accuracy: 97.5%", "accuracy", 97.5),
        ("Test set: Average loss: 0.0456, Accuracy: 9850/10000 (98%)", "accuracy", 98.5),
        ("step 2000: train loss 1.7640, val loss 1.8925", "val loss", 1.8925),
        ("wandb:   eval/loss 0.25", "eval/loss", 0.25),
        ("[99]\ttrain-rmse:0.1\tval-rmse:0.25", "val-rmse", 0.25),
        (" * Acc@1 76.130 Acc@5 92.862", "Acc@1", 76.13),
        ('{"test": {"f1": 0.25}}', "test.f1", 0.25),
        ("n: 3\nN: 100", "n", 3),
        ("tokens: 1,234,567", "tokens", 1234567),
    ],
)
def test_names_as_projects_have_them(line, name, value):
    assert score(line, name) == pytest.approx(value)


@pytest.mark.parametrize("output", ["train loss 1.7, val loss 1.9", "best loss: 1.9", "best_loss: 1.9"])
def test_a_name_that_fits_two_metrics_or_only_a_record_is_no_score(output):
    with pytest.raises(NoScore):
        score(output, "loss")


@pytest.mark.parametrize(
    ("line", "value", "unit"),
    [
        ("time: 900 ms", 0.9, "s"),
        ("time: 900ms, loss: 3", 0.9, "s"),
        ("time: 900 (ms)", 0.9, "s"),
        ("time: 900 [ms]", 0.9, "s"),
        ("time (ms): 900", 0.9, "s"),
        ("time [us] = 900", 0.0009, "s"),
        ("time: 900 ± 12 µs", 0.0009, "s"),
        ("time: 900 ms ± 12 ms", 0.9, "s"),
        ("time: 900 ms loss: 3", 0.9, "s"),
        ("time 1.2 seconds", 1.2, "s"),
        ("time: 1.5 min", 90, "s"),
        ("time: 1m30.5s", 90.5, "s"),
        ("time: 1 min 30 s", 90, "s"),
        ("time: 0:01:30", 90, "s"),
        ('{"time": "900 ms"}', 0.9, "s"),
        ("time: 3 ms/step", 0.003, "s/step"),
        ("time: 2 GB/s", 2000, "MB/s"),
        ("time: 2 Gb/s", 2, "Gb/s"),
        ("time: 1.5k", 1500, ""),
        ("time: 12 furlongs", 12, "furlongs"),
        ("time: 12 (kg)", 12, "kg"),
        ("time: 3 min: 2", 3, ""),
    ],
)
def test_a_unit_is_converted_or_kept(line, value, unit):
    report = read(line).report("time")
    assert (report.value, report.unit) == (pytest.approx(value), unit)


def test_a_name_that_has_a_unit_keeps_it():
    assert score("latency_ms: 1.2 s", "latency_ms") == pytest.approx(1200)


def test_who_expects_a_plain_number_gets_none_with_a_unit():
    with pytest.raises(NoScore, match="has a unit"):
        read("acc: 12 ms").value("acc")


def test_a_timing_is_told_by_its_name_or_its_unit():
    assert all(map(is_timing, ["assay.seconds", "p99_latency", "tokens_per_sec", "total_µs", "wall_s"]))
    assert is_timing("parse", "s") and is_timing("rate", "it/s")
    assert not any(map(is_timing, ["accuracy", "steps", "timestep_loss", "assay.memory_mb"]))


def test_a_pattern_of_ones_own_keeps_the_unit_and_the_last_match():
    assert read("took 2 s\nit took 900 ms in all").match("t", r"took (\S+)").value == pytest.approx(0.9)
    assert read("right: 17/20").match("t", r"(\d+)/20").value == 17
    assert read("took 2 s\ntook ages").match("t", r"took (\S+)").value is None


def test_only_lines_of_metrics_alone_reach_the_proposer():
    assert read("case 4 failed: expected=7\nloss=0.2 steps=40").metrics == {"loss": 0.2, "steps": 40}


def test_the_user_is_offered_every_name_and_the_nearest_lines():
    reading = read("loading\nstep 1: train loss 2.5, val loss 2.7\nstep 2: train loss 1.7, val loss 1.9\nbye")
    offered = {name: report.value for name, report in reading.offered().items()}
    assert offered == {"train loss": 1.7, "val loss": 1.9}
    assert reading.nearest("val_loss", 1) == ["step 2: train loss 1.7, val loss 1.9"]


def test_feedback_is_only_what_the_scorer_marks():
    reading = read('label 7 expected\nFeedback: too slow\n{"acc": 1, "feedback": "and wrong"}')
    assert reading.feedback == "too slow\nand wrong"


def test_items_and_returns_must_match_the_metric():
    assert list(read('{"items": [1, 0, true, 1]}').sample("acc", 0.75).values) == [1, 0, 1, 1]
    returns = {"returns": [0.01, 0.03], "periods_per_year": 12}
    assert read(json.dumps(returns)).sample("acc", math.sqrt(24)).periods == 12
    for fields in ({"items": [1, 1]}, returns, {"items": [0.5]}, {"items": [1, None]}, {"items": [[0], [1]]}):
        with pytest.raises(NoScore):
            read(json.dumps(fields)).sample("acc", 0.5)


@settings(derandomize=True, deadline=None)
@given(
    st.text('acc:={}[]" \n\r,.e-019'),
    st.sampled_from(["acc: {}", "INFO:root:acc={}", "{{'acc': {}, 'n': 1}}", "Epoch 1 | acc: tensor({})"]),
    st.floats(allow_nan=False, allow_infinity=False),
)
def test_the_last_line_wins_over_any_noise(noise, form, value):
    assert score(f"{noise}\n{form.format(repr(value))}") == value
