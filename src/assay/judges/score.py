"""A document's score, with the noise that repeats on the same text show."""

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
