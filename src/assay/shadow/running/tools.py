"""What `lab` does. An agent chooses the words of a request; the event, its run and its time are Assay's."""

import json
import os
import shlex
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from assay.agents.tool.request_socket import ToolRefused, ToolReply, ToolRequest
from assay.sandbox.access import within
from assay.shadow.events import BudgetChecked, HypothesisAdded, HypothesisRetired, Noted, Requested
from assay.shadow.results import hypotheses
from assay.shadow.running import brief, experiments, reviewers, steering
from assay.shadow.running.background import BackgroundRequest, BackgroundRequests
from assay.shadow.running.inspection import PaperInspector
from assay.shadow.running.run import OpenRun
from assay.text.words import duration

if TYPE_CHECKING:
    from assay.judges.judge import Judge

LONGEST_TEXT, LONGEST_TASK, MOST_SEEDS, NOTES_SHOWN = 4_000, 30_000, 100, 200


class Tools:
    def __init__(
        self,
        run: OpenRun,
        inspector: PaperInspector,
        judge: "Judge | None",
        helper: Callable[[str, BackgroundRequest], ToolReply],
    ) -> None:
        self._run = run
        self._inspector = inspector
        self._judge = judge
        self._helper = helper
        self.background = BackgroundRequests(run)
        self.agent_requests = 0

    def answer(self, role: str, request: ToolRequest) -> Iterator[ToolReply]:
        if role == "agent":
            self.agent_requests += 1
        with self._run.minding():
            yield from self._answer(role, request)

    def _answer(self, role: str, request: ToolRequest) -> Iterator[ToolReply]:
        run, (words, folder, gone) = self._run, request
        if words[:1] in (["run"], ["helper"], ["review"], ["external"]):
            flags, rest = _flags(
                words[1:], "--detach", *(("--gpu", "--seeds=", "--for=") * (words[0] == "run"))
            )
            number = self._start(role, words[0], flags, rest, folder)
            if "--detach" in flags:
                replies = [ToolReply(str(number))]
            else:
                yield ToolReply(
                    f"lab: if you stop waiting, `lab wait {number}` gives the result", None, aside=True
                )
                replies = list(self.background.wait(number, gone))
        elif words[:1] == ["wait"]:
            replies = list(self.background.wait(_whole(words[1:], "give a request's number"), gone))
        else:
            with run.host.lock:
                replies = [ToolReply(self._at_once(role, words))]
        with run.host.lock:
            steering.prompt_fresh_start(run)
            notices = (
                [run.notices.pop(0) for _ in range(len(run.notices))] if role == "agent" and replies else []
            )
        yield from (ToolReply(f"lab: {notice}", None, aside=True) for notice in notices)
        yield from replies

    def _at_once(self, role: str, words: list[str]) -> str:
        run = self._run
        course = self._run.course
        match words:
            case ["budget"]:
                run.add(BudgetChecked(role))
                return json.dumps(brief.budgets(run))
            case ["log"]:
                return "\n".join(
                    f"[{duration(each.t)}] {each.text}" for each in course.all(Noted)[-NOTES_SHOWN:]
                )
            case ["log", *text]:
                run.add(Noted(self._text(text, "the research log"), role))
                return "Logged."
            case ["hypothesis"]:
                return "\n".join(map(_describe, hypotheses.of(course)))
            case ["hypothesis", "add", *rest]:
                flags, text = _flags(rest, "--ambitious")
                name = f"H{len(course.all(HypothesisAdded)) + 1}"
                run.add(HypothesisAdded(name, self._text(text, "a hypothesis"), bool(flags), role))
                return name
            case ["hypothesis", "retire", name, *reason]:
                run.add(HypothesisRetired(self._standing(name), self._text(reason, "a hypothesis")))
                return "Retired."
            case ["stop", *number]:
                self.background.stop(_whole(number, "give a request's number"))
                return "Stopping."
            case [] | ["help" | "--help" | "-h"]:
                return brief.tools(run.study, role)
        raise ToolRefused(f"cannot read that command. These work:\n{brief.tools(run.study, role)}")

    def _start(self, role: str, tool: str, flags: dict[str, str], words: list[str], folder: str) -> int:
        run = self._run
        if tool == "run":
            experiment = self._experiment(flags, words, folder)
            return self.background.start(
                Requested(tool, role=role, **experiment._asdict()),
                partial(experiments.carry_out, run, experiment),
            )
        if tool == "helper":
            if role != "agent":
                raise ToolRefused("a helper cannot start helpers")
            task = self._text(words, "a helper's task", LONGEST_TASK)
            return self.background.start(Requested(tool, task=task), partial(self._helper, task))
        return self._review(role, tool, words)

    def _review(self, role: str, tool: str, words: list[str]) -> int:
        run = self._run
        name = " ".join(words) if tool == "external" else None
        if name is None and (words or not run.study.reviewer):
            raise ToolRefused(
                "`lab review` reads paper.pdf and takes no other"
                if words
                else "this study has no blind reviewer"
            )
        if name is not None and name not in run.study.external:
            raise ToolRefused(
                f"name an external reviewer; this study has {', '.join(run.study.external) or 'none'}"
            )
        draft = self._inspector.inspect()
        if isinstance(draft, str):
            raise ToolRefused(draft)
        work = partial(reviewers.review, run, draft, name, self._judge)
        with run.host.lock:
            if name and not run.course.credits(name):
                raise ToolRefused(f"no credit is left for {name}")
            return self.background.start(Requested(tool, role=role, reviewer=name), work)

    def _experiment(self, flags: dict[str, str], words: list[str], folder: str) -> experiments.LabExperiment:
        task = str(self._run.desk.task)
        if not words:
            raise ToolRefused("give the command to run")
        folder = os.path.normpath(folder)
        if not within(folder, task):
            raise ToolRefused("run experiments from inside the workspace")
        if "--gpu" in flags and not self._run.left.gpu_hours:
            raise ToolRefused("no GPU hours are left")
        seeds = _whole([flags.get("--seeds", "1")], "--seeds takes a number")
        if not 1 <= seeds <= MOST_SEEDS:
            raise ToolRefused(f"--seeds is from 1 to {MOST_SEEDS}")
        command = words[0] if len(words) == 1 else shlex.join(words)
        tested = self._standing(flags["--for"]) if "--for" in flags else None
        return experiments.LabExperiment(
            command, os.path.relpath(folder, task), tested, seeds, "--gpu" in flags
        )

    def _standing(self, name: str) -> str:
        course = self._run.course
        name = name.upper()
        if all(each.name != name for each in course.all(HypothesisAdded)):
            raise ToolRefused(f"there is no hypothesis {name:.20}; `lab hypothesis` lists them")
        if any(each.name == name for each in course.all(HypothesisRetired)):
            raise ToolRefused(f"{name} is retired; add it again to take it up anew")
        return name

    def _text(self, words: list[str], place: str, longest: int = LONGEST_TEXT) -> str:
        text = " ".join(words).strip()
        if not 0 < len(text) <= longest:
            raise ToolRefused(f"give a text of 1 to {longest:,} characters")
        self._run.look_for_addresses(text, place)
        return text


def _flags(words: list[str], *known: str) -> tuple[dict[str, str], list[str]]:
    """The leading options, and the other words. A known option that ends in = takes a value."""
    flags: dict[str, Any] = {}
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if word == "--" or not word.startswith("--"):
            return flags, [word][word == "--" :] + list(rest)
        if f"{name}=" not in known and word not in known:
            raise ToolRefused(f"there is no option {name:.40} here; see `lab help`")
        flags[name] = value if equals or word in known else next(rest, "")
    return flags, []


def _whole(words: list[str], otherwise: str) -> int:
    if len(words) != 1 or not (words[0].isdecimal() and len(words[0]) < 10):
        raise ToolRefused(otherwise)
    return int(words[0])


def _describe(hypothesis: hypotheses.Hypothesis) -> str:
    marks = (["ambitious"] if hypothesis.ambitious else []) + [f"runs: {hypothesis.runs}"]
    if hypothesis.retired:
        marks.append(f"retired: {hypothesis.retired.reason}")
    return f"{hypothesis.name} {hypothesis.text} ({'; '.join(marks)})"
