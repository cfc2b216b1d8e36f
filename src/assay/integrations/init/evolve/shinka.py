"""ShinkaEvolve's settings, as of its version 0.0.7: in YAML, and in the script that starts a run."""

import ast
import re
from pathlib import Path
from typing import Any

from assay.integrations.init.draft import TaskDraft
from assay.integrations.init.evolve.settings import UNKNOWN, ImportedSettings, carry_key_variable
from assay.integrations.init.evolve.sources import EvaluatorSources, last_name, parse
from assay.loop.task.spec import ProposerSpec, SearchSpec

TABLES = {
    "EvolutionConfig": "evo_config",
    "DatabaseConfig": "db_config",
    "JobConfig": "job_config",
    "Runner": "",
}
MAX_STEPS = 20_000  # in working out the values of one script


def read(folder: Path, names: list[str]) -> ImportedSettings:
    def holding(words: bytes, *ends: str) -> list[str]:
        small = (
            name for name in names if name.lower().endswith(ends) and (folder / name).stat().st_size < 2**20
        )
        return [name for name in small if re.search(words, (folder / name).read_bytes())]

    scripts = sorted(holding(rb"EvolutionConfig\(", ".py"), key=lambda name: name != "run_evo.py")
    files = holding(rb"(evo|db|job)_config", ".yaml", ".yml")
    settings = ImportedSettings(folder, [*files, *scripts])
    tree = parse(folder / scripts[0]) if scripts else ast.Module([], [])
    named = {
        Path(node.value).name
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    for name in sorted(files, key=lambda name: (name not in named, name != "shinka.yaml"))[:1]:
        settings.load(name)
    settings.read += scripts[:1]
    Script(tree).give(settings)
    return settings


class Script:
    """The settings that a script spells out. It is read, never run."""

    def __init__(self, tree: ast.Module) -> None:
        self._nodes = list(ast.walk(tree))
        self._steps = 0
        self._assigned = [
            (node.targets[0], node.value) for node in self._nodes if isinstance(node, ast.Assign)
        ]
        self._names = {target.id: value for target, value in self._assigned if isinstance(target, ast.Name)}

    def give(self, settings: ImportedSettings) -> None:
        for target, value in self._assigned:  # config["evo_config"]["task_sys_msg"] = ...
            if isinstance(target, ast.Subscript) and isinstance(target.value, ast.Subscript):
                table = self._value(target.value.slice)
                key = self._value(target.slice)
                if table in TABLES.values() and isinstance(key, str):
                    settings.add(f"{table}.{key}", self._value(value))
        for call in (node for node in self._nodes if isinstance(node, ast.Call)):
            for table in (table for end, table in TABLES.items() if last_name(call.func).endswith(end)):
                for key, given in self._keywords(call).items():
                    name = f"{table}.{key}".lstrip(".")
                    # What the script only passes on from its YAML stays as it is there.
                    if key not in TABLES.values() and (given is not UNKNOWN or not settings.has(name)):
                        settings.add(name, given)

    def _keywords(self, call: ast.Call, depth: int = 0) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for keyword in call.keywords:
            value = self._value(keyword.value, depth)
            found |= {keyword.arg: value} if keyword.arg else value if isinstance(value, dict) else {}
        return found

    def _value(self, node: ast.AST | None, depth: int = 0) -> Any:
        self._steps = self._steps + 1
        depth = depth + 1
        match node:
            case _ if depth > 20 or self._steps > MAX_STEPS:
                return UNKNOWN
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._value(self._names.get(name), depth)
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item, depth) for item in items]
            case ast.Dict(keys, values):
                return {
                    key.value: self._value(value, depth)
                    for key, value in zip(keys, values, strict=True)
                    if isinstance(key, ast.Constant)
                }
            case ast.Call(ast.Name("dict")):
                return self._keywords(node, depth)
            case ast.Call(ast.Name("str" | "Path"), [inner]) | ast.BinOp(
                _, ast.Div(), ast.Constant(str()) as inner
            ):
                return self._value(inner, depth)  # a path, by its end
            case ast.Call(ast.Attribute(inner, "strip" | "dedent")):
                return self._value(node.args[0] if node.args else inner, depth)
        return UNKNOWN


def carry(settings: ImportedSettings, draft: TaskDraft, evaluator: EvaluatorSources) -> dict[str, Any]:
    """Fills in the draft, and returns what the scorer's script needs."""
    results = Path(settings.get("evo_config.results_dir", str) or "results").parts[:1]
    draft.ignore = sorted({*results, "results"} - {"/", ".."})
    draft.goal = settings.take("evo_config.task_sys_msg", str) or draft.goal
    draft.tries = settings.take("evo_config.num_generations", int) or draft.tries
    draft.usd = settings.take("evo_config.max_api_costs", float)
    clock = re.fullmatch(r"(\d{1,5}):(\d\d):(\d\d)", settings.get("job_config.time", str) or "")
    # Without quotes, YAML has worked the seconds out already.
    seconds = (
        int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3])
        if clock
        else settings.get("job_config.time", int)
    )
    if seconds:
        draft.timeout = f"{seconds}s"
        settings.carried("job_config.time")
    for key, name in (("islands", "db_config.num_islands"), ("size", "db_config.archive_size")):
        settings.fill(draft.search, SearchSpec, key, name, settings.get(name, int))
    _models(settings, draft)
    workers = settings.take("max_evaluation_jobs", int) or settings.take("evo_config.max_parallel_jobs", int)
    if workers:
        draft.notes.append(f"To run it as configured: `assay run --workers {workers}`.")
    if evaluator.imports("shinka"):
        draft.notes.append(
            f"{evaluator.first} imports shinka, so `python` must have shinka-evolve installed."
        )
    arguments = settings.arguments("job_config.extra_cmd_args")
    return {
        "arguments": [word for key, value in arguments.items() for word in (f"--{key}", str(value))],
        "artifacts": settings.take("evo_config.use_text_feedback", bool) is not False,
    }


def _models(settings: ImportedSettings, draft: TaskDraft) -> None:
    names = [name for name in settings.get("evo_config.llm_models", list) or [] if isinstance(name, str)]
    unreached = []
    for name in names:
        address, _, variable = name.partition("?api_key_env=")
        table = _model(address)
        key = next(iter(table), "")
        if (
            table
            and not settings.holds_key(name)
            and settings.fill(table, ProposerSpec, key, "evo_config.llm_models", table[key])
        ):
            if "model" in table:
                carry_key_variable(settings, table, "evo_config.llm_models", variable or None)
                most = "evo_config.llm_kwargs.max_tokens"
                settings.fill(table, ProposerSpec, "max_tokens", most, settings.get(most, int))
            draft.proposers.append(table)
        else:
            unreached.append(
                "one that holds a key" if settings.holds_key(name) else re.split(r"[^\w./:-]", name)[0]
            )
    if unreached:
        draft.notes.append(
            f"Models not carried over: {', '.join(unreached)}. Add them as `openrouter:NAME`, or with a `base_url`."
        )


def _model(name: str) -> dict[str, Any]:
    local = re.fullmatch(r"local/(.+?)@(https?://[^?]+)", name)
    if local:
        return {"model": f"openai:{local[1]}", "base_url": local[2]}
    agent = re.fullmatch(r"headless/(claude|codex)(?:@([^?]+))?(?:\?effort=(\w+))?", name)
    if agent:
        return {
            key: value
            for key, value in zip(("agent", "model", "effort"), agent.groups(), strict=True)
            if value
        }
    if name.startswith("openrouter/"):
        return {"model": name.replace("/", ":", 1)}
    provider = (
        "anthropic" if name.startswith("claude-") else "openai" if re.match(r"gpt-|o\d", name) else None
    )
    return {"model": f"{provider}:{name}"} if provider else {}
