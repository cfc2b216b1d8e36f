"""ReplicationBench: compute a paper's results from a manuscript in which they are masked."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from assay.bench.benchmark import Benchmark
from assay.bench.reading import Name, entry_of, json_of, text_of, visible
from assay.bench.replicationbench.grader import Expected
from assay.bench.replicationbench.needs import needs_of
from assay.bench.replicationbench.paper import ANSWER, PaperEntry, ReplicatedPaper
from assay.config import parse_json
from assay.errors import BadInput

VARIANTS = ("masked", "unmasked")


class Exported(PaperEntry):
    paper_id: Name
    full_text: str = ""
    tasks: dict[str, Any]


def load(path: Path, split: str | None) -> dict[str, ReplicatedPaper]:
    """A split is a paper's `source`."""
    papers = dict(_from_folder(path) if path.is_dir() else _from_export(path))
    if split not in (None, *(sources := sorted({paper.entry.source for paper in papers.values()}))):
        raise BadInput(f"{path}: has no split {split!r}; its papers' sources are {', '.join(sources)}")
    return {name: paper for name, paper in papers.items() if split in (None, paper.entry.source)}


def _from_folder(folder: Path) -> Iterator[tuple[str, ReplicatedPaper]]:
    files = visible(folder / "papers", "*.json")
    if not files:
        raise BadInput(
            f"{folder}: has no papers/ID.json; name the folder that holds papers, tasks and manuscripts"
        )
    for file in files:
        tasks = folder / "tasks" / file.stem
        targets = _targets(((str(task), json_of(task)) for task in visible(tasks, "*.json")), str(tasks))
        texts = {variant: folder / "manuscripts" / variant / f"{file.stem}.txt" for variant in VARIANTS}
        yield file.stem, ReplicatedPaper(entry_of(json_of(file), PaperEntry, file), targets, texts)


def _from_export(file: Path) -> Iterator[tuple[str, ReplicatedPaper]]:
    seen = set()
    for number, line in enumerate(text_of(file).split("\n"), 1):
        if line.strip():
            where = f"{file}, line {number}"
            value = parse_json(where, line)
            entry = entry_of(value, Exported, where)
            if entry.paper_id in seen:
                raise BadInput(f"{where}: {entry.paper_id} is there twice; remove one")
            seen.add(entry.paper_id)
            targets = _targets(((f"{where}, task {name}", task) for name, task in entry.tasks.items()), where)
            yield (
                entry.paper_id,
                ReplicatedPaper(entry_of(value, PaperEntry, where), targets, {"masked": entry.full_text}),
            )


def _targets(tasks: Iterable[tuple[str, object]], place: str) -> dict[str, Expected]:
    found: dict[str, Expected] = {}
    for where, value in tasks:
        target = entry_of(value, Expected, where)
        if target.task_id in found:
            raise BadInput(f"{where}: another task of this paper has the id {target.task_id}; rename one")
        found[target.task_id] = target
    if not found:
        raise BadInput(f"{place}: holds no task; add one, or remove the paper")
    return found


BENCHMARK = Benchmark(
    name="replicationbench",
    title="ReplicationBench",
    code="forbidden",
    credit="pass/fail for each result; a paper scores the share that pass",
    variants=VARIANTS,
    load=load,
    needs=lambda paper, spec: needs_of(paper.entry),
    answer=ANSWER,
    kept=lambda path: [path, path / "papers", path / "tasks", path / "manuscripts"],
)
