"""PaperBench: replicate a paper from scratch, for partial credit from a judge that follows a rubric."""

from pathlib import Path
from typing import TYPE_CHECKING

from assay.bench.benchmark import Benchmark
from assay.bench.paperbench import grader
from assay.bench.paperbench.paper import RubricPaper
from assay.bench.paperbench.rubric import read_rubric
from assay.bench.reading import json_of, text_of, visible
from assay.errors import BadInput
from assay.text.words import listed

if TYPE_CHECKING:
    from assay.bench.running.context import BenchContext


def load(path: Path, split: str | None) -> dict[str, RubricPaper]:
    papers = _papers_in(path)
    folders = {folder.name: folder for folder in visible(papers) if folder.is_dir()}
    if not any((folder / "rubric.json").exists() for folder in folders.values()):
        raise BadInput(f"{path}: has no papers/ID/rubric.json; name PaperBench's data folder")
    names = _split(papers.parent, split) if split else list(folders)
    unknown = [name for name in names if name not in folders]
    if unknown:
        raise BadInput(f"{papers}: lacks {listed(unknown)}, which the split {split} names")
    rubrics = {name: folders[name] / "rubric.json" for name in names}
    return {
        name: RubricPaper(file.parent, read_rubric(json_of(file), str(file)))
        for name, file in rubrics.items()
    }


def _papers_in(path: Path) -> Path:
    return path / "papers" if (path / "papers").is_dir() else path


def _kept(path: Path) -> list[Path]:
    papers = _papers_in(path)
    return [path, papers, papers.parent / "judge_eval", *visible(papers)]


def _split(data: Path, name: str) -> list[str]:
    places = (data / "splits", data.resolve().parent / "experiments" / "splits")
    files = {file.stem: file for place in places for file in visible(place, "*.txt")}
    if name not in files:
        raise BadInput(f"{places[0]}: has no {name}.txt; the splits are: {', '.join(files) or 'none'}")
    return text_of(files[name]).split()


def _judge(context: "BenchContext") -> str:
    from assay.bench.paperbench.judging import fingerprint

    if context.spec.judge is None:
        raise BadInput(f"{context.site.folder}/bench.toml: PaperBench needs a [judge], with its `model`")
    return fingerprint(context.spec.judge)


BENCHMARK = Benchmark(
    name="paperbench",
    title="PaperBench",
    code="forbidden",
    credit="partial credit, by a weighted rubric",
    variants=grader.VARIANTS,
    load=load,
    kept=_kept,
    judge=_judge,
    graded_as=grader.FULL,
)
