import json
import re

import pytest

from assay.loop.tuner import find_settings

YARDSTICKS = """n_val num_val_samples n_test ntest nval samples_val val_fraction test_size testset_size eval_iters
batch_size_eval limit_val_batches check_val_every_n_epoch validation_split_percentage max_eval_samples
eval_episodes holdout_frac held_out dev_size cv n_folds kfold n_splits split split_ratio train_split train_frac
n_train dataset_size problem_size repeats n_runs num_trials timing_repeats warmup_runs bench_n benchmark_size
atol rtol rel_tol tolerance time_budget timeout test_time_limit"""
SETTINGS = """test_time_augment test_time_steps value_loss_coef val_loss_coef interval retrieval_k latest_weight
gradient_clip_val init_val max_val min_samples_split min_split_gain split_stage action_repeat repetition_penalty
no_repeat_ngram_size std_dev train_batch_size num_train_epochs max_train_steps train_frequency batch_size
hidden_size n_estimators num_samples subsample num_rounds warmup_steps solver_tol time_weight eigenvalue_floor"""


def tuned(text, file="a.py"):
    return [setting.name for setting in find_settings({file: text})]


def camel(name):
    return re.sub(r"_(.)", lambda gap: gap[1].upper(), name)


@pytest.mark.parametrize("spell", [str, str.upper, camel])
@pytest.mark.parametrize(
    ("file", "write"),
    [
        ("a.py", lambda names: "".join(f"{name} = 4\n" for name in names)),
        ("a.toml", lambda names: "".join(f"{name} = 4\n" for name in names)),
        ("a.yaml", lambda names: "".join(f"{name}: 4\n" for name in names)),
        ("a.json", lambda names: json.dumps(dict.fromkeys(names, 4))),
    ],
)
def test_a_name_alone(file, write, spell):
    settings = [spell(name) for name in SETTINGS.split()]
    assert tuned(write([*map(spell, YARDSTICKS.split()), *settings]), file) == settings


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("a.toml", "[data.validation]\nsize = 9\nnoise = 0.1\n[net]\nsize = 9", ["net.size"]),
        ("a.toml", "[data]\nn_samples = 9\nbatch_size = 8\nsplit = {a = 0.8}", ["data.batch_size"]),
        ("a.toml", "[solver]\ntol = 0.1\n[output]\ntol = 0.1\n[tolerances]\nx = 0.1", ["solver.tol"]),
        (
            "a.yaml",
            "eval:\n- {n: 9, test_time_crops: 2}\ntest_time: {n: 2}",
            ["eval[0].test_time_crops", "test_time.n"],
        ),
        ("a.yaml", "n: &n 9\nk: 3\nn_val: *n\nall: &all {m: 2}\ntest: *all", ["k"]),
        ("a.json", '{"benchmark": {"sizes": [10, 20], "net": {"lr": 0.1}}}', ["benchmark.net.lr"]),
        ("conf/eval/default.yaml", "num_batches: 9\ntop_k: 5", ["top_k"]),
        ("bench.py", "N = 1000\nBLOCK_SIZE = 64", ["BLOCK_SIZE"]),
        ("a.py", "cfg = {'val': {'n': 9}, 'k': 3}\ncfg.eval.n = 9\ncfg['test']['n'] = 9", ["cfg.k"]),
        ("a.py", "run(validation=dict(n=9), k=3)\nrun(test={'size': 9})", ["k"]),
        ("a.py", "timeit.timeit(f, number=9)\nKFold(k=5)\nassert_close(a, b, eps=0.1)", []),
        ("a.py", "val_set = make(noise=0.1)\nx, x_test = make(m=9)\nval_loss = fit(k=3)", ["k"]),
        (
            "a.py",
            "cross_val_score(SVC(C=2.0, tol=0.1), cv=5)\nevaluate(model=Net(k=3), m=9)",
            ["C", "tol", "k"],
        ),
        ("a.py", "val_rows.sample(frac=0.5)\ntake(test_rows, n=9)\nfit(x_val, k=3)", ["k"]),
        ("a.py", "make_blobs(n_samples=99)\ntrain_and_evaluate(k=3)", ["k"]),
        ("a.py", "def evaluate(m=9):\n  n = 9\n  pawn = 100\n  Net(k=3)", ["pawn", "k"]),
        ("a.py", "class EvalArgs:\n  interval: int = 9\nclass Args:\n  k: int = 3", ["k"]),
        ("a.py", "N_VAL = int(os.environ.get('N', 9))\np.add_argument('--eval.n', default=9)", []),
        ("a.py", "F = 0.2\nB = 8\nsplit(test_size=F)\nevaluate(batch=B)\nfit(batch=B)", ["B"]),
    ],
)
def test_the_names_around_it(file, text, expected):
    assert tuned(text, file) == expected


def test_a_range_makes_it_a_setting():
    assert tuned("eval:\n  beams: 4  # assay: 1..8\n  n: 9", "a.yaml") == ["eval.beams"]
