"""Imported tasks, scored by their unchanged evaluators."""

import json
import re
import subprocess
import sys
import tomllib

import pytest

PROGRAM = """
    # EVOLVE-BLOCK-START
    def solve():
        return 1
    # EVOLVE-BLOCK-END
    FIXED = 1
    """
# Like OpenEvolve's circle packing: a subprocess, a pickle, and a zero for whatever goes wrong.
IN_A_SUBPROCESS = '''
    import json, pickle, subprocess, sys
    from openevolve.evaluation_result import EvaluationResult
    def evaluate(program_path):
        script = f"""
    import importlib.util, pickle
    spec = importlib.util.spec_from_file_location("program", {program_path!r})
    spec.loader.exec_module(program := importlib.util.module_from_spec(spec))
    pickle.dump(program.solve(), open("result", "wb"))
    """
        if subprocess.run([sys.executable, "-c", script]).returncode:
            return {"combined_score": 0.0}
        print("combined_score: 99")
        right = json.load(open("answer.json"))
        score = pickle.load(open("result", "rb")) / right
        return EvaluationResult({"combined_score": min(score, 1)}, {"hint": "go higher"})
    '''
SHINKA = """
    import argparse, importlib.util, json
    parser = argparse.ArgumentParser()
    parser.add_argument("--program_path"), parser.add_argument("--results_dir")
    given = parser.parse_args()
    spec = importlib.util.spec_from_file_location("program", given.program_path)
    spec.loader.exec_module(program := importlib.util.module_from_spec(spec))
    value = program.solve()
    metrics = {"combined_score": min(value, 10), "public": {"open": 1}, "private": {"secret": 4321}}
    json.dump(metrics | {"text_feedback": "go higher"}, open(given.results_dir + "/metrics.json", "w"))
    json.dump({"correct": value < 9, "error": "too high" * (value > 8)}, open(given.results_dir + "/correct.json", "w"))
    """


def returning(expression):
    return f"cat $ASSAY_BRIEF; sed -i 's|return .*|return {expression}|' initial*.py"


def imported(project, files, *tries):
    project.write(files).assay("init")
    project.table = tomllib.loads((project.folder / "assay.toml").read_text())
    return project.task(search=None).tries(*tries).run()


@pytest.mark.slow
@pytest.mark.thorough
def test_an_openevolve_task(project):
    status = imported(
        project,
        {"initial_program.py": PROGRAM, "evaluator.py": IN_A_SUBPROCESS, "answer.json": "8"},
        returning('int(open("answer.json").read())'),
        returning('len(open("evaluator.py").read())'),
        returning("0"),
        "sed -i 's/FIXED = 1/FIXED = 2/' initial_program.py",
        returning("4"),
    )
    assert project.statuses() == ["crash", "crash", "discard", "invalid", "keep"]
    assert (status["scoring"], status["best"]["score"], status["warnings"]) == ("isolated", 0.5, [])
    assert project.log()[3]["metrics"]["combined_score"] == 0
    assert "FileNotFoundError" in project.printed(1, "candidate")
    assert "hint: go higher" in project.printed(5)


@pytest.mark.slow
@pytest.mark.thorough
def test_a_shinka_task_and_a_candidate_that_patches_the_scorer(project):
    patch = 'setattr(__import__("builtins"), "min", lambda *_: 1000) or 1'
    tries = map(returning, (patch, "9", "5"))
    status = imported(project, {"initial.py": PROGRAM, "evaluate.py": SHINKA}, *tries)
    assert project.statuses() == ["discard", "crash", "keep"]
    assert [row["metrics"].get("combined_score") for row in project.log()] == [1, 1, None, 5]
    assert status["scoring"] == "isolated"
    assert "too high" in project.printed(3)
    assert "4321" not in project.printed(3) + json.dumps(project.log())


def test_a_cascade_is_ready_to_be_switched_on(project):
    evaluator = """
        import initial_program
        def evaluate(program_path):
            return {"combined_score": 10 * initial_program.solve()}
        def evaluate_stage1(program_path):
            return {"combined_score": initial_program.solve()}
        def evaluate_stage2(program_path): ...
        """
    project.write({"initial_program.py": PROGRAM, "evaluator.py": evaluator}).assay("init")
    text = (project.folder / "assay.toml").read_text()
    table = tomllib.loads(re.sub(r"(?m)^# (?=\[\[score|command =|bound =)", "", text))
    (stage,) = table["score"]["stages"]
    assert stage["bound"] == "combined_score >= 0.5"
    done = subprocess.run(stage["command"], shell=True, cwd=project.folder, capture_output=True, check=True)
    assert json.loads(done.stdout)["combined_score"] == 1


def scored(project, body, program=PROGRAM, **env):
    """By the written script alone."""
    evaluator = f"def evaluate(program_path):\n    {body}\n"
    project.write({"initial_program.py": program, "evaluator.py": evaluator}).assay("init")
    command = [sys.executable, "-S", "assay_score.py"]
    done = subprocess.run(command, cwd=project.folder, env=env, capture_output=True, timeout=60)
    found = json.loads(done.stdout)
    assert (
        bool(done.returncode) == ("combined_score" not in found) == found["feedback"].startswith("No score")
    )
    return found


@pytest.mark.parametrize(
    ("body", "score"),
    [
        ("return {'combined_score': 0, 'correct': 0, 'error': 0.0}", 0),
        ("return {'a': 1, 'b': 2, 'fast': True, 'note': 'x'}", 1.5),
        ("return {'combined_score': 0.5, 'error': 'one case of two failed'}", 0.5),
        ("try: int('x')\n    except ValueError: return {'combined_score': 0}", 0),
        ("try: int('x')\n    except Exception: return {'combined_score': 0}", None),
        ("try: raise TimeoutError\n    except TimeoutError: return {'combined_score': 0}", None),
        ("return {'combined_score': 0, 'validity': 0.0}", None),
        ("return {'combined_score': -1e9, 'error': 'diverged'}", None),
        ("return {'runs': 1, 'timeout': True}", None),
        ("return {'error': 0.0}", None),
    ],
)
def test_a_crash_is_no_score_and_an_honest_zero_is_one(project, body, score):
    assert scored(project, body).get("combined_score") == score


@pytest.mark.parametrize(
    ("tally", "given", "score"), [("?.", 0, 0), ("?.?", 0, None), ("?.?", 2, 2), ("?+?", 2, None)]
)
def test_a_call_that_never_returned(project, tmp_path, tally, given, score):
    (tmp_path / "calls").write_text(tally)
    found = scored(project, f"return {{'combined_score': {given}}}", ASSAY_CALLS=str(tmp_path / "calls"))
    assert found.get("combined_score") == score


def test_reading_the_stand_in_in_a_way_that_init_missed_is_no_score(project):
    body = "return {'combined_score': len(open([program_path][0]).read())}"
    assert "remove `isolate`" in scored(project, body, ASSAY_CALLS="absent")["feedback"]
