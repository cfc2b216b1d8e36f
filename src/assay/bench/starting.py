"""`assay bench init`: a first bench.toml for a benchmark's files, and notes on what its tasks need."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from assay.agents.spec import SELF_SUFFICIENT, installed_agent
from assay.bench.benchmark import Benchmark, Needs, open_benchmark
from assay.bench.spec import BenchSpec
from assay.errors import BadInput
from assay.files import refuse_dangling_link
from assay.text.words import count, listed

TEMPLATE = """\
# `assay bench doctor` tries out this run, and `assay bench run` starts it.
{choice}
attempts = 1
# data = "data"                 # its ID/ is the agent's folder `data`
# solutions = "solutions"       # ID/solve.sh, run as an agent would be
# setup = "sh install.sh"       # once for each task, with network; in place of the benchmark's own
# files = ["install.sh"]        # your own, copied to where the agent starts

[agent]
agent = "{agent}"  # or another coding agent; or model = "openai:NAME"; or command = "…"
{timeout}
gpu = {gpu}
{judge}
[budget]
usd = 20
# time = "24h"

[sandbox]
network = false                 # with it, an agent can fetch data and packages, and look up answers
# image = "python:3.12"

# [task.{example}]
# setup = "…"                   # this task's own
# image = "…"
# force = true                  # run it although its data or its GPU seems to be missing
"""


def start_bench(folder: Path, name: str, source: Path, split: str | None, only: Sequence[str]) -> list[str]:
    """Returns what the user has to know."""
    file = folder / "bench.toml"
    if os.path.lexists(file):
        raise BadInput(f"{file}: exists already; edit it, or delete it to begin again")
    benchmark = open_benchmark(name)
    tasks = benchmark.tasks(source, split, only)
    place = source.resolve()
    if place.is_relative_to(folder.resolve()):
        place = place.relative_to(folder.resolve())
    spec = BenchSpec(benchmark=benchmark.name, tasks=str(place), split=split, only=list(only))
    needs = {task: benchmark.needs(each, spec) for task, each in tasks.items()}
    keys = spec.model_dump(exclude_defaults=True) | {"variant": spec.chosen_variant}
    agent = installed_agent()
    has_limits = any(each.seconds for each in needs.values())
    text = TEMPLATE.format(
        choice="\n".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()),
        agent=agent or SELF_SUFFICIENT[0],
        timeout='# timeout = "1h"  # absent: each task\'s own' if has_limits else 'timeout = "1h"',
        gpu=json.dumps(any(each.gpu for each in needs.values())),
        judge='\n[judge]\nmodel = "openai:o3-mini"\neffort = "high"\n' if benchmark.judge else "",
        example=json.dumps(next(iter(tasks))),
    )
    refuse_dangling_link(folder)
    folder.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    notes = _notes(benchmark, needs)
    if agent is None:
        notes.append(f"Neither {' nor '.join(SELF_SUFFICIENT)} is on your PATH. Say who works under [agent].")
    return notes


def _notes(benchmark: Benchmark, needs: Mapping[str, Needs]) -> list[str]:
    local = [name for name, each in needs.items() if not all(dataset.is_online for dataset in each.datasets)]
    groups = {
        "Packages are installed for": [name for name, each in needs.items() if each.setup],
        "Podman, Docker or Apptainer is needed for": [name for name, each in needs.items() if each.image],
        "Data under `data` is needed for": local,
        "Data under `data`, or else network, is needed for": [
            name for name, each in needs.items() if each.datasets and name not in local
        ],
        "A GPU is needed for": [name for name, each in needs.items() if each.gpu],
        "Assay cannot give all that is needed for": [
            name for name, each in needs.items() if each.unsupported
        ],
    }
    notes = [f"{benchmark.title}, with {count(len(needs), 'task')}."]
    notes += [
        f"{words} {count(len(names), 'task')}: {listed(names)}." for words, names in groups.items() if names
    ]
    return notes
