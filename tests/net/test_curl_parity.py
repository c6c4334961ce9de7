"""The baseline against real curl, on every way in which the quirk server misbehaves."""

import gzip
import os
import shutil
import ssl
import subprocess

import anyio
import pytest
import trustme

from tests.support.quirk_server import CASES, article, serve
from wtb_async.errors import SessionError
from wtb_async.net.fetcher import Fetcher
from wtb_async.records.settings import Settings
from wtb_async.runtime.clock import deadline

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed"),
]

NEEDS_CURL = {"header_space_in_name", "header_space_before_colon", "length_and_chunked"}


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    ca = trustme.CA()
    path = tmp_path_factory.mktemp("ca") / "ca.pem"
    ca.cert_pem.write_to_path(path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1").configure_cert(context)
    return context, path


def real_curl(url, timeout_s=30):
    done = subprocess.run(
        [
            *("curl", "-q", "-sL", "--max-time", str(timeout_s)),
            *("-H", "User-Agent: WebTaskBench/1.0", "-w", "%{stderr}%{http_code}", url),
        ],
        capture_output=True,
        check=False,
    )
    return None if done.returncode else (int(done.stderr), done.stdout)


async def ours(url, timeout_s=30, **settings):
    with Fetcher(Settings(**settings)) as fetcher, deadline(timeout_s):
        return await fetcher.fetch(url)


@pytest.mark.parametrize("baseline", ["aiohttp", "curl"])
@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("case", CASES)
async def test_same_body_or_both_fail(case, scheme, baseline, authority, monkeypatch):
    monkeypatch.setenv("CURL_CA_BUNDLE", os.fspath(authority[1]))
    path = "/url_escaped/a%26b" if case == "url_escaped" else f"/{case}"
    timeout_s = 0.5 if case == "slow_drip" else 30
    with serve(authority[0] if scheme == "https" else None) as base:
        expected = await anyio.to_thread.run_sync(real_curl, base + path, timeout_s)
        base.requests.clear()
        try:
            response = await ours(base + path, timeout_s, baseline=baseline)
        except SessionError as error:
            assert expected is None, error
            assert (error.code == "timeout") == (case == "slow_drip")
            return
    if case == "gzip_unasked":
        expected = (expected[0], gzip.decompress(expected[1]))
        assert response.inflated == "gzip"
    if case == "no_close_notify" and expected is None:  # curl's own releases disagree
        expected = (200, article(case).encode())
    assert (response.http_status, response.body) == expected
    if baseline == "curl" or case in NEEDS_CURL:
        assert response.fetched_with == "curl"
    elif not case.startswith(("length_", "header_no_colon")):
        assert response.fetched_with == "aiohttp"


@pytest.mark.parametrize(
    "path",
    ["/plain", "/plain?", "/plain/a//b/../c?x=%2f|{}#top", "/plain/[1]/~a/%7e", "/plain/a/.."],
)
async def test_the_request_is_byte_for_byte_curls(path):
    with serve() as base:
        await anyio.to_thread.run_sync(
            subprocess.check_output,
            ["curl", "-qsLg", "-H", "User-Agent: WebTaskBench/1.0", base + path],
        )
        await ours(base + path)
    assert base.requests[1].raw == base.requests[0].raw


@pytest.mark.parametrize(
    "location", ["next", "../up", "?q=1", "/a//b", "./", "//127.0.0.1:{port}/x/../y", "/p?a=b c"]
)
async def test_redirects_land_where_curl_lands(site, location):
    target = location.format(port=site.server_port)
    site.routes["/dir/sub/start"] = (302, {"Location": target}, "")
    await anyio.to_thread.run_sync(real_curl, site.url("/dir/sub/start"))
    await ours(site.url("/dir/sub/start"))
    assert len(site.paths) == 4
    assert site.paths[3] == site.paths[1]


async def test_an_untrusted_certificate_fails(authority):
    with serve(authority[0]) as base:
        for baseline in ("aiohttp", "curl"):
            with pytest.raises(SessionError, match="Invalid TLS certificate"):
                await ours(f"{base}/plain", baseline=baseline)


async def test_without_curl_the_failure_says_so(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with serve() as base, pytest.raises(SessionError, match="not installed"):
        await ours(f"{base}/length_and_chunked")
