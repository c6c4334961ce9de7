"""Site, tool and account failures of HTTP APIs."""

import json
import socket
import time
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from tests.drivers.support import load, measure, request
from tests.support import vendors
from tests.support.runs import cli, sessions, site_file
from tests.support.vendors import JSON, KEY, serve_api
from wtb_async.errors import AccountError, SessionError
from wtb_async.records.settings import Settings
from wtb_async.webbench.agents.reader import Reader

pytestmark = pytest.mark.usefixtures("short_pauses")

AWKWARD = 'http://127.0.0.1/a%2Fb/../c?x=1&format=html&q="${HOME}"{url}+é#part'
CONSECUTIVE = "Consecutive error detected on URL http://127.0.0.1/"


def jina_error(status, name, message):
    return json.dumps({"code": status // 100, "status": status, "name": name, "message": message})


def refusal(status, message, code=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return status, JSON | headers, json.dumps({"success": False, "error": message, "code": code})


def stop_reason(out):
    return json.loads((out / "run.json").read_text())["sittings"][-1]["stopped"].get("firecrawl")


async def scrape(api, urls, out, **settings):
    return await measure(urls, out, "firecrawl", {"base_url": api.url("")}, **settings)


async def render(name, table, url="http://127.0.0.1/"):
    driver = (await load(name, table)).driver
    async with driver.running():
        return await driver.render(request(url))


@pytest.mark.slow
def test_a_bad_key_stops_one_tool_in_secret_and_the_run_resumes(site, tmp_path, monkeypatch):
    out = tmp_path / "out"
    tools = ("--tool", "firecrawl", "--tool", "html-to-markdown")
    run = ("run", "--sites", site_file(tmp_path, site.urls(12)), "--out", out, *tools)
    with serve_api(lambda call: refusal(401, f"Bad: {call.headers['Authorization']}")) as api:
        monkeypatch.setenv("FIRECRAWL_API_URL", api.url("/v2/"))
        monkeypatch.setenv("FIRECRAWL_API_KEY", KEY)
        first = cli(*run)
        assert "refuses the key" in first.stderr
        assert [session["tool"] for session in sessions(out)] == ["html-to-markdown"] * 12
        assert len(api.calls) <= 2
        written = [path.read_text("utf-8") for path in out.rglob("*") if path.is_file()]
        assert not any(KEY[:12] in text for text in (first.stdout, first.stderr, *written))

        api.behaviour = vendors.firecrawl
        assert cli(*run, "--resume").returncode == 0
    assert [session["status"] for session in sessions(out)] == ["success"] * 24
    call = api.calls[-1]
    assert call.headers["Authorization"] == f"Bearer {KEY}"
    assert call.json == {"url": call.json["url"], "maxAge": 0, "storeInCache": False}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (refusal(402, "Insufficient credits"), "no credit"),
        (refusal(403, "The key lacks this scope"), "refuses the key"),
        (refusal(429, "Slow down"), "waiting did not help"),
        (refusal(429, "Slow down", Retry_After="86400"), "86,400 s"),
        (refusal(429, "Limit reached, please retry after 900s"), "900 s"),
        ((502, {}, "<h1>Bad gateway</h1>"), "3 pages in a row"),
        ((404, {}, "Cannot POST"), "5 pages in a row"),
        (None, "broke off"),
    ],
)
async def test_an_api_that_serves_nobody_fails_no_site(reply, words, site, tmp_path):
    with serve_api(lambda _: reply) as api:
        assert await scrape(api, site.urls(20), tmp_path) == {}
    assert words in stop_reason(tmp_path)
    assert len({call.json["url"] for call in api.calls}) <= 6 + 8  # and the test pages


def refusing(status, refused):
    """Firecrawl, but for the pages whose number `refused` is true of."""

    def answer(call):
        number = int(call.json["url"].rpartition("-")[2])
        return refusal(status, "No") if refused(number) else vendors.firecrawl(call)

    return answer


@pytest.mark.slow
@pytest.mark.parametrize(("status", "first"), [(403, 5), (400, 5), (403, 38)])
async def test_an_api_that_refuses_the_first_pages_serves_the_rest(status, first, site, tmp_path):
    with serve_api(refusing(status, lambda number: number < first)) as api:
        found = await scrape(api, site.urls(40), tmp_path, concurrency=1)
    codes = [(found[f"page-{number}"]["failure"] or {}).get("code") for number in range(40)]
    assert codes == ["tool_error"] * first + [None] * (40 - first)
    assert len(api.calls) <= 40 + 4


@pytest.mark.slow
async def test_a_key_that_is_revoked_midway_fails_no_site(site, tmp_path):
    with serve_api(refusing(403, lambda _: len(api.calls) > 4)) as api:
        found = await scrape(api, site.urls(7), tmp_path)
        assert all(session["status"] == "success" for session in found.values())
        assert len(found) <= 4 and "refuses the key" in stop_reason(tmp_path)

        # All that is left is now refused for its own sake, which a finished page shows.
        api.behaviour = refusing(403, lambda number: f"page-{number}" not in found)
        assert len(await scrape(api, site.urls(7), tmp_path, resume=True)) == 7


async def test_an_api_is_not_tested_on_a_page_that_robots_txt_forbids(site, tmp_path):
    site.routes["/robots.txt"] = 200, {}, "User-agent: *\nDisallow: /page-1"
    with serve_api(refusing(403, lambda _: True)) as api:
        await scrape(api, site.urls(20), tmp_path, respect_robots=True)
    assert api.calls and not any("/page-1" in call.json["url"] for call in api.calls)


@pytest.mark.slow
async def test_the_test_pages_are_spread_over_the_list_and_its_hosts(site, tmp_path):
    urls = site.urls(80)
    urls[43] = urls[43].replace("127.0.0.1", "localhost")
    with serve_api(refusing(403, lambda number: number != 43)) as api:
        found = await scrape(api, urls, tmp_path)
    assert len(found) == 80 and found["page-43"]["status"] == "success"


@pytest.mark.slow
@pytest.mark.parametrize(("status", "tries"), [(403, 1), (502, 3)])
async def test_webbenchs_reader_stops_only_for_an_api_that_serves_nobody(status, tries):
    served = 200, JSON, json.dumps({"success": True, "data": {"markdown": "Text"}})

    async def read(name):
        return await reader.render(SimpleNamespace(url=f"http://127.0.0.1/{name}"))

    with serve_api(lambda call: served if "ok" in call.json["url"] else (status, {}, "")) as api:
        reader = Reader(await load("firecrawl", {"base_url": api.url("")}), Settings(), None, None)
        async with reader.running():
            await read("ok")
            for _ in range(2 * tries - 1):
                with pytest.raises(SessionError):
                    await read("bad")
            api.behaviour = lambda _: (status, {}, "")
            with pytest.raises(AccountError):
                await read("bad")


async def test_an_endpoint_that_cannot_be_reached_fails_no_site(site, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        table = {"base_url": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        assert await measure(site.urls(5), tmp_path, "firecrawl", table) == {}
    assert "cannot be reached" in stop_reason(tmp_path)


@pytest.mark.slow
async def test_retry_after_is_waited_out_off_the_clock(site, tmp_path):
    times_s = []

    def busy_once(call):
        times_s.append(time.monotonic())
        return vendors.firecrawl(call) if times_s[1:] else refusal(429, "Wait", Retry_After="3")

    with serve_api(busy_once) as api:
        found = await scrape(api, site.urls(1), tmp_path, timeout=2.5)
    assert found["page-0"]["status"] == "success"
    assert times_s[1] - times_s[0] > 2.9


async def test_failures_of_single_pages_are_told_apart(site, tmp_path):
    replies = {
        "dns": refusal(200, "DNS failed", "SCRAPE_DNS_RESOLUTION_ERROR"),
        "tls": refusal(500, "Bad certificate", "SCRAPE_SSL_ERROR"),
        "slow": refusal(408, "Timed out", "SCRAPE_TIMEOUT"),
        "hard": refusal(500, "All engines failed", "SCRAPE_ALL_ENGINES_FAILED"),
        "listed": refusal(403, "This website is no longer supported"),
        "invalid": refusal(400, "Invalid URL", "BAD_REQUEST"),
        "poison": refusal(500, "Unexpected", "UNKNOWN_ERROR"),
    }

    def by_page(call):
        return replies.get(call.json["url"].rpartition("/")[2]) or vendors.firecrawl(call)

    with serve_api(by_page) as api:
        found = await scrape(api, [site.url(f"/{name}") for name in (*replies, "ok")], tmp_path)
    codes = {name: each["failure"] and each["failure"]["code"] for name, each in found.items()}
    tool_errors = dict.fromkeys(("hard", "listed", "invalid", "poison"), "tool_error")
    assert (
        codes == {"dns": "connect", "tls": "connect", "slow": "timeout", "ok": None} | tool_errors
    )
    # Only the API's own fault is tried again. If that ends the list, the API is tested on "ok".
    called = [call.json["url"].rpartition("/")[2] for call in api.calls]
    assert sorted(name for name in called if name != "ok") == sorted([*replies, *["poison"] * 5])
    assert stop_reason(tmp_path) is None


@pytest.mark.slow
async def test_a_tool_keeps_to_its_own_concurrency_and_rate(site, tmp_path):
    times_s, active = [], []

    def count_calls(call):
        times_s.append(time.monotonic())
        active.append(call)
        overlapping = len(active)
        time.sleep(0.05)
        active.remove(call)
        return vendors.firecrawl(call) if overlapping == 1 else refusal(402, "Too many at once")

    with serve_api(count_calls) as api:
        table = {"base_url": api.url(""), "concurrency": 1, "rate_per_minute": 200}
        found = await measure(site.urls(6), tmp_path, "firecrawl", table)
    assert len(found) == 6
    assert times_s[-1] - times_s[0] > 1


async def test_jina_asks_for_a_fresh_copy_of_the_exact_url(monkeypatch):
    monkeypatch.setenv("JINA_API_KEY", KEY)
    with serve_api(lambda _: (200, {}, "text")) as api:
        monkeypatch.setenv("JINA_API_URL", api.url("/"))
        await render("jina", {}, AWKWARD)
    (call,) = api.calls
    assert unquote(call.path[1:]) == AWKWARD
    assert "?" not in call.path and "/../" not in call.path
    assert (call.headers["X-No-Cache"], call.headers["Authorization"]) == ("true", f"Bearer {KEY}")


async def test_a_page_that_quotes_a_warning_of_jina_is_content():
    body = vendors.jina_reply("url", "Errors\nWarning: Target URL returned error 404: Not Found")
    with serve_api(lambda _: (200, {}, body)) as api:
        output = await render("jina", {"base_url": api.url("")})
    assert (output.content, output.http_status) == (body.encode(), None)


@pytest.mark.parametrize(
    ("status", "body", "code"),
    [
        (403, jina_error(40301, "OperationNotAllowedError", CONSECUTIVE), "tool_error"),
        (403, f"OperationNotAllowedError: {CONSECUTIVE}", "tool_error"),
        (400, jina_error(40001, "ParamValidationError", "Domain 'x' could not be resolved"), "dns"),
        (200, vendors.jina_reply("url", "x", "This is a cached snapshot of it"), "tool_error"),
        (422, "Failed to goto: net::ERR_NAME_NOT_RESOLVED", "connect"),
        (451, "Domain blocked", "tool_error"),
    ],
)
async def test_failures_that_jina_reports(status, body, code):
    with serve_api(lambda _: (status, {}, body)) as api, pytest.raises(SessionError) as raised:
        await render("jina", {"base_url": api.url("")})
    assert raised.value.code == code


async def test_jinas_captcha_warning_fails_only_a_real_challenge(site, tmp_path):
    texts = {
        "contact": "Contact\nWrite to us at the old mill, or call on any weekday before noon.",
        "wall": "Just a moment...\nVerify you are human by completing the action below.",
    }

    def warn(call):
        text = texts[call.path.rpartition("/")[2]]
        return 200, {}, vendors.jina_reply("url", text, "This page maybe requiring CAPTCHA")

    with serve_api(warn) as api:
        urls = [site.url(f"/{name}") for name in texts]
        found = await measure(urls, tmp_path, "jina", {"base_url": api.url("")})
    assert (found["contact"]["failure"], found["wall"]["failure"]["code"]) == (None, "challenge")


@pytest.mark.slow
async def test_firecrawls_304_is_a_page_and_its_threat_policy_fails_one_page(site, tmp_path):
    def answer(call):
        if call.json["url"].endswith("/unsafe"):
            return refusal(403, "This URL (x) is blocked by your team", "unsafe_domain_blocked")
        status, headers, body = vendors.firecrawl(call)
        return status, headers, body.replace('"statusCode": 200', '"statusCode": 304')

    with serve_api(answer) as api:
        unsafe = await scrape(api, [site.url("/unsafe")], tmp_path / "alone")
        unchanged = await scrape(api, site.urls(1), tmp_path / "unchanged")
    assert unsafe["unsafe"]["failure"]["code"] == "tool_error"
    assert unchanged["page-0"]["status"] == "success"


@pytest.mark.parametrize(
    ("reason", "code"),
    [
        ("DNS resolution failed for 'x': no such host", "dns"),
        ("DNS resolution returned no addresses", "dns"),
        ("private address", "private_address"),
    ],
)
async def test_plasmate_blocks_a_url_for_two_reasons(reason, code, tmp_path):
    program = tmp_path / "plasmate"
    program.write_text(
        '#!/bin/sh\n[ "$1" = --version ] && exec echo 0.6.0\n'
        f'cat >&2 <<END\nError: UrlBlocked("{reason}")\nEND\nexit 1\n'
    )
    program.chmod(0o755)
    with pytest.raises(SessionError) as raised:
        await render("plasmate", {"program": str(program)})
    assert raised.value.code == code


async def test_a_url_stays_data_in_path_query_and_body(monkeypatch):
    monkeypatch.setenv("READER_LOGIN", KEY)
    with serve_api(lambda _: (200, {}, "text")) as api:
        table = {
            "url": api.url("/read/{url}?page={url}&key=${READER_LOGIN}"),
            "headers": {"X-Login": "${READER_LOGIN}"},
            "json": {"pages": [{"url": "{url}"}], "depth": 1},
        }
        assert (await render("mine", table, AWKWARD)).content == b"text"
    (call,) = api.calls
    sent = urlsplit(call.path)
    assert [unquote(part) for part in sent.path.split("/")] == ["", "read", AWKWARD]
    assert parse_qs(sent.query) == {"page": [AWKWARD], "key": [KEY]}
    assert call.json == {"pages": [{"url": AWKWARD}], "depth": 1}
    assert (call.command, call.headers["X-Login"]) == ("POST", KEY)


async def test_a_status_that_an_api_passes_on_is_the_sites():
    with serve_api(lambda _: (403, {}, "")) as api, pytest.raises(SessionError, match="HTTP 403"):
        await render("mine", {"url": api.url("/{url}"), "site_statuses": [403]})
