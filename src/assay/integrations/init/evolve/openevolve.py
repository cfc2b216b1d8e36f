"""OpenEvolve's YAML, as of its version 0.4.1."""

import re
from pathlib import Path
from typing import Any

from assay.integrations.init.draft import TaskDraft
from assay.integrations.init.evolve.settings import ImportedSettings, carry_key_variable
from assay.integrations.init.evolve.sources import EvaluatorSources
from assay.loop.task.spec import DISTANCE, SIZE, ProposerSpec, SearchSpec

FEATURES = {"complexity": SIZE, "diversity": DISTANCE, "score": "combined_score"}
THRESHOLDS, SECONDARY_WEIGHT = [0.5, 0.75, 0.9], 0.2  # its defaults
SECTIONS = re.compile(r"(?m)^\W?(llm|max_iterations|evaluator|database|prompt)\s*:")


def read(folder: Path, names: list[str]) -> ImportedSettings:
    inner = sorted(str(path.relative_to(folder)) for path in folder.glob("config*/*") if path.is_file())
    files = [
        name for name in (*names, *inner) if name.lower().endswith((".yaml", ".yml")) and name.isprintable()
    ]
    files = [name for name in files if "config" in name.lower() or SECTIONS.search(_head(folder / name))]
    files.sort(key=lambda name: Path(name).with_suffix("").as_posix().lower() != "config")
    settings = ImportedSettings(folder, files)
    for name in files[:1]:
        settings.load(name)
    return settings


def _head(path: Path) -> str:
    with path.open(errors="replace") as file:
        return file.read(100_000)


def carry(settings: ImportedSettings, draft: TaskDraft, evaluator: EvaluatorSources) -> dict[str, Any]:
    """Fills in the draft, and returns what the scorer's script needs."""
    draft.ignore = ["openevolve_output"]
    # One word is the name of a prompt template.
    if " " in (settings.get("prompt.system_message", str) or ""):
        draft.goal = str(settings.take("prompt.system_message", str))
    draft.tries = settings.take("max_iterations", int) or draft.tries
    draft.plateau = settings.take("early_stopping_patience", int) or 0
    draft.timeout = f"{settings.take('evaluator.timeout', float) or 300:.10g}s"
    draft.proposers = _models(settings)
    for key, name in (("islands", "database.num_islands"), ("size", "database.population_size")):
        settings.fill(draft.search, SearchSpec, key, name, settings.get(name, int))
    name = "database.feature_dimensions"
    features = settings.get(name, list) or []
    if not all(isinstance(feature, str) for feature in features):
        features = []
    settings.fill(
        draft.search, SearchSpec, "features", name, [FEATURES.get(each, each) for each in features] or None
    )
    options = {"--workers": "evaluator.parallel_evaluations", "--seed": "random_seed"}
    given = [f"{option} {value}" for option, name in options.items() if (value := settings.take(name, int))]
    if given:
        draft.notes.append(f"To run it as configured: `assay run {' '.join(given)}`.")
    _cascade(settings, draft, evaluator)
    shown = [settings.take(name, bool) for name in ("evaluator.enable_artifacts", "prompt.include_artifacts")]
    return {
        "arguments": settings.arguments("evaluator.evaluator_args"),
        "features": [each for each in draft.search.get("features", []) if each not in FEATURES.values()],
        "artifacts": False not in shown,
    }


def _cascade(settings: ImportedSettings, draft: TaskDraft, evaluator: EvaluatorSources) -> None:
    """Every stage but the last screens a try. The score is always `evaluate`'s, so that all are on one scale."""
    if settings.take("evaluator.cascade_evaluation", bool) is False:
        settings.carried("evaluator.cascade_thresholds")  # which then do nothing
        return
    thresholds = settings.get("evaluator.cascade_thresholds", list) or THRESHOLDS
    if not all(isinstance(bound, int | float) and abs(bound) < 1e300 for bound in thresholds):
        return
    for number, bound in enumerate(thresholds[:2], 1):
        if not (
            evaluator.defines(f"evaluate_stage{number}") and evaluator.defines(f"evaluate_stage{number + 1}")
        ):
            break
        draft.stages.append(
            {"command": f"{draft.command} evaluate_stage{number}", "bound": f"combined_score >= {bound}"}
        )
    if draft.stages:
        # OpenEvolve builds on a program that misses a threshold, as the start of its own circle packing does.
        settings.carried("evaluator.cascade_thresholds")
        draft.notes.append(
            "The cascade (evaluator.cascade_thresholds) is written as [[score.stages]], but commented out: here "
            "a try that misses a bound has no score. Switch it on if the start passes the bounds."
        )


def _models(settings: ImportedSettings) -> list[dict[str, Any]]:
    listed = [
        f"llm.models.{name[:-4]}" for name in settings.under("llm.models") if re.fullmatch(r"\d+\.name", name)
    ]
    places = [(f"llm.{role}_model", f"llm.{role}_model_weight", "llm.") for role in ("primary", "secondary")]
    places = [(f"{prefix}name", f"{prefix}weight", prefix) for prefix in listed] or places
    found = []
    for name, weight, prefix in places:
        if settings.under("llm").get(weight.removeprefix("llm.")) == 0:
            settings.carried(name, weight)  # it is never asked
        elif table := _model(settings, name, prefix):
            if "secondary" in name:
                table |= {"weight": SECONDARY_WEIGHT}
            settings.fill(table, ProposerSpec, "weight", weight, settings.get(weight, float))
            found.append(table)
    return found


def _model(settings: ImportedSettings, name: str, prefix: str) -> dict[str, Any] | None:
    def nearest(key: str) -> str:
        return prefix + key if settings.has(prefix + key) else f"llm.{key}"

    model = settings.get(name, str)
    address = nearest("api_base")
    if not model or settings.get(nearest("provider"), str) not in (None, "openai"):
        return None
    table: dict[str, Any] = {"model": f"openai:{model}"}
    # Without its address, the model would be asked of another provider.
    url = settings.get(address, str)
    if url and not settings.fill(table, ProposerSpec, "base_url", address, url):
        return None
    if not settings.fill(table, ProposerSpec, "model", name, table["model"]):
        return None
    carry_key_variable(settings, table, nearest("api_key"), settings.variable(nearest("api_key")))
    for key, theirs, kind in (("max_tokens", "max_tokens", int), ("effort", "reasoning_effort", str)):
        settings.fill(table, ProposerSpec, key, nearest(theirs), settings.get(nearest(theirs), kind))
    return table
