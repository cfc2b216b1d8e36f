"""A run's hypotheses, each with the experiments that were tied to it."""

from dataclasses import dataclass

from assay.shadow.events import HypothesisAdded, HypothesisRetired, LabRun
from assay.shadow.record import RunRecord


@dataclass
class Hypothesis:
    name: str
    text: str
    ambitious: bool
    t: float
    retired: HypothesisRetired | None = None
    runs: int = 0  # that succeeded, before it was retired
    claimed_seeds: float = 0  # by the output of those runs
    last_run: int = 0  # the event


def of(course: RunRecord) -> list[Hypothesis]:
    found = {
        fact.name: Hypothesis(fact.name, fact.text, fact.ambitious, fact.t)
        for fact in course.all(HypothesisAdded)
    }
    for fact in course.all(HypothesisRetired):
        found[fact.name].retired = fact
    for run in course.all(LabRun):
        tested = found.get(run.hypothesis or "")
        if tested and run.ok and not (tested.retired and tested.retired.event_id < run.event_id):
            tested.runs += 1
            tested.claimed_seeds += run.seeds or 1
            tested.last_run = run.event_id
    return list(found.values())
