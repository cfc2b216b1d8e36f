"""Which way a metric is better, for a log that may not say."""

from dataclasses import dataclass

from assay.integrations.recheck.rows import Direction, Row, steps
from assay.text.metrics.names import direction_by_name
from assay.text.tables import column_name

CLEAR_LEAD = 3  # decisions, by which one reading of a log must beat another to overrule a name


@dataclass(frozen=True)
class Votes:
    """A log's decisions, by the direction that would explain each. A tie with the best tells nothing."""

    up: int
    down: int

    @property
    def direction(self) -> Direction:
        return "max" if self.up > self.down else "min"

    @property
    def fitting(self) -> int:
        return max(self.up, self.down)

    @property
    def lead(self) -> int:
        return abs(self.up - self.down)

    @property
    def is_steady(self) -> bool:
        """Whether two in three, or more, agree."""
        return self.lead > 0 and self.fitting >= 2 * min(self.up, self.down)

    def __str__(self) -> str:
        return f"{self.fitting} of {self.up + self.down} keeps and discards that moved it"


def count_votes(rows: list[Row], statuses: tuple[str, ...] = ("keep", "discard")) -> Votes:
    """A keep goes the right way, and a discard the wrong one."""
    up = 0
    down = 0
    for step in steps(rows):
        if step.row.status not in statuses or step.change == 0:
            continue
        if step.row.status == "discard" and step.row.value == 0:  # often a crash by another name
            continue
        if (step.change > 0) == (step.row.status == "keep"):
            up += 1
        else:
            down += 1
    return Votes(up, down)


def read_direction(text: object) -> Direction | None:
    """From `higher`, `lower_is_better`, `maximize` and the like."""
    word = column_name(str(text)[:100]).partition("_")[0]
    if word in ("high", "higher", "max", "maximize", "maximise"):
        return "max"
    if word in ("low", "lower", "min", "minimize", "minimise"):
        return "min"
    return None


def better(direction: Direction) -> str:
    return "Higher is better" if direction == "max" else "Lower is better"


def find_direction(rows: list[Row], metric: str, stated: Direction | None) -> tuple[Direction, str] | None:
    """The direction, and a sentence on how it was found. None where the signs are weak or disagree."""
    votes = count_votes(rows)
    is_clear = votes.is_steady and votes.lead >= CLEAR_LEAD
    if stated:
        doubt = f", though {votes} say otherwise" if is_clear and votes.direction != stated else ""
        return stated, f"{better(stated)}, as the log states{doubt}."
    named = direction_by_name(metric)
    if named and not (votes.lead and votes.direction != named):
        support = f" and by {votes}" if votes.lead else ""
        return named, f"{better(named)}, by its name{support}."
    if metric == "val_bpb":
        return "min", "Lower is better, as in autoresearch."
    keeps = count_votes(rows, ("keep",))
    keeps_object = keeps.is_steady and keeps.direction != votes.direction
    if is_clear and not keeps_object:
        return votes.direction, f"{better(votes.direction)}, by {votes}."
    if votes.is_steady and not keeps_object and not named:
        return votes.direction, f"{better(votes.direction)}, by only {votes}; --direction overrules that."
    return None
