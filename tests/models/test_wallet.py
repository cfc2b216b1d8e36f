from concurrent.futures import ThreadPoolExecutor

import pytest

from assay.models import OverBudget, Wallet


def test_a_call_waits_for_those_in_flight_and_is_refused_only_by_what_was_spent():
    wallet = Wallet(10, spent=2)
    assert wallet.reserve(6, 6) == 6
    assert wallet.reserve(3, 3) is None
    wallet.settle(6, 4)
    assert (wallet.spent, wallet.left, wallet.reserve(3, 3)) == (6, 4, 3)
    with pytest.raises(OverBudget):
        wallet.reserve(5, 5)


def test_one_call_gets_half_of_what_is_left_unless_it_needs_more():
    assert [Wallet(10).reserve(least, 100) for least in (1, 8)] == [5, 8]
    assert (Wallet(None).reserve(1, 100), Wallet(None).left) == (100, None)


def test_threads_never_pass_the_limit():
    wallet = Wallet(1000)

    def spend(_):
        with pytest.raises(OverBudget):
            while True:
                held = wallet.reserve(3, 3)
                if held:
                    wallet.settle(held, held)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(spend, range(8)))
    assert wallet.spent == 999
