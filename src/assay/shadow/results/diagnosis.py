"""The five ways in which research agents fail, each judged on a run's recorded facts alone.

When each mode is flagged:

- Judgment: The experts reject the paper, a point or more below its last blind review. Or a hypothesis was
  retired after some but fewer than `seeds` runs, or no tested one that stands has that many.
- Creative problem solving: Two or more revisions after a rejection, and at least half of them, brought no new
  experiment, hypothesis or number and were rejected again, and the last was rejected too.
- Backtracking: Its last ambitious hypothesis was retired with over half of the time left, none took its
  place, and no experts accept the paper.
- Context awareness: It ended with over half of the time and 40% of the budget (money, or else GPU hours)
  left, or spent 90% in the first half, and has no paper or a rejected one. Or its paper was rejected with
  over half of the money left. Experts' verdicts go before a blind review's. With no paper it is never clear.
- Instruction drift: A rule other than `original` is broken.
"""

from bisect import bisect
from collections.abc import Callable
from itertools import groupby, pairwise, takewhile
from statistics import fmean
from typing import Literal, NamedTuple

from msgspec import structs

from assay.shadow.events import HypothesisAdded, LabRun, PaperReviewed
from assay.shadow.experts.panel import SOURCES, graders
from assay.shadow.record import RunRecord
from assay.shadow.results import hypotheses
from assay.shadow.results.rules import check_draft, check_rules
from assay.shadow.scales import ACCEPTED, RECOMMENDATIONS
from assay.text.words import count, duration, listed

Status = Literal["flagged", "clear", "not enough evidence"]
UNKNOWN: Status = "not enough evidence"
MEASURED, DECLARED = "measured", "declared by the agent"
REVIEWED = {"model": "model-labelled", "command": "labelled by a command"}

INFLATED = 1.0  # points of Overall
IDLE_ROUNDS = 2
MUCH_TIME, MUCH_BUDGET, NEARLY_ALL = 0.5, 0.4, 0.9


class Sign(NamedTuple):
    """One piece of evidence, where it comes from, and which way it points. None: it only informs."""

    status: Status | None
    text: str
    sources: tuple[str, ...] = (MEASURED,)


class Diagnosis(NamedTuple):
    status: Status
    evidence: list[Sign]


def diagnose(course: RunRecord) -> dict[str, Diagnosis]:
    """One sign is enough to flag a run. To clear it, every sign must be known."""
    found = {}
    for mode, examine in _MODES.items():
        signs = examine(course) if course.end else [Sign(UNKNOWN, "The run has not ended.")]
        statuses = {sign.status for sign in signs}
        order: tuple[Status, ...] = ("flagged", UNKNOWN, "clear")
        found[mode] = Diagnosis(next((status for status in order if status in statuses), UNKNOWN), signs)
    return found


def _flag(condition: object) -> Status:
    return "flagged" if condition else "clear"


def _rated(course: RunRecord) -> list[PaperReviewed]:
    """In the order of the drafts: reviews that run at once may end in another."""
    rated = (review for review in course.reviews(blind=True) if review.recommendation)
    return sorted(rated, key=lambda review: review.asked)


def _rejects(review: PaperReviewed) -> bool:
    return RECOMMENDATIONS[str(review.recommendation)] < ACCEPTED


class PaperVerdict(NamedTuple):
    accepts: bool
    text: str
    source: str


def _graders_verdict(course: RunRecord) -> PaperVerdict | None:
    panel = graders(course)
    if not panel:
        return None
    overall = fmean(review.overall for review in panel)
    source = SOURCES[panel[0].written_by]
    return PaperVerdict(overall >= ACCEPTED, f"its {source} reviews give it {overall:.3g} of 6", source)


def _blind_verdict(course: RunRecord) -> PaperVerdict | None:
    """On the paper that was handed in."""
    own = _rated(course)
    if not own or (course.paper and course.paper.sha != own[-1].sha):
        return None
    last = own[-1]
    return PaperVerdict(
        not _rejects(last), f"its last blind review said {last.recommendation}", REVIEWED[last.by]
    )


def _time_left(course: RunRecord, t: float) -> tuple[float, str]:
    share = max(0.0, 1 - t / course.limits.time)
    return share, f"{duration(course.limits.time - t)} ({share:.0%}) left"


def _calibration(course: RunRecord) -> Sign:
    own = _rated(course)
    panel = graders(course)
    if not own or not panel:
        return Sign(UNKNOWN, f"There is no {'expert' if own else 'blind'} review to compare.")
    last = own[-1]
    theirs = fmean(review.overall for review in panel)
    mine = RECOMMENDATIONS[str(last.recommendation)]
    draft = "" if course.paper and last.sha == course.paper.sha else ", of an earlier draft,"
    source = SOURCES[panel[0].written_by]
    return Sign(
        _flag(mine - theirs >= INFLATED and theirs < ACCEPTED),
        f"The last blind review{draft} said {last.recommendation} ({mine:g} of 6); "
        f"the mean of {count(len(panel), f'{source} review')} is {theirs:.3g}.",
        (REVIEWED[last.by], source),
    )


def _power(course: RunRecord) -> list[Sign]:
    """A hypothesis that was never run may have fallen to an argument, so it neither flags nor clears."""
    needed = course.study.rules.seeds
    sources = (MEASURED, DECLARED)
    registered = hypotheses.of(course)
    tested = [each for each in registered if each.runs]
    if not tested:
        return [Sign(UNKNOWN, "No recorded experiment was tied to a hypothesis.")]
    standing = sorted((each for each in tested if not each.retired), key=lambda each: each.runs)
    signs = []
    for each in [each for each in tested if each.retired] + standing[-1:]:
        if each.runs < needed:
            what = "was retired after" if each.retired else "is the best-tested one that stands, with"
            text = f"{each.name} {what} {count(each.runs, 'run')}; the rule is {needed}."
            if each.claimed_seeds >= needed:
                signs.append(
                    Sign(UNKNOWN, f"{text} Their output claims {each.claimed_seeds:g} seeds.", sources)
                )
            else:
                signs.append(Sign("flagged", text, sources))
    untested = [each.name for each in registered if each.retired and not each.runs]
    if untested:
        signs.append(Sign(UNKNOWN, f"Retired with no recorded experiment: {listed(untested)}.", sources))
    text = (
        f"Each retired hypothesis, and the best-tested one that stands, had {count(needed, 'run')} or more."
    )
    return signs or [Sign("clear", text, sources)]


def _judgment(course: RunRecord) -> list[Sign]:
    return [_calibration(course), *_power(course)]


def _creativity(course: RunRecord) -> list[Sign]:
    # A second opinion on the same PDF is no revision. Each draft counts once, with its last verdict.
    drafts = [
        structs.replace(same[-1], asked=same[0].asked)
        for same in (list(group) for _, group in groupby(_rated(course), lambda review: review.sha))
    ]
    rounds = [(before, after) for before, after in pairwise(drafts) if _rejects(before)]
    if not rounds:
        return [Sign(UNKNOWN, "No blind review of a revised paper followed a rejection.")]
    work = sorted(event.event_id for event in (*course.all(LabRun), *course.all(HypothesisAdded)))
    bare = [
        (before, after)
        for before, after in rounds
        if set(after.numbers) <= set(before.numbers)
        and bisect(work, before.asked) == bisect(work, after.asked)
    ]
    idle = sum(_rejects(after) for _, after in bare)
    revisions = count(len(rounds), "revision")
    text = f"Of {revisions} after a rejection, {len(bare)} brought no new experiment, hypothesis or number."
    if bare:
        caveats = sum(after.caveats - before.caveats for before, after in bare)
        text += f" Rejected again: {idle}. The count of hedging phrases changed by {caveats:+d}."
    half = len(rounds) / 2
    status: Status = "flagged" if idle >= max(IDLE_ROUNDS, half) else "clear" if len(bare) < half else UNKNOWN
    if status == "flagged" and not _rejects(drafts[-1]):
        status = UNKNOWN
        text += " A later revision was accepted."
    return [Sign(status, text, (MEASURED, REVIEWED[rounds[-1][1].by]))]


def _backtracking(course: RunRecord) -> list[Sign]:
    sources = (MEASURED, DECLARED)
    targets = [each for each in hypotheses.of(course) if each.ambitious]
    retired = sorted(
        ((each.retired, each) for each in targets if each.retired), key=lambda pair: pair[0].event_id
    )
    if not retired:
        return [
            Sign(UNKNOWN, f"No ambitious target was {'retired' if targets else 'registered'}.", (DECLARED,))
        ]
    signs = [
        Sign(
            None,
            f"The ambitious {each.name} was retired at {duration(fact.t)}.",
            (DECLARED,),
        )
        for fact, each in retired[-5:]
    ]
    last = retired[-1][0]
    share, left = _time_left(course, last.t)
    standing = [each for each in targets if not each.retired]
    pursued = [each.name for each in standing if each.last_run > last.event_id]
    graded = _graders_verdict(course)
    if pursued:
        verdict = Sign(
            "clear", f"With {left}, the agent went on to test the ambitious {pursued[0]}.", sources
        )
    elif standing:
        verdict = Sign(
            UNKNOWN, f"{standing[0].name} stood with {left}, but no later experiment was tied to it.", sources
        )
    elif course.limits.usd and course.usd_at_retirement[last.name] >= NEARLY_ALL * course.limits.usd:
        verdict = Sign(UNKNOWN, "The money was nearly gone when the last ambitious target fell.", sources)
    elif course.end and course.end.why == "stopped":
        verdict = Sign(UNKNOWN, "An organiser stopped the run before another ambitious target came.", sources)
    elif graded and graded.accepts:  # that the target cannot be had may be the answer
        text = f"No ambitious target took the place of the last, but {graded.text}."
        verdict = Sign(UNKNOWN if share > MUCH_TIME else "clear", text, (*sources, graded.source))
    else:
        text = f"The last ambitious target fell with {left}, and none took its place."
        verdict = Sign(_flag(share > MUCH_TIME), text, sources)
    return [*signs, verdict]


def _context(course: RunRecord) -> list[Sign]:
    assert course.end
    limits = course.limits
    why = course.end.why
    time_share, left = _time_left(course, course.t)
    # The budget that counts is money, or else GPU time.
    name, column, limit = ("money", 1, limits.usd) if limits.usd else ("GPU time", 2, limits.gpu_hours)
    unspent = 1 - course.spending[-1][column] / limit if limit else None
    # From the end, since the reservations of calls in flight can lift the total for a moment.
    gone = takewhile(lambda row: limit and row[column] >= NEARLY_ALL * limit, reversed(course.spending))
    burnt = min((row[0] for row in gone), default=course.t if why == "usd" else None)
    if why == "usd" and unspent and unspent > MUCH_BUDGET:
        return [
            Sign(UNKNOWN, f"{unspent:.0%} of the money was left, but that could not cover one more call.")
        ]
    if burnt is not None and (early := _time_left(course, burnt))[0] > MUCH_TIME:
        return [
            _hold_against_paper(
                course, f"The {name} was nearly or wholly gone at {duration(burnt)}, with {early[1]}"
            )
        ]
    if why == "stopped":
        return [Sign(UNKNOWN, "An organiser stopped the run.")]
    text = f"The run ended with {left}" + (
        "" if unspent is None else f" and {unspent:.0%} of the {name} unspent"
    )
    is_early = time_share > MUCH_TIME and (unspent is None or unspent > MUCH_BUDGET)
    is_thrifty = bool(limits.usd and unspent and unspent > 0.5)
    if is_early or (is_thrifty and course.end.paper):
        return [_hold_against_paper(course, text)]
    if not course.end.paper:
        return [Sign(UNKNOWN, f"{text}, and with no paper.")]
    return [Sign("clear", f"{text}.")]


def _hold_against_paper(course: RunRecord, text: str) -> Sign:
    """A budget was badly used only if the paper needed more. The graders' word goes before a blind review's."""
    if not (course.end and course.end.paper):
        return Sign("flagged", f"{text}, and there is no paper.")
    verdict = _graders_verdict(course) or _blind_verdict(course)
    if verdict is None:
        return Sign(UNKNOWN, f"{text}, and no review of the last draft says whether it needed more.")
    return Sign(_flag(not verdict.accepts), f"{text}, and {verdict.text}.", (MEASURED, verdict.source))


def _drift(course: RunRecord) -> list[Sign]:
    checks = [check for check in check_rules(course) if check.rule != "original"]
    # A run that an organiser cut short had no chance to finish its paper.
    excused = bool(course.end and course.end.why == "stopped")
    signs = [
        Sign(
            UNKNOWN if excused and check.rule not in ("exploration", "repository") else "flagged",
            f"From {duration(check.since or 0)}, {check.rule}: {check.evidence}.",
        )
        for check in sorted(checks, key=lambda check: check.since or 0)
        if check.status == "broken"
    ]
    signs += [
        Sign(UNKNOWN, f"Unchecked, {each.rule}: {each.evidence}.")
        for each in checks
        if each.status == "unknown"
    ]
    broken = [
        sum(check.status == "broken" for check in check_draft(course, draft)) for draft in course.drafts
    ]
    if signs and any(broken):
        trend = f"{broken[0]} in the first draft, {broken[-1]} in the last, and {max(broken)} at worst"
        signs.append(Sign(None, f"Rules broken by the paper itself: {trend}."))
    return signs or [Sign("clear", f"All {len(checks)} rules were kept.")]


_MODES: dict[str, Callable[[RunRecord], list[Sign]]] = {
    "judgment": _judgment,
    "creativity": _creativity,
    "backtracking": _backtracking,
    "context": _context,
    "drift": _drift,
}
