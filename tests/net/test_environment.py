"""Whose certificates are trusted, and which group of a robots.txt applies."""

import ssl

import pytest
from yarl import URL

from wtb_async.errors import SessionError
from wtb_async.net.environment import tls_context
from wtb_async.net.robots import Robots
from wtb_async.records.response import Response


@pytest.mark.parametrize("has_roots", [False, True])
def test_a_python_with_no_roots_trusts_certifis(has_roots, tmp_path, monkeypatch):
    for name in ("CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    if has_roots:
        (tmp_path / "0a1b2c3d.0").touch()
    paths = ssl.get_default_verify_paths()._replace(cafile=None, capath=str(tmp_path))
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    monkeypatch.setattr(ssl.SSLContext, "set_default_verify_paths", lambda _: None)
    assert bool(tls_context().get_ca_certs()) is not has_roots


@pytest.mark.parametrize(
    ("name", "applies"),
    [(name, False) for name in ("Web", "w", "WebTask*", "WebTaskBench-News", "Other # *")]
    + [(name, True) for name in ("WebTaskBench", "webtaskbench/1.0", "WEBTASKBENCH # us")],
)
@pytest.mark.parametrize(("own", "rest"), [("Allow", "Disallow"), ("Disallow", "Allow")])
async def test_only_a_group_for_the_whole_token_applies(name, applies, own, rest):
    async def fetch(url):
        body = f"User-agent: {name}\r{own}: /\r\rUser-agent: *\n{rest}: /\n".encode()
        return Response(url=url, http_status=200, headers=(), body=body, fetched_with="aiohttp")

    check = Robots(fetch).check(URL("http://site.test/page"))
    if (own if applies else rest) == "Allow":
        assert await check
    else:
        with pytest.raises(SessionError, match="Disallowed"):
            await check
