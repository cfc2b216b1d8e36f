"""Putting the metric and its direction into a draft. Neither is guessed: a note gives its source, or asks for it."""

from assay.integrations.init.draft import Draft
from assay.integrations.init.instructions import Finding


def settle(draft: Draft, key: str, findings: list[Finding]) -> None:
    """Sets `metric` or `direction` if all the findings agree, and otherwise leaves it empty."""
    places: dict[str, str] = {}
    for value, place in findings:
        places.setdefault(value, place)
    said = ", and ".join(f"{value}, from {place}" for value, place in places.items())
    draft.notes = [note for note in draft.notes if not note.startswith(f"The {key} ")]
    if len(places) == 1:
        setattr(draft, key, findings[0].value)
        note = f"The {key} is {said}."
    else:
        setattr(draft, key, "")
        cause = f"could be {said}" if places else "is not settled by the project's files"
        choice = " with max or min" if key == "direction" else ""
        note = f"The {key} {cause}. Fill in `{key}`{choice}."
    after_metric = [at + 1 for at, other in enumerate(draft.notes) if other.startswith("The metric ")]
    draft.notes.insert(max(after_metric, default=0), note)


def overrule(draft: Draft, metric: str | None, direction: str | None) -> None:
    if metric:
        if metric != draft.metric:
            settle(draft, "direction", [])  # what was found belongs to another metric
        settle(draft, "metric", [Finding(metric, "--metric")])
    if direction:
        settle(draft, "direction", [Finding(direction, "--direction")])
