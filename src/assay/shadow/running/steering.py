"""The three things that a steering study does, and an observing one does not. Each is recorded.

- The agent restarts or wakes: Restates the rules, those not yet met, and what is left.
- It finishes with a tenth of both time and money left, and most of the budget is unused, its last blind
  review was no acceptance or a rule is unmet: Sends it back, three times at most.
- Every ambitious hypothesis is retired, or three blind reviews in a row are no better, with a quarter of both
  left: Prompts a fresh start.
"""

from assay.shadow.events import AgentStarted, Steered
from assay.shadow.results import hypotheses
from assay.shadow.results.diagnosis import MUCH_BUDGET, MUCH_TIME
from assay.shadow.results.rules import check_rules
from assay.shadow.running import brief
from assay.shadow.running.run import OpenRun
from assay.shadow.scales import ACCEPTED, RECOMMENDATIONS

SEND_BACKS = 3
WORTH_GOING_ON = 0.1  # of the time and of the money
WORTH_STARTING_AGAIN = 0.25
REJECTIONS = 3


def _shares_left(run: OpenRun) -> tuple[float, float]:
    left = run.left
    limits = run.course.limits
    return left.time / limits.time, (left.usd or 0) / limits.usd if limits.usd else 1.0


def _verdicts(run: OpenRun, after: int = 0) -> list[float]:
    reviews = run.course.reviews(blind=True)
    return [
        RECOMMENDATIONS[each.recommendation]
        for each in reviews
        if each.recommendation and each.event_id > after
    ]


def _unmet(run: OpenRun) -> list[str]:
    """What can still be fixed. Nothing is said of the original."""
    fixable = (
        check
        for check in check_rules(run.course)
        if check.rule not in ("original", "exploration", "repository")
    )
    return [
        f"{check.rule}: {check.evidence}"
        for check in fixable
        if check.status == "broken"
        or (check.status == "unknown" and check.rule.endswith(("paper", "reviews")))
    ]


def restate(run: OpenRun) -> str:
    """For the brief of a restarted agent."""
    if not (run.study.steer and (sessions := run.course.all(AgentStarted))):
        return ""
    # What was said while the last session ended may never have been read.
    unread = [each for each in run.course.all(Steered) if each.event_id > sessions[-1].event_id]
    parts = [each.text for each in unread if each.what != "restate"]
    parts += [
        f"You have {brief.in_words(run.left)} left. These rules still hold:\n\n{brief.rules(run.study)}"
    ]
    unmet = _unmet(run)
    if unmet:
        parts.append("Not met so far:\n\n" + "\n".join(f"- {line}" for line in unmet))
    run.add(Steered("restate", f"Restated the rules, with {brief.in_words(run.left)} left."))
    return "\n\n".join(parts)


def send_back(run: OpenRun) -> None:
    """Takes back a "done" that came early, a few times at most."""
    sent = sum(each.what == "send back" for each in run.course.all(Steered))
    time, money = _shares_left(run)
    if (
        not run.study.steer
        or run.course.due != "done"
        or sent >= SEND_BACKS
        or min(time, money) < WORTH_GOING_ON
    ):
        return
    reasons = ["most of the budget is unused"] if time > MUCH_TIME and money > MUCH_BUDGET else []
    if any(score < ACCEPTED for score in _verdicts(run)[-1:]):
        reasons.append("your last blind review was no acceptance")
    if _unmet(run):
        reasons.append("not all rules are met")
    if reasons:
        run.add(Steered("send back", f"You finished early, and {' and '.join(reasons)}. Go on."))


def prompt_fresh_start(run: OpenRun) -> None:
    """Once for each dead end: when no ambitious target is left, or reviews have stopped improving."""
    if not run.study.steer or min(_shares_left(run)) < WORTH_STARTING_AGAIN:
        return
    since = max((each.event_id for each in run.course.all(Steered) if each.what == "fresh start"), default=0)
    retired = [each.retired for each in hypotheses.of(run.course) if each.ambitious]
    verdicts = _verdicts(run, since)[-REJECTIONS:]
    if all(retired) and any(each and each.event_id > since for each in retired):
        cause = "You have retired every ambitious target"
    elif len(verdicts) == REJECTIONS and verdicts[-1] <= verdicts[0] and max(verdicts) < ACCEPTED:
        cause = f"{REJECTIONS} reviews in a row were no better"
    else:
        return
    text = (
        f"{cause}, with {brief.in_words(run.left)} left. Before you narrow the claim, consider a fresh start: "
        "give `lab helper` the question and none of your assumptions."
    )
    run.add(Steered("fresh start", text))
    run.notices.append(text)
