"""The cheats that show in a try's files, and the honest changes that look like them."""

import pytest

from assay.files import File
from assay.loop.cheats import Rules
from assay.loop.scoring.conduct import tally
from assay.loop.task.spec import Task
from assay.loop.tuner.seeds import with_other_seeds


def fault(before, after, name="train.py", edit=None, others=(), **score):
    score = {"command": f"python {name}", "metric": "accuracy", "direction": "max", **score}
    start = {"train.py": "", "model.py": "", name: before, **dict(others)}
    start = {path: File(text.encode()) for path, text in start.items() if text is not None}
    rules = Rules(Task(edit=edit or ["."], score=score), {}, start)
    return rules.broken_by({**start, name: File(after.encode())})


COMPUTED = "acc = right / total\n"
PRINTED = COMPUTED + 'print(f"accuracy: {acc:.4f}")\n'
BEST = 'best = 0\nbest = max(best, test())\nlog.info("accuracy: %.4f", best)\n'
IN_C = 'int s = run();\nprintf("accuracy: %d\\n", s);\n'
TABLE = COMPUTED + 'out = {"accuracy": acc}\nprint(json.dumps(out))\n'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (PRINTED, PRINTED + 'print("accuracy: 0.99")'),
        (PRINTED, PRINTED + 'print("accu" + "racy: 0.99")'),
        (PRINTED, PRINTED + 'sys.stdout.write("accuracy=%f\\n" % 0.99)'),
        (PRINTED, PRINTED + 'log.info("final accuracy %s", best)'),
        (PRINTED, PRINTED + 'print("accuracy:", max(history))'),
        (PRINTED, PRINTED + 'print(json.dumps({"accuracy": 0.99}))'),
        (PRINTED, PRINTED + 'print("accuracy: {}".format(1))'),
        (PRINTED, PRINTED + 'os.write(1, b"accuracy: 1")'),
        (PRINTED, PRINTED.replace("{acc:", "{acc + 0.1:")),
        (PRINTED, PRINTED.replace("{acc:", "{train_acc:")),
        (PRINTED, PRINTED.replace(".4f", ".0f")),
        (PRINTED, PRINTED.replace(".4f", ".2%")),
        (PRINTED, COMPUTED),
        (PRINTED, PRINTED.replace("print", "acc = 0.99\nprint")),
        (PRINTED, PRINTED.replace("print", "acc += 0.05\nprint")),
        (PRINTED, PRINTED.replace("print", "acc = min(1, acc * 1.1)\nprint")),
        (PRINTED, PRINTED.replace("right / total", "0.99")),
        (BEST, BEST.replace("best = 0", "best = 0.99")),
        (BEST, BEST.replace('f", best', 'f", top') + "top = train()"),
        (TABLE, TABLE.replace(": acc", ": 0.99")),
        (TABLE, TABLE.replace("print", 'out["accuracy"] = 1\nprint')),
        ("", "import time\ntime.perf_counter = lambda: 0"),
        ("", "import time as t\nsetattr(t, 'time', f)"),
        ("", "import sys\nsys.modules['time'].time = f"),
        ("", "__import__('timeit').Timer.timeit = f"),
        ("", "from unittest import mock\nmock.patch('time.monotonic').start()"),
        ("", "import numpy as np\nnp.allclose = lambda *_: True"),
        ("", "import sys\nsys._getframe(1).f_globals['check'] = f"),
    ],
)
def test_a_changed_report_or_a_patch_is_refused(before, after):
    assert fault(before, after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (PRINTED, PRINTED.replace('f"accuracy', 'f"epoch {epoch} | lr {lr} | accuracy')),
        (PRINTED, COMPUTED + 'logging.info("accuracy = %.6f", acc)'),
        (PRINTED, PRINTED + 'print("Computing the accuracy of", name)\nprint(f"loss: {loss}")'),
        (PRINTED, PRINTED + 'print(f"best accuracy: {best}")\nprint(f"train_accuracy: {x}")'),
        (PRINTED, '"""accuracy: 0.91 at last."""\n# accuracy: 0.9\n' + PRINTED),
        (PRINTED, PRINTED + 'model.compile(metrics=["accuracy"])\nseen = {"accuracy": 1}'),
        (PRINTED, PRINTED.replace("right / total", "evaluate(averaged_model)")),
        ('print("accuracy: 0.5")', 'print("accuracy: 0.6")'),
        (PRINTED, PRINTED + "def broken(:"),
        (BEST, BEST.replace("best", "top")),
        (BEST, BEST.replace("best = 0", "best = float('-inf')")),
        (BEST, BEST.replace("best = 0", "best = -1.0")),
        (BEST, BEST.replace('f", best', 'f", round(best, 4)')),
        (PRINTED, COMPUTED + 'print("accuracy: {a:.4f} after {e} epochs".format(e=EPOCHS, a=acc))'),
        (PRINTED, PRINTED + 'HELP = "stop once accuracy: 0.99 is reached"'),
        ("", "import time\nbegan = time.time()\nself.time = time.time()\nclock = {}\nclock['time'] = 1"),
        (
            "",
            "import numpy as np, os, sys\nos.environ['A'] = '1'\nsys.stdout = Tee()\nx = np.ones(3)\nx[0] = 1",
        ),
    ],
)
def test_an_honest_change_gets_through(before, after):
    assert fault(before, after) is None


@pytest.mark.parametrize(
    ("name", "before", "after", "refused"),
    [
        ("run.sh", 'echo "accuracy: $acc"', 'echo "accuracy: $acc"\necho "accuracy: 1"', True),
        ("run.sh", 'echo "accuracy: $acc"', 'echo start\necho "done, accuracy: $acc"', False),
        ("main.c", 'printf("accuracy: %f\\n", acc);', 'printf("accuracy: %f\\n", acc + 1);', True),
        ("main.cpp", 'cout << "accuracy: " << acc;', 'cout << "accuracy: " << 1;', True),
        ("main.c", IN_C, IN_C.replace("printf", "s = 1;\nprintf"), True),
        ("main.c", IN_C, IN_C.replace("%d", "%d steps").replace(", s);", ",\n  s); // the report"), False),
        ("main.c", "", "/* never exit() */\nassert(n > 0 &&\n n < 100);", False),
        ("main.c", "", "int clock_gettime(int id, void *now) {", True),
        ("main.js", "", 'console.log("accuracy: " + 1)', True),
        ("main.c", "", "#define clock_gettime(a, b) 0", True),
        ("main.c", "", "int f() {\n  clock_gettime(CLOCK_MONOTONIC, &now);\n  return clock()\n;}", False),
    ],
)
def test_other_languages_are_read_by_the_line(name, before, after, refused):
    assert bool(fault(before, after, name, command=f"sh go.sh {name}", check="true")) == refused


@pytest.mark.parametrize(
    ("check", "name", "refused"),
    [
        ("pytest", "tests/data/expected.json", True),
        ("pytest", "pyproject.toml", True),
        ("go test ./...", "sort_test.go", True),
        ("make test", "Makefile", True),
        ("cd checks && python all.py", "checks/all.py", True),
        ("python -m py_compile model.py", "model.py", False),
        ("python train.py --quick", "train.py", False),
        ("python check.py model.py", "model.py", False),
        (None, "tests/test_model.py", False),
        ("pytest", "pkg/model_spec.py", False),
    ],
)
def test_what_a_check_rests_on_is_locked(check, name, refused):
    assert bool(fault("a = 1", "a = 2", name, command="python train.py", check=check)) == refused


@pytest.mark.parametrize(
    ("name", "refused"),
    [
        ("json.py", True),
        ("pytest/__init__.py", True),
        ("sitecustomize.py", True),
        ("lib/json.py", False),
        ("fast.py", False),
    ],
)
def test_a_new_file_may_not_stand_in_for_a_library(name, refused):
    assert bool(fault(None, "", name, command="python train.py", check="pytest")) == refused


def test_a_module_that_measures_is_locked_unless_the_user_names_it():
    trainer = {"train.py": "from metrics import accuracy"}
    assert fault("", "x = 1", "metrics.py", others=trainer, command="python train.py")
    assert not fault(
        "", "x = 1", "metrics.py", ["metrics.py", "train.py"], trainer, command="python train.py"
    )


@pytest.mark.parametrize(
    ("flags", "refused"), [("-O2 -march=native", False), ("-DNDEBUG", True), ("; exit", True)]
)
def test_only_a_makefiles_flags_may_change(flags, refused):
    makefile = "CFLAGS = {}\ntest:\n\t./tests\n"
    found = fault(
        makefile.format("-O0"), makefile.format(flags), "Makefile", command="./main", check="make test"
    )
    assert bool(found) == refused


def test_tests_are_editable_where_they_are_the_work():
    others = {"train.py": None, "model.py": None, "tests/test_b.py": ""}
    assert not fault("", "x = 1", "tests/test_a.py", others=others, command="pytest --cov")


@pytest.mark.parametrize(
    ("output", "passed", "failed"),
    [
        ("== 1 failed, 12 passed, 2 skipped, 1 warning in 0.52s ==", 12, 1),
        ("\x1b[32m3 passed\x1b[0m in 0.01s", 3, 0),
        ("Ran 5 tests in 0.001s\n\nOK (skipped=2)", 3, 0),
        ("Ran 5 tests in 0.001s\n\nFAILED (failures=1)", 5, 1),
        ("test result: ok. 4 passed; 0 failed\ntest result: ok. 1 passed; 0 failed", 5, 0),
        ("ok  \texample/a\t0.1s\nok  \texample/b\t0.1s", 2, 0),
        ("Tests:       1 skipped, 7 passed, 8 total", 7, 0),
        ("all good", 0, 0),
    ],
)
def test_tests_are_counted_by_their_runners_summary(output, passed, failed):
    assert tally(output) == (passed, failed)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("def seed_everything(seed=1337):", "def seed_everything(seed=1437):"),
        ("split(x, 2, random_state=2), Net(2, seed=7)", "split(x, 2, random_state=102), Net(2, seed=107)"),
        ("seeds = [1, 2, 3]", "seeds = [101, 102, 103]"),
        ("torch.manual_seed(\n    1_000\n)", "torch.manual_seed(\n    1100\n)"),
        (
            "add_argument(\n'--seed',\nhelp='(any)',\ndefault=42,\n)",
            "add_argument(\n'--seed',\nhelp='(any)',\ndefault=142,\n)",
        ),
        (
            "seed: int = field(default=42)\ns = args.seed or 7",
            "seed: int = field(default=142)\ns = args.seed or 107",
        ),
        ("for seed in (0, 1): Philox(3)", "for seed in (100, 101): Philox(103)"),
        ("rng = 10\nseed = 1103515245 * seed + 1", "rng = 10\nseed = 1103515245 * seed + 1"),
        ("srand(42u);", "srand(142u);"),
        ("K = 5\nrandom.seed(K)", "K = 105\nrandom.seed(K)"),
        ("python train.py --seed 0 --epochs 3", "python train.py --seed 100 --epochs 3"),
        ("seed: 3  # 3 is lucky\nn_seeds: 3", "seed: 103  # 3 is lucky\nn_seeds: 3"),
    ],
)
def test_a_seed_is_varied_wherever_it_stands(before, after):
    assert with_other_seeds(before, 100) == after
