import ssl
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
import trustme

from tests.support.vendors import KEY, serve_api
from wtb_async.errors import AccountError, SessionError, VendorBusyError
from wtb_async.net import pacing
from wtb_async.net.api_client import Reply, VendorClient, read_key, retry_after_s


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("7", 7),
        (" 1.5 ", 1.5),
        ("Sun, 06 Nov 1994 08:49:37 GMT", 0),
        ("Sun Nov  6 08:49:37 1994", 0),
    ]
    + [(junk, None) for junk in ("", "soon", "-3", "nan", "²", "Sun, 99 Nov 1994 08:49:37 GMT")],
)
def test_retry_after(value, seconds):
    assert retry_after_s({"retry-AFTER": value}) == seconds


def test_retry_after_a_future_date():
    due = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert retry_after_s({"Retry-After": due}) == pytest.approx(3600, abs=120)


@pytest.mark.parametrize(
    ("asked_s", "waits_s"), [(None, [1, 2, 4, 8, 16]), (0, [0] * 5), (60, [60] * 5), (121, [])]
)
async def test_the_pauses_are_bounded(asked_s, waits_s, monkeypatch):
    async def attempt():
        raise VendorBusyError("busy", asked_s)

    held, retrier = [], pacing.Retrier()
    monkeypatch.setattr(pacing.Pacer, "hold", lambda _, wait_s: held.append(wait_s))
    with pytest.raises(AccountError, match="busy"):
        await retrier.call(attempt, retrier.wait)
    assert held == waits_s


def test_an_echoed_key_is_masked_before_the_text_is_cut(monkeypatch):
    monkeypatch.setenv("PLAIN", f" {KEY}\n")
    assert read_key("PLAIN") == KEY
    for echo in (KEY, KEY.replace("/", "\\/")):
        assert KEY[:6] not in Reply(401, {}, f"{'x' * 285}{echo}".encode()).describe()


async def test_no_redirect_netrc_or_cookie(site, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password mine\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with serve_api(lambda _: (307, {"Location": site.url("/"), "Set-Cookie": "a=b"}, "")) as api:
        async with VendorClient() as client:
            for _ in range(2):
                reply = await client.call("GET", api.url("/"), max_bytes=99)
    with pytest.raises(AccountError, match="redirects"):
        reply.raise_if_refused()
    assert site.paths == []
    assert not {"Authorization", "Cookie"} & set(api.calls[1].headers)


async def test_the_proxy_variable_is_honoured(monkeypatch):
    with serve_api(lambda call: (200, {}, call.path)) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url(""))
        async with VendorClient() as client:
            reply = await client.call("GET", "http://api.invalid/v1", max_bytes=99)
    assert reply.body == b"http://api.invalid/v1"


async def test_the_certificate_variable_is_honoured(tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with serve_api(lambda _: (200, {}, "[1]")) as api:
        accept = api.get_request

        def accept_securely():
            connection, address = accept()
            return tls.wrap_socket(connection, server_side=True), address

        api.get_request = accept_securely
        url = api.url("/").replace("http:", "https:")
        async with VendorClient() as client:
            with pytest.raises(AccountError, match="TLS"):
                await client.call("GET", url, max_bytes=99)
        monkeypatch.setenv("CURL_CA_BUNDLE", str(tmp_path / "ca.pem"))
        async with VendorClient() as client:
            assert (await client.call("GET", url, max_bytes=99)).json() == [1]


async def test_an_endless_reply_is_cut_off(site):
    site.routes["/"] = site.endless
    async with VendorClient() as client:
        with pytest.raises(SessionError, match="Larger than"):
            await client.call("GET", site.url("/"), max_bytes=10**6)
