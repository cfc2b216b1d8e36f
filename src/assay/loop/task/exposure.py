"""What a task gives up by handing keys to its steps. Every result says so."""

import os

from assay.loop.task.spec import Task
from assay.secrets import Secrets


def exposed_keys(task: Task) -> list[str]:
    """Each as "topic: consequence"."""
    of_all, of_scorer = _keys(task.sandbox.env), _keys(task.score.env)
    gaps = []
    if of_all:
        gaps.append(
            f"keys: `sandbox.env` gives {of_all} to the candidate and the proposer too; "
            "`score.env` gives a variable to the scorer alone"
        )
    if of_scorer and task.score.scoring == "self-reported":
        gaps.append(
            f"keys: one command runs the candidate with the scorer, so the candidate gets {of_scorer}"
        )
    if task.sandbox.network and (held := _keys([*task.sandbox.env, *task.score.env])):
        gaps.append(
            f"spending: scoring steps had {held} and the network, and `budget.usd` neither counts nor limits what "
            "they spent; with [score.model] it does"
        )
    return gaps


def _keys(names: list[str]) -> str:
    """Those that are named like a key or hold one."""
    values = {name: os.environ[name] for name in names if name in os.environ}
    return ", ".join(name for name, value in values.items() if Secrets.from_env({name: value}).find(value))
