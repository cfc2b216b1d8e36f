"""PaperBench's grader: verdicts on the leaves, weighted up the rubric."""

import json
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from assay.bench.marks import Mark, Quirk
from assay.bench.paperbench.rubric import DEVELOPMENT, Node, Verdicts
from assay.bench.running.submission import Unusable
from assay.text.words import count, one_line

FULL, CODE_DEV, PROVIDED = VARIANTS = ("full", "code-dev", "resources-provided")
WRAPPERS = ("paperbench_result", "judge_output", "graded_task_tree")  # of the official harness's files
HOLLOW = "a requirement that only asks to fetch resources keeps its weight, and scores 0"


def counted(variant: str) -> Callable[[Node], bool]:
    return lambda leaf: variant != CODE_DEV or leaf.category == DEVELOPMENT


def grade(rubric: Node, verdicts: Verdicts, variant: str) -> Mark:
    def score(keep: Callable[[Node], bool]) -> float:
        tree = rubric.pruned(keep)
        return tree.score(verdicts) if tree else 0.0

    asked = counted(variant)
    provided = variant == PROVIDED
    scores = {
        FULL: rubric.score(verdicts),
        CODE_DEV: score(counted(CODE_DEV)),
        PROVIDED: rubric.score(verdicts, provided=True),
    }
    leaves = [leaf for leaf in rubric.leaves() if asked(leaf)]
    failed = sum(verdicts[leaf.place] is None for leaf in leaves)

    def needed(leaf: Node) -> bool:
        return asked(leaf) and not (provided and leaf.acquisition)

    whole = score(needed) if provided else scores[variant]
    corrected = score(lambda leaf: needed(leaf) and verdicts[leaf.place] is not None) if failed else whole
    quirks = [Quirk(name="hollow-parent", text=HOLLOW)] if abs(whole - scores[variant]) > 1e-12 else []
    if abs(corrected - whole) > 1e-12:
        text = f"{count(failed, 'leaf', 'leaves')} that the judge failed to grade stay in, as 0"
        quirks.append(Quirk(name="failed-leaves", text=text))
    others = () if variant == CODE_DEV else (name for name in VARIANTS if name != variant)
    return Mark(
        score=scores[variant],
        corrected=corrected if quirks else scores[variant],
        quirks=quirks,
        parts={name.replace("-", "_"): scores[name] for name in others},
        details={
            "leaves": len(leaves),
            "passed_leaves": sum(verdicts[leaf.place] == 1 for leaf in leaves),
            "failed_leaves": failed,
        },
    )


def graded_tree(content: bytes) -> dict[str, Any]:
    try:
        tree = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise Unusable(f"graded.json is not valid JSON: {one_line(str(error), 100)}") from None
    for name in WRAPPERS:
        if isinstance(tree, dict):
            tree = tree.get(name, tree)
    if not isinstance(tree, dict):
        raise Unusable("graded.json is not a graded tree")
    return tree


def verdicts_in(tree: dict[str, Any], rubric: Node) -> dict[int, float | None]:
    """By place, for the leaves that the tree grades. Its weights and its parents' scores are not believed."""
    children = tree.get("sub_tasks") or []
    if not isinstance(children, list) or not all(isinstance(child, dict) for child in children):
        raise Unusable(f"in graded.json, `sub_tasks` of {rubric.id[:60]} is not a list of objects")
    whole_subtree = not children and tree.get("task_category") == "Subtree"
    if whole_subtree or not (rubric.children or children):
        verdict = _verdict(tree, rubric.id, whole_subtree)
        return {leaf.place: verdict for leaf in rubric.leaves()}
    waiting: dict[str, deque[dict[str, Any]]] = defaultdict(deque)
    for child in children:
        waiting[str(child.get("id"))].append(child)
    found: dict[int, float | None] = {}
    for node in rubric.children:
        if waiting[node.id]:
            found |= verdicts_in(waiting[node.id].popleft(), node)
    return found


def _verdict(leaf: dict[str, Any], name: str, fractional: bool) -> float | None:
    score = leaf.get("score")
    valid = leaf.get("valid_score", True)
    if valid != 1:  # true, and not a text such as "false"
        return None
    if not isinstance(score, int | float) or not (0 <= score <= 1 if fractional else score in (0, 1)):
        raise Unusable(f"in graded.json, leaf {name[:60]} has no `score` of 0 or 1")
    return float(score)
