"""The score card: a record with all that follows from it. A saved card reads back as its record.

- `protocol`: Benchmark, variant, tasks with a digest of their answers, judge, time limits, network, GPU and
  data.
- `score`, `low`, `high`: The mean over tasks of the mean over attempts, with a 95% interval.
- `n`, `best_of_n`, `all_of_n`: The mean of each task's best and worst among `n` attempts.
- `floor`: The score had every attempt that was cut short scored 0, since an agent might provoke a failure.
- `corrected`, `parts`, `empty`: Without quirks; what is scored apart; the score of an empty answer.
- `human_baseline`, `calibration`: Null where not measured.
- `usd`, `judge_usd`, `median_seconds`: Only calls through Assay count. With network and no such call, `usd`
  is null.
- `stamina`: The score at each checkpoint.
- `tasks.ID`: `score`, `corrected`, `quirks`, `reason`, and `reproduces`: whether its solution got full marks.
- `attempts`, `left_out`: Each attempt, with `checks`, its `image`'s digest and the judge's verdicts.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, median
from typing import Any

from assay.bench.results.record import BenchRecord, GradedAttempt
from assay.bench.results.score import BenchScore
from assay.errors import BadInput

Card = dict[str, Any]


def card_of(record: BenchRecord) -> Card:
    by_task = record.by_task
    tasks = {name: _task(record, name, attempts) for name, attempts in by_task.items()}
    card: Card = dict.fromkeys(("score", "low", "high", "corrected", "n", "best_of_n", "all_of_n"))
    if record.attempts:
        score = record.score()
        card |= dict(zip(("score", "low", "high"), score.mean, strict=True))
        card |= {"n": score.n, "best_of_n": score.best_of_n, "all_of_n": score.all_of_n}
        card["corrected"] = fmean(task["corrected"] for task in tasks.values())
    times = [attempt.seconds for attempt in record.attempts if attempt.seconds is not None]
    return card | {
        "floor": _mean(map(fmean, record.supposing(0).values())),
        "parts": _parts(task["parts"] for task in tasks.values()),
        "empty": _mean(record.empty_scores.get(name) for name in tasks),
        "unanswered": sum(not attempt.answered for attempt in record.attempts),
        "median_seconds": median(times) if times else None,
        "human_baseline": record.people and _baseline(record, record.people),
        "stamina": _stamina(by_task),
        "tasks": tasks,
        **record.model_dump(mode="json"),
    }


def with_people(record: BenchRecord, people: BenchRecord, where: str) -> BenchRecord:
    """Their attempts stand as the baseline only on the same protocol, their time aside."""
    if not people.human:
        raise BadInput(f"{where}: holds no people's attempts; grade those with `assay bench grade --human`")
    shared = _shared(record, people)
    if not shared:
        raise BadInput(f"{where}: the people attempted none of this card's tasks")
    differences = record.protocol.over(shared).differences(people.protocol.over(shared))
    if differences:
        raise BadInput(
            f"{where}: is no baseline for this card, for its protocol differs in {'; '.join(differences)}"
        )
    return record.model_copy(update={"people": people})


def _task(record: BenchRecord, name: str, attempts: Sequence[GradedAttempt]) -> Card:
    reference = record.reference_scores.get(name)
    return {
        **(attempts[0].details if len(attempts) == 1 else {}),
        "score": fmean(attempt.score for attempt in attempts),
        "corrected": fmean(attempt.corrected for attempt in attempts),
        "scores": [attempt.score for attempt in attempts],
        "parts": _parts(attempt.parts for attempt in attempts),
        "quirks": [
            quirk.model_dump() for quirk in dict.fromkeys(q for each in attempts for q in each.quirks)
        ],
        "reason": _reasons(attempts),
        "reproduces": None if reference is None else reference > 1 - 1e-9,
    }


def _reasons(attempts: Sequence[GradedAttempt]) -> str:
    times = Counter(text for each in attempts for text in (each.ended, each.reason) if text)
    return "; ".join(
        text if some == len(attempts) else f"{text} ({some} of {len(attempts)} attempts)"
        for text, some in times.items()
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _parts(each: Iterable[dict[str, float | None]]) -> dict[str, float | None]:
    found = defaultdict(list)
    for parts in each:
        for name, value in parts.items():
            found[name].append(value)
    return {name: _mean(values) for name, values in found.items()}


def _shared(record: BenchRecord, people: BenchRecord) -> list[str]:
    return sorted(set(record.protocol.tasks) & set(people.protocol.tasks))


def _baseline(record: BenchRecord, people: BenchRecord) -> Card | None:
    shared = _shared(record, people)
    if not shared:
        return None
    theirs = people.score(tasks=shared)
    times = [attempt.seconds or 0.0 for attempt in people.attempts if attempt.task in shared]
    return dict(zip(("score", "low", "high"), theirs.mean, strict=True)) | {
        "n": theirs.n,
        "best_of_n": theirs.best_of_n,
        "tasks": shared,
        "attempts": len(times),
        "median_seconds": median(times),
        "entrant_score": record.score(tasks=shared).mean.estimate,
    }


def _stamina(by_task: dict[str, list[GradedAttempt]]) -> list[Card]:
    """The score had everyone been stopped at each checkpoint. A finished attempt keeps its last score."""
    every = [attempt for attempts in by_task.values() for attempt in attempts]
    times = {seconds for attempt in every for seconds, _ in attempt.checkpoints}

    def by(attempt: GradedAttempt, when: float) -> float:
        if when >= (attempt.seconds or 0):
            return attempt.score
        return next((score for seconds, score in reversed(attempt.checkpoints) if seconds <= when), 0.0)

    return [
        {"seconds": when, "score": fmean(fmean(by(each, when) for each in some) for some in by_task.values())}
        for when in (sorted({*times, max(attempt.seconds or 0 for attempt in every)}) if times else ())
    ]


def compare(first: BenchRecord, second: BenchRecord) -> dict[str, Any]:
    """The difference is the second's score less the first's."""
    for record in (first, second):
        if not record.attempts:
            raise BadInput(f"no attempt of {record.entrant} has a score yet; run `assay bench run` again")
    before = first.score()
    after = second.score()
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
        "other_images": [name for name in gaps if _differ(_images(first, name), _images(second, name))],
        "unstated": first.protocol.unstated(second.protocol),
        "unenforced": list(dict.fromkeys((*first.unenforced, *second.unenforced))),
        "protocol": first.protocol.model_dump(),
    }


def _images(record: BenchRecord, task: str) -> set[str]:
    return {attempt.image for attempt in record.attempts if attempt.task == task and attempt.image}


def _differ(first: set[str], second: set[str]) -> bool:
    return bool(first and second) and first != second


def _filled(record: BenchRecord, score: float) -> BenchScore:
    """A lead must not rest on attempts that were cut short, however those would have gone."""
    scores = record.supposing(score)
    return BenchScore(record.protocol, {name: scores[name] for name in record.protocol.tasks})
