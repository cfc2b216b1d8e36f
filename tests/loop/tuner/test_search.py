import json
import random

import pytest
import tuner as benchmark
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.loop.tuner import Tuner, find_settings


def values(files):
    return {setting.name: setting.value for setting in find_settings(files)}


def climb(text, loss, tries, tuner=None, memos=None):
    """The last parent, and every version that was tried."""
    tuner = tuner or Tuner()
    rng = random.Random(0)
    parent = {"a.py": text}
    tried = []
    for _ in range(tries):
        tuning = tuner.propose(parent, rng)
        if not tuning:
            break
        tried.append(values(tuning.files))
        lost = loss(tried[-1])
        gain = None if lost is None else loss(values(parent)) - lost
        tuner.learn(tuning.memo, gain)
        if memos is not None:
            memos.append((json.dumps(tuning.memo), gain))
        if gain is not None and gain > 0:
            parent = tuning.files
    return values(parent), tried


@pytest.mark.parametrize("optimum", [3.7, -2, 250, 0])
def test_it_converges_without_noise(optimum):
    best, _ = climb("X = 1.0\n", lambda v: (v["X"] - optimum) ** 2, 35)
    assert best["X"] == pytest.approx(optimum, rel=0.005, abs=0.005)


@pytest.mark.parametrize("world", ["bowl, 4 of 20 matter, noise 2%", "cliffs, 5 of 10 matter, noise 2%"])
def test_it_beats_a_random_step(world):
    ours, theirs = (
        benchmark.measure(world, m, range(6), (30,))[0] for m in (benchmark.BuiltIn, benchmark.RandomStep)
    )
    assert ours > max(0.7, theirs + 0.2)


def test_it_creeps_up_to_a_crash_and_seldom_falls():
    best, tried = climb("LR = 0.01\nA = 1.0\nB = 2\n", lambda v: None if v["LR"] > 0.06 else -v["LR"], 30)
    assert best["LR"] >= 0.05
    assert sum(v["LR"] > 0.06 for v in tried) <= 10


@pytest.mark.parametrize("push", [1, -1])
@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("LR = 0.5", lambda x: x > 0),
        ("DROPOUT = 0.0", lambda x: 0 <= x < 1),
        ("WEIGHT_DECAY = 0.0", lambda x: x >= 0),
        ("BETA2 = 0.95", lambda x: 0 <= x < 1),
        ("DEPTH = 3", lambda x: x >= 1),
        ("TOKENS = 2**19", lambda x: x.bit_count() == 1),
        ("TOKENS = 2**19  # assay: 17..21", lambda x: x in (2**17, 2**18, 2**20, 2**21)),
        ("X = 0.01  # assay: 0.003..0.07", lambda x: 0.003 <= x <= 0.07),
        ("X = 50.0  # assay: -1..1", lambda x: -1 <= x <= 1),
    ],
)
def test_a_setting_keeps_its_nature_however_hard_it_is_pushed(text, holds, push):
    [(name, start)] = values({"a.py": text}).items()
    _, tried = climb(text, lambda v: push * v[name], 20)
    assert tried
    assert all(holds(v[name]) and type(v[name]) is type(start) for v in tried)


def test_first_moves_are_tidy_and_described():
    files = {"a.py": "LR = 0.01\nBATCH_SIZE = 64\n", "b.json": '{"other": 0.37}', "c.txt": "1"}
    for seed in range(15):
        tuning = Tuner().propose(files, random.Random(seed))
        old = values(files)
        new = values(files | tuning.files)
        assert new["BATCH_SIZE"] in (32, 64, 128)
        assert all(float(f"{value:.2g}") == value for value in (new["LR"], new["other"]))
        assert set(tuning.description.split(", ")) == {
            f"{k} {old[k]} → {new[k]}" for k in old if old[k] != new[k]
        }
        assert all(text != files[file] for file, text in tuning.files.items())


def test_every_combination_comes_once_and_then_none():
    _, tried = climb(
        "A = 1  # assay: 1..5\nB = 2  # assay: 0..3\nC = 1.5  # assay: freeze", lambda v: v["A"], 99
    )
    assert sorted((v["A"], v["B"]) for v in tried) == [
        (a, b) for a in range(1, 6) for b in range(4) if (a, b) != (1, 2)
    ]
    assert Tuner().propose({"a.py": "SEED = 1"}, random.Random(0)) is None


def test_tries_in_flight_differ():
    tuner = Tuner()
    assert len({tuner.propose({"a.py": "X = 1.0"}, random.Random(0)).description for _ in range(30)}) == 30


def test_a_rebuilt_tuner_goes_on_as_the_first_would():
    first = Tuner()
    second = Tuner()
    memos = []
    best, _ = climb(
        "X = 1.0\nN = 4\n", lambda v: None if v["N"] > 9 else abs(v["X"] + 2) - v["N"], 60, first, memos
    )
    for memo, gain in memos:
        second.learn(json.loads(memo), gain)
    parent = benchmark.source(best).popitem()[1]
    assert first.propose({"a.py": parent}, random.Random(1)) == second.propose(
        {"a.py": parent}, random.Random(1)
    )
    assert max(len(memo) for memo, _ in memos) < 200


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.none() | st.floats(), st.booleans()), max_size=12))
def test_no_gain_is_too_strange_to_learn_from(outcomes):
    tuner = Tuner()
    rng = random.Random(0)
    files = {"a.py": "X = -0.3\nP_DROP = 1.0\nN = 0\nEPS = 1e-12\nS = 2**0\nW = [" + "1.5, " * 9 + "]"}
    met = {files["a.py"]}
    for gain, bold in outcomes:
        tuning = tuner.propose(files, rng, bold)
        tuner.learn(tuning.memo, gain)
        files = tuning.files
        met.add(files["a.py"])
    assert len(met) == len(outcomes) + 1
