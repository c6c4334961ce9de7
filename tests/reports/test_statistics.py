import json
import math
import statistics
from random import Random

import pytest

from tests.support.journals import success, write_journal
from wtb_async.reports import bootstrap
from wtb_async.reports.publish import publish
from wtb_async.reports.table.figures import cost_of_1000_pages


@pytest.fixture
def figures_of(tmp_path):
    def read(counts):
        sessions = (success(index, *pair) for index, pair in enumerate(counts))
        return publish(write_journal(tmp_path, sessions)).tools[0].own

    return read


def test_the_published_rows_give_the_check_figures(data, figures_of):
    rows = json.loads((data / "published-2026-04-01.json").read_text())
    found = figures_of((row["html_tokens"], row["som_tokens"]) for row in rows)
    estimates = (found.mean, found.median, found.total_over_total, found.geometric_mean)
    assert [round(each.value, 1) for each in estimates] == [18.1, 7.7, 14.8, 5.8]
    assert all(each.low < each.value < each.high for each in estimates)


def test_each_average_and_the_cost_by_hand(figures_of):
    found = figures_of([(1000, 1000), (8000, 2000), (16_000, 1000)])
    assert found.mean == (7, None, None)
    assert (found.median.value, found.total_over_total.value) == (4, 6.25)
    assert found.geometric_mean.value == pytest.approx(4)
    assert cost_of_1000_pages(found.tool_tokens, 3).value == pytest.approx(4)


@pytest.mark.slow
@pytest.mark.parametrize("size", [30, 256, 257, 2000])
@pytest.mark.parametrize(
    ("ours", "plain"),
    [
        (bootstrap.mean, statistics.fmean),
        (bootstrap.geometric_mean, statistics.geometric_mean),
    ],
)
def test_intervals_agree_with_a_plain_bootstrap(size, ours, plain):
    random = Random(size)
    # Sorted, since dealing sites into groups by their place would go wrong on just such a list.
    values = sorted(random.lognormvariate(2, 0.7) for _ in range(size))
    resampled = sorted(plain(random.choices(values, k=size)) for _ in range(600))
    low, high = resampled[14], resampled[-15]
    assert ours(values).value == pytest.approx(plain(values))
    assert ours(values)[1:] == pytest.approx((low, high), abs=0.15 * (high - low))


@pytest.mark.slow
@pytest.mark.parametrize("size", [10, 30, 31, 500])
def test_the_medians_interval_is_within_a_rank_or_so_of_a_plain_bootstraps(size):
    random, ranks = Random(size), range(size)
    resampled = sorted(statistics.median(random.choices(ranks, k=size)) for _ in range(2000))
    expected = (statistics.median(ranks), resampled[49], resampled[-50])
    assert bootstrap.median(ranks) == pytest.approx(expected, abs=1 + size / 250)


def test_intervals_are_the_same_everywhere():
    small, large = ([float(n * n % 97) for n in range(size)] for size in (50, 5000))
    assert bootstrap.mean(small) == pytest.approx((48.02, 39.94, 56.6), abs=1e-6)
    assert bootstrap.mean(large) == pytest.approx((48.0192, 47.155884, 48.871061), abs=1e-6)


def test_the_median_of_more_values_than_are_sorted_at_once():
    values = [math.sin(n) for n in range(70_000)]
    assert bootstrap.median(values).value == statistics.median(values)
