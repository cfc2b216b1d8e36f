"""Reviewing the log of another improvement loop: which of its keeps lie inside the noise.

The fields of `--json`:

- `keeps`, `within_noise`, `losses`: Counts over all segments. The last two count the keeps whose noise is
  known, and are null if there is none.
- `noise`, `noise_method`: The noise, and a sentence on where it came from.
- `metric`, `direction`, `format`: What was read. Metric, direction and noise are the last segment's.
- `notes`: Which metric and direction were taken and why, what was left out, and the noise of any earlier
  metric or run.
- `details`: For each keep: `commit`, `previous_commit`, `description`, `value`, `gain` (positive when
  better), `within_noise`, `segment`, `metric`, `noise`.

The noise of each metric, and of each run in a folder, is estimated apart, while `--noise` applies to every
segment.
"""

from assay.integrations.recheck.keeps import LoggedKeep, LogReview, review
from assay.integrations.recheck.logs import read_log
from assay.integrations.recheck.rows import Direction, Log, Row

__all__ = ["Direction", "Log", "LogReview", "LoggedKeep", "Row", "read_log", "review"]
