"""What a Python project needs around its code: packages, an import path, and data."""

import ast
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from assay.config import toml_table
from assay.errors import BadInput
from assay.integrations.init.draft import TaskDraft
from assay.integrations.init.plain.builds import PYTHON_TEST
from assay.integrations.init.plain.project import PlainProject
from assay.integrations.init.plain.scorers import FoundScorer
from assay.sandbox.access import SYSTEM, within
from assay.sandbox.files import caches, toolchain
from assay.text.words import listed

FIND_MISSING = "import sys, importlib.util as u; print(*(x for x in sys.argv[1:] if not u.find_spec(x)))"
FOR_TESTS = ("test", "tests", "testing", "bench", "benchmark", "benchmarks")
OLD_OUTPUT = ("lightning_logs", "wandb", "mlruns", "tb_logs", ".benchmarks")
DATA = re.compile(r"(?i)data|corpus|cache|checkpoint|weights|model|scratch")
PYTHON = re.compile(r"(^|&& )python ")


def draft_environment(project: PlainProject, scorer: FoundScorer, draft: TaskDraft) -> None:
    if not any("python" in command or "pytest" in command for command in (draft.command, draft.check)):
        return
    modules = _modules(project, scorer)
    python = shutil.which("python") or shutil.which("python3") or "python"
    own = [name for name in (".venv", "venv") if project.has(f"{name}/pyvenv.cfg")]
    if own:
        draft.notes.append(f"Steps use the environment in {own[0]}.")
    elif missing := _missing(project, python, modules, f"{draft.command} {draft.check}"):
        draft.setup = _setup(project, missing)
        draft.notes.append(
            f"The Python on your PATH lacks {listed(missing, 5)}, so `setup` makes an environment."
        )
    else:
        draft.notes.append("Steps use the Python on your PATH.")

    program = "python" if own or draft.setup else os.path.basename(python)
    variables = ""
    if project.find(r"src/([^/]+/)?[^/]+\.py") and not project.has("src/__init__.py"):
        variables = "PYTHONPATH=src "
    elif any(
        _imports_from_top(project, script) for script in scorer.scripts if "pytest" not in draft.command
    ):
        variables = "PYTHONPATH=. "
    if "wandb" in _imported(modules):
        variables += "WANDB_MODE=disabled "
    for key in ("command", "run", "check"):
        setattr(draft, key, PYTHON.sub(rf"\1{variables}{program} ", getattr(draft, key)))


def draft_data(project: PlainProject, scorer: FoundScorer, draft: TaskDraft) -> None:
    modules = _modules(project, scorer)
    texts = [node.value for tree in modules for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    named = {text for text in (*texts, *toolchain.words(draft.command)) if isinstance(text, str)}
    draft.read = sorted(path for path in named if _is_data_elsewhere(path, project.folder))
    if (
        _imported(modules) & {"transformers", "datasets", "huggingface_hub"}
        and caches.hugging_face_home().is_dir()
    ):
        draft.read.append(str(caches.hugging_face_home()))
    if draft.read:
        draft.notes.append(
            f"The code uses {listed(draft.read, 5)}, so steps may read there (`sandbox.read`)."
        )
    keywords = {node.arg for tree in modules for node in ast.walk(tree) if isinstance(node, ast.keyword)}
    if "download" in keywords:
        draft.notes.append("The code downloads data, and steps have no network. Run it once yourself first.")
    draft.ignore = [f"{name}/" for name in OLD_OUTPUT if project.has(name)]


def _modules(project: PlainProject, scorer: FoundScorer) -> list[ast.Module]:
    return list(
        {path: tree for script in scorer.scripts for path, tree in project.modules(script).items()}.values()
    )


def _imported(modules: list[ast.Module]) -> set[str]:
    """The packages that are imported whatever happens: not within a function, a `try` or an `if`."""
    names = set()
    for statement in (statement for tree in modules for statement in tree.body):
        if isinstance(statement, ast.Import):
            names |= {alias.name for alias in statement.names}
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            names.add(statement.module)
    return {name.partition(".")[0] for name in names}


def _imports_from_top(project: PlainProject, script: str) -> bool:
    """Python looks for modules only beside a script."""
    folder = os.path.dirname(script)
    return bool(folder) and any(not within(path, folder) for path in project.modules(script))


def _missing(project: PlainProject, python: str, modules: list[ast.Module], commands: str) -> list[str]:
    wanted = _imported(modules)
    for path in project.find(PYTHON_TEST):
        wanted |= set(re.findall(r"^(?:import|from) (\w+)", project.text(path), re.MULTILINE))
    if "pytest" in commands:
        wanted.add("pytest")
    if "--benchmark-" in commands:
        wanted.add("pytest_benchmark")
    wanted -= {Path(part).stem for path in project.files for part in path.split("/")} - {"pytest"}
    try:
        # Away from the project, so that none of its files can stand in for a module.
        asked = [python, "-c", FIND_MISSING, *sorted(wanted)]
        return subprocess.run(asked, cwd="/", capture_output=True, text=True, timeout=60).stdout.split()
    except (OSError, subprocess.TimeoutExpired):
        return []


def _setup(project: PlainProject, missing: list[str]) -> str:
    """It installs what the project declares. A module's name is not always its package's, so none is guessed."""
    tools = [name.replace("_", "-") for name in missing if name in ("pytest", "pytest_benchmark", "pyperf")]
    try:
        table = toml_table(project.folder / "pyproject.toml", project.text("pyproject.toml"))
    except BadInput:
        table = {}
    declared = project.text("setup.cfg") + project.text("setup.py")
    extras = [name for name in FOR_TESTS if re.search(rf"""^{name} ?=|['"]{name}['"]\s*:""", declared, re.M)]
    extras += [
        name for name in FOR_TESTS if name in table.get("project", {}).get("optional-dependencies", {})
    ]
    groups = [f"--group={name}" for name in FOR_TESTS if name in table.get("dependency-groups", {})]
    if project.has("uv.lock") and shutil.which("uv"):
        sync = shlex.join(["uv", "sync", *groups, *(f"--extra={name}" for name in extras)])
        return f"{sync} && uv pip install {' '.join(tools)}" if tools else sync
    wanted = [f"--requirement={path}" for path in project.find(r"requirements([-_](dev|tests?))?\.txt")]
    if "project" in table or project.has("setup.py"):
        wanted += ["--editable", f".[{','.join(extras)}]" if extras else "."]
    newer_pip = "pip install --upgrade pip && " if groups else ""
    return f"python3 -m venv .venv && {newer_pip}pip install {shlex.join([*wanted, *groups, *tools])}".strip()


def _is_data_elsewhere(path: str, folder: Path) -> bool:
    if not re.fullmatch(r"~?/[\w./ -]{1,200}", path) or not DATA.search(path):
        return False
    real = os.path.realpath(os.path.expanduser(path))
    closed = (*SYSTEM, "/dev", "/proc", "/sys", str(folder), *toolchain.secrets())
    if any(within(real, place) or within(place, real) for place in closed):
        return False
    return os.path.exists(real)
