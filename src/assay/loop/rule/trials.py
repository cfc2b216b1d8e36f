"""Trials: a nominee against the best, on fresh pairs of runs, while the search goes on.

A pair is run by one worker, one run straight after the other, and pairs take turns in who goes first. So
neither a luckier first score, nor a faster worker, nor a machine that has grown quieter counts as evidence.

With several workers, a try's first score may come from a faster worker or a quieter moment. In a population
it was picked from many. So there it is no evidence, and once noise is seen, a search's checks give way to a
trial of a nominee: the lead, or the population's worthiest member. A run that has had several workers or a
population stays with trials until its scorer changes.

A keep needs `min_gain` and one of two t-tests: by the pooled noise or the gaps' own scatter, whichever is
larger, or by the gaps alone at half the level.

The levels before the end are divided by one more for each 100 tries without a keep.
"""

import math
from typing import NamedTuple

from assay.loop.rule.evidence import Gaps, holds_over_items
from assay.loop.rule.facts import Flight, Move, Nominee, Pair, Trial
from assay.loop.rule.gain import over_seeds
from assay.loop.rule.standing import SearchState
from assay.loop.rule.version import Version
from assay.stats import t_hurdle

LOOKS = (2, 4, 8)  # the numbers of pairs at which a trial is judged
LEAST_RUNS = 2 * LOOKS[0]
MOST_EARLY = 4  # pairs, before the end
FIRST, LATER = (0.005, 0.04), (0.02, 0.08)  # one-sided levels, before the end and at it
PROMISING = 1.0  # the z of a nominee that is worth a trial
SOON, IN_TIME, OVERDUE = 8, 24, 40  # tries between trials: with runs to spare, without, and for any nominee
LAST_TRIALS = 2  # that may be lost at the end


class Outlook(NamedTuple):
    flight: Flight
    seed: int  # a fresh one
    room: float  # runs, less the confirmation's
    slack: float  # the same, less the last trial's
    ending: bool
    spare: bool  # runs are no rivals of tries
    idle: bool = False  # no try can be made just now


def try_out(
    now: SearchState, nominee: Nominee | None, min_gain: float, ahead: Outlook
) -> Pair | Move | Trial | None:
    version = now.on_trial
    if version is None:
        if nominee and _due(now, nominee, ahead):
            return Trial(nominee.number, "open", nominee.steps)
        return None
    begun = len(now.pairs) + ahead.flight.pairs
    pair = None
    if ahead.room >= 2 and not version.failures:
        numbers = version.number, now.best.number
        pair = Pair(numbers if begun % 2 else numbers[::-1], ahead.seed)
    if pair and begun not in LOOKS:
        return pair
    if ahead.flight.pairs:
        return None

    gaps = _gaps(now, version)
    final = ahead.ending and (nominee is None or nominee.number == version.number)
    final |= ahead.ending and ahead.room < LEAST_RUNS  # there is no room for another's
    last = final and not ahead.flight.tries and (not pair or begun == LOOKS[-1])
    if not version.failures and gaps.mean >= min_gain and _holds(now, version, gaps, last):
        lead = version if now.lead is now.best else now.lead
        return Move(lead.number, version.number, "clear of the noise, on fresh pairs of runs")
    if version.failures or last or gaps.mean <= 0:
        return Trial(version.number, "lost")
    if final:
        return None if ahead.flight.tries else pair
    more = ahead.spare and not ahead.ending and begun < MOST_EARLY and ahead.slack >= 2 * begun
    return pair if more else Trial(version.number, "undecided")


def _due(now: SearchState, nominee: Nominee, ahead: Outlook) -> bool:
    if nominee.number in now.lost or ahead.flight.pairs:
        return False
    if ahead.ending:
        return not ahead.flight.tries and ahead.room >= LEAST_RUNS and len(now.lost) < LAST_TRIALS
    if ahead.idle and now.since_trial and ahead.slack >= LEAST_RUNS:
        return True
    promising = nominee.gap > PROMISING * now.noise.sd * math.sqrt(2)
    wait = (SOON if ahead.spare else IN_TIME) if promising else OVERDUE
    # The last trial would follow close behind, and take in what this one finds.
    return now.since_trial >= wait and ahead.slack >= (LEAST_RUNS if ahead.spare else IN_TIME / 2)


def _gaps(now: SearchState, version: Version) -> Gaps:
    both = [(scores.get(now.best.number), scores.get(version.number)) for scores in now.pairs.values()]
    return Gaps.of(both, now.noise)


def _holds(now: SearchState, version: Version, gaps: Gaps, last: bool) -> bool:
    """By the noise of all recent repeats, unless these gaps scatter more; or by these gaps alone."""
    if len(gaps.pairs) < LOOKS[0]:
        return False
    early, late = FIRST if now.best is now.start else LATER
    chance = late if last else early / (1 + now.dry // 100)
    own = over_seeds(gaps.pairs, now.noise.sd)
    noisier = own.error * math.sqrt(len(gaps.pairs) / 2) > now.noise.sd
    error = own.error if noisier else now.noise.sd * math.sqrt(2 / len(gaps.pairs))
    clear = gaps.mean > error * t_hurdle(now.noise.df, chance) or own.value > own.margin(chance / 2)
    return clear and holds_over_items(now, version, last=last)
