"""Measuring a judge against labels.

With a column `predicted`, those predictions are read, and stored for the judge's verdicts only with `--judge
NAME`. With `text` or `file`, the judge rates each. With `a` and `b`, or `file_a` and `file_b`, and perhaps
`task`, it compares them in both orders. Paths start from the labels' folder, and LLMBar's `dataset.json` is
read as it is.

- `n`, `accuracy`, `kappa` and the macro averages `f1`, `precision` and `recall` are given overall and under
  `categories`.
- An empty prediction, or one such as `n/a` or `#REF!`, is `failed` and left out, as in PaperBench's
  JudgeEval.
- Case and a number's spelling do not matter, and `TRUE` is `1`. A file may hold 200,000 rows, 30 labels and
  100 categories.
- `intervals` are 95%, from a Bayesian bootstrap over items. Rows that share an item count as one item, as do
  a pair's two orders.

The latest calibration is kept under a fingerprint of model, effort, prompt and rubric, and goes with every
answer under that fingerprint. One made on pairs therefore never vouches for scores. A run that was cut short
is not kept as one. The fingerprint knows a model by its name alone: calibrate again if other weights take
that name. To calibrate a held-out judge, seat it without `holdout` in a second panel file in the same folder.

Calls, results and calibrations go to `.assay/` beside the panel file. That ledger has one writer, so while a
loop runs in the folder, these commands stop before they spend anything. Reading predictions without `--judge`
always works. What they spend is not charged to the loop.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

from assay.errors import BadInput
from assay.judges.asking import Ask
from assay.judges.compare import Round, both_orders, by_position, rounds_of
from assay.judges.labels import Labels, label
from assay.judges.notes import CALIBRATION
from assay.judges.panel import Panel
from assay.judges.panel_use import PanelUse, Report
from assay.judges.question import A, Question, Reply
from assay.judges.spec import JudgeSpec
from assay.stats.agreement import agreement


class Answer(NamedTuple):
    item: str
    gold: str
    predicted: str | None  # None: the judge failed
    category: str = ""


def figures(answers: Sequence[Answer]) -> Report:
    """Failed answers are counted and left out, as JudgeEval leaves them out."""
    groups = defaultdict(list)
    for answer in answers:
        groups[answer.category].append(answer)
    golds = Counter(answer.gold for answer in answers)
    return _figures(answers) | {
        "gold": dict(sorted(golds.items())),
        "unknown_labels": sorted({answer.predicted for answer in answers if answer.predicted} - set(golds)),
        "categories": {name: _figures(groups[name]) for name in sorted(groups) if name},
    }


def order_figures(golds: Sequence[str], rounds: Sequence[Round]) -> Report:
    """What asking each pair in both orders shows, over the pairs with both answers."""
    whole = [(gold, a, b) for gold, (a, b) in zip(golds, rounds, strict=True) if a and b]
    between = agreement([(a, [b]) for _, a, b in whole])
    right = {
        "accuracy_a_first": [a == gold for gold, a, _ in whole],
        "accuracy_b_first": [b == gold for gold, _, b in whole],
        "right_in_both": [a == b == gold for gold, a, b in whole],
    }
    return {
        **{name: sum(hits) / len(hits) if hits else None for name, hits in right.items()},
        "consistent": between.accuracy,
        "kappa_between": between.kappa,
        "position_bias": by_position(rounds)["position_bias"],
    }


def recorded(labels: Labels) -> Report:
    return figures(_answers(labels, labels.predictions())) | {"basis": "recorded", "stored": False}


def choose_judge(panel: Panel, name: str | None, to_run: bool) -> JudgeSpec:
    judges = panel.judges() if to_run else panel.spec.judges
    fitting = [judge for judge in judges if name in (None, judge.called)]
    if len(fitting) != 1:
        held = " (a held-out judge is not asked)" if to_run and panel.has_holdout else ""
        names = ", ".join(judge.called for judge in judges)
        raise BadInput(f"{panel.path}: name one of its judges with --judge: {names}{held}")
    return fitting[0]


def credit(panel_use: PanelUse, judge: JudgeSpec, labels: Labels) -> Report:
    """Stores recorded predictions as this judge's verdicts, on the user's word."""
    labels.require(panel_use.panel.spec.rubric.verdicts)
    answers = _answers(labels, labels.predictions())
    return _store(panel_use, judge, panel_use.panel.review, labels, answers, {"basis": "recorded"})


def calibrate(panel_use: PanelUse, labels: Labels) -> Report:
    """Runs the one judge that is open, with the very prompt that `score` or `compare` would use."""
    (judge,), panel = panel_use.judges, panel_use.panel
    if labels.kind == "documents":
        labels.require(panel.spec.rubric.verdicts)
        texts = [labels.text(row, "text") for row in labels.rows]
        reviews = panel_use.ask([Ask(judge, panel.review, panel.exhibits(document=text)) for text in texts])
        answers = _answers(
            labels, [label(reply.answer.verdict) if reply.answer else None for reply in reviews]
        )
        return _store(panel_use, judge.spec, panel.review, labels, answers, _run(reviews))
    labels.require(["a", "b"])
    pairs = [(labels.text(row, "a"), labels.text(row, "b"), row.cells.get("task", "")) for row in labels.rows]
    choices = panel_use.ask([ask for pair in pairs for ask in both_orders(panel, judge, *pair)])
    rounds = rounds_of(choices)
    answers = [answer for order in zip(*rounds, strict=True) for answer in _answers(labels, order)]
    orders = order_figures([row.gold for row in labels.rows], rounds)
    return _store(panel_use, judge.spec, panel.choice, labels, answers, _run(choices) | {"orders": orders})


def _store(
    panel_use: PanelUse,
    judge: JudgeSpec,
    question: Question[A],
    labels: Labels,
    answers: list[Answer],
    how: Report,
) -> Report:
    """A run that was cut short is on record, but stands as nobody's calibration."""
    report = figures(answers) | how
    stored = report["n"] > 0 and panel_use.halt is None
    report |= {
        "judge": judge.called,
        "measures": "comparisons" if labels.kind == "pairs" else "verdicts",
        "fingerprint": question.fingerprint(judge),
        "file": labels.path.name,
        "stored": stored,
    }
    return panel_use.record(
        CALIBRATION if stored else "judge attempt", report, {"answers": json.dumps(answers)}
    )


def _run(replies: Sequence[Reply[A]]) -> Report:
    return {"basis": "run", "failures": dict(Counter(r.failure for r in replies if r.failure).most_common(5))}


def _answers(labels: Labels, predictions: Sequence[str | None]) -> list[Answer]:
    pairs = zip(labels.rows, predictions, strict=True)
    return [Answer(row.item, row.gold, predicted, row.category) for row, predicted in pairs]


def _figures(answers: Sequence[Answer]) -> Report:
    items = defaultdict(list)
    for answer in answers:
        if answer.predicted:
            items[answer.category, answer.item, answer.gold].append(answer.predicted)
    found = agreement([(gold, given) for (_, _, gold), given in items.items()])
    return asdict(found) | {"failed": len(answers) - found.n}
