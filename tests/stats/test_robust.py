import math
import random

import pytest
from scipy.stats import trim_mean

from assay.stats import paired_gap
from assay.stats.robust import trimmed_mean


def test_the_trimmed_mean_is_scipys():
    values = [random.Random(seed).expovariate(1) for seed in range(17)]
    assert trimmed_mean(values).value == pytest.approx(trim_mean(values, 0.2))


def switching(rng):
    return rng.gauss(0, 0.02) - math.log(1.8) * (rng.random() < 0.4)


NOISES = {
    "small": (lambda rng: rng.gauss(0, 0.02),) * 2,
    "large": (lambda rng: rng.gauss(0, 0.3),) * 2,
    "unequal": (lambda rng: rng.gauss(0, 0.01), lambda rng: rng.gauss(0, 0.2)),
    "two speeds": (switching,) * 2,
}


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize("count", [4, 8, 20])
@pytest.mark.parametrize("noise", NOISES)
def test_a_gaps_lower_limit_is_seldom_above_the_truth(noise, count):
    rng, (before, after) = random.Random(count), NOISES[noise]
    samples = [[(before(rng), 0.1 + after(rng)) for _ in range(count)] for _ in range(600)]
    too_high = sum(paired_gap(pairs, 0.025).low > 0.1 for pairs in samples)
    assert too_high <= 24  # 15 are allowed on average


def test_a_gap_is_found_though_the_machine_switches_its_speed_within_pairs():
    rng = random.Random(1)
    gap = paired_gap([(switching(rng), 0.1 + switching(rng)) for _ in range(30)], 0.025)
    assert 0 < gap.low < 0.1 < gap.high
    assert gap.value == pytest.approx(0.1, abs=0.03)
