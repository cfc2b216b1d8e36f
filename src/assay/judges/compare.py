"""Which of two documents is better, asked in both orders so that position cannot decide.

A round asks one judge twice, with A first and with B first. It counts only if both answers came. The fields
of `--json`:

- `a`, `b`: Rounds in which that document won in both orders.
- `first`, `second`: Rounds in which that position won both times.
- `position_bias`: (`first` - `second`) / `n`, from -1 to 1.
- `preferred`: `a` or `b` if every judge was heard and the picks pass a two-sided sign test at 5%, which takes
  at least three rounds; else null.
"""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from assay.judges.asking import Ask, check_all
from assay.judges.notes import note
from assay.judges.panel import Panel
from assay.judges.panel_use import PanelUse, Report
from assay.judges.prompts import Choice
from assay.judges.question import Reply
from assay.stats.agreement import flip_rate, sign_test

if TYPE_CHECKING:
    from assay.judges.judge import Judge

CHANCE = 0.05
Round = tuple[str | None, str | None]  # the pick, "a" or "b", with a shown first and with b shown first


def both_orders(panel: Panel, judge: "Judge", a: str, b: str, task: str = "") -> list[Ask[Choice]]:
    setting = {"task": task} if task else {}
    return [
        Ask(judge, panel.choice, panel.exhibits(**setting, first=x, second=y)) for x, y in ((a, b), (b, a))
    ]


def rounds_of(replies: Sequence[Reply[Choice]]) -> list[Round]:
    """From the replies to any number of `both_orders`."""
    picks = [
        ("ab", "ba")[at % 2][reply.answer.better == "second"] if reply.answer else None
        for at, reply in enumerate(replies)
    ]
    return list(zip(picks[::2], picks[1::2], strict=True))


def by_position(rounds: Sequence[Round]) -> Report:
    """Only rounds with both answers count, since a lone one would carry the bias of its order.

    `position_bias` runs from -1, always the one shown second, to 1, always the one shown first.
    """
    tally = Counter(each for each in rounds if all(each))
    first = tally["a", "b"]
    second = tally["b", "a"]
    n = tally.total()
    return {
        "n": n,
        "a": tally["a", "a"],
        "b": tally["b", "b"],
        "first": first,
        "second": second,
        "position_bias": (first - second) / n if n else None,
    }


def compare(panel_use: PanelUse, a: str, b: str) -> Report:
    panel = panel_use.panel
    repeats = panel_use.panel.spec.repeats
    pairs = [both_orders(panel, judge, a, b) for judge in panel_use.judges]
    check_all(pair[0] for pair in pairs)
    replies = panel_use.ask([ask for pair in pairs for ask in pair * repeats])
    judges = []
    for at, judge in enumerate(panel_use.judges):
        own = replies[2 * repeats * at : 2 * repeats * (at + 1)]
        rounds = rounds_of(own)
        judges.append(
            note(judge.spec, panel.choice, "comparisons", panel_use.state, panel.spec.writer)
            | by_position(rounds)
            | {"flip_rate": flip_rate([list(filter(None, order)) for order in zip(*rounds, strict=True)])}
            | {"failures": [reply.failure for reply in own if reply.failure]}
        )
    total = by_position(rounds_of(replies))
    report = {"preferred": _preferred(total, judges), **total, "repeats": repeats, "judges": judges}
    return panel_use.record("judge comparison", report, {"a": a, "b": b})


def _preferred(total: Report, judges: Sequence[Report]) -> str | None:
    """Nothing, unless every judge was heard and the picks lean further than a coin's would."""
    split = total["first"] + total["second"]
    clear = sign_test(2 * total["a"] + split, 2 * total["b"] + split) <= CHANCE
    if clear and all(judge["n"] for judge in judges):
        return "a" if total["a"] > total["b"] else "b"
    return None
