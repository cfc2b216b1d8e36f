"""Pure statistics: no clock, no files, and random draws only from a fixed seed."""

from assay.stats.bootstrap import Sample, block_bootstrap, block_length, paired_bootstrap
from assay.stats.robust import Belief, Interval, believe, paired_gap
from assay.stats.selection import chance_per_look, chance_per_path
from assay.stats.sharpe import (
    T_HURDLE,
    deflated_sharpe,
    expected_maximum,
    sharpe_ratio,
    sharpe_t,
    skew_and_kurtosis,
)
from assay.stats.skewed import lowest_mean, unseen_rate
from assay.stats.student import Estimate, grain, mean_of, t_hurdle

__all__ = [
    "T_HURDLE",
    "Belief",
    "Estimate",
    "Interval",
    "Sample",
    "believe",
    "block_bootstrap",
    "block_length",
    "chance_per_look",
    "chance_per_path",
    "deflated_sharpe",
    "expected_maximum",
    "grain",
    "lowest_mean",
    "mean_of",
    "paired_bootstrap",
    "paired_gap",
    "sharpe_ratio",
    "sharpe_t",
    "skew_and_kurtosis",
    "t_hurdle",
    "unseen_rate",
]
