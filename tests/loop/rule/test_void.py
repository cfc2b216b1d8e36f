"""Tries that are made void: the strategy and the history agree, live and on replay."""

import math

import pytest

from assay.core.ledger import Ledger
from assay.loop.record.history import History
from assay.loop.rule import Flight, Left, Measure, Move, Propose, Score, Search, Void
from assay.loop.strategy import Made, Settings, Strategy
from assay.secrets import Secrets

AMPLE = Left(math.inf, math.inf)
KINDS = {
    "lead": Settings(),
    "workers": Settings(workers=4),
    "population": Settings(islands=2, size=4),
    "timed": Settings(timed=True),
    "timed population": Settings(timed=True, islands=2, size=4),
}


def add_try(strategy, number, parent, timed):
    value = 10.0 * (number + 1)
    paired = {"paired": True, "beside": parent, "gap": 0.5} if timed else {}
    strategy.tried(Made(number, parent, features=(0.0,)), Score(number, 2, value, parent=parent, **paired))


def three_keeps(settings):
    strategy = Strategy(settings)
    strategy.tried(Made(0, 0, features=(0.0,)), Score(0, 0, 10.0))
    for seed in (1, 2):
        strategy.record(Score(0, seed, 10.0))
    for number in (1, 2, 3):
        add_try(strategy, number, number - 1, settings.timed)
        strategy.record(Move(number, number, "better"))
    return strategy


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("void", "best"), [([2, 3], 1), ([3, 2], 1), ([1, 2, 3], 0), ([2], 3)])
def test_the_search_goes_on_from_the_latest_keep_that_stands(kind, void, best):
    settings = KINDS[kind]
    strategy = three_keeps(settings)
    for number in void:
        strategy.record(Void(number))
    strategy.record(Move(strategy.rule.lead, strategy.rule.best, "void"))
    strategy.record(Score(void[0], 7, 99.0))  # was in flight, as was this:
    add_try(strategy, 4, void[0], settings.timed)

    assert (strategy.rule.lead, strategy.rule.best) == (best, best)
    action = strategy.next(AMPLE, Flight())
    assert isinstance(action, Propose)
    assert (action.parent, action.edits) == (best, ())
    plans = [strategy.plan(number) for number in range(5, 40)]
    assert {n for plan in plans for n in (plan.parent, *plan.inspirations)}.isdisjoint([*void, 4])


def test_a_keep_is_taken_back_past_a_void_one():
    strategy = three_keeps(Settings())
    strategy.record(Void(2))
    strategy.record(Score(3, 9, 0.0))
    assert strategy.next(AMPLE, Flight()).best == 1


def test_an_old_keep_that_is_the_best_again_is_scored_again():
    search = Search()
    for seed in range(3):
        search.record(Score(0, seed, seed / 10))
    for number in range(1, 20):
        search.record(Score(number, 2, 10.0 * number, parent=number - 1))
        search.record(Move(number, number, "better"))
    for number in range(2, 20):
        search.record(Void(number))
    assert search.next(AMPLE) == Measure(1, 3)


def test_the_history_forgets_void_tries_and_what_is_made_from_them_later(tmp_path):
    with Ledger(tmp_path, Secrets()) as ledger:
        ledger.new_job()
        ledger.add("scale", {"scale": 1, "metric": "score", "sign": 1})

        def make(number, parent):
            ledger.add("try", {"try": number, "parent": parent, "version": f"v{number}", "description": ""})

        def score(number):
            run = {"purpose": "search", "try": number, "index": 0, "status": "ok", "first": True}
            ledger.add("run", run | {"metrics": {"score": number}, "seed": 0, "secret_seed": 0, "seconds": 0})

        make(0, None)
        score(0)
        for number in (1, 2, 3):
            make(number, number - 1)
            score(number)
            ledger.add("move", {"lead": number, "best": number, "why": "better", "noise": 0})
        make(4, 3)
        ledger.add("void", {"tries": History.of(ledger).built_on([2]), "reason": "a cheat"})
        ledger.add("move", {"lead": 1, "best": 1, "why": "a cheat", "noise": 0})
        make(5, 3)
        score(4)
        score(5)
        history = History.of(ledger)

    assert (history.lead, history.best, history.waiting, set(history.scores)) == (1, 1, [], {0, 1})
    assert [keep.number for keep in history.keeps] == [1]
    for number in (2, 3, 4, 5):
        tried = history.tries[number]
        assert (tried.status, tried.reason, tried.metrics) == ("invalid", "a cheat", {})
