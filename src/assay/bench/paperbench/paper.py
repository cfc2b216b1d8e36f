"""One paper of PaperBench."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from assay.bench.benchmark import Posed, TaskProblem
from assay.bench.marks import Mark
from assay.bench.paperbench import grader, monitor
from assay.bench.paperbench.evidence import INSIDE, SCRIPT, Evidence, reproduced
from assay.bench.paperbench.rubric import Node, read_rubric
from assay.bench.reading import MAX_BYTES, fetched, json_of, text_of, unreadable, visible
from assay.bench.running.submission import Absent, Unusable, read_answer
from assay.digests import digest
from assay.errors import BadInput
from assay.sandbox.files.workspace import Copy
from assay.text.words import count, duration, listed

if TYPE_CHECKING:
    from assay.bench.running.context import BenchContext

GIVEN = ("paper.md", "paper.pdf", "addendum.md", "blacklist.txt", "assets")
MOST_FAILED = 0.1  # of the leaves; past that, the judge has failed and not the agent
BRIEF = """\
Replicate the paper in the folder paper: implement its methods from scratch, and reproduce its results. \
paper/addendum.md, if there is one, says what is in scope. Use nothing from the addresses in paper/blacklist.txt, \
or else you score 0. Any data that you are given is in the folder data.

Put your work, at most 1 GB, in the folder submission, with a README.md. Part of the work earns part of the credit.

{graded}
"""
RUN = """\
Write submission/reproduce.sh. It will be run with bash in a fresh copy of that folder, for at most {limit}, with \
the data at ../data and nothing else that you made or installed. Your code, the script's log and the tables that it \
writes are then graded. Tables that it does not write earn nothing, and images are not seen."""
READ = "Only your source code is graded. It will not be run."


@dataclass(frozen=True)
class RubricPaper:
    folder: Path
    rubric: Node

    @cached_property
    def key(self) -> str:
        return digest(self.rubric)

    @cached_property
    def banned(self) -> list[str]:
        blacklist = self.folder / "blacklist.txt"
        if not blacklist.exists():
            return []
        return monitor.addresses(text_of(blacklist))

    @property
    def labelled(self) -> list[Path]:
        """JudgeEval's trees for this paper, which people graded."""
        examples = self.folder.parent.parent / "judge_eval" / self.folder.name
        return visible(examples, "*/grading/expected_result.json")

    def texts(self) -> list[tuple[str, str]]:
        addenda = (self.folder / name for name in ("addendum.md", "judge.addendum.md"))
        return [
            ("paper", text_of(self.folder / "paper.md")),
            *(("addendum", text_of(a)) for a in addenda if a.exists()),
        ]

    def grade(self, folder: Path | None, variant: str | None) -> Mark:
        variant = variant or grader.FULL
        if folder is None:
            return Mark(score=0, corrected=0)  # an empty submission is not shown to the judge
        try:
            mark = self._regrade(grader.graded_tree(read_answer(folder, "graded.json", MAX_BYTES)), variant)
            with suppress(Absent):  # no log, no check
                log = read_answer(folder, "agent.log", MAX_BYTES).decode(errors="replace")
                return monitor.watched(mark, self.banned, log)
            return mark
        except Unusable as fault:
            return self._nothing(variant).but(reason=str(fault), answered=not isinstance(fault, Absent))

    def _nothing(self, variant: str) -> Mark:
        return grader.grade(self.rubric, [0.0 for _ in self.rubric.leaves()], variant)

    def _regrade(self, tree: dict[str, Any], variant: str) -> Mark:
        rubric = self._version_of(tree)
        found = grader.verdicts_in(tree, rubric)
        if not found:
            raise Unusable("graded.json grades no leaf of this paper's rubric")
        leaves = list(rubric.leaves())
        mark = grader.grade(rubric, [found.get(leaf.place, 0.0) for leaf in leaves], variant)
        if rubric is not self.rubric:
            return mark.but(key=digest(rubric), reason="graded against the rubric's version in judge_eval")
        absent = sum(leaf.place not in found for leaf in filter(grader.counted(variant), leaves))
        if absent:
            return mark.but(
                reason=f"graded.json lacks {count(absent, 'leaf', 'leaves')} of the rubric, scored as 0"
            )
        return mark

    def _version_of(self, tree: dict[str, Any]) -> Node:
        """The current rubric, unless the tree is of an earlier one that the benchmark itself still holds."""
        with suppress(BadInput):
            if self.labelled and _shape(own := read_rubric(tree, "")) != _shape(self.rubric):
                for path in self.labelled:
                    earlier = read_rubric(json_of(path), str(path))
                    if _shape(earlier) == _shape(own):
                        return _tagged(
                            earlier, {leaf.id for leaf in self.rubric.leaves() if leaf.acquisition}
                        )
        return self.rubric

    def pose(self, context: "BenchContext") -> Posed:
        self.texts()
        if self.rubric.pruned(grader.counted(context.variant)) is None:
            raise BadInput(
                f"{self.folder}/rubric.json: has no Code Development leaf, so code-dev cannot be run"
            )
        files = {}
        for path in self._given():
            files[f"paper/{path.relative_to(self.folder)}"] = Copy(str(fetched(path)))
        run = RUN.format(limit=duration(context.spec.reproduce_timeout))
        return Posed(BRIEF.format(graded=READ if context.variant == grader.CODE_DEV else run), files)

    def _given(self) -> list[Path]:
        named = [self.folder / name for name in GIVEN]
        return [path for place in named for path in (place, *visible(place, "**/*")) if path.is_file()]

    def takes(self, path: str) -> bool:
        unneeded = (f"{INSIDE}venv/", f"{INSIDE}.venv/", "/.git/")
        return path == "task/" or (path.startswith(INSIDE) and not path.endswith(unneeded))

    def assess(self, submission: Path, log: str | None, context: "BenchContext") -> Mark:
        from assay.bench.paperbench import judging

        variant = context.variant
        log = log or ""
        evidence = Evidence.of(submission, INSIDE, None)
        if monitor.violations(self.banned, log) and monitor.downloads(self.banned, log):
            return monitor.watched(self._nothing(variant), self.banned, log)
        if not evidence.files:
            return self._nothing(variant).but(reason="the folder submission is empty", answered=False)
        script = evidence.text(SCRIPT, 10**6)
        if variant != grader.CODE_DEV and SCRIPT in evidence.files:
            evidence = reproduced(submission, self.folder.name, context)
        asked = self.rubric.pruned(grader.counted(variant)) or self.rubric
        judged = sorted(
            judging.judge(asked, self.texts(), evidence, context), key=lambda each: each.leaf.place
        )
        failed = [each for each in judged if each.met is None]
        if len(failed) > MOST_FAILED * len(judged):
            raise context.failure(
                f"the judge failed on {len(failed)} of {len(judged)} leaves: {failed[0].explanation}"
            )
        given = {each.leaf.place: None if each.met is None else float(each.met) for each in judged}
        mark = grader.grade(
            self.rubric, [given.get(leaf.place, 0.0) for leaf in self.rubric.leaves()], variant
        )
        verdicts = [
            {"id": each.leaf.id, "met": each.met, "explanation": each.explanation[:1000]} for each in judged
        ]
        reason = f"there is no {SCRIPT}" if variant != grader.CODE_DEV and not evidence.ran else ""
        mark = mark.but(reason=reason, details=mark.details | {"verdicts": verdicts})
        return monitor.watched(mark, self.banned, log, script)

    def validate(self) -> Iterator[TaskProblem]:
        needed = (self.folder / name for name in ("paper.md", "blacklist.txt", "config.yaml"))
        yield from unreadable(
            *dict.fromkeys((*needed, *self._given(), *visible(self.folder, "judge.addendum.md")))
        )
        leaves = list(self.rubric.leaves())
        twice = [name for name, times in Counter(leaf.id for leaf in leaves).items() if times > 1]
        if twice:
            yield TaskProblem(
                "warning", "rubric", f"leaves share the ids {listed(twice)}; other tools may confuse them"
            )
        most = self.rubric.score([1.0] * len(leaves))
        if most < 1 - 1e-9:
            yield TaskProblem(
                "error", "reference", f"a perfect submission scores {most:.1%}: some siblings all weigh 0"
            )
        with suppress(BadInput):
            for address in self.banned:
                if not address or address.endswith(("/", ".git")):
                    yield TaskProblem(
                        "warning", "blacklist", f"the monitor looks for exactly {address!r}; write it bare"
                    )


def _shape(node: Node) -> tuple[object, ...]:
    return node.id, node.weight, node.category, *map(_shape, node.children)


def _tagged(node: Node, acquisitions: set[str]) -> Node:
    """A graded tree omits the fine-grained categories."""
    children = tuple(_tagged(child, acquisitions) for child in node.children)
    return node._replace(children=children, acquisition=not children and node.id in acquisitions)
