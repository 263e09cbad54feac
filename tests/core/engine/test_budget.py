import itertools

import pytest

from functions.core.records.budgets import (
    Budget,
    BudgetExhausted,
    Ceiling,
    CeilingReached,
    count,
    spend,
    take_back,
    uncount,
)


def repairs_when_tried_each_second(seconds):
    budget, times = None, []
    for now in range(seconds):
        try:
            budget = spend(budget, f"write-{now}", now)
            times.append(now)
        except BudgetExhausted:
            pass
    return budget, times


def test_three_at_once_then_waits_that_double_up_to_an_hour():
    _, times = repairs_when_tried_each_second(4 * 3600)
    waits = [later - earlier for earlier, later in itertools.pairwise(times)]
    assert waits == [1, 1, 60, 120, 240, 480, 960, 1920, 3600, 3600]


def test_a_quiet_period_starts_it_again():
    budget, _ = repairs_when_tried_each_second(3)
    assert spend(budget, "next", 2 + 60 + 1799).repairs == 4
    assert spend(budget, "next", 2 + 60 + 1800).repairs == 1


def test_those_who_try_the_same_write_pay_once():
    budget, _ = repairs_when_tried_each_second(3)
    assert spend(budget, "write-2", 3).repairs == 3


def test_the_ceiling_holds_until_its_window_ends():
    assert count(Ceiling(4, since=0), "a", limit=5, now=599) == Ceiling(5, 0, {"a": 1})
    with pytest.raises(CeilingReached):
        count(Ceiling(5, since=0), "a", limit=5, now=599)
    assert count(Ceiling(5, 0, {"a": 1}), "a", limit=5, now=600) == Ceiling(1, 600, {"a": 1})


def test_the_ceiling_counts_a_write_once_and_until_all_who_tried_it_have_given_up():
    once = count(Ceiling(4, since=0), "a", limit=5, now=1)
    shared = count(once, "a", limit=5, now=2)

    assert shared.repairs == 5
    assert uncount(shared, "a") == once == uncount(once, "b")
    assert uncount(once, "a") == Ceiling(4, since=0)


@pytest.mark.parametrize("order", [("a", "b"), ("b", "a")])
def test_payments_are_taken_back_in_any_order(order):
    receipts = [
        {"write": write, "tries": 1, "last_before": last} for write, last in (("a", 10), ("b", 20))
    ]
    budget = Budget(3, 30, "b", False, receipts)
    for write in order:
        budget = take_back(budget, budget.receipt(write))
    assert (budget.repairs, budget.last, budget.receipts) == (1, 10, [])
