"""A run's hypotheses, each with the experiments that were tied to it."""

from dataclasses import dataclass

from assay.shadow.record import Course, Fact


@dataclass
class Hypothesis:
    name: str
    text: str
    ambitious: bool
    t: float
    retired: Fact | None = None
    runs: int = 0  # that succeeded, before it was retired
    claimed_seeds: float = 0  # by the output of those runs
    last_run: int = 0  # the event


def of(course: Course) -> list[Hypothesis]:
    found = {
        fact["name"]: Hypothesis(fact["name"], fact["text"], fact["ambitious"], fact["t"])
        for fact in course.facts["hypothesis"]
    }
    for fact in course.facts["retire"]:
        found[fact["name"]].retired = fact
    for run in course.facts["experiment"]:
        tested = found.get(run["hypothesis"])
        if tested and run["ok"] and not (tested.retired and tested.retired["id"] < run["id"]):
            tested.runs += 1
            tested.claimed_seeds += run["seeds"] or 1
            tested.last_run = run["id"]
    return list(found.values())
