"""One page that answers for many unrelated sites."""

import pytest

import wtb_async
from tests.support.quirk_server import article
from tests.support.runs import sessions

pytestmark = pytest.mark.slow


@pytest.fixture
def sweep(site, stub_dns, tmp_path):
    stub_dns["*"] = "127.0.0.1"

    def run(urls=None, **settings):
        return wtb_async.sweep(urls, out=tmp_path, allow_private=True, **settings)

    return run


def sites(site, count, start=0):
    return [site.url(f"/{n}", f"site{n}.test") for n in range(start, start + count)]


def portal(handler):
    """The same text each time, with the address that was asked for hidden in it."""
    return article("the hotel's wireless") + f'<input type="hidden" value="{handler.path}">'


@pytest.mark.parametrize("count", [5, 60])
@pytest.mark.parametrize("redirects", [False, True])
async def test_a_portal_stops_the_run_and_leaves_its_sites_due(
    site, sweep, tmp_path, count, redirects
):
    for n in range(count):
        login = (302, {"Location": site.url(f"/in?from={n}", "gate.test")}, "")
        site.routes[f"/{n}"] = login if redirects else portal
    with pytest.raises(wtb_async.WtbError, match="captive portal"):
        await sweep(sites(site, count), concurrency=2)
    assert not sessions(tmp_path) and not list(tmp_path.glob("result-*"))

    site.routes.clear()
    done = await sweep(resume=True)
    assert done.summaries["html-to-markdown"]["sites_succeeded"] == count


async def test_a_portal_that_comes_later_costs_only_its_own_sessions(site, sweep, tmp_path):
    def switch_on(handler):
        site.routes.update({f"/{n}": portal for n in range(12)})
        return portal(handler)

    site.routes["/4"] = switch_on
    with pytest.raises(wtb_async.WtbError, match="captive portal"):
        await sweep(sites(site, 12), concurrency=1)
    assert sorted(each["index"] for each in sessions(tmp_path)) == [0, 1, 2, 3]


async def test_a_portal_that_has_gone_costs_nothing(site, sweep):
    def once(handler):
        del site.routes[handler.path]
        return portal(handler)

    site.routes.update({f"/{n}": once for n in range(6)})
    done = await sweep(sites(site, 8))
    assert done.summaries["html-to-markdown"]["sites_succeeded"] == 8


async def test_aliases_fail_and_their_home_stands_also_in_a_replay(site, sweep, tmp_path):
    home = site.url("/home", "home.test")
    site.routes.update({f"/{n}": (301, {"Location": home}, "") for n in range(20)})
    urls = [*sites(site, 2, start=30), *sites(site, 20), home]
    await sweep(urls, archive=True, concurrency=1)
    await wtb_async.sweep(urls, out=tmp_path / "again", replay=tmp_path / "pages.warc.gz")
    for out in (tmp_path, tmp_path / "again"):
        codes = {s["url"]: s["failure"] and s["failure"]["code"] for s in sessions(out)}
        assert [codes[url] for url in urls] == [None] * 2 + ["shared_page"] * 20 + [None]
        assert sum(row["net_ratio"] is not None for row in wtb_async.read_run(out)) == 3


async def test_a_list_may_begin_with_more_aliases_than_end_a_sweep(site, sweep):
    home = site.url("/home", "home.test")
    site.routes.update({f"/{n}": (301, {"Location": home}, "") for n in range(40)})

    def late(_handler):
        """It holds the sweep up, which so ends before any site has given a page of its own."""
        asked = [path for path in site.paths if path != "/home"]
        return site.hang(None) if len(asked) == len(set(asked)) else article("late")

    site.routes["/40"] = late
    done = await sweep(sites(site, 60), concurrency=1)
    assert done.summaries["html-to-markdown"]["sites_succeeded"] == 20


async def test_a_portal_whose_page_has_changed_meanwhile_is_still_one(site, sweep):
    def with_a_clock(handler):
        if len(site.paths) > 8:
            return article("the wireless at noon")
        return article("the wireless at nine" if handler.path > "/1" else handler.path)

    site.routes.update({f"/{n}": with_a_clock for n in range(8)})
    with pytest.raises(wtb_async.WtbError, match="captive portal"):
        await sweep(sites(site, 8), concurrency=1)


async def test_one_owner_may_serve_a_page_under_many_names(site, sweep):
    endings = ("test", "example", "invalid", "internal", "lan", "home")
    done = await sweep([site.url("/", f"www.shop.{ending}") for ending in endings])
    assert done.summaries["html-to-markdown"]["sites_succeeded"] == 6
