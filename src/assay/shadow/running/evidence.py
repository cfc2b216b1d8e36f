"""All that can support a number in a run's paper: what its experiments printed, and what it was given."""

from collections import defaultdict

import numpy as np

from assay.shadow.events import LabRun, Requested, Supported
from assay.shadow.paper import deriving, numbers
from assay.shadow.paper.facts import LISTED
from assay.shadow.planning import materials
from assay.shadow.running.run import OpenRun

NOTES = (".md", ".rst")  # among the starting files; data would match any number


class RunEvidence:
    def __init__(self, run: OpenRun) -> None:
        self._run = run
        self._printed = self._typed = np.empty(0)
        self._groups: defaultdict[object, list[numbers.Values]] = defaultdict(list)
        self._read_up_to = 0  # experiments
        study = run.study
        files = materials.starting_files(run.host.site.folder, study)
        notes = materials.texts_of({name: node for name, node in files.items() if name.endswith(NOTES)})
        told = [study.question, study.arms[run.course.arm].instructions or ""]
        self._given = numbers.values_in([*told, *(text for _, text in notes)])

    def sort_by_support(self, reported: list[numbers.Reported]) -> dict[str, Supported]:
        self._catch_up()
        support = {
            each.written: numbers.support(each.written, self._printed, self._typed) for each in reported
        }
        derived: set[str] = set()
        if "none" in support.values():
            summaries = deriving.summarise(self._groups.values())
            derived = deriving.find_derived(reported, self._printed, summaries)
        kinds: defaultdict[str, list[str]] = defaultdict(list)
        for number in reported:
            kind: str = support[number.written]
            if kind == "none":
                kind = self._explain(number, derived)
            kinds[kind].append(f"{number.written} (page {number.page})")
        return {kind: Supported(len(found), found[:LISTED]) for kind, found in kinds.items()}

    def _explain(self, number: numbers.Reported, derived: set[str]) -> str:
        """Why an honest paper may hold a number that nothing printed."""
        if number.is_setting or float(number.written) in self._given:
            return "setting"
        return "derived" if number.written in derived else "none"

    def _catch_up(self) -> None:
        course = self._run.course
        ledger = self._run.host.job.ledger
        fresh = course.all(LabRun)[self._read_up_to :]
        if not fresh:
            return
        self._read_up_to += len(fresh)
        printed = [self._printed]
        typed = [self._typed]
        for experiment in fresh:
            with ledger.together():
                attached = ledger.attachments(experiment.event_id)
            printed.append(np.frombuffer(attached.get("printed", b"")))
            typed.append(np.frombuffer(attached.get("typed", b"")))
            if experiment.ok:
                last = deriving.last_numbers(attached.get("output", b"").decode(errors="replace"))
                request = course.all(Requested)[experiment.request - 1]
                # An author averages the seeds of one request, or every run of a command.
                self._groups[request.number].append(last)
                self._groups[request.folder, request.command].append(last)
        self._printed = np.unique(np.concatenate(printed))
        self._typed = np.unique(np.concatenate(typed))
