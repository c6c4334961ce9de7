from collections import Counter
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wtb_async.errors import InputError
from wtb_async.records.session import Category, Site
from wtb_async.sources.categories import shortfalls
from wtb_async.sources.site_lists import select


def listed(categories):
    return [Site(f"https://a.example/{n}", category) for n, category in enumerate(categories)]


def pick(sites, categories=(), sample=None, seed=42):
    return list(select(sites, categories=categories, sample=sample, seed=seed))


@pytest.mark.slow
@given(st.lists(st.sampled_from(Category), min_size=1), st.integers(1, 30), st.integers())
def test_a_sample_is_balanced_ordered_and_nested(categories, size, seed):
    sites = listed(categories)
    sample = pick(sites, sample=size, seed=seed)
    assert len(sample) == min(size, len(sites))
    assert sample == [site for site in sites if site in sample]
    assert sample[::-1] == pick(sites[::-1], sample=size, seed=seed)
    assert set(sample) <= set(pick(sites, sample=size + 1, seed=seed))
    counts = Counter(site.category for site in sample)
    for category, available in Counter(categories).items():
        assert counts[category] == available or counts[category] >= max(counts.values()) - 1


def test_a_seed_always_gives_the_same_sample():
    sites = listed(list(Category) * 25)
    assert [sites.index(site) for site in pick(sites, sample=5)] == [9, 23, 67, 76, 78]
    assert pick(sites, sample=5, seed=1) != pick(sites, sample=5)


def test_the_filter_comes_before_the_sample():
    sample = pick(listed(list(Category) * 25), ["dev tools", "GENERAL"], sample=10)
    assert Counter(site.category for site in sample) == {Category.DEV: 5, Category.GENERAL: 5}


def test_without_a_sample_sites_stream():
    endless = (Site(f"https://a.example/{n}") for n in count())
    assert next(select(endless, categories=[], sample=None, seed=0)).url == "https://a.example/0"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"categories": ["Blogs"]}, "unknown category 'Blogs'"),
        ({"categories": ["Dev Tools"], "sample": 3}, "no sites in Dev Tools"),
        ({"sample": 0}, "at least 1"),
    ],
)
def test_impossible_selections_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        pick(listed([Category.GENERAL]), **options)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ((8, 8, 4, 0), []),
        ((7, 7, 5, 0), ["19 sites"]),
        ((4001, 3000, 2999, 0), ["SaaS & Cloud has 4,001 of 10,000 sites (40.1%)"]),
        ((0, 0, 0, 0), ["0 sites", "0 categories"]),
    ],
)
def test_shortfalls(counts, expected):
    found = shortfalls(dict(zip(Category, counts, strict=True)))
    assert [text.partition(";")[0] for text in found] == expected
