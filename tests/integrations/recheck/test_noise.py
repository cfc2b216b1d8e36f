import statistics

import pytest
from integrations.recheck.simulated import estimates, mixed

from assay.integrations.recheck import Log, Row, read_log, review
from assay.integrations.recheck.noise import estimate_noise
from assay.integrations.recheck.rows import Goal

START = Row("aaaaaaa", 1.0, "start", "baseline")


def test_near_ties_recover_the_noise_of_tries_that_do_nothing():
    found = estimates(40, 100, mixed(1, 1))
    assert len(found) >= 36
    assert 0.75 < statistics.median(found) < 1.15


def test_changes_of_seed_recover_the_noise_among_large_effects():
    assert 0.85 < statistics.median(estimates(40, 100, mixed(0, 10), reseeds=8)) < 1.15


def test_on_the_real_log_near_ties_roughly_agree_with_its_one_change_of_seed(shared):
    found = review(read_log(shared / "data/logs/autoresearch-results.tsv"))
    assert found.noise == pytest.approx(0.000695, rel=0.25)
    assert "near-ties" in found.noise_method
    assert "0.000695" in found.noise_method


@pytest.mark.parametrize(
    ("description", "repeats"),
    [
        ("random seed 42 to 137", True),
        ("seed=7 (a little worse)", True),
        ("Re-run best to check noise", True),
        ("seed 7 and a wider layer", False),
        ("seed the cache with common words", False),
        ("repeat the KV heads", False),
        ("another idea under the same commit", False),
    ],
)
def test_only_a_try_that_changes_nothing_else_is_a_repeat(description, repeats):
    found = estimate_noise([START, Row(START.commit, 0.75, "discard", description)])
    assert found.noise == (pytest.approx(0.25) if repeats else None)


def test_the_same_code_scored_again_is_a_repeat():
    rows = [Row(str(n), 1.0, "discard" if n else "start", "", digest="same") for n in range(3)]
    assert estimate_noise(rows).noise == 0


def test_a_log_that_cannot_tell_says_why():
    ties = [Row("-", 1.0, "discard", f"idea {n}") for n in range(20)]
    for rest, cause in (([], "too few near-ties"), (ties, "exactly the same")):
        found = review(Log("autoresearch", [START, *rest, Row("b", 2.0, "keep", "")], [Goal("x", "max")]))
        assert (found.keeps, found.noise, found.within_noise, found.details[0].within_noise) == (
            1,
            None,
            None,
            None,
        )
        assert cause in found.noise_method
