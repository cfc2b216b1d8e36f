"""What the words around a number say that it is. They can keep a run from being flagged, and never clear one."""

import math
import re

NEAR, ADJACENT = 30, 12  # characters between a word and its number

_RESULT = re.compile(
    r"(?i)\u00b1|\+/-|\b(?:accura\w+|errors?|loss(?:es)?|scores?|auc|auroc|f1|bleu|perplexity|recall|precision"
    r"|rewards?|r?mse|success\w*|correct\w*|solv\w+|achiev\w+|reach\w*|attain\w*|obtain\w*|yield\w*|measured"
    r"|observed?|found|detect(?:s|ed)|wins?|speed-?ups?)\b"
)
_COMPARISON = re.compile(
    r"(?i)\b(?:than|better|worse|lower|higher|faster|slower|improv\w+|outperform\w*|beats?|reduc\w+|(?:in|de)creas\w+"
    r"|gains?|gaps?|differ\w+|ratio|relative|factor|times|falls?|fell|rises?|rose|below|above)\b"
)
_SETTING = re.compile(
    r"(?i)\b(?:(?:learning|dropout|sampling|noise|mutation) rates?|step size|dropout|decay|momentum|temperature"
    r"|thresholds?|tolerance|constants?|coefficients?|(?:hyper-?)?parameters?|levels?|noise|fraction|probability"
    r"|alpha|beta|gamma|lambda|epsilon|sigma|splits?|budget|set(?: to)?|fix(?:ed)?|us(?:e|ed|es|ing)|cho(?:o?se|sen)"
    r"|h[eo]lds? out|drawn?|cuts?|trim\w*|mask\w*|prun\w+|corrupt\w*|contaminat\w+|outliers|points|labels)\b"
    r"|[\u03b1-\u03c9]\d? ?="
)


def is_setting(written: str, before: str, after: str) -> bool:
    """`before` and `after` are the rest of its sentence. People choose round numbers, and measure long ones."""
    to_setting = _distance(_SETTING, before, after)
    to_result = min(_distance(_RESULT, before, after), _distance(_COMPARISON, before, after))
    if _is_round(written):
        return to_setting < to_result or to_result > NEAR
    return _distance(_SETTING, before, "") <= ADJACENT and to_setting < to_result


def compares(sentence: str) -> bool:
    return bool(_COMPARISON.search(sentence))


def _is_round(written: str) -> bool:
    return bool(re.fullmatch(r"\d{1,2}5?|9+", written.replace(".", "").lstrip("0")))


def _distance(words: re.Pattern[str], before: str, after: str) -> float:
    distances = [len(before) - word.end() for word in words.finditer(before)]
    distances += [word.start() for word in words.finditer(after)]
    return min(distances, default=math.inf)
