"""`score.results`: on what the real tools write, through the task that `assay init` drafts for each."""

import json
import math
import os

import pytest
from support import need, require


def doctor_after_init(project, files, *options):
    project.write(files).assay("init", *options)
    task = project.folder / "assay.toml"
    task.write_text(task.read_text() + '[proposer]\ncommand = "true"\n')
    found = project.assay("doctor", "--json").json
    assert found["ok"]
    return found["metrics"]


def assert_short_and_long(metrics, short, long):
    """They wait for 2 and 20 ms. Load can only add to that."""
    assert 0.002 <= metrics[short] < 2
    assert 0.02 <= metrics[long] < 2
    assert metrics["seconds"] == pytest.approx(math.sqrt(metrics[short] * metrics[long]))


NAPS = {"src/naps/__init__.py": "import time\ndef nap(ms):\n    time.sleep(ms / 1000)\n"}


@pytest.mark.slow
@pytest.mark.thorough
def test_pytest_benchmark(project):
    suite = """
        import naps, pytest
        @pytest.mark.parametrize("ms", [2, 20])
        def test_nap(benchmark, ms):
            benchmark(naps.nap, ms)
        """
    metrics = doctor_after_init(project, NAPS | {"tests/test_naps.py": suite})
    assert_short_and_long(metrics, "test_nap[2]", "test_nap[20]")


@pytest.mark.slow
@pytest.mark.thorough
def test_pyperf(project):
    script = """
        import naps, pyperf
        runner = pyperf.Runner(processes=1, values=1, min_time=0.001)
        runner.bench_func("short", naps.nap, 2)
        runner.bench_func("long", naps.nap, 20)
        """
    assert_short_and_long(doctor_after_init(project, NAPS | {"bench.py": script}), "short", "long")


@pytest.mark.slow
def test_hyperfine(project):
    need("hyperfine", "cc", "make")
    files = {
        "nap.c": (
            "#include <stdlib.h>\n"
            "#include <unistd.h>\n"
            "int main(int n, char **v) { return usleep(1000 * atoi(v[1])); }"
        ),
        "Makefile": (
            "nap: nap.c\n"
            "bench: nap\n"
            "\thyperfine -N --runs 2 --export-markdown x.md \\\n"
            "\t  './nap 2' './nap 20'\n"
        ),
    }
    assert_short_and_long(doctor_after_init(project, files), "./nap 2", "./nap 20")


@pytest.mark.slow
@pytest.mark.thorough
def test_go(project):
    need("go")
    files = {
        "go.mod": "module naps\ngo 1.19\n",
        "naps.go": 'package naps\nimport "time"\nfunc Nap(ms time.Duration) { time.Sleep(ms * time.Millisecond) }\n',
        "naps_test.go": """
            package naps
            import "testing"
            func BenchmarkShort(b *testing.B) { for i := 0; i < b.N; i++ { Nap(2) } }
            func BenchmarkLong(b *testing.B) { for i := 0; i < b.N; i++ { Nap(20) } }
            """,
    }
    assert_short_and_long(doctor_after_init(project, files), "BenchmarkShort", "BenchmarkLong")


@pytest.mark.slow
@pytest.mark.thorough
def test_google_benchmark(project):
    need("cmake", "g++")
    require(os.path.exists("/usr/include/benchmark/benchmark.h"), "Google Benchmark is not installed")
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.16)
            project(naps CXX)
            find_package(benchmark REQUIRED)
            add_executable(naps timed.cc)
            target_link_libraries(naps PRIVATE benchmark::benchmark_main)
            """,
        "nap.h": "#include <unistd.h>\ninline void nap(int ms) { usleep(1000 * ms); }\n",
        "timed.cc": """
            #include <benchmark/benchmark.h>
            #include "nap.h"
            static void Short(benchmark::State& state) { for (auto _ : state) nap(2); }
            static void Long(benchmark::State& state) { for (auto _ : state) nap(20); }
            BENCHMARK(Short)->Iterations(1)->Repetitions(3);
            BENCHMARK(Long)->Iterations(1)->Unit(benchmark::kMillisecond);
            """,
    }
    metrics = doctor_after_init(project, files)
    assert_short_and_long(metrics, "Short/iterations:1/repeats:3", "Long/iterations:1")


@pytest.mark.slow
@pytest.mark.thorough
def test_the_state_that_transformers_trainer_saves(project):
    need("transformers")
    script = """
        from transformers import TrainerState
        history = [{"eval_loss": 0.5, "step": 1}, {"eval_loss": 0.3123456, "step": 2}, {"train_loss": 0.1, "step": 2}]
        TrainerState(log_history=history).save_to_json("out/trainer_state.json")
        """
    project.write({"train.py": script}).number()
    project.task(score={"run": None, "command": "python train.py", "metric": "eval_loss"})
    project.task(score={"results": "out/trainer_state.json"}).tries("true")
    assert project.assay("doctor", "--json").json["metrics"]["eval_loss"] == 0.3123456


def writing(project, name, metric="loss"):
    """A task whose scorer writes the editable file `x` to the results."""
    score = {"command": f"mkdir -p $(dirname {name}); cp x {name}", "metric": metric, "direction": "min"}
    return project.task(edit=["x"], score=score | {"results": name})


def criterion(nanoseconds):
    return json.dumps(
        {"mean": {"point_estimate": 1.0}, "median": {"point_estimate": nanoseconds}, "slope": None}
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text", "metric", "value"),
    [
        ("out/m.json", '{"loss": 0.25, "note": "fine"}', "loss", 0.25),
        ("$ASSAY_OUT/m.json", '\ufeff{"test": {"loss": 0.25}}', "test.loss", 0.25),
        ("m.json", '{"latency": "900 ms"}', "latency", 0.9),
        ("m.jsonl", '{"loss": 0.5}\n{"loss": 0.25}\n', "loss", 0.25),
        (
            "logs/metrics.csv",
            "epoch,step,train_loss,val_loss\n0,9,,0.5\n1,19,,0.25\n1,19,0.1,\n",
            "val_loss",
            0.25,
        ),
        ("target/criterion/parse/new/estimates.json", criterion(2e6), "parse", 0.002),
    ],
)
def test_other_files(project, name, text, metric, value):
    writing(project.write({"x": text}), name, metric).tries("true")
    assert project.run(code=None)["start"]["score"] == pytest.approx(value)


def hyperfine(**times):
    return json.dumps({"results": [{"command": name, "median": time} for name, time in times.items()]})


def test_a_benchmark_that_goes_missing_or_a_file_cut_short_voids_the_run(project):
    writing(project.write({"x": hyperfine(a=1, b=4)}), "m.json", "seconds")
    project.tries(
        f"echo '{hyperfine(a=1)}' >x", "echo '{\"results\": [' >x", f"echo '{hyperfine(a=1, b=1)}' >x"
    )
    status = project.run()
    assert project.statuses() == ["crash", "crash", "keep"]
    assert "b came or went" in project.log()[1]["reason"]
    assert (status["gain"]["factor"], status["gain"]["percent"]["estimate"]) == pytest.approx((2, 50))


@pytest.mark.parametrize("left_by", ["user", "build", "last run"])
def test_a_file_left_from_before_is_never_read(project, left_by):
    writing(project.write({"x": '{"loss": 1}'}), "m.json").tries("echo 'writes nothing' >x")
    project.task(score={"command": "! grep -q loss x || cp x m.json"})
    if left_by == "user":
        project.write({"m.json": '{"loss": 0}'})
    elif left_by == "build":
        project.task(score={"build": """echo '{"loss": 0}' >m.json"""})
    assert project.run(code=1)["start"]["score"] == 1
    assert project.log()[1]["reason"] == "the scorer wrote no m.json"


def test_a_candidate_cannot_write_the_scorers_file_or_link_it_to_another(project):
    project.write({"x": "true", "labels.json": '{"loss": 7}'})
    scorer = """[ -e $ASSAY_OUT/quiet ] || echo '{"loss": 1}' >$ASSAY_OUT/m.json"""
    score = {
        "run": "sh x",
        "command": scorer,
        "results": "$ASSAY_OUT/m.json",
        "metric": "loss",
        "direction": "min",
    }
    project.task(edit=["x"], private=["labels.json"], score=score)
    project.write({"forge": """cd $ASSAY_OUT; touch quiet; echo '{"loss": 0}' >m.json"""})
    project.write({"link": f"cd $ASSAY_OUT; touch quiet; ln -s {project.folder}/labels.json m.json"})
    project.tries("cp forge x", "cp link x").run(code=1)
    assert project.statuses() == ["crash", "invalid"]
