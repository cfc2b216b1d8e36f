"""The parts of a strategy: the grid, the islands, the bandit and the merge."""

import random
from collections import Counter

import pytest

from assay.files import File
from assay.loop.proposing.remakes import merge
from assay.loop.rule import Score
from assay.loop.strategy import Made
from assay.loop.strategy.bandit import Bandit
from assay.loop.strategy.population import MIGRATION, RESET, Population


def peopled(islands=1, size=4, noise=0.0):
    population = Population(islands, size, lambda: noise)
    population.add(Made(0, 0, features=(0,)), 0.0)
    return population


def held(population):
    return [sorted(member.number for member in island.members) for island in population.islands]


def test_a_cell_holds_its_best_and_a_poor_version_holds_a_cell_of_its_own():
    population = peopled()
    for number, (feature, score) in enumerate([(100, -5.0), (1, 2.0), (2, 1.0), (None, -9.0), (99, -6.0)], 1):
        population.add(Made(number, 0, features=(feature,)), score)
    assert held(population) == [[1, 2, 4]]
    assert {population.draw(0, False, random.Random(seed))[0] for seed in range(30)} == {1, 2, 4}
    assert population.draw(0, True, random.Random())[0] == 2


def test_a_lucky_score_does_not_hold_its_cell():
    """Try 1 is no better than the start, and scored 30. All later tries truly score 5."""
    population = peopled(noise=1.0)
    rng = random.Random(0)
    population.add(Made(1, 0, features=(0,)), 30.0)
    for number in range(2, 60):
        population.add(Made(number, held(population)[0][0], features=(0,)), 5 + rng.gauss())
        doubted = population.doubted([])
        if doubted is not None:
            population.repeat(Score(doubted, number, 5 * (doubted > 1) + rng.gauss()))
        if number == 5:
            assert held(population) == [[1]]
    assert held(population) != [[1]]


def test_without_noise_nothing_is_scored_again():
    population = peopled()
    for number in range(1, 50):
        population.add(Made(number, 0, features=(0,)), -1.0)
        assert population.doubted([]) is None


def test_a_member_that_fails_a_repeat_leaves():
    population = peopled()
    population.add(Made(1, 0, features=(0,)), 3.0)
    population.repeat(Score(1, 1, None))
    assert (held(population), population.rival({0})) == ([[0]], None)


def test_tops_migrate_round_the_ring_and_the_weaker_islands_are_reset():
    population = peopled(islands=8, size=32)
    seen = {}
    population.add(Made(1, 0, island=0, features=(9,)), 7.0)
    for number in range(2, 8 * RESET + 1):
        population.add(Made(number, 0, island=number % 8), None)
        seen[number] = [1 in members for members in held(population)]
    assert [sum(seen[8 * MIGRATION + step]) for step in (-1, 0)] == [1, 2]
    assert [island["resets"] for island in population.census()] == [0] * 4 + [1] * 4
    assert held(population)[4:] == [[1]] * 4


def shares(payoffs, costs):
    bandit = Bandit({0: 1, 1: 1})
    rng = random.Random(0)
    chosen = Counter()
    for _ in range(300):
        chosen[arm := bandit.choose([0, 1], rng)] += 1
        bandit.record(arm, rng.random() < payoffs[arm], costs[arm])
    return chosen[1] / 300


def test_the_bandit_starts_from_the_weights_and_follows_payoff_for_cost():
    assert Bandit({0: 3, 1: 1}).shares([0, 1]) == pytest.approx({0: 0.75, 1: 0.25})
    assert 0.75 < shares((0.05, 0.3), (1, 1)) < 0.97
    assert 0.03 < shares((0.2, 0.3), (1, 10)) < 0.25


@pytest.mark.parametrize(
    ("edited", "onto", "merged"),
    [
        ("A\nb\nc\n", "a\nB\nc\n", "A\nB\nc\n"),
        ("a\nb\nc\nd\n", "b\nc\n", "b\nc\nd\n"),
        ("A\nb\nC\n", "A\nb\nc\n", "A\nb\nC\n"),
        ("A\nb\nc\n", "Z\nb\nc\n", None),
        ("a\nx\nb\nc\n", "a\ny\nb\nc\n", None),
        ("a\nB\nc\n", "c\n", None),
        ("a\nb\nc\nd\n", "a\nb\nc", None),
        ("A\nb\nc\n", "a\nb\n\0\n", None),
        ("A\nb\nc\n", None, None),
        (None, "A\nb\nc\n", None),
    ],
)
def test_edits_to_different_lines_merge_and_no_others(edited, onto, merged):
    def version(text):
        return {"other": File(b"")} | ({} if text is None else {"f": File(text.encode())})

    assert merge(version("a\nb\nc\n"), version(edited), version(onto)) == (merged and version(merged))


def test_whole_files_are_added_and_deleted_by_a_merge():
    file = File(b"x")
    assert merge({"a": file}, {"b": file}, {"a": file, "c": file}) == {"b": file, "c": file}
    assert merge({}, {"a": file}, {"a/b": file}) is None
