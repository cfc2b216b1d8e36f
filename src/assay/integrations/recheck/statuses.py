"""The words with which a loop, or its agent, says what became of a try."""

from functools import lru_cache

from assay.integrations.recheck.rows import Status
from assay.text.tables import column_name

_SPELLINGS: dict[Status, str] = {
    "start": "baseline start rebaseline re_baseline new_baseline base initial init",
    "keep": "keep kept keep_reworked accept accepted improved improvement adopt adopted promote promoted "
    "merged best new_best",
    "discard": "discard discarded revert reverted reject rejected drop dropped rollback rolled_back worse "
    "regress regressed regression no_improvement no_gain no_change not_kept killed",
    "crash": "crash crashed timeout timed_out oom error fail failed failure invalid checks_failed "
    "check_failed guard_failed guard_fail metric_error hook_blocked no_op noop skip skipped",
}
_STATUSES = {word: status for status, words in _SPELLINGS.items() for word in words.split()}
_ANSWERS: dict[str, Status] = {
    **dict.fromkeys(["1", "true", "yes", "y"], "keep"),
    **dict.fromkeys(["0", "false", "no", "n"], "discard"),
}

# Columns that answer yes or no, and all the names that a column of statuses goes by, in the order tried.
QUESTIONS = ("kept", "keep", "accepted")
COLUMNS = ("status", "decision", "kept", "accepted", "verdict", "outcome", "result", "keep")


@lru_cache(maxsize=1024)
def is_plain(text: str) -> bool:
    """Whether reading it takes no judgement."""
    return column_name(text[:200]) in _STATUSES.keys() | _ANSWERS.keys()


@lru_cache(maxsize=1024)
def read_status(text: str, column: str = "status") -> Status | None:
    """A known spelling, or one with a remark after it: `keep (simpler)`, but not `keep, later reverted`."""
    spelling = column_name(text[:200])
    if column in QUESTIONS and spelling in _ANSWERS:
        return _ANSWERS[spelling]
    if spelling in _STATUSES:
        return _STATUSES[spelling]
    first, *rest = (_STATUSES.get(word) for word in spelling.split("_"))
    if first in ("start", "keep") and ("discard" in rest or "crash" in rest):
        return None
    if first == "discard" and "crash" in rest:
        return "crash"
    if first == "keep" and spelling.endswith(("keep_baseline", "as_baseline", "new_baseline")):
        return "start"
    return first
