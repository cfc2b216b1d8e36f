"""Two entrants on one protocol, paired by paper."""

from typing import Any

from assay.bench.results.record import Record
from assay.bench.results.score import Score
from assay.errors import BadInput


def compare(first: Record, second: Record) -> dict[str, Any]:
    """The difference is the second's score less the first's."""
    for record in (first, second):
        if not record.attempts:
            raise BadInput(f"no attempt of {record.entrant} has a score yet; run `assay bench run` again")
    before, after = first.score(), second.score()
    difference = after.minus(before)
    ahead, behind = (second, first) if difference.estimate > 0 else (first, second)
    theirs = before.by_task
    gaps = {name: score - theirs[name] for name, score in after.by_task.items()}
    return {
        "first": {"entrant": first.entrant, "score": before.mean.estimate, "left_out": len(first.left_out)},
        "second": {"entrant": second.entrant, "score": after.mean.estimate, "left_out": len(second.left_out)},
        "difference": difference._asdict()
        | {"established": _filled(ahead, 0).minus(_filled(behind, 1)).low > 0},
        "corrected_difference": second.score("corrected").minus(first.score("corrected")).estimate,
        "tasks": gaps,
        "unstated": first.protocol.unstated(second.protocol),
        "unenforced": list(dict.fromkeys((*first.unenforced, *second.unenforced))),
        "protocol": first.protocol.model_dump(),
    }


def _filled(record: Record, score: float) -> Score:
    """A lead must not rest on attempts that were cut short, however those would have gone."""
    scores = record.supposing(score)
    return Score(record.protocol, {name: scores[name] for name in record.protocol.tasks})
