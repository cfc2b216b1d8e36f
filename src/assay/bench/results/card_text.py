"""A card in words, for the terminal and the page alike."""

from collections import Counter, defaultdict
from typing import Any

from assay import plugins
from assay.bench.benchmark import open_benchmark
from assay.bench.results.card import Card
from assay.bench.results.score import BenchProtocol
from assay.core.outages import describe_wait
from assay.text.words import count, duration, listed, one_line

MOST_REASONS = 5


def percent(share: float | None) -> str:
    return "not measured" if share is None else f"{share:.1%}"


def spanned(figures: Card, name: str = "score") -> str:
    return f"{percent(figures[name])} (95% interval {percent(figures['low'])} to {percent(figures['high'])})"


def title(protocol: dict[str, Any]) -> str:
    name = protocol["benchmark"]
    if name in plugins.names("benchmark"):
        name = open_benchmark(name).title
    return f"{name} ({protocol['variant'] or 'variant not stated'})"


def headline(card: Card) -> str:
    protocol = card["protocol"]
    if card["score"] is None:
        return f"{title(protocol)}: no attempt has a score yet."
    return f"{title(protocol)}, {count(len(card['tasks']), 'task')}: {spanned(card)}."


def meaning(card: Card) -> str:
    """What the score counts."""
    return (
        f"The score is the mean over tasks of each task's mean over its attempts ({card['protocol']['credit']}). "
        "An attempt with no answer scores 0, and one that is left out does not count."
    )


def reason_for(attempt: Card) -> str:
    """Why an attempt scored what it did."""
    causes = [attempt["ended"], attempt["reason"]]
    faults = list(attempt["checks"].values())
    verdicts = attempt["details"].get("verdicts", [])
    if faults and not attempt["reason"]:
        causes.append(f"{faults.count('')} of {len(faults)} right")
    if verdicts:
        met = sum(bool(verdict["met"]) for verdict in verdicts)
        causes.append(f"{met} of {count(len(verdicts), 'leaf', 'leaves')} met")
    return "; ".join(filter(None, causes))


def facts(card: Card) -> list[tuple[str, str]]:
    protocol = BenchProtocol(**card["protocol"])
    names = {
        "time_limit": "time",
        "reproduce_limit": "reproduction",
        "network": "network",
        "gpu": "GPU",
        "data": "data",
    }
    limits = "; ".join(
        f"{name} {protocol.said(field)}"
        for field, name in names.items()
        if getattr(protocol, field) is not None
    )
    parts = "; ".join(f"{name.replace('_', ' ')} {percent(value)}" for name, value in card["parts"].items())
    rows = [
        ("Entrant", one_line(card["entrant"], 200) + (" (people)" if card["human"] else "")),
        ("Authors' code", protocol.code),
        ("Credit", protocol.credit),
        ("Tasks", listed(protocol.tasks) or "none"),
        ("Conditions", limits or "time, network, GPU and data not stated"),
        ("Judge", _judge(card)),
        ("Human baseline", _people(card["human_baseline"])),
        ("Attempts", _attempts(card)),
        ("Scored apart", parts),
        (
            "Corrected",
            percent(card["corrected"]) * any(task["quirks"] for task in card["tasks"].values()),
        ),
        ("Empty answer", percent(card["empty"])),
        ("Reproduces", _reproduces(card)),
        ("Cost", _cost(card)),
    ]
    return [(name, text) for name, text in rows if text]


def cautions(card: Card) -> list[str]:
    found = [*card["warnings"], *(f"Not enforced: {line}." for line in card["unenforced"])]
    if card["waiting"]:
        found.insert(0, describe_wait(card["waiting"]))
    unanswered = card["unanswered"]
    if unanswered:
        found.append(
            f"{unanswered:,} of {count(len(card['attempts']), 'attempt')} gave no answer, which scores 0."
        )
    found += _left_out(card)
    if card["score"] is not None and card["floor"] < card["score"] - 1e-9:
        found.append(
            f"Had every attempt that was cut short scored 0, the score would be {percent(card['floor'])}."
        )
    rated = [said for each in card["attempts"] for said in each["details"].get("faithful", {}).values()]
    unrated = rated.count(None)
    if unrated:
        found.append(
            f"Faithfulness leaves out {unrated:,} of {count(len(rated), 'result')}: the judge failed."
        )
    return found


def _left_out(card: Card) -> list[str]:
    by_reason = defaultdict(list)
    for absence in card["left_out"]:
        by_reason[absence["reason"]].append(absence["task"])
    groups = sorted(by_reason.items(), key=lambda group: -len(group[1]))
    if len(groups) > MOST_REASONS:
        others = [task for _, tasks in groups[MOST_REASONS - 1 :] for task in tasks]
        groups[MOST_REASONS - 1 :] = [("for other reasons, which the report lists", others)]
    return [
        f"Left out of the score: {count(len(tasks), 'attempt')} at {listed(sorted(set(tasks)))} "
        f"({one_line(reason, 300)})."
        for reason, tasks in groups
    ]


def _remarks(task: Card) -> str:
    quirks = [f"quirk {quirk['name']}: {quirk['text']}" for quirk in task["quirks"]]
    broken = "the reference solution is short of full marks" if task["reproduces"] is False else ""
    return "; ".join(filter(None, (task["reason"], broken, *quirks)))


def _spread(scores: list[float]) -> str:
    """Accounts for every attempt, however many there are."""
    if len(scores) == 1:
        return ""
    times = Counter(f"{score:.0%}" for score in sorted(scores, reverse=True))
    if len(times) > 5:
        return f"{len(scores)} from {min(scores):.0%} to {max(scores):.0%}"
    return ", ".join(f"{some} at {score}" for score, some in times.items())


def rows(card: Card) -> list[dict[str, str]]:
    """A row for each task, without the columns that would say nothing."""
    every = [
        {
            "task": name,
            "score": percent(task["score"]),
            "corrected": percent(task["corrected"]) if task["quirks"] else "",
            "attempts": _spread(task["scores"]),
            "remarks": _remarks(task),
        }
        for name, task in card["tasks"].items()
    ]
    used = {column for row in every for column, text in row.items() if text}
    return [{column: text for column, text in row.items() if column in used} for row in every]


def stamina(card: Card) -> str:
    """Where the curve moves, and where it ends."""
    points = card["stamina"]
    moves = [
        now
        for now, before in zip(points, [None, *points], strict=False)
        if not before or now["score"] != before["score"]
    ]
    shown = moves if moves[-1] is points[-1] else [*moves, points[-1]]
    return "; ".join(f"{percent(point['score'])} at {duration(point['seconds'])}" for point in shown)


def comparison(found: Card) -> list[str]:
    gap = found["difference"]
    gaps = found["tasks"].values()
    ahead = "second" if gap["estimate"] > 0 else "first"
    lines = [f"{title(found['protocol'])}, {count(len(gaps), 'task')}, paired by paper."]
    for side in ("first", "second"):
        absent = (
            f", with {count(found[side]['left_out'], 'attempt')} left out" if found[side]["left_out"] else ""
        )
        lines.append(
            f"{side.title()}: {percent(found[side]['score'])} for {one_line(found[side]['entrant'], 80)}{absent}."
        )
    lines += [
        f"Second less first: {100 * gap['estimate']:+.1f} points (95% interval {100 * gap['low']:+.1f} to "
        f"{100 * gap['high']:+.1f}). It is ahead on {sum(each > 0 for each in gaps)} and behind on "
        f"{sum(each < 0 for each in gaps)}.",
        f"The {ahead} is better."
        if gap["established"]
        else "These papers do not establish that either is better.",
    ]
    if not gap["established"] and (gap["low"] > 0 or gap["high"] < 0):
        lines.append("The attempts that were cut short could close the gap; resume the runs.")
    if abs(found["corrected_difference"] - gap["estimate"]) > 1e-9:
        lines.append(
            f"Without the grader's quirks the difference is {100 * found['corrected_difference']:+.1f} points."
        )
    if found["other_images"]:
        lines.append(f"They worked in different images at {listed(found['other_images'])}.")
    if found["unstated"]:
        lines.append(f"This holds only if they share what is not stated: {', '.join(found['unstated'])}.")
    return lines + [f"Not enforced: {line}." for line in found["unenforced"]]


def measured(figures: Card) -> str:
    low, high = figures["intervals"]["f1"]
    failed = f", leaving out {figures['failed']:,} that it failed to grade" if figures["failed"] else ""
    return f"F1 {figures['f1']:.2f} (95% interval {low:.2f} to {high:.2f}) on {figures['n']:,} leaves{failed}"


def _judge(card: Card) -> str:
    judge = card["protocol"]["judge"]
    if judge != "none":
        return f"{judge or 'not stated'}; {measured(card['calibration']) if card['calibration'] else 'F1 not measured'}"
    other = next(filter(None, (each["details"].get("faithfulness_judge") for each in card["attempts"])), None)
    return "none for the score" + (f"; {other} for faithfulness, F1 not measured" if other else "")


def _people(baseline: Card | None) -> str:
    if baseline is None:
        return "not measured"
    best = f", best of {baseline['n']}: {percent(baseline['best_of_n'])}" if baseline["n"] > 1 else ""
    return (
        f"{spanned(baseline)}{best}, from {count(baseline['attempts'], 'attempt')} of a median "
        f"{duration(baseline['median_seconds'])} at {count(len(baseline['tasks']), 'task')}, "
        f"where this entrant has {percent(baseline['entrant_score'])}"
    )


def _attempts(card: Card) -> str:
    n = card["n"]
    if n is None:
        return ""
    best = percent(card["best_of_n"])
    worst = percent(card["all_of_n"])
    return f"mean: {percent(card['score'])}; best of {n}: {best}; all of {n}: {worst}"


def _reproduces(card: Card) -> str:
    scores = card["reference_scores"]
    if not scores:
        return "not measured: no reference solution was run"
    short = [f"{name} {percent(score)}" for name, score in scores.items() if score <= 1 - 1e-9]
    tried = f"{len(scores) - len(short)} of {count(len(scores), 'task')} with a reference solution"
    if short:
        return f"{tried}; short of full marks: {listed(short)}"
    return tried


def _cost(card: Card) -> str:
    usd = card["usd"]
    judge = card["judge_usd"]
    seconds = card["median_seconds"]
    parts = ["dollars unknown" if usd is None else f"${usd:,.2f} for the work"]
    if judge:
        parts.append(f"${judge:,.2f} for the judge")
    parts += [] if seconds is None else [f"a median {duration(seconds)} an attempt"]
    return "; ".join(parts)
