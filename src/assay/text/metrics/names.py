"""What a metric's name says about which way is better."""

import re
from typing import Literal

from assay.text.tables import column_name

_LOWER = re.compile(
    r"\b(?:loss|bpb|bpc|ppl|perplexity|nll|err|errors?|r?mse|mae|mape|wer|cer|fid|latency|runtime|time"
    r"|duration|seconds|[mnuμ]s|cycles|cost|failures|failing|allocs|allocations|regret)\b"
)
_HIGHER = re.compile(
    r"\b(?:acc|accuracy|f1|auc|auroc|precision|recall|bleu|rouge|iou|miou|psnr|ssim|r2|reward|sharpe|elo"
    r"|throughput|speedup|fps|qps|tps|[gt]flops|coverage|passed|(?:per|tok|tokens|ops) (?:s|sec|second))\b"
)
_TURNED = re.compile(r"\b(?:neg|negative|inv|inverse|reduction|drop|saved)\b")


def direction_by_name(metric: str) -> Literal["max", "min"] | None:
    words = column_name(metric).replace("_", " ")
    is_lower = bool(_LOWER.search(words))
    is_higher = bool(_HIGHER.search(words))
    if is_lower == is_higher or _TURNED.search(words):
        return None
    return "min" if is_lower else "max"
