"""Replies that aiohttp reads without complaint, but not as curl does."""

import gzip
import shutil

import pytest

from tests.support.quirk_server import article
from wtb_async.net.addresses import UnreachableError
from wtb_async.net.fetcher import Fetcher
from wtb_async.page.html.decoding import decode
from wtb_async.records.settings import Settings

pytestmark = pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")

PAGE = article("odd").encode()


async def fetch(site, head, body=PAGE, **settings):
    site.routes["/start"] = lambda handler: handler.wfile.write(head + b"\r\n\r\n" + body) and None
    with Fetcher(Settings(**settings)) as fetcher:
        return await fetcher.fetch(site.url("/start"))


@pytest.mark.parametrize(
    ("coding", "body"),
    [(b"chunked, identity", PAGE), (b"chunked\t", PAGE), (b"gzip, chunked", gzip.compress(PAGE))],
    ids=len,
)
async def test_no_transfer_coding_stays_in_the_body(site, coding, body):
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: " + coding
    response = await fetch(site, head, b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body))
    assert response.body == PAGE


async def test_curls_head_is_read_whole(site):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html;\r\n charset=koi8-r"
    response = await fetch(site, head, baseline="curl")
    assert response.header("content-type") == "text/html; charset=koi8-r"


async def test_the_last_content_type_names_the_charset(site):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Type: text/html; charset=koi8-r"
    assert decode(await fetch(site, head))[0] == "koi8-r"


async def test_an_empty_location_gives_way_to_the_next(site):
    response = await fetch(site, b"HTTP/1.1 302 Found\r\nLocation: \r\nLocation: /odd", b"")
    assert response.body == PAGE


async def test_a_proxy_that_wants_a_login_is_not_the_sites_answer(site, stub_dns, monkeypatch):
    monkeypatch.setenv("http_proxy", site.url(""))
    site.routes["http://far.test/"] = (407, {}, "Log in")
    with Fetcher(Settings()) as fetcher, pytest.raises(UnreachableError, match="proxy"):
        await fetcher.fetch("http://far.test/")
