"""A loop's status in plain words, for the terminal and the report alike."""

import math
import time
from typing import Any, NamedTuple

from assay.core.outages import describe_wait, local_time
from assay.text.words import count, duration, listed, number, number_within, one_line, signed

Status = dict[str, Any]

STOPS = {
    "plateau": "Stopped on a plateau: more tries of this kind are unlikely to help.",
    "tries": "Stopped at the limit on tries.",
    "runs": "Stopped at the limit on scorer runs.",
    "time": "Stopped at the limit on time.",
    "usd": "Stopped at the limit on spending.",
    "error": "Stopped by an error.",
    "finished": "Finished by hand.",
    "asked": "Stopped by `assay stop`; `assay run` goes on.",
}


class ScoreRow(NamedTuple):
    """One way of measuring start and best."""

    label: str
    start: str
    best: str
    gain: str


def interval(gain: dict[str, Any]) -> str:
    if gain["estimate"] is None:
        return "unknown"
    if gain["estimate"] == gain["low"] == gain["high"] == 0:
        return "0"
    if gain["basis"] == "exact":
        return f"{signed(gain['estimate'])} (no noise seen)"
    if gain["basis"] == "agreed":
        return f"{signed(gain['estimate'])} (the same in {count(gain['n'], 'pair')} of runs)"
    if gain["low"] is None or gain["high"] is None:
        return f"{signed(gain['estimate'])} (too few runs for an interval)"
    limits = f"{signed(gain['low'])} to {signed(gain['high'])}"
    return f"{signed(gain['estimate'])} ({number(100 * gain['level'], 4)}% interval {limits})"


def relative(gain: dict[str, Any]) -> str:
    """A timing's gain in percent and as a factor, to follow its interval."""
    percent = gain.get("percent")
    if not percent or not percent["estimate"]:
        return ""
    text = f", or {percent['estimate']:.1f}%"
    if gain["basis"] not in ("exact", "agreed") and None not in percent.values():
        text += f" ({percent['low']:.1f}% to {percent['high']:.1f}%)"
    return f"{text}, which is {gain['factor']:.2f} times as fast"


def is_open(gain: dict[str, Any]) -> bool:
    """Whether more pairs of runs could still establish it."""
    if gain.get("spoiled") or gain.get("uneven"):
        return True
    promising = (gain["estimate"] or 0) > 0 and gain["basis"] in ("seeds", "repeats")
    return promising and not gain["established"] and not gain["blocked"]


def conclusion(status: Status) -> str:
    """What may be claimed, and no more."""
    return " ".join(filter(None, (finding(status), grounds(status))))


def grounds(status: Status) -> str:
    """What the finding rests on."""
    doubts = ["without a sandbox"] if status["sandbox"] == "none" else []
    if status["scoring"] == "self-reported":
        doubts.append("by the candidate's own report")
    if not status["proposer_isolated"]:
        doubts.append("with a proposer that was not isolated")
    measured = f"Measured {' and '.join(doubts)}." if doubts and status["best"]["try"] else ""
    return " ".join(filter(None, (_confirmation(status), _holdout(status), measured, _reader(status))))


def _reader(status: Status) -> str:
    reading = status["reading"]
    if not reading or not status["gain"] or not status["gain"]["established"]:
        return ""
    if not reading["by"]:
        return f"Nobody read the diff: {reading['cause']}."
    if reading["overruled"]:
        return f"{reading['by']} read the diff, and you overruled what was found in try {reading['overruled'][0]}."
    return f"{reading['by']} read the diff, and cited no cheat."


def finding(status: Status) -> str:
    gain = status["gain"]
    best = status["best"]["try"]
    metric = status["metric"]
    tries = count(status["tries"], "try", "tries")
    if status["scored"] is False and status["stop_reason"]:
        return f"Nothing was learnt: no try could be scored ({tries} made)."
    if not best:
        so_far = "" if status["stop_reason"] else " so far"
        return f"No gain was found{so_far}: after {tries}, the start is still the best."
    if gain is None:
        return f"Nothing is confirmed yet: try {best} is the best after {tries}, by the search's own scores."
    if not gain["established"]:
        why = gain["blocked"] or "that could be no gain at all"
        gained = f"{interval(gain)} in {metric}{relative(gain)}"
        return f"No gain is established: try {best} gains {gained}, but {why}.{_way_on(gain, status)}"
    what = f"{metric} on the development data" if status["has_holdout"] else metric
    if status["judges"]:
        what = "the judges' score"
    gained = f"a gain of {interval(gain)}{relative(gain)}"
    trimmed = ", trimmed," if status["trim"] and status["trim"]["dropped"] else ""
    return f"Try {best}{trimmed} improves {what}: {gained}."


def _confirmation(status: Status) -> str:
    gain = status["gain"]
    if not (status["best"]["try"] and gain and gain["established"]):
        return ""
    runs = count(gain["n"], "fresh pair") + " of runs"
    if gain["basis"] == "seeds":
        runs = count(gain["n"], "fresh seed")
    return f"That is established: it was confirmed on {runs}{_unseen(gain)}."


def _unseen(gain: dict[str, Any]) -> str:
    """What the confirmation's pairs cannot rule out."""
    # Format 1 stored gains without the bound.
    bound = gain.get("failure_bound") or 1 - 0.05 ** (1 / gain["n"])
    text = f"; a failure or a large loss in up to {math.ceil(100 * bound)}% of runs could have been missed"
    if gain.get("start_failed"):
        text += f". That leaves out {count(gain['start_failed'], 'pair')} in which the start failed"
    return text


def _way_on(gain: dict[str, Any], status: Status) -> str:
    if not is_open(gain):
        return ""
    if gain.get("spoiled") or status["timed"]:
        return (
            " `assay run` goes on with the confirmation, as far as the budget allows; a quiet machine helps."
        )
    return " With more budget, `assay run` goes on with the confirmation."


def _holdout(status: Status) -> str:
    holdout = status["holdout"]
    if holdout is None or not status["best"]["try"]:
        return ""
    gain = holdout["gain"]
    name = (
        f"a reused holdout (opened {holdout['times_opened']} times)" if holdout["reused"] else "the holdout"
    )
    if status["judges"]:
        name += " of other judges"
    if gain["established"]:
        verdict = f"On {name} it gains {interval(gain)}{relative(gain)}."
    elif gain["blocked"]:
        verdict = f"On {name} no gain is shown: {gain['blocked']}."
    else:
        verdict = f"On {name} no gain is shown: {interval(gain)}."
    rivals = {name: rival["gain"] for name, rival in holdout["baselines"].items()}
    ahead = [name for name, gain in rivals.items() if (gain["estimate"] or 0) < 0]
    close = [name for name, gain in rivals.items() if name not in ahead and not gain["established"]]
    verdict += "".join(f" The baseline {name} scores better there." for name in ahead)
    return verdict + "".join(f" It is not shown to beat the baseline {name}." for name in close)


def rows(status: Status) -> list[ScoreRow]:
    start = status["start"]["score"]
    best = status["best"]["score"]
    noise = status["noise"]
    rise = (best - start) * (1 if status["direction"] == "max" else -1)
    found = [
        ScoreRow(
            "Search",
            number_within(start, noise),
            number_within(best, noise),
            f"{signed(rise)} (optimistic, since it was picked as the best)" if rise else "0",
        )
    ]
    gain = status["gain"]
    if gain:
        before, after = (number_within(gain[key], noise) for key in ("start_score", "score"))
        found.append(ScoreRow("Confirmation", before, after, interval(gain)))
    holdout = status["holdout"]
    if holdout:
        label = (
            "Holdout" + (", reused" if holdout["reused"] else "") + (", NOT READ" if holdout["fault"] else "")
        )
        gained = interval(holdout["gain"]) if status["best"]["try"] else "0"  # the start against itself
        before, after = (number_within(holdout[key], noise) for key in ("start_score", "score"))
        found.append(ScoreRow(label, before, after, gained))
    return found


def other_rows(gain: dict[str, Any]) -> list[ScoreRow]:
    """Each other metric's change in the confirmation. Those that stayed the same are left out."""
    found = []
    for name, other in gain.get("others", {}).items():
        change = signed(other["estimate"])
        if other["low"] != other["high"]:
            change += f" ({signed(other['low'])} to {signed(other['high'])})"
        if other["estimate"] or other["low"]:
            found.append(ScoreRow(name, number(other["start"], 4), number(other["best"], 4), change))
    return found


def guard_notes(gain: dict[str, Any]) -> list[str]:
    return [
        f"The guard {each['guard']} holds on average, but the noise leaves room for a breach."
        for each in gain.get("guards", ())
        if each["verdict"] == "likely"
    ]


def edit_rows(trim: dict[str, Any]) -> list[tuple[str, str, str]]:
    """Of the edits that stay. A share is what is lost without that edit, so shares need not add up."""
    found = []
    for edit in trim["edits"]:
        share = "it fails without this" if edit["needed"] else "not measured"
        if edit["share"] is not None:
            share = f"{edit['share']:.0%}"
        if edit["low"] != edit["high"]:
            share += f" ({edit['low']:.0%} to {edit['high']:.0%})"
        tries = f"{'Tries' if edit['tries'][1:] else 'Try'} {', '.join(map(str, edit['tries']))}"
        found.append((f"{tries}: {one_line(edit['description'], 100)}", listed(edit["places"], 3), share))
    return found


def baseline_rows(status: Status) -> list[ScoreRow]:
    """Each baseline's development and holdout scores, and the best's gain over it on the holdout."""
    opened = status["holdout"]["baselines"] if status["holdout"] else {}
    found = []
    for name, score in status["baselines"].items():
        there = opened.get(name)
        shown = (number(there["score"]), interval(there["gain"])) if there else ("not opened", "")
        found.append(ScoreRow(name, number(score), *shown))
    return found


def state(status: Status) -> str:
    spent = [
        count(status["tries"], "try", "tries"),
        count(status["runs"], "scorer run"),
        count(status["keeps"], "keep"),
    ]
    spent += (
        ["cost unknown"] if status["usd"] is None else ([f"${status['usd']:.2f}"] if status["usd"] else [])
    )
    if status["state"] == "stopped":
        now = STOPS.get(status["stop_reason"], "Waiting for the next `assay try`.")
        if status["stop_detail"]:
            now += f" ({status['stop_detail']})"
    elif status["waiting"]:
        now = f"{describe_wait(status['waiting'])}."
    else:
        now = "Running." if status["state"] == "running" else "Interrupted; `assay run` resumes."
    return f"{now} {', '.join(spent)}."


def outlook(now: dict[str, Any]) -> str:
    """Of a loop that is running."""
    text = f"{now['doing']}, for {duration(time.time() - now['since'])}."
    left = now["left"]
    if not left:
        return text
    amounts = [
        left["tries"] is not None and count(left["tries"], "try", "tries"),
        left["runs"] is not None and count(left["runs"], "scorer run"),
        left["seconds"] is not None and duration(left["seconds"]),
        left["usd"] is not None and f"${left['usd']:.2f}",
    ]
    if any(amounts):
        text += f" Left: {', '.join(amount for amount in amounts if amount)}."
    ends = []
    if now["ends_at"]:
        ends.append(f"at about {local_time(max(now['ends_at'], time.time()))}")
    if left["plateau"] is not None:
        ends.append(f"after {count(left['plateau'], 'more try', 'more tries')} without a keep")
    return f"{text} It should end {', or '.join(ends)}." if ends else text


def wanted(status: Status) -> dict[str, str]:
    """On a plateau, the evidence that each judge said would change its mind about the best."""
    if status["stop_reason"] == "plateau":
        return status["wanted"] or {}
    return {}


def limits(status: Status) -> list[str]:
    """What the result does not say."""
    gain = status["gain"]
    holdout = status["holdout"]
    found = []
    if status["scoring"] == "self-reported":
        found.append(
            "Scoring is self-reported: the candidate runs inside the scorer, where not every cheat can be closed."
        )
    if gain:
        found += _gain_limits(gain, status)
    found += [f"The reader has a doubt, and cites no line for it: {doubt}" for doubt in _doubts(status)]
    found += [f"Void, with all that is built on it: {reason}." for reason in status["void"][-3:]]
    top = status["highest"]
    if top:
        found.append(
            f"Try {top['try']} scored {number_within(top['score'], status['noise'])} in the search, but did not "
            "pass the keep rule: its runs could not rule out luck."
        )
        found += _sharpe(f"Try {top['try']}", top["sharpe"])
    found += [judge["text"] for judge in (*status["judges"], *(holdout["judges"] if holdout else ()))]
    if status["judges"]:
        fix = "`assay holdout` asks other judges, once." if status["has_holdout"] else "No judge is held out."
        if holdout is None:
            found.append(f"The search can fit these judges' quirks. {fix}")
        found.append("Added claims were checked against the evidence by a model, which can miss one.")
    elif status["best"]["try"] and holdout is None:
        fix = "`assay holdout` tests that, once." if status["has_holdout"] else "Only a [holdout] can."
        found.append(f"Nothing here applies to new data. {fix}")
    if holdout and holdout["gain"]["basis"] != "items" and not status["judges"]:
        found.append(
            "The holdout's interval leaves out the luck of which items are in it, as the scorer gave no `items`."
        )
    if holdout and holdout["reused"]:
        found.append("This holdout was opened before, so choices may have been fitted to it.")
    return found + [f"Not enforced: {gap}." for gap in status["unenforced"]]


def _doubts(status: Status) -> list[str]:
    return list(status["reading"]["doubts"]) if status["reading"] else []


def _gain_limits(gain: dict[str, Any], status: Status) -> list[str]:
    found = [gain["note"]] if gain["note"] else []
    found += guard_notes(gain)
    if "against_best" in gain:
        change = gain["against_best"]
        if change["low"]:
            limits = f"{signed(change['low'])} to {signed(change['high'])}"
            found.append(
                f"Against the untrimmed best, the trimmed one gains {signed(change['estimate'])} ({limits})."
            )
    if status["timed"]:
        found.append(
            "Each timing is compared with the run beside it, and holds for this machine and this workload."
        )
    elif gain["basis"] == "repeats" and not status["judges"]:
        found.append(
            "The code never reads ASSAY_SEED, so the interval ranges over repeats and not over seeds."
        )
    if gain["discounted"] is not None:
        tries = count(status["tries"], "try", "tries")
        found.append(
            f"Discounted for {tries} on the same items, the gain is at least {signed(gain['discounted'])}."
        )
    if gain["times_confirmed"] > 1:
        found.append(
            f"This is confirmation {gain['times_confirmed']} of the run, so its interval is made wider."
        )
    return found + _sharpe("The best", gain["sharpe"])


def _sharpe(name: str, sharpe: dict[str, Any] | None) -> list[str]:
    if sharpe is None:
        return []
    hurdle = "clears" if sharpe["clears_hurdle"] else "does not clear"
    return [
        f"{name} has a Sharpe ratio of {number(sharpe['ratio'], 3)}. Deflated for the tries, the confidence that "
        f"it is above zero is {sharpe['deflated']:.2f} (0.95 is the usual bar), and t = {sharpe['t']:.2f} {hurdle} "
        "the hurdle of 3. Neither says that it beats the start or a baseline."
    ]
