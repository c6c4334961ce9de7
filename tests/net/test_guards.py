"""Addresses, sizes, proxies and look-ups. No name here is ever looked up for real."""

import asyncio
import contextlib
import gzip
import shutil
import ssl
import threading
import zlib

import anyio
import brotli
import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from tests.support.quirk_server import article
from wtb_async.errors import SessionError
from wtb_async.net import urls, via_aiohttp, via_curl
from wtb_async.net.addresses import check_addresses, resolve
from wtb_async.net.domains import literal_address
from wtb_async.net.environment import proxy_for
from wtb_async.net.fetcher import Fetcher
from wtb_async.net.inflate import inflate
from wtb_async.records.response import Response
from wtb_async.records.settings import Settings

BASELINES = ["aiohttp", *(["curl"] if shutil.which("curl") else [])]
PAGE = article("guards").encode()


async def fetch(url, **settings):
    with Fetcher(Settings(**settings)) as fetcher:
        return await fetcher.fetch(url)


async def refusal(url, **settings):
    with pytest.raises(SessionError) as caught:
        await fetch(url, **settings)
    return caught.value.code


@pytest.mark.parametrize("baseline", BASELINES)
async def test_a_name_that_resolves_to_loopback_needs_permission(site, stub_dns, baseline):
    stub_dns["shop.test"] = "127.0.0.1"
    url = site.url("/a", "shop.test")
    assert await refusal(url, baseline=baseline) == "private_address"
    assert not site.requests
    assert (await fetch(url, baseline=baseline, allow_private=True)).http_status == 200


@pytest.mark.parametrize("baseline", BASELINES)
@pytest.mark.parametrize("target", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
async def test_a_public_site_cannot_redirect_inward(stub_dns, monkeypatch, baseline, target):
    asked = []

    async def transport(hop, *_):
        asked.append(hop.url.host)
        headers = (("Location", f"http://{target}/"),)
        return Response(url=str(hop.url), http_status=302, headers=headers, body=b"")

    monkeypatch.setattr(via_aiohttp, "request", transport)
    monkeypatch.setattr(via_curl, "request", transport)
    stub_dns["news.test"] = "93.184.215.14"
    assert await refusal("http://news.test/", baseline=baseline) == "private_address"
    assert asked == ["news.test"]


@pytest.mark.parametrize(
    "address", ["10.1.2.3", "169.254.10.10", "100.64.0.1", "fe80::1", "0.0.0.0"]
)
def test_a_listed_address_opens_no_other(address):
    addresses = [literal_address(address)]
    check_addresses(address, addresses, listed_host=address)
    with pytest.raises(SessionError, match="private"):
        check_addresses(address, addresses, listed_host="localhost")


async def test_localhost_in_the_list_works(site):
    site.routes["/a"] = (301, {"Location": site.url("/b")}, "")
    assert (await fetch(site.url("/a", "localhost"))).url == site.url("/b")


async def test_only_http_is_followed(site):
    site.routes["/a"] = (302, {"Location": "file:///etc/hostname"}, "")
    assert await refusal(site.url("/a")) == "redirect"


async def test_look_ups_do_not_queue(stub_dns):
    all_at_once = threading.Barrier(100, timeout=30)
    stub_dns["*"] = lambda: (all_at_once.wait(), "127.0.0.1")[1]
    async with anyio.create_task_group() as tasks:
        for number in range(100):
            tasks.start_soon(resolve, f"host-{number}.test")
    assert not all_at_once.broken


async def test_an_unknown_name_is_a_dns_failure(stub_dns):
    assert await refusal("https://gone.test/") == "dns"


@pytest.mark.parametrize("baseline", BASELINES)
async def test_endless_bodies_and_bombs_are_refused(site, baseline):
    site.routes["/endless"] = site.endless
    site.routes["/long"] = b"a" * 200_000
    site.routes["/bomb"] = (200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(10**7)))
    for path in site.routes:
        assert await refusal(site.url(path), baseline=baseline, max_bytes=100_000) == "too_large"


@pytest.mark.parametrize(
    ("coding", "pack"),
    [
        ("gzip", gzip.compress),
        ("gzip", lambda body: gzip.compress(body) + b"<!-- cached -->"),
        ("gzip", lambda body: gzip.compress(body[:99]) + gzip.compress(body[99:])),
        ("deflate", zlib.compress),
        ("deflate", lambda body: zlib.compress(body, wbits=-15)),
        ("br", brotli.compress),
        ("gzip, br", lambda body: brotli.compress(gzip.compress(body))),
    ],
)
def test_codings_are_undone_only_when_real(coding, pack):
    assert inflate(pack(PAGE), coding, 10**6) == (PAGE, coding)
    assert inflate(PAGE, coding, 10**6) == (PAGE, None)
    with pytest.raises(SessionError, match="Larger"):
        inflate(pack(PAGE), coding, len(PAGE) - 1)


def test_half_a_gzip_stream_is_not_a_page():
    with pytest.raises(SessionError, match="Damaged"):
        inflate(gzip.compress(PAGE)[:-200], "gzip", 10**6)


@pytest.mark.parametrize("baseline", BASELINES)
async def test_a_proxy_is_used_and_netrc_is_not(site, stub_dns, monkeypatch, tmp_path, baseline):
    (tmp_path / ".netrc").write_text("default login me password hunter2hunter2\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("http_proxy", f"me:word@127.0.0.1:{site.server_port}")
    assert (await fetch("http://far.test/a", baseline=baseline)).http_status == 200
    [(path, headers, _)] = site.requests
    assert path == "http://far.test/a"
    assert headers["Proxy-Authorization"] == "Basic bWU6d29yZA=="
    assert "Authorization" not in headers


@pytest.mark.parametrize(
    ("variables", "url", "port"),
    [
        ({"HTTP_PROXY": "p:1"}, "http://a.test/", None),
        ({"HTTPS_PROXY": "p:1", "https_proxy": "p:2"}, "https://a.test/", 2),
        ({"ALL_PROXY": "p"}, "http://a.test/", 1080),
        ({"all_proxy": "p:1", "no_proxy": "x, .a.test"}, "http://www.a.test/", None),
        ({"all_proxy": "p:1", "NO_PROXY": "a.test"}, "http://nota.test/", 1),
        ({"all_proxy": "p:1", "no_proxy": "127.0.0.0/8"}, "http://127.0.0.9/", None),
        ({"all_proxy": "p:1", "no_proxy": "*"}, "http://a.test/", None),
    ],
)
def test_proxy_variables_read_as_in_curl(monkeypatch, variables, url, port):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    proxy = proxy_for(URL(url))
    assert (proxy and proxy.port) == port


@pytest.mark.parametrize("proxy_scheme", ["http", "https"])
async def test_https_is_tunnelled_through_a_proxy(proxy_scheme, stub_dns, monkeypatch, tmp_path):
    authority, tls, heads = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    authority.issue_cert("secure.test", "127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    async def serve(reader, writer):
        heads.append(await reader.readuntil(b"\r\n\r\n"))
        if heads[-1].startswith(b"GET"):
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nsecret")
        elif b"secure.test:443" in heads[-1]:
            far_reader, far_writer = await asyncio.open_connection(*site.sockets[0].getsockname())
            writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            await asyncio.gather(relay(reader, far_writer), relay(far_reader, writer))
        else:
            writer.write(b"HTTP/1.1 403 Forbidden\r\n\r\n")
        writer.close()

    async def relay(reader, writer):
        with contextlib.suppress(OSError, RuntimeError):
            while data := await reader.read(2**16):
                writer.write(data)
        writer.close()

    site = await asyncio.start_server(serve, "127.0.0.1", ssl=tls)
    proxy = await asyncio.start_server(
        serve, "127.0.0.1", ssl=tls if proxy_scheme == "https" else None
    )
    port = proxy.sockets[0].getsockname()[1]
    monkeypatch.setenv("https_proxy", f"{proxy_scheme}://me:p%40ss@127.0.0.1:{port}")
    monkeypatch.setenv("CURL_CA_BUNDLE", str(tmp_path / "ca.pem"))
    with contextlib.closing(site), contextlib.closing(proxy), Fetcher(Settings()) as fetcher:
        assert (await fetcher.fetch("https://secure.test/page")).body == b"secret"
        with pytest.raises(SessionError, match="The proxy refused"):
            await fetcher.fetch("https://other.test/")
    assert b"Proxy-Authorization: Basic bWU6cEBzcw==" in heads[0]
    assert heads[1].startswith(b"GET /page ") and b"Proxy" not in heads[1]


@pytest.mark.slow
@given(st.from_regex(urls._PLAIN, fullmatch=True))
def test_the_short_way_with_a_plain_url_changes_nothing(plain):
    assert str(urls.request_url(plain)) == str(urls.request_url(plain + b"#"))
