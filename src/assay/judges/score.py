"""A document's score, with the noise that repeats on the same text show.

Every question is a fresh conversation that holds the rubric, the evidence and the document: no file name,
author or earlier score. Each text stands in a block whose tag has a random mark, so a document cannot close
its block, and common chat-template tokens in it are defused. A model may still be swayed by what it reads
inside the block.

The judge returns scores, a verdict, errors, and the evidence that would change its mind. It is not asked for
advice. An error is dropped unless its quote is in the document, apart from case, spacing, punctuation and
markup.

A malformed or out-of-range reply is asked for three times in all, and is then missing. So is one that takes
over 15 minutes. The commands print what they got and name what is missing. They exit with 1 if there is no
result, or if the budget, a key or a provider cut the work short. Only inside a job does a judge wait through
an outage.

The fields of `assay judge score --json`:

- `score`, `n`: The panel's mean over the `n` rounds in which every judge answered, so that a harsh judge's
  failure cannot raise it.
- `spread`: The standard deviation between rounds on the same text.
- `flip_rate`: The share of pairs of rounds in which a judge's verdicts differ.
- `judges`: The same for each judge, with `dimensions`, `verdicts`, `errors`, `dropped`, `would_change_mind`,
  `failures`, `calibration` and `shares_family`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean, stdev

from assay.judges.asking import Ask, check_all
from assay.judges.panel_use import PanelUse, Report
from assay.judges.quotes import Source
from assay.judges.rating import Assessment, Rating
from assay.stats.agreement import flip_rate


def score(panel_use: PanelUse, document: str) -> Report:
    """The panel's score is over the rounds in which every judge answered."""
    panel = panel_use.panel
    size = len(panel_use.judges)
    source = Source(document)
    asks = [Ask(judge, panel.review, panel.exhibits(document=document)) for judge in panel_use.judges]
    check_all(asks)
    asks *= panel.spec.repeats
    replies = zip(asks, panel_use.ask(asks), strict=True)
    ratings = [Rating.of(ask.judge.spec.called, reply, source) for ask, reply in replies]
    rounds = [Assessment(ratings[at : at + size]).score for at in range(0, len(ratings), size)]
    by_judge = [ratings[at::size] for at in range(size)]
    notes = panel.notes(panel_use.state)
    report = {
        **_level([mean for mean in rounds if mean is not None]),
        "flip_rate": flip_rate([_verdicts(own) for own in by_judge]),
        "repeats": panel.spec.repeats,
        "scale": panel.spec.rubric.scale,
        "fingerprint": panel.fingerprint(),
        "judges": [note | _summary(own) for note, own in zip(notes, by_judge, strict=True)],
    }
    return panel_use.record("judge score", report, {"document": document})


def _summary(ratings: Sequence[Rating]) -> Report:
    given = [rating for rating in ratings if rating.score is not None]
    names = given[0].dimensions if given else ()
    verdicts = _verdicts(ratings)
    errors = {error.quote: asdict(error) for rating in given for error in rating.errors}
    return {
        **_level([rating.score for rating in ratings if rating.score is not None]),
        "dimensions": {name: fmean(rating.dimensions[name] for rating in given) for name in names},
        "verdicts": dict(Counter(verdicts).most_common()),
        "flip_rate": flip_rate([verdicts]),
        "errors": list(errors.values()),
        "dropped": sum(rating.dropped for rating in given),
        "would_change_mind": list(dict.fromkeys(filter(None, (r.would_change_mind for r in given)))),
        "failures": [rating.failure for rating in ratings if rating.failure],
        "scores": [rating.score for rating in ratings],
    }


def _level(scores: Sequence[float]) -> Report:
    return {
        "score": fmean(scores) if scores else None,
        "spread": stdev(scores) if len(scores) > 1 else None,
        "n": len(scores),
    }


def _verdicts(ratings: Sequence[Rating]) -> list[str]:
    return [rating.verdict for rating in ratings if rating.verdict]
