"""A rubric: a tree of weighted requirements, and the score that verdicts on its leaves give it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from assay.errors import BadInput

DEVELOPMENT, EXECUTION, RESULT = CATEGORIES = ("Code Development", "Code Execution", "Result Analysis")
ACQUISITION = "Dataset and Model Acquisition"

Verdicts = Sequence[float | None]  # by a leaf's `place`; None where the judge gave none


class Node(NamedTuple):
    id: str
    requirements: str
    weight: float
    children: tuple["Node", ...]
    category: str = ""
    acquisition: bool = False
    place: int = -1  # among the leaves, depth first, since ids are not always unique

    def leaves(self) -> Iterator["Node"]:
        if not self.children:
            yield self
        for child in self.children:
            yield from child.leaves()

    def score(self, verdicts: Verdicts, provided: bool = False) -> float:
        """With resources `provided`, fetching them has no weight."""
        if not self.children:
            return verdicts[self.place] or 0.0
        weights = [0 if provided and child.acquisition else child.weight for child in self.children]
        earned = sum(c.score(verdicts, provided) * w for c, w in zip(self.children, weights, strict=True))
        return earned / sum(weights) if any(weights) else 0.0

    def pruned(self, keep: Callable[["Node"], bool]) -> "Node | None":
        """Without the other leaves, and the parents that this leaves childless."""
        if not self.children:
            return self if keep(self) else None
        children = tuple(filter(None, (child.pruned(keep) for child in self.children)))
        return self._replace(children=children) if children else None


def read_rubric(data: Any, where: str) -> Node:
    places = count()

    def read(node: Any) -> Node:
        fault = _fault(node)
        if fault:
            name = f"node {node['id']!r:.60}" if isinstance(node, dict) and "id" in node else "a node"
            raise BadInput(f"{where}: {name} {fault}")
        common = node["id"], node["requirements"], float(node["weight"])
        if node["sub_tasks"]:
            return Node(*common, tuple(map(read, node["sub_tasks"])))
        acquisition = node.get("finegrained_task_category") == ACQUISITION
        return Node(*common, (), node["task_category"], acquisition, next(places))

    return read(data)


def _fault(node: Any) -> str | None:
    if not isinstance(node, dict):
        return "should be a JSON object"
    for key, kind, what in (
        ("id", str, "text"),
        ("requirements", str, "text"),
        ("sub_tasks", list, "a list"),
    ):
        if not isinstance(node.get(key), kind):
            return f"needs `{key}`, as {what}"
    weight = node.get("weight")
    if not isinstance(weight, int | float) or not 0 <= weight < 1e100:
        return "needs a `weight` that is a number, 0 or more"
    if node["sub_tasks"] and node.get("task_category"):
        return "has `sub_tasks`, so it cannot have a `task_category`"
    if not node["sub_tasks"] and node.get("task_category") not in CATEGORIES:
        return f"is a leaf, so it needs a `task_category`: {', '.join(CATEGORIES)}"
    return None
