"""The commands that could score a project: its benchmarks, and its scripts that train or evaluate."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from assay.integrations.init.instructions import Instructed
from assay.integrations.init.plain.builds import USES_BENCHMARK
from assay.integrations.init.plain.printed import printed_metrics
from assay.integrations.init.plain.project import PlainProject
from assay.integrations.init.scope import TEST
from assay.loop.task.folder import SCORER_NAME, named_files

TIMES = "$ASSAY_OUT/times.json"
RUNS_AS_SCRIPT = r"""^if __name__ == ['"]__main__|^(for |while |with |print\(|[\w.]+\()"""
TRAINS = r"\.backward\(|\.fit\(|Trainer\(|\boptim\.\w+\(|\.train\("
NO_SCRIPT = re.compile(r"(.*/)?(setup|conftest|noxfile|conf|manage|versioneer|tasks|__init__|_version)\.py")
PROGRAM = r"(train(ing)?|solve|solution|main|run)\.py"
HYPERFINE = re.compile(r"^[\s$@>]*((?:\S+=\S+ )*hyperfine [^\n]*)", re.MULTILINE)
EXPORT = re.compile(r" --export-\w+[ =]\S+")


class Rank(IntEnum):
    """The first is the likeliest to be what the user wants improved."""

    EVALUATOR = 0
    PROGRAM = 1
    BENCHMARK_TOOL = 2
    HYPERFINE = 3
    BENCHMARK_SCRIPT = 4
    OTHER_SCRIPT = 5


@dataclass
class FoundScorer:
    command: str
    source: str  # in words
    rank: Rank = Rank.OTHER_SCRIPT
    results: str = ""
    run: str = ""
    build: str = ""
    subject: str = ""  # the script whose result is to improve, where that is not a library's speed
    judging: list[str] = field(default_factory=list)  # files that measure
    notes: list[str] = field(default_factory=list)

    @property
    def scripts(self) -> list[str]:
        """The Python files that the commands start from."""
        return [path for path in (self.subject, *self.judging) if path.endswith(".py")]

    def printed(self, project: PlainProject) -> list[Instructed]:
        return printed_metrics(project, self.judging if self.run else self.scripts)


def find_scorers(project: PlainProject) -> list[FoundScorer]:
    """The likeliest first."""
    tools = (_pytest_benchmark, _pyperf, _criterion, _go, _google_benchmark, _hyperfine, _benchmark_scripts)
    found = [scorer for tool in tools for scorer in tool(project)]
    taken = {path for scorer in found for path in scorer.judging}
    found += [scorer for scorer in _scripts(project) if not taken.intersection(scorer.scripts)]
    return sorted(found, key=lambda scorer: scorer.rank)


def scorer_of(project: PlainProject, command: str) -> FoundScorer:
    """For a command that the user named."""
    named = [path for path in project.files if path in named_files(command)]
    if re.search(r"\bhyperfine ", command):
        return _timed_by_hyperfine(command, "yours")
    if re.search(r"\bpytest\b", command) and project.find(r".*\.py", USES_BENCHMARK):
        command = re.sub(r" --benchmark-json[ =]\S+", "", command)
        judging = named or project.find(r".*\.py", USES_BENCHMARK)
        return FoundScorer(f'{command} --benchmark-json="{TIMES}"', "yours", results=TIMES, judging=judging)
    judging = [path for path in named if _measures(path) or not path.endswith(".py")]
    subjects = [path for path in named if path not in judging]
    return FoundScorer(command, "yours", subject=next(iter(subjects), ""), judging=judging)


def _measures(path: str) -> bool:
    name = os.path.basename(path)
    return bool(SCORER_NAME.fullmatch(name) or TEST.fullmatch(path) or "bench" in name.lower())


def _python(script: str) -> str:
    return f"python {shlex.quote(script)}"


def _scripts(project: PlainProject) -> Iterator[FoundScorer]:
    scripts = [path for path in project.find(r".*\.py", RUNS_AS_SCRIPT) if not NO_SCRIPT.fullmatch(path)]
    evaluators = [path for path in scripts if SCORER_NAME.fullmatch(path)]
    others = [path for path in scripts if not _measures(path)]
    programs = project.find(PROGRAM)
    programs.sort(key=lambda path: not path.startswith(("train", "solv")))
    program = next(iter(programs), "")
    for path in evaluators:
        yield _evaluated(project, path, program)
    if program in others:
        yield FoundScorer(_python(program), program, Rank.PROGRAM, subject=program)
    trainers = project.find(r"(?!docs?/).*\.py", TRAINS) + project.find(r"train[^/]*\.py")
    for path in others:
        is_alone = len(others) == 1 and "/" not in path
        if path != program and (path in trainers or is_alone):
            yield FoundScorer(_python(path), path, subject=path)


def _evaluated(project: PlainProject, evaluator: str, program: str) -> FoundScorer:
    scorer = FoundScorer(_python(evaluator), evaluator, Rank.EVALUATOR, subject=program, judging=[evaluator])
    text = project.text(evaluator)
    if program and "ASSAY_OUT" in text:
        scorer.run = _python(program)
    elif "required=True" in text:
        scorer.rank = Rank.OTHER_SCRIPT
    elif program.startswith("train") and (
        program not in project.modules(evaluator) or re.search(r"\bload\w*\(", text)
    ):
        scorer.command = f"{_python(program)} && {scorer.command}"
        scorer.source = f"{program}, and then {evaluator}"
    return scorer


def _pytest_benchmark(project: PlainProject) -> Iterator[FoundScorer]:
    files = project.find(r"(?!.*conftest).*\.py", USES_BENCHMARK)
    files = [path for path in files if re.search(r"\bbenchmark(\(|\.pedantic|\n)", project.text(path))]
    files = [path for path in files if re.search(r"def (test|bench)", project.text(path))]
    if not files:
        return
    # Short runs lie close together in time, so a change in the machine's speed spoils few pairs of them.
    options = f'--benchmark-only --benchmark-max-time=0.1 --benchmark-json="{TIMES}"'
    folder = os.path.commonpath(files)
    collected = all(os.path.basename(path).startswith("test_") for path in files)
    places = shlex.join([folder] if folder and collected else files)
    command = f"python -m pytest -q {options} {places}"
    yield FoundScorer(command, "its pytest-benchmark suite", Rank.BENCHMARK_TOOL, TIMES, judging=files)


def _pyperf(project: PlainProject) -> Iterator[FoundScorer]:
    for path in project.find(r".*\.py", r"\bpyperf\.Runner\(|^from pyperf import .*Runner"):
        command = f'{_python(path)} --fast --inherit-environ PYTHONPATH --output "{TIMES}"'
        yield FoundScorer(command, f"the pyperf script {path}", Rank.HYPERFINE, TIMES, judging=[path])


def _criterion(project: PlainProject) -> Iterator[FoundScorer]:
    files = project.find(r"benches/[^/]+\.rs", r"\bcriterion_main!")
    if files and project.has("Cargo.toml"):
        benches = " ".join(f"--bench {shlex.quote(os.path.basename(path)[:-3])}" for path in files)
        yield FoundScorer(
            f"cargo bench {benches} -- --noplot --warm-up-time 0.2 --measurement-time 0.5 --nresamples 1001",
            "its Criterion benchmarks",
            Rank.BENCHMARK_TOOL,
            "target/criterion/**/new/estimates.json",
            build=f"cargo bench {benches} --no-run",
            judging=files,
        )


def _go(project: PlainProject) -> Iterator[FoundScorer]:
    if project.has("go.mod") and project.find(r".*_test\.go", r"^func Benchmark"):
        results = "$ASSAY_OUT/times.txt"
        command = f"""go test -run '^$' -bench . -benchtime 100ms ./... > "{results}\""""
        yield FoundScorer(command, "its Go benchmarks", Rank.BENCHMARK_TOOL, results)


def _google_benchmark(project: PlainProject) -> Iterator[FoundScorer]:
    linked = r"target_link_libraries\(\s*([\w.-]+)\s[^)]*\bbenchmark(?:::benchmark)?(?:_main)?\b"
    for path in project.find(r"(.*/)?CMakeLists\.txt", linked):
        for name in re.findall(linked, project.text(path)):
            program = shlex.quote(os.path.join("build", os.path.dirname(path), name))
            command = f'{program} --benchmark_out="{TIMES}"'
            judging = project.find(r".*\.(cc|cpp|cxx)", r"benchmark/benchmark\.h")
            yield FoundScorer(
                command, f"the Google Benchmark {name}", Rank.BENCHMARK_TOOL, TIMES, judging=judging
            )


def _hyperfine(project: PlainProject) -> Iterator[FoundScorer]:
    """Lines that can be run as they stand."""
    lines: dict[str, str] = {}
    for path in project.find(r"(?i)makefile|justfile|(.*/)?[^/]*(bench|readme|perf)[^/]*", r"\bhyperfine "):
        for line in HYPERFINE.findall(re.sub(r"\s*\\\n\s*", " ", project.text(path))):
            if not re.search(r"\$|\{\{", EXPORT.sub("", line)):
                lines.setdefault(line.strip(), path)
    for line, path in lines.items():
        scorer = _timed_by_hyperfine(line, f"`{line[:60]}` from {path}")
        scorer.judging.append(path)
        yield scorer


def _timed_by_hyperfine(line: str, source: str) -> FoundScorer:
    command = EXPORT.sub("", line).replace("hyperfine ", f'hyperfine --export-json "{TIMES}" ', 1)
    note = "If hyperfine also times rivals of your program, take those out, or name yours as the `metric`."
    return FoundScorer(command, source, Rank.HYPERFINE, TIMES, notes=[note])


def _benchmark_scripts(project: PlainProject) -> Iterator[FoundScorer]:
    name = r"(?i)((scripts|bench\w*)/)?(run_?)?bench(mark)?s?([_-]\w+)?"
    for path in project.find(rf"{name}\.py", RUNS_AS_SCRIPT):
        if not re.search(rf"pyperf|{USES_BENCHMARK}", project.text(path)):
            yield FoundScorer(_python(path), path, Rank.BENCHMARK_SCRIPT, judging=[path])
    for path in project.find(rf"{name}\.sh"):
        yield FoundScorer(f"bash {shlex.quote(path)}", path, Rank.BENCHMARK_SCRIPT, judging=[path])
    target = project.make_target("bench", "benchmark", "benchmarks")
    if target:
        yield FoundScorer(f"make {target}", f"`make {target}`")
    script = re.search(r'"(bench(mark)?s?)"\s*:\s*"[^~^\d]', project.text("package.json"))
    if script:
        yield FoundScorer(f"npm run {script[1]}", f"`npm run {script[1]}`", Rank.BENCHMARK_SCRIPT)
