from itertools import pairwise

import pytest

import wtb_async
from tests.support.runs import result, sessions

pytestmark = pytest.mark.slow


async def test_per_host_counts_a_registered_domain(site, stub_dns, tmp_path):
    stub_dns["*"] = "127.0.0.1"
    together = []

    def page(_):
        together.append(sum(n for host, n in site.active.items() if host.endswith("one.co.uk")))
        return 404, {}, ""

    site.delay_s, site.routes["/"] = 0.1, page
    hosts = [f"{name}.{domain}" for name in "abcdefgh" for domain in ("one.co.uk", "two.co.uk")]
    urls = [site.url("/", host) for host in hosts]
    await wtb_async.sweep(urls, out=tmp_path, per_host=2, allow_private=True)
    assert max(together) == 2


async def test_the_rate_covers_redirects_too(site, tmp_path):
    site.routes.update({f"/page-{n}": (302, {"Location": f"/to-{n}"}, "") for n in range(10)})
    await wtb_async.sweep(site.urls(10), out=tmp_path, rate=10, per_host=0, timeout=5)
    times_s = sorted(time_s for _, _, time_s in site.requests)
    assert len(times_s) == 20
    assert sum(later - earlier for earlier, later in pairwise(times_s)) > 1.5


async def test_a_thousand_at_once(site, tmp_path):
    done = await wtb_async.sweep(site.urls(1200), out=tmp_path, concurrency=1000, per_host=0)
    assert done.summaries["html-to-markdown"]["sites_succeeded"] == 1200


async def test_robots_is_asked_once_and_only_on_request(site, tmp_path):
    rules = "User-agent: *\nDisallow: /\n\nUser-agent: WebTaskBench\nDisallow: /private*\n"
    site.routes["/robots.txt"] = (200, {"Content-Type": "text/plain"}, "\ufeff" + rules)
    site.routes["/lure"] = (302, {"Location": "/private/b"}, "")
    urls = [*site.urls(5), site.url("/private/a"), site.url("/lure")]
    await wtb_async.sweep(urls, out=tmp_path / "polite", respect_robots=True)
    reasons = [row.get("failure_reason") for row in result(tmp_path / "polite")["results"]]
    assert reasons == [None] * 5 + ["Baseline: Disallowed by robots.txt"] * 2
    assert site.paths.count("/robots.txt") == 1
    assert not any("private" in path for path in site.paths)

    await wtb_async.sweep(urls, out=tmp_path / "plain")
    assert site.paths.count("/robots.txt") == 1
    assert result(tmp_path / "plain")["summary"]["sites_failed"] == 0


@pytest.mark.parametrize(("status", "code"), [(404, None), (503, "robots")])
async def test_a_missing_robots_file_allows_and_a_broken_one_forbids(site, tmp_path, status, code):
    site.routes["/robots.txt"] = (status, {}, "User-agent: *\nDisallow: /")
    await wtb_async.sweep(site.urls(1), out=tmp_path, respect_robots=True)
    [session] = sessions(tmp_path)
    assert (session["failure"] and session["failure"]["code"]) == code
