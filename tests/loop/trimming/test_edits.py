"""Splitting a diff into edits, and finding those that count, with no sandbox."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.files import File
from assay.loop.trimming.ablation import Ablation
from assay.loop.trimming.edits import find_edits, make_version

TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "d"]), max_size=6).map("".join)
VERSIONS = st.dictionaries(st.sampled_from("xy"), TEXTS.map(lambda text: File(text.encode())))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(VERSIONS, min_size=2, max_size=4))
def test_no_edit_gives_the_start_and_the_pieces_add_up_to_the_best(versions):
    start, *_, best = versions
    edits = find_edits(list(enumerate(versions)))
    assert make_version(start, best, [], edits) == start
    assert make_version(start, best, edits, edits) == best
    for path in {piece.path for (piece,) in edits if piece.lines is not None}:
        # With one more that is left out, the file is put together from its pieces.
        idle = (edits[0][0]._replace(path=path, begin=99, end=99, lines=()),)
        assert make_version(start, best, edits, [*edits, idle])[path] == best[path]


def test_lines_that_different_tries_put_side_by_side_are_different_edits():
    texts = ["rate = 1\n", "rate = 2\n", "# a note\nrate = 2\n"]
    versions = [{"x": File(text.encode())} for text in texts]
    edits = find_edits(list(enumerate(versions)))
    made = [make_version(versions[0], versions[-1], [edit], edits)["x"].text for edit in edits]
    assert made == ["rate = 2\n", "# a note\nrate = 1\n"]


def ablation(truth, count, noise=0.0, seed=0):
    def losses(whole, rest, index):
        score = truth(rest)
        luck = [random.Random(f"{seed} {sorted(kept)} {index}").gauss(0, noise) for kept in (whole, rest)]
        return None if score is None else truth(whole) + luck[0] - score - luck[1]

    return Ablation(list(range(count)), losses, truth(set(range(count))), noise)


def test_edits_that_work_only_together_stay_and_share_one_line():
    found = ablation(lambda kept: 6 * ({1, 7} <= kept) + 4 * (4 in kept), 10)
    assert found.trim() == {1, 4, 7}
    assert [(share.edits, share.loss.value) for share in found.shares(1)] == [((1, 7), 6), ((4,), 4)]


def test_of_two_that_do_the_same_one_stays():
    assert len(ablation(lambda kept: float(bool({2, 5} & kept)), 8).trim()) == 1


def test_an_edit_goes_once_the_one_that_needed_it_has():
    assert ablation(lambda kept: None if 0 in kept and 3 not in kept else float(2 in kept), 4).trim() == {2}


def test_under_noise_the_gain_stays_and_most_idle_edits_go():
    trims = [ablation(lambda kept: 10.0 * len({3, 11} & kept), 20, 0.5, seed).trim() for seed in range(50)]
    assert all({3, 11} <= kept for kept in trims)
    assert sum(map(len, trims)) / 50 == pytest.approx(2, abs=0.5)
