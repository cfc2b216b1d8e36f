"""What a greedy loop would have reported, and how much of a Sharpe ratio the number of tries explains."""

import math
import statistics
from typing import Any

from assay.loop.record.events import ScorerRun
from assay.loop.record.journal import Journal
from assay.loop.record.replay import sample_of
from assay.stats import T_HURDLE, deflated_sharpe, sharpe_t, skew_and_kurtosis


def highest_passed_over(journal: Journal) -> dict[str, Any] | None:
    """The try that scored highest, if it is not the best: what a greedy loop would have reported."""
    history = journal.history
    scores = {
        tried: history.sign * score for tried in history.scores if (score := history.score(tried)) is not None
    }
    top = max(scores, key=scores.__getitem__, default=history.best)
    run = journal.ledger.newest(ScorerRun, number=top, purpose="search", status="ok")
    if not run or scores[top] <= scores.get(history.best, -math.inf):
        return None
    return {"try": top, "score": history.score(top), "sharpe": sharpe_of(journal, run)}


def sharpe_of(journal: Journal, run: ScorerRun) -> dict[str, Any] | None:
    """A run's Sharpe ratio against what the luckiest of this many tries would show."""
    history = journal.history
    sample = sample_of(journal.ledger, run)
    if sample is None or sample.kind != "returns" or history.sign < 0:
        return None
    trials = [score for tried in history.scores if (score := history.score(tried)) is not None]
    skew, kurtosis = skew_and_kurtosis(sample.values)
    deflated = deflated_sharpe(
        sample.statistic(),
        trials=sum(bool(tried.metrics) for tried in history.tries.values()),
        variance=statistics.variance(trials) if len(trials) > 1 else 0.0,
        length=len(sample.values),
        periods=sample.periods,
        skew=skew,
        kurtosis=kurtosis,
    )
    t = sharpe_t(sample.values)
    return {"ratio": sample.statistic(), "deflated": deflated, "t": t, "clears_hurdle": t > T_HURDLE}
