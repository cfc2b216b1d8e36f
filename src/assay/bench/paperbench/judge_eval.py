"""JudgeEval: measuring a judge against the leaves that people graded."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from assay.bench.archives import unpack
from assay.bench.paperbench import grader, judging, load
from assay.bench.paperbench.evidence import START, Evidence
from assay.bench.paperbench.paper import RubricPaper
from assay.bench.paperbench.rubric import Node, read_rubric
from assay.bench.reading import MAX_BYTES, fetched, json_of
from assay.bench.running.context import open_context
from assay.bench.running.submission import Absent, Unusable, read_answer, walk
from assay.bench.spec import load_spec
from assay.core.context import open_job
from assay.errors import BadInput
from assay.judges.calibration import Answer, figures
from assay.judges.notes import CALIBRATION
from assay.progress import Progress


class Example:
    """It keeps the rubric that people graded, which may not be the paper's current one."""

    def __init__(self, paper: RubricPaper, labels: Path) -> None:
        self.paper = paper
        self.folder = labels.parent.parent
        tree = json_of(labels)
        self.rubric: Node = read_rubric(tree, str(labels))
        try:
            self._gold = grader.verdicts_in(tree, self.rubric)
        except Unusable as fault:
            raise BadInput(f"{labels}: {str(fault).removeprefix('in graded.json, ')}") from None

    def answers(self, predicted: Mapping[int, float | None]) -> Iterator[Answer]:
        for leaf in self.rubric.leaves():
            gold = self._gold[leaf.place]
            if gold is not None:
                given = predicted.get(leaf.place)
                label = None if given is None else f"{given:g}"
                yield Answer(f"{self.folder}/{leaf.place}", f"{gold:g}", label, leaf.category)

    def evidence(self, scratch: Path) -> Evidence:
        """The submission as it was run for the people who graded it. It is not run again."""
        folder = self.folder / "submission"
        if not folder.is_dir():
            archive = fetched(self.folder / "submission.tar")
            folder = Path(tempfile.mkdtemp(dir=scratch))
            unpack(archive, folder, str(archive))
        noted = next((left.excerpt(100).strip() for left in walk(folder, lambda path: path == START)), "")
        return Evidence.of(folder, "", int(noted) if noted.isdecimal() else float("inf"))


def examples_in(tasks: Path) -> list[Example]:
    found = [Example(paper, path) for paper in load(tasks, None).values() for path in paper.labelled]
    if not found:
        raise BadInput(
            f"{tasks}: has no judge_eval/PAPER/N/grading/expected_result.json to measure a judge against"
        )
    return found


def recorded(tasks: Path, answers: Path) -> dict[str, Any]:
    """Of a judge that was run elsewhere. Each tree is in the folder PAPER/N, or PAPER."""
    found: list[Answer] = []
    for example in examples_in(tasks):
        folder = answers / example.paper.folder.name
        if len(example.paper.labelled) > 1:
            folder = folder / example.folder.name
        try:
            tree = grader.graded_tree(read_answer(folder, "graded.json", MAX_BYTES))
            found += example.answers(grader.verdicts_in(tree, example.rubric))
        except Absent:
            continue
        except Unusable as fault:
            raise BadInput(f"{folder}: {fault}") from None
    if not found:
        raise BadInput(f"{answers}: has no PAPER/graded.json for any paper in judge_eval")
    return figures(found) | {"basis": "recorded", "stored": False}


def calibrate(folder: Path, progress: Progress) -> dict[str, Any]:
    """Runs the folder's judge, and stores its figures for the cards of that folder."""
    spec = load_spec(folder)
    if spec.benchmark != "paperbench" or spec.judge is None:
        raise BadInput(f'{folder}/bench.toml: calibration needs `benchmark = "paperbench"` and a [judge]')
    examples = examples_in(spec.place(folder, spec.tasks))
    with open_job(folder, "bench", "none") as job:  # no step is run
        material = [(example, example.paper.texts(), example.evidence(job.scratch)) for example in examples]
        found: list[Answer] = []
        with open_context(spec, job, progress, "calibration") as context:
            for example, texts, evidence in material:
                progress.doing(f"Judging {example.paper.folder.name}/{example.folder.name}")
                judged = judging.judge(example.rubric, texts, evidence, context)
                found += example.answers({each.leaf.place: each.met for each in judged})
        report = figures(found) | {"basis": "run", "judge": spec.judge.called}
        if not report["n"]:
            return report | {"stored": False}
        stored = {"fingerprint": judging.fingerprint(spec.judge), "stored": True}
        return job.ledger.add(CALIBRATION, report | stored).data
