"""Which column of a results table the loop improved.

Forks rename the metric and put ids, settings and costs around it. The names narrow the choice, the keeps and
discards check it, and where two columns would do equally well the user has to say.

The metric is the only column of numbers that is no id, counter or difference. Of several, it is one named
`val_bpb`, `metric`, `score` or the like, unless another explains the keeps and discards far better. The
direction is as a comment or a `direction` column states, or else goes by the metric's name and the way that
keeps and discards went; a few decisions against the name settle nothing.
"""

import re
from collections.abc import Callable

from assay.errors import BadInput
from assay.integrations.recheck.direction import CLEAR_LEAD, Votes
from assay.text.tables import MISSING, Table, TableRecord, column_name
from assay.text.words import listed

COMMIT = re.compile(r"(?:.*_)?(?:commit|hash|sha)(?:_.*)?")
COUNTER = re.compile(r"(?:iter|iteration|run|exp|experiment|trial|try|attempt|round|gen|generation|cycle)")
_LABEL = re.compile(
    rf"{COMMIT.pattern}|{COUNTER.pattern}(?:_n|_no|_num|_number)?|(?:.*_)?(?:id|idx|index|seed|date|timestamp|ts)"
    r"|n|no|num|number|step|version|unnamed.*|guard.*|.*_at"
    # What is worked out from the metric follows the keeps as well as the metric does.
    r"|(?:.*_)?(?:delta|diff|change|improvement|prev|previous|parent|before|so_far)(?:_.*)?|gain|best|baseline.*"
)
_USUAL = re.compile(
    r"val_bpb|(?:(?:primary|main|combined|composite|overall|final|total)_)?(?:metric|score)(?:_value|_after)?"
    r"|fitness|objective|value"
)
_SIDE = re.compile(
    r"(?:.*_)?(?:memory|mem|v?ram|rss|gb|mb|params|steps|epochs|elapsed|wall|duration|time|seconds|minutes"
    r"|usd|cost|mfu|size|lr|depth|std|stderr|loc)(?:_.*)?|(?:n|num)_.*|tokens"
)
_NUMERIC = re.compile(
    r"[~\u2248'$]?[-+\u2212]?[.,]?\d[\d.,' _\u2019\u00a0\u202f]*(?:e[-+]?\d+)?[^\d]{0,12}", re.I
)


def choose_metric(
    table: Table,
    records: list[TableRecord],
    kept: list[TableRecord],
    given: str | None,
    votes_of: Callable[[str], Votes],
) -> tuple[str, str]:
    """The column, and a clause that says why. `records` are the tries that did not crash."""
    numeric = [name for name in table.columns if _holds_numbers(name, records) or _holds_numbers(name, kept)]
    if given:
        if column_name(given) not in numeric:
            raise BadInput(f"{table.path}: no column of numbers is named `{given}`; {_offer(numeric)}")
        return column_name(given), "as --metric says"
    for name in table.columns:
        if _USUAL.fullmatch(name) and name not in numeric and records[0].cells[name][:1].isdigit():
            raise BadInput(
                f"{table.path}, line {records[0].line}: `{name}` is {records[0].cells[name][:60]!r}; "
                f"write plain numbers in this column, or {_offer(numeric)}"
            )
    names = [name for name in numeric if not _is_label(name, table, records)]
    if not names:
        raise BadInput(f"{table.path}: no column seems to hold a score; {_offer(numeric)}")
    if len(names) == 1:
        return names[0], "the only column of scores"
    votes = {name: votes_of(name) for name in names}
    choice = _by_name(names, votes) or _by_decisions(names, votes)
    if choice:
        name, why = choice
        others = listed([f"`{other}`" for other in names if other != name])
        return name, f"{why} (--metric can name {others} instead)"
    names.sort(key=lambda name: -votes[name].lead)
    raise BadInput(f"{table.path}: the log does not settle which column is the metric; {_offer(names)}")


def _by_name(names: list[str], votes: dict[str, Votes]) -> tuple[str, str] | None:
    """A usual name holds unless another column explains the decisions far better."""
    usual = [name for name in names if _USUAL.fullmatch(name)]
    usual = [name for name in usual if name in ("val_bpb", "metric")] or usual
    if len(usual) == 1:
        own = votes[usual[0]].lead
        if all(other.lead < max(2 * own, own + CLEAR_LEAD) for other in votes.values()):
            return usual[0], "by its name"
    return None


def _by_decisions(names: list[str], votes: dict[str, Votes]) -> tuple[str, str] | None:
    """The first column needs only to explain them best. A later one needs a clear lead."""
    main = [name for name in names if not _SIDE.fullmatch(name)]
    best = max([*main[:1], *names], key=lambda name: votes[name].lead)
    rivals = [name for name in names if name != best]
    margin = votes[best].lead - max(votes[name].lead for name in rivals)
    if main == [best] == names[:1]:
        return best, "the first column of scores, with only costs and settings beside it"
    is_expected = best == names[0] or main == [best]
    is_overruling = any(_USUAL.fullmatch(name) for name in rivals)
    if votes[best].is_steady and not is_overruling and margin >= (1 if is_expected else CLEAR_LEAD):
        return best, "the column that best explains the keeps and discards"
    return None


def _holds_numbers(name: str, records: list[TableRecord]) -> bool:
    """Units count too, so that a metric that cannot be read is refused, and not passed over for another."""
    cells = [record.cells[name] for record in records if record.cells[name].lower() not in MISSING]
    if not cells:
        return name in ("val_bpb", "metric")
    return 2 * sum(bool(_NUMERIC.fullmatch(cell[:100])) for cell in cells) >= len(cells)


def _is_label(name: str, table: Table, records: list[TableRecord]) -> bool:
    if _USUAL.fullmatch(name):
        return False
    if _LABEL.fullmatch(name) or (name.startswith("best_") and name.removeprefix("best_") in table.columns):
        return True
    cells = [record.cells[name] for record in records]
    if (
        name != table.columns[0]
        or len(cells) < 2
        or not all(re.fullmatch(r"\d{1,18}", cell) for cell in cells)
    ):
        return False
    numbers = [int(cell) for cell in cells]
    return numbers == sorted(set(numbers))


def _offer(names: list[str]) -> str:
    if not names:
        return "add one named `metric`"
    return f"give --metric with one of {listed([f'`{name}`' for name in names], 20)}"
