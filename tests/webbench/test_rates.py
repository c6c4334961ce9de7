import random
from itertools import combinations
from statistics import fmean

import pytest

from tests.webbench.support import line
from wtb_async.webbench.report.rates import (
    kappa,
    paired_difference,
    pass_all,
    pass_at,
    rate,
    wilson,
)


def runs(task_id, passes):
    return [line(task_id, "PASS" if each else "FAIL", n) for n, each in enumerate(passes, 1)]


def test_wilson_intervals():
    assert wilson(81 / 263, 263)[1:] == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(0, 20)[1:] == pytest.approx((0, 0.1611), abs=1e-4)


@pytest.mark.parametrize("repeats", [1, 10])
def test_repeats_that_only_echo_each_other_do_not_narrow_the_interval(repeats):
    rows = [run for task in range(20) for run in runs(task, [task < 7] * repeats)]
    assert rate(rows) == pytest.approx(wilson(7 / 20, 20))


def test_the_interval_of_repeated_tasks_holds_the_true_rate():
    draw, held = random.Random(1), 0
    for _ in range(300):
        chances = [draw.betavariate(0.6, 0.4) for _ in range(20)]
        tasks = [runs(n, [draw.random() < p for _ in range(4)]) for n, p in enumerate(chances)]
        _, low, high = rate([run for task in tasks for run in task])
        held += low <= 0.6 <= high
    assert 0.92 <= held / 300 <= 0.98


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_pass_at_k_is_the_mean_over_every_choice_of_runs(k):
    tasks = [[1, 0, 0, 1, 0], [0] * 5, [1, 1, 1, 1, 0]]
    for estimate, rule in ((pass_at, any), (pass_all, all)):
        counted = fmean(fmean(map(rule, combinations(task, k))) for task in tasks)
        assert estimate([runs(0, task) for task in tasks], k).value == pytest.approx(counted)


def test_a_paired_difference_keeps_a_width_when_nothing_flips():
    assert paired_difference([0] * 18) == pytest.approx((0, -0.1386, 0.1386), abs=1e-4)
    # Bonett and Price's formula, for 12 flips one way and 3 the other in 100.
    up, down = 13 / 102, 4 / 102
    half = 1.959964 * ((up + down - (up - down) ** 2) / 102) ** 0.5
    expected = 0.09, up - down - half, up - down + half
    assert paired_difference([1] * 12 + [-1] * 3 + [0] * 85) == pytest.approx(expected)


def test_kappa():
    table = [("y", "y")] * 20 + [("y", "n")] * 5 + [("n", "y")] * 10 + [("n", "n")] * 15
    assert kappa(table) == pytest.approx(0.4)
    assert kappa([("y", "y"), ("y", "n")]) == 0
    assert kappa([("y", "y")] * 3) is None
