"""What `assay init` makes of OpenEvolve's and ShinkaEvolve's files."""

import textwrap

import pytest

from assay.loop.task.folder import TaskFolder
from assay.loop.task.spec import load_task

PROGRAM = "# EVOLVE-BLOCK-START\ndef solve():\n    return 1\n# EVOLVE-BLOCK-END\n"
LOAD = """
import importlib.util, subprocess, sys
def load(file):
    spec = importlib.util.spec_from_file_location("program", file)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module
"""
EVALUATOR = LOAD + "def evaluate(candidate):\n    return {'combined_score': load(candidate).solve()}\n"
KEY = "unshaped0key0value"
CONFIG = f"""
max_iterations: 7
random_seed: 5
early_stopping_patience: 3
llm:
  api_base: http://127.0.0.1:9/v1
  api_key: {KEY}
  temperature: 0.7
  max_tokens: 900
  models:
    - {{name: large, weight: 0.75}}
    - {{name: small, weight: 0.25, max_tokens: 100}}
    - {{name: hidden, api_base: "http://127.0.0.1:9/{KEY}"}}
prompt:
  system_message: |
    Pack \"\"\"well\"\"\" \\ now, with {KEY}.
    Go on.
database: {{population_size: 30, num_islands: 3, feature_dimensions: [complexity, depth]}}
evaluator: {{timeout: 45, parallel_evaluations: 2, cascade_thresholds: [0.25], evaluator_args: {{n: 4, token: {KEY}}}}}
"""


def init(project, files):
    said = " ".join(project.write(files).assay("init").out.split())
    task = load_task(project.folder)
    TaskFolder(project.folder, task).add_made(None)
    return task, said


def test_openevolves_settings_are_carried_over_or_named(project):
    stages = "def evaluate_stage1(path): ...\ndef evaluate_stage2(path): ...\n"
    files = {"initial_program.py": PROGRAM, "evaluator.py": EVALUATOR + stages, "config.yaml": CONFIG}
    task, said = init(project, files | {"config_2.yml": CONFIG})

    assert task.goal == 'Pack """well""" \\ now, with [redacted].\nGo on.'
    assert (task.budget.tries, task.budget.plateau, task.score.timeout) == (7, 3, 45)
    models = [(each.model, each.weight, each.max_tokens) for each in task.proposer]
    assert models == [("openai:large", 0.75, 900), ("openai:small", 0.25, 100)]
    assert (task.search.islands, task.search.size, task.search.features) == (3, 30, ["assay.size", "depth"])
    assert not task.score.stages
    assert "evaluator.cascade_thresholds" in said
    assert task.ignore == ["config.yaml", "config_2.yml"], "no step may read their keys"
    assert "assay run --workers 2 --seed 5" in said
    assert "Not read: config_2.yml" in said
    assert said.split("Not carried over: ")[1].rstrip(".").split(", ") == [
        *("llm.api_key", "llm.temperature", "llm.models.2.name", "llm.models.2.api_base"),
        "evaluator.evaluator_args.token",
    ]
    written = [(project.folder / name).read_text() for name in ("assay.toml", "assay_score.py")]
    assert "{'n': 4}" in written[1]
    assert KEY not in "".join([*written, said])
    assert all((project.folder / name).read_text() == text.lstrip("\n") for name, text in files.items())


def test_a_keys_variable_is_carried_over_unless_it_is_a_providers(project):
    config = """
        llm:
          models:
            - {name: a, api_base: "https://a.example/v1", api_key: "${A_KEY}"}
            - {name: b, api_base: "https://b.example/v1", api_key: "${OPENAI_API_KEY}"}
            - {name: c, api_base: "https://c.example/v1"}
        """
    task, said = init(
        project, {"initial_program.py": PROGRAM, "evaluator.py": EVALUATOR, "config.yaml": config}
    )
    assert [each.key_env for each in task.proposer] == ["A_KEY", None, None]
    assert "A_KEY will be sent to https://a.example/v1" in said
    assert "https://b.example/v1 will be sent no key" in said


def test_shinkas_settings_are_read_from_its_script_without_running_it(project):
    runner = """
        raise SystemExit("never run")
        GOAL, HERE = 0, 0
        MESSAGE = "Find the best."
        islands = dict(num_islands=2)
        config["evo_config"]["task_sys_msg"] = MESSAGE
        job = LocalJobConfig(eval_program_path=str(HERE / "evaluate.py"), time="00:02:30", extra_cmd_args={"n": 3})
        evo = EvolutionConfig(**config["evo_config"], init_program_path="task/first.py", patch_types=kinds())
        ShinkaEvolveRunner(evo_config=evo, db_config=DatabaseConfig(**islands), max_evaluation_jobs=config.get("jobs"))
        """
    config = """
        max_evaluation_jobs: 3
        evo_config:
          num_generations: 9
          max_api_costs: 2
          llm_models: [gpt-5, claude-x, gemini-x, openrouter/a/b,
            "local/q@http://127.0.0.1:9/v1?api_key_env=Q_KEY", headless/codex]
        """
    evaluator = (
        "from shinka.core import run_shinka_eval\nrun_shinka_eval(*parse('--program_path', '--results_dir'))"
    )
    files = {"first.py": "x = 1", "evaluate.py": evaluator, "run_evo.py": runner, "shinka.yaml": config}
    task, said = init(project, files)

    assert (task.goal, task.edit, task.score.isolate) == ("Find the best.", ["first.py"], ["first.py"])
    assert (task.budget.tries, task.budget.usd, task.score.timeout, task.search.islands) == (9, 2, 150, 2)
    proposers = [each.model or each.agent for each in task.proposer]
    assert proposers == ["openai:gpt-5", "anthropic:claude-x", "openrouter:a/b", "openai:q", "codex"]
    assert (task.proposer[3].base_url, task.proposer[3].key_env) == ("http://127.0.0.1:9/v1", "Q_KEY")
    for words in (
        "Models not carried over: gemini-x.",
        "--workers 3",
        "Not carried over: evo_config.patch_types.",
    ):
        assert words in said
    assert "['--n', '3']" in (project.folder / "assay_score.py").read_text()


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        ("load(candidate)", None),
        ("open('answers.json'), load(candidate)", None),
        ("subprocess.run([sys.executable, '-c', RUNNER, candidate]), load", None),
        ("load(candidate), open(candidate).read()", "reads the program's text"),
        ("copy = Path(candidate).resolve(); load(copy), copy.read_text()", "reads the program's text"),
        ("load(candidate), size(candidate)", "reads the program's text"),
        ("load(candidate), Process(target=size, args=(candidate,))", "reads the program's text"),
        ("load(candidate), pool.submit(size, candidate)", "reads the program's text"),
        ("shutil.copy(candidate, there), load(there), open(there)", "reads the program's text"),
        ("load, f'exec(open({candidate!r}).read())'", "reads the program's text"),
        ("runpy.run_path(candidate)", "executes the program's text"),
        ("inspect.getsource(load(candidate).solve)", "inspects the program's code"),
        ("subprocess.run([sys.executable, '-u', str(candidate)])", "runs the program as a script"),
        ("os.system(f'python3 {candidate} <input')", "runs the program as a script"),
        ("subprocess.run(['cython', candidate])", "hands the program to `cython`"),
    ],
)
def test_it_says_whether_scoring_is_isolated(project, use, cause):
    evaluator = (
        f"{LOAD}def size(path):\n    return len(open(path).read())\ndef evaluate(candidate):\n    {use}\n"
    )
    task, said = init(project, {"initial_program.py": PROGRAM, "evaluator.py": evaluator})
    assert task.score.scoring == ("self-reported" if cause else "isolated")
    assert f"Scoring is {task.score.scoring}" in said
    assert (cause or "stand-in") in said


@pytest.mark.parametrize(
    ("program", "evaluator"),
    [
        ("init_program.py", "eval.py"),
        ("Initial Program.py", "My_Evaluator.py"),
        ("sort[1].rs", "evaluate.py"),
    ],
)
def test_other_names_and_other_editors(project, program, evaluator):
    for name, text in {program: PROGRAM, evaluator: EVALUATOR, "Config.YML": "max_iterations: '7'\n"}.items():
        (project.folder / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    task, _ = init(project, {"best_program.py": PROGRAM, "assay_score.py": "mine"})
    assert list(TaskFolder(project.folder, task).editable) == [program]
    assert (task.budget.tries, task.score.command) == (7, "python assay_score_2.py")
    assert bool(task.score.isolate) == program.endswith(".py")
    assert (project.folder / "assay_score.py").read_text() == "mine"


def test_what_only_the_evaluator_uses_is_private(project):
    uses = "import keys, rules\nFILES = 'data/labels.csv', 'data/train.csv', f'cases/{1}.out', 'initial_program.py'\n"
    files = dict.fromkeys(["keys.py", "rules.py", "data/labels.csv", "data/train.csv", "cases/1.out"], "")
    files |= {
        "initial_program.py": PROGRAM + "import rules\nDATA = 'data/train.csv'",
        "evaluator.py": uses + EVALUATOR,
    }
    task, said = init(project, files)
    assert task.private == ["assay_score.py", "cases", "data/labels.csv", "evaluator.py", "keys.py"]
    assert "evaluator.py:2 names initial_program.py" in said


def test_an_ordinary_project_is_not_mistaken_for_one(project):
    project.write({"main.py": "", "evaluate.py": "def evaluate(model): ..."})
    assert "No benchmark or training script was found" in project.assay("init").out


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("config.yaml", f"llm:\n  api_key: {KEY}: x\n", "config.yaml:2: not valid YAML"),
        ("config.yaml", f"llm:\n  api_key: *{KEY}\n", "undefined alias"),
        ("config.yaml", "- 1\n", "should hold `key: value` lines"),
        ("config.yaml", "a: &a {b: *a}\n", "nested too deeply"),
        ("config.yaml", "[" * 5000, "nested too deeply"),
        ("evaluator.py", "def evaluate(path):\nreturn", "evaluator.py:2: cannot be read as Python"),
    ],
    ids=range(6),
)
def test_a_broken_file_is_named_and_nothing_is_written(project, name, text, cause):
    project.write({"initial_program.py": PROGRAM, "evaluator.py": EVALUATOR, name: textwrap.dedent(text)})
    error = project.refused("init")
    assert cause in error
    assert KEY not in error
    assert not list(project.folder.glob("assay*"))
