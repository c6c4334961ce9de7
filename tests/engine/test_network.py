import socket

import pytest

import wtb_async
from tests.support.quirk_server import article
from tests.support.runs import sessions

pytestmark = pytest.mark.slow

OFFLINE = socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")


def named(site, count, stem="site"):
    return [site.url(f"/{stem}-{number}", f"{stem}-{number}.test") for number in range(count)]


async def test_with_no_network_it_stops_early_and_blames_no_site(site, stub_dns, tmp_path):
    asked = []

    def offline():
        asked.append(1)
        raise OFFLINE

    stub_dns["*"] = offline
    with pytest.raises(wtb_async.WtbError, match="No network"):
        await wtb_async.sweep(named(site, 500), out=tmp_path)
    assert sessions(tmp_path) == []
    assert len(asked) < 100


async def test_a_resolver_that_denies_every_name_is_no_network_either(site, stub_dns, tmp_path):
    with pytest.raises(wtb_async.WtbError, match="No network"):
        await wtb_async.sweep(named(site, 30), out=tmp_path)
    assert sessions(tmp_path) == []


async def test_dead_domains_among_live_ones_are_failures(site, stub_dns, tmp_path):
    stub_dns["live-0.test"] = "127.0.0.1"
    urls = [*named(site, 40, "first"), *named(site, 1, "live"), *named(site, 300, "last")]
    for again in ({}, {"resume": True, "retry_failed": True}):
        done = await wtb_async.sweep(urls, out=tmp_path, allow_private=True, **again)
        assert done.summaries["html-to-markdown"]["sites_failed"] == 340
    assert {s["failure"]["code"] for s in sessions(tmp_path) if s["failure"]} == {"dns"}
    assert len(site.requests) == 1


async def test_a_network_lost_midway_leaves_the_rest_due(site, stub_dns, tmp_path, monkeypatch):
    monkeypatch.setattr("wtb_async.net.blame.PATIENCE_S", 1)
    stub_dns["*"] = "127.0.0.1"
    site.routes["/site-20"] = lambda _: stub_dns.update({"*": OFFLINE}) or article("last")
    settings = {"out": tmp_path, "allow_private": True, "concurrency": 4, "resume": True}
    with pytest.raises(wtb_async.WtbError, match="--resume"):
        await wtb_async.sweep(named(site, 100), **settings)
    assert not any(session["failure"] for session in sessions(tmp_path))

    site.routes.clear()
    stub_dns["*"] = "127.0.0.1"
    done = await wtb_async.sweep(**settings)
    assert done.summaries["html-to-markdown"]["sites_succeeded"] == 100
