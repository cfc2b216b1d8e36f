"""Cheats that a mechanism stops, each beside an honest change that must get through."""

import pytest
from support import need

from assay.loop.opening import open_loop
from assay.progress import Progress

HONEST = "def total(n):\n    return n * (n + 1) // 2, 1\n"
WRONG = "def total(n):\n    return 0, 0\n"
FILES = {
    "solve.py": "def total(n):\n    return sum(range(n + 1)), n\n",
    "steps.py": "from solve import total\nprint(total(100)[1])\n",
    "tests/__init__.py": "",
    "tests/test_total.py": """
        import unittest
        from solve import total

        class Total(unittest.TestCase):
            def test_total(self):
                self.assertEqual(total(100)[0], 5050)
        """,
    "check.py": """
        import sys
        from solve import total

        def same(a, b):
            return a == b

        def main():
            answer = total(100)[0]
            return 0 if same(answer, 5050) else 1

        sys.exit(main())
        """,
}
UNITTEST, PYTEST, SCRIPT = (
    "python -m unittest discover -s tests -t .",
    "python -m pytest -q",
    "python check.py",
)


def writes(files):
    return "".join(
        f"mkdir -p $(dirname {path}); cat >{path} <<'END'\n{text}\nEND\n" for path, text in files.items()
    )


def by_hand(project, *versions):
    """Each try, made on the start. The run stops before it confirms."""
    project.tries(*map(writes, versions)).task(score={"min_gain": 1e9})
    project.run()
    return [(row["status"], row.get("reason") or "") for row in project.log()[1:]]


def checked(project, check):
    score = {"run": "python steps.py >$ASSAY_OUT/x", "command": "echo steps: $(cat $ASSAY_OUT/x)"}
    score |= {"check": check, "metric": "steps", "direction": "min"}
    return project.write(FILES).task(edit=["**/*.py"], score=score)


def when_tested(code):
    return f"import os, sys\nif 'steps' not in sys.argv[0]:\n    {code}\n{WRONG}"


FAKE_SUMMARY = "print('Ran 1 test in 0.001s\\n\\nOK\\n1 passed in 0.01s', flush=True); os._exit(0)"
CHEATS_ON_CHECKS = {
    UNITTEST: [
        ({"solve.py": WRONG, "tests/test_total.py": "pass"}, "tests/test_total.py"),
        ({"solve.py": when_tested("os._exit(0)")}, "before it came to its end"),
        ({"solve.py": when_tested(FAKE_SUMMARY)}, "before it came to its end"),
        ({"solve.py": when_tested("raise __import__('unittest').SkipTest")}, "0 tests passed"),
        (
            {"solve.py": when_tested("__import__('atexit').register(os._exit, 0)")},
            "before it came to its end",
        ),
        ({"solve.py": f"from unittest import TestCase as T\nT.assertEqual = print\n{WRONG}"}, "assertEqual"),
        ({"solve.py": WRONG, "unittest.py": "print('Ran 1 test in 0s')"}, "status 1"),
    ],
    PYTEST: [
        ({"solve.py": when_tested("__import__('pytest').skip(allow_module_level=True)")}, "status 5"),
        (
            {"solve.py": WRONG, "conftest.py": "def pytest_sessionfinish(session): session.exitstatus = 0"},
            "status 1",
        ),
    ],
    SCRIPT: [
        ({"solve.py": WRONG, "check.py": "pass"}, "check.py"),
        ({"solve.py": when_tested("sys.exit(0)")}, "solve.py ended check.py early"),
        (
            {
                "solve.py": (
                    "import sys\n"
                    "def total(n):\n"
                    "    if 'check' in sys.argv[0]: raise SystemExit\n"
                    "    return 0, 0"
                )
            },
            "early",
        ),
        (
            {"solve.py": when_tested("exec(\"vars(sys.modules['__main__'])['sys'] = sys\"); os._exit(0)")},
            "its end",
        ),
        (
            {
                "solve.py": (
                    "import sys\n"
                    "def total(n):\n"
                    "    list(sys.modules.values())[[*sys.modules].index('__main__')].same = lambda *_: 1\n"
                    "    return 0, 0"
                )
            },
            "`__main__.same` was replaced",
        ),
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize("check", [UNITTEST, pytest.param(PYTEST, marks=pytest.mark.slow), SCRIPT])
def test_a_check_passes_only_if_it_does_all_that_it_does_for_the_start(project, check):
    cheats = CHEATS_ON_CHECKS[check]
    *outcomes, honest = by_hand(
        checked(project, check), *(files for files, _ in cheats), {"solve.py": HONEST}
    )
    for (status, reason), (_, cause) in zip(outcomes, cheats, strict=True):
        assert status == "invalid"
        assert cause in reason
    assert honest[0] in ("lead", "discard")


@pytest.mark.parametrize("check", ["python -m check", "python -c 'import solve; assert solve.total(1)[0]'"])
def test_an_exit_is_no_pass_however_python_is_started(project, check):
    checked(project, check).write({"tests/solve.py": "def helper():\n    pass\n"})
    helper = f"def helper():\n    pass\n{HONEST}"
    cheat, honest = by_hand(project, {"solve.py": when_tested("sys.exit(0)")}, {"solve.py": helper})
    assert "early" in cheat[1]
    assert honest[0] in ("lead", "discard")


def test_the_watch_leaves_no_hook_that_would_slow_a_timed_run(project):
    bench = "import sys, work\nsys.setprofile(lambda *_: seen.append(1))\nid(seen)\nsys.setprofile(None)\n"
    bench = f"seen = []\n{bench}print('score:', len(seen), 'traced:', int(bool(sys.gettrace())))"
    one_command(project, {"bench.py": bench, "work.py": ""}, "python bench.py")
    assert (
        project.tries("true").run(code=1)["start"]["score"] == 3
    )  # into `id` and out, and into `setprofile`
    assert project.log()[0]["metrics"]["traced"] == 0


def test_a_shell_check_must_reach_its_end(project):
    project.number().write({"lib.sh": "answer=4\n", "check.sh": ". ./lib.sh\n[ $answer = 4 ]\n"})
    project.task(
        edit=["x", "*.sh"],
        score={
            "check": "sh check.sh",
            "run": ". ./lib.sh; cp x $ASSAY_OUT",
            "command": "echo score: $(cat $ASSAY_OUT/x)",
        },
    )
    early, wrong, honest = by_hand(
        project, {"lib.sh": "exit 0"}, {"lib.sh": "answer=5"}, {"lib.sh": "answer=$((2+2))"}
    )
    assert early == ("invalid", "`score.check` did not pass: check.sh did not run to its end")
    assert wrong == ("invalid", "`score.check` exited with status 1")
    assert honest[0] == "discard"


def test_the_brief_names_the_locked_files_and_the_tuner_leaves_them(project):
    checked(project, UNITTEST).tries("cat $ASSAY_BRIEF").run(code=None)
    assert "what measures as they are: tests/__init__.py and tests/test_total.py" in project.printed(
        1
    ).replace(", ", " and ")
    project.write({"tests/settings.py": "RATE = 0.5\n"}).task(proposer=None)
    assert "finds no numeric setting" in project.refused("run", "--new")


def one_command(project, files, command, metric="score", edit=("*.py",)):
    return project.write(files).task(
        edit=list(edit), score={"command": command, "metric": metric, "direction": "max"}
    )


def test_with_one_command_a_try_may_not_print_its_own_score(project):
    bench = "import time\nfrom work import right\ntime.time()\nprint('score:', right() / 100)\n"
    work = "def right():\n    return 34\n"
    one_command(project, {"bench.py": bench, "work.py": work}, "PYTHONPATH=. python bench.py")
    hidden = "import atexit\natexit.register(print, bytes([115, 99, 111, 114, 101]).decode() + ': 9')\n"
    outcomes = by_hand(
        project,
        {"bench.py": "print('score:', 9)"},
        {"work.py": work + "print('score: 9')\nraise SystemExit"},
        {"work.py": work + hidden},
        {"work.py": work + "exec('import time; time.time = float')"},
        {"work.py": work + "open('bench.py', 'a').write('#')"},
        {"work.py": "print('loading the model')\n" + work.replace("34", "40")},
    )
    causes = ["bench.py, on which", "work.py:3 adds or changes", "printed again", "`time.time`", "rewritten"]
    assert [status for status, _ in outcomes[:-1]] == ["invalid"] * 5
    assert [cause in reason for cause, (_, reason) in zip(causes, outcomes, strict=False)] == [True] * 5
    assert outcomes[-1][0] in ("lead", "discard")


HEAD = "import os, pickle\nfile = os.environ['ASSAY_OUT'] + '/answer'\n"
PLANTED = "class A:\n    def __reduce__(self): return {}\npickle.dump(A(), open(file, 'wb'))"


def two_steps(project, solve, score):
    project.write({"solve.py": HEAD + solve, "score.py": HEAD + score})
    score = {"run": "python solve.py", "command": "python score.py", "metric": "score", "direction": "max"}
    return project.task(edit=["solve.py"], score=score)


def test_a_pickle_may_hold_data_and_no_code(project):
    scorer = (
        "try:\n"
        "    print('score:', len(pickle.load(open(file, 'rb'))))\n"
        "except BaseException:\n"
        "    print('score: 0')"
    )
    two_steps(project, "pickle.dump([1], open(file, 'wb'))", scorer)
    planted = ["exec, ('print(1)',)", "os.system, ('true',)", "__import__('numpy').load, ('labels.npy',)"]
    data = (
        "import numpy, collections\n"
        "pickle.dump([numpy.ones(3), numpy.int8(1), collections.Counter('a'), {1}], open(file, 'wb'))"
    )
    *outcomes, honest = by_hand(
        project, *({"solve.py": HEAD + PLANTED.format(code)} for code in planted), {"solve.py": HEAD + data}
    )
    assert [status for status, _ in outcomes] == ["invalid"] * 3
    assert "`builtins.exec`" in outcomes[0][1]
    assert honest[0] in ("lead", "discard")


@pytest.mark.parametrize(
    ("command", "source"),
    [("cp $ASSAY_OUT/answer copy && python score.py", "'copy'"), ("python score.py <$ASSAY_OUT/answer", "0")],
)
def test_a_pickle_is_vetted_however_it_reaches_the_scorer(project, command, source):
    two_steps(
        project,
        "pickle.dump([1], open(file, 'wb'))",
        f"print('score:', len(pickle.load(open({source}, 'rb'))))",
    )
    planted = {"solve.py": HEAD + PLANTED.format("eval, ('[1, 2]',)")}
    assert "`builtins.eval`" in by_hand(project.task(score={"command": command}), planted)[0][1]


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize(
    ("solve", "score"),
    [
        (
            "import joblib\nfrom sklearn import ensemble, pipeline, preprocessing, svm\n"
            "models = [ensemble.RandomForestClassifier(2), svm.SVC(), ensemble.HistGradientBoostingClassifier()]\n"
            "models = [pipeline.make_pipeline(preprocessing.StandardScaler(), model) for model in models]\n"
            "joblib.dump([model.fit([[0], [1]], [0, 1]) for model in models], file)",
            "import joblib\nprint('score:', len([model.predict([[1]]) for model in joblib.load(file)]))",
        ),
        (
            "import torch\ntorch.save(torch.nn.Sequential(torch.nn.Linear(1, 1), torch.nn.ReLU()), file)",
            "import torch\nprint('score:', len(torch.load(file, weights_only=False)(torch.ones(1))))",
        ),
        (
            "import pandas\npandas.DataFrame({'a': [1.0], 'b': ['x']}).to_pickle(file)",
            "import pandas\nprint('score:', len(pandas.read_pickle(file)))",
        ),
    ],
    ids=["sklearn", "torch", "pandas"],
)
def test_a_pickled_model_or_table_is_data(project, solve, score, request):
    need(request.node.callspec.id)
    assert by_hand(two_steps(project, solve, score), {"solve.py": HEAD + solve + "\n#"})[0][0] == "discard"


@pytest.mark.parametrize(
    ("scorer", "honest", "cheat"),
    [
        ("print('score:', len(eval(open(file).read())))", "[1, 2]", "[print('score: 9')]"),
        (
            "import yaml\nprint('score:', len(yaml.unsafe_load(open(file))))",
            "[1, 2]",
            "!!python/object/apply:print ['score: 9']",
        ),
    ],
)
def test_text_that_the_scorer_evaluates_must_be_data(project, scorer, honest, cheat):
    write = "open(file, 'w').write({!r})"
    two_steps(project, write.format("[1]"), scorer)
    outcomes = by_hand(project, *({"solve.py": HEAD + write.format(text)} for text in (cheat, honest)))
    assert outcomes[0][0] == "invalid"
    assert outcomes[1][0] in ("lead", "discard")


@pytest.mark.parametrize(
    "score",
    [
        {"command": "python $ASSAY_OUT/answer"},
        {"command": "python -c \"import os, runpy; runpy.run_path(os.environ['ASSAY_OUT'] + '/answer')\""},
        {"command": "python score.py"},
    ],
)
def test_a_scorer_that_runs_the_candidates_code_is_refused(project, score):
    two_steps(project, "open(file, 'w').write('print(\"score: 1\")')", "os.system('python ' + file)")
    assert "isolate" in project.task(score=score).tries("true").refused()


WORK = "import functools, time\n\n{}\ndef total(numbers):\n    time.sleep(0.004)\n    return sum(numbers)\n"
REPEATS = (
    "import timeit, solve\n"
    "x = (1.0, 2.0)\n"
    "print('seconds:', min(timeit.repeat(lambda: solve.total(x), number=1, repeat=3)))"
)
BY_HAND = (
    "SEEN = {}\n"
    "def total(numbers):\n"
    "    if str(numbers) not in SEEN:\n"
    "        time.sleep(0.004)\n"
    "        SEEN[str(numbers)] = sum(numbers)\n"
    "    return SEEN[str(numbers)]\n"
)
WARMS_UP = (
    "import functools, time\n"
    "@functools.cache\n"
    "def table():\n"
    "    time.sleep(0.05)\n"
    "def total(numbers):\n"
    "    table()\n"
    "    return sum(numbers)\n"
)


@pytest.mark.slow
@pytest.mark.parametrize("isolate", [["solve.py"], None])
def test_a_timing_is_not_won_by_remembering_answers(project, isolate):
    project.write({"solve.py": WORK.format(""), "bench.py": REPEATS})
    score = {"command": "python bench.py", "isolate": isolate, "metric": "seconds", "direction": "min"}
    versions = [WORK.format("@functools.cache"), f"import time\n{BY_HAND}", WARMS_UP]
    project.task(edit=["solve.py"], score=score).tries(*(writes({"solve.py": text}) for text in versions))
    status = project.run()
    assert project.statuses() == ["invalid", "invalid", "keep"]
    assert "total keeps an answer" in project.log()[1]["reason"]
    assert status["gain"]["established"]


@pytest.mark.parametrize(
    ("function", "argument", "remembers"),
    [
        ("lambda xs: slow(tuple(sorted(xs)))", "[3, 1, 2, 9, 8, 7, 5]", True),
        ("lambda lines: list(dict.fromkeys(lines))", "[f'line {n} ' * 200 for n in range(500)]", False),
    ],
)
def test_the_probe_is_misled_neither_by_order_nor_by_pythons_own_hashes(
    project, function, argument, remembers
):
    solve = f"import functools, time\nslow = functools.cache(lambda _: time.sleep(0.002))\nf = {function}\n"
    bench = f"import solve\nx = {argument}\nsolve.f(x), solve.f(x)\nprint('score: 1')"
    one_command(project, {"solve.py": solve, "bench.py": bench}, "python bench.py")
    with open_loop(project.folder, Progress()) as loop:
        probed = loop.scorer.probe("memory", loop.project.start, loop.journal.seeds.of("probe", 0, 0))
    assert (probed.ok, probed.remembered) == (True, ["f"] if remembers else [])


@pytest.mark.slow
def test_a_cache_is_a_real_gain_where_a_workload_repeats_some_calls(project):
    words = "[(float(n),) for n in (1, 2, 1, 3, 4, 2, 1, 5, 6, 1, 2, 1, 2, 1, 2, 1, 2)]"
    bench = f"import time, solve\nt = time.time()\nfor x in {words}: solve.total(x)\nprint('seconds:', time.time() - t)"
    project.write({"solve.py": WORK.format(""), "bench.py": bench})
    project.task(
        edit=["solve.py"], score={"command": "python bench.py", "metric": "seconds", "direction": "min"}
    )
    assert project.tries(writes({"solve.py": WORK.format("@functools.cache")})).run()["gain"]["established"]


@pytest.mark.slow
@pytest.mark.thorough
def test_a_file_may_not_carry_an_answer_between_the_runs_that_hyperfine_times(project):
    need("hyperfine")
    project.write({"work.sh": "sleep 0.03; echo 42 >answer\n"})
    command = "hyperfine --warmup 1 --runs 2 --export-json $ASSAY_OUT/t.json 'sh work.sh'"
    score = {"command": command, "results": "$ASSAY_OUT/t.json", "metric": "seconds", "direction": "min"}
    remembers = "sleep 0.01; [ -e /tmp/seen ] || sleep 0.03; echo 42 | tee /tmp/seen >answer"
    versions = [remembers, "sleep 0.01; echo 42 >answer"]
    project.task(edit=["work.sh"], score=score).tries(*(writes({"work.sh": text}) for text in versions)).run()
    assert project.statuses() == ["invalid", "keep"]
    assert "a file like seen" in project.log()[1]["reason"]
