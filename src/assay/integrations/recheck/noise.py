"""Estimating a log's noise: the standard deviation of the difference between two runs of one version.

Without `--noise`, the first of these that applies is used:

1. Three or more repeats (or two that agree exactly): tries that changed only the seed or ran a version again.
   They are told by their description or, where the log holds the code, by the code.
2. Fifteen or more near-ties: tries that scored within three noises of their parent. The estimate comes from
   the median gap between successive tries from one parent, which leaves out the parent's own luck.
3. One or two repeats, with a warning.

Failing these, the noise is null. Near-ties cannot tell small real effects from noise, so they give an upper
figure: a scorer with no noise at all gets one too.
"""

import itertools
import math
import re
import statistics
from collections import defaultdict
from dataclasses import dataclass

from assay.integrations.recheck.rows import Row, difference, steps

ENOUGH_REPEATS = 3
ENOUGH_NEAR_TIES = 15

_NEAR = 3  # a near-tie is within this many noises of its parent
_MEDIAN_OF_ABS = statistics.NormalDist().inv_cdf(0.75)
_AGAIN = re.compile(
    r"\b(?:re-?run|repeat|re-?measure|re-?test|replicate|no[- ]?op|no changes?|noise check)\b"
)
_SEED = re.compile(r"(?<![a-z])(?:(?:re)?seed|random[_ ]state)(?![a-z])")
_ASIDES = re.compile(r"\([^()]*\)")
# A description made of these alone names no change but the seed.
_FILLER = re.compile(
    r"(?:a|an|the|of|to|from|for|with|and|only|just|again|same|new|other|another|different|random|rng|manual|torch"
    r"|chang(?:e|ed|ing)|set|try|use|switch|bump|baseline|best|current|code|config|run|check|confirm|verify"
    r"|measure|estimate|noise|variance|floor)"
)


@dataclass(frozen=True)
class NoiseEstimate:
    noise: float | None
    method: str  # a plain sentence


def estimate_noise(rows: list[Row]) -> NoiseEstimate:
    """From repeats where there are enough, else from near-ties, else from what few repeats there are."""
    repeats, spread = _repeats(rows)
    counted = (
        f"{repeats} {'try' if repeats == 1 else 'tries'} that ran a version again or changed only its seed"
    )
    if repeats >= ENOUGH_REPEATS or (repeats > 1 and not spread):
        agree = "" if spread else " They agree exactly, though another seed or finer rounding may show noise."
        return NoiseEstimate(spread, f"The spread of {counted}.{agree}")
    ties, width = _near_ties(rows)
    if ties >= ENOUGH_NEAR_TIES and width:
        aside = f" The log has only {counted}, giving {spread:.3g}." if repeats else ""
        return NoiseEstimate(
            width,
            f"The spread of {ties} near-ties: tries from one parent that scored close to it. "
            "Small real effects count as noise here, so read it as an upper figure; "
            f"a few runs of one version on other seeds would settle it.{aside}",
        )
    if spread:
        return NoiseEstimate(
            spread, f"The spread of only {counted}, so it may be off by a factor of three or more."
        )
    cause = (
        "its near-ties mostly score exactly the same, as with rounded scores or no noise"
        if ties >= ENOUGH_NEAR_TIES
        else f"it has too few near-ties ({ties}; {ENOUGH_NEAR_TIES} are needed)"
    )
    return NoiseEstimate(
        None,
        f"The log cannot tell: no repeat or change of seed in it moved the score, and {cause}. "
        "Run one version on a few seeds, and give --noise.",
    )


def _is_repeat(description: str) -> bool:
    said = _ASIDES.sub(" ", description.lower())
    rest, marks = _AGAIN.subn(" ", said)
    rest, seeds = _SEED.subn(" ", rest)
    return marks + seeds > 0 and all(map(_FILLER.fullmatch, re.findall(r"[^\W\d_]+", rest)))


def _repeats(rows: list[Row]) -> tuple[int, float]:
    """How many runs repeat a version, and their pooled spread.

    A shared commit alone proves no repeat: some loops log a discard under the commit that it began from.
    """
    versions: dict[int, object] = {}
    runs: dict[object, list[Row]] = defaultdict(list)
    bests = {id(step.row): step.best for step in steps(rows)}
    for row in rows:
        best = bests.get(id(row))
        version: object = (row.segment, row.digest or id(row))
        if best and not row.digest:
            names_best = (
                row.commit == best.commit and len(row.commit) > 3 and row.description == best.description
            )
            if _is_repeat(row.description) or (names_best and row.description):
                version = versions[id(best)]
        versions[id(row)] = version
        if row.value is not None:
            runs[version].append(row)
    count = 0
    squares = 0.0
    freedom = 0
    for group in runs.values():
        count += len(group) - 1
        # A kept score was picked for being lucky, so leave it out where two others remain.
        fair = group[1:] if len(group) > 2 and group[0].status == "keep" else group
        values = [row.value for row in fair if row.value is not None]
        if len(values) > 1:
            squares += statistics.variance(values) * (len(values) - 1)
            freedom += len(values) - 1
    return count, math.sqrt(2 * squares / freedom) if freedom else 0.0


def _near_ties(rows: list[Row]) -> tuple[int, float]:
    """How many tries scored near their parent, and how far each is from the one before it.

    Siblings are compared with each other, since the parent's own score holds the luck for which it was kept.
    The band of near-ties starts wide and narrows to its own spread, which sheds the tries with real effects.
    """
    scores = {row.commit: row.value for row in rows if row.digest}
    families: dict[object, list[float]] = defaultdict(list)
    for step in steps(rows):
        if not step.row.parent:
            families[id(step.best)].append(step.change)
        elif (parent := scores.get(step.row.parent)) is not None and step.row.value is not None:
            families[step.row.parent].append(difference(step.row.value, parent))
    ties = 0
    width = math.inf
    for _ in range(30):
        near = [[change for change in family if abs(change) <= _NEAR * width] for family in families.values()]
        gaps = [abs(one - other) for family in near for one, other in itertools.pairwise(family)]
        ties = sum(len(family) for family in near if len(family) > 1)
        narrower = statistics.median(gaps) / _MEDIAN_OF_ABS if gaps else 0.0
        if not 0 < narrower < width:
            return ties, narrower
        width = narrower
    return ties, width
