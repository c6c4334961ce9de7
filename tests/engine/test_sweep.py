import gzip
import threading

import html_to_markdown
import pytest
from w3lib.encoding import html_to_unicode

import wtb_async
from tests.support.quirk_server import article
from tests.support.runs import python_tool, result, sessions
from wtb_async.demo.pages import generate_page

pytestmark = pytest.mark.slow

ECHO = python_tool("import sys; print('A short account of the page found at', sys.argv[1])")


async def test_counts_equal_tiktokens_own(site, tmp_path, tiktoken_count):
    latin = article("latin", charset="windows-1252", extra="<|endoftext|>")
    site.routes["/latin"] = (200, {"Content-Type": "text/html"}, latin.encode("cp1252"))
    site.routes["/missing"] = (404, {}, "No such page")
    urls = [site.url("/first"), site.url("/missing"), site.url("/latin")]
    done = await wtb_async.sweep([(urls[0], "dev tools"), *urls[1:]], out=tmp_path)

    published = result(tmp_path)
    assert list(published) == [
        *("protocol_version", "published", "tool", "baseline", "tokenizer", "environment"),
        *("results", "summary"),
    ]
    first, missing, last = published["results"]
    for row, url, category, page in (
        (first, urls[0], "Dev Tools", article("first")),
        (last, urls[2], "General", latin),
    ):
        html, tool = tiktoken_count(page), tiktoken_count(html_to_markdown.convert(page).content)
        assert list(row.items()) == [
            ("url", url),
            ("category", category),
            ("html_tokens", html),
            ("tool_tokens", tool),
            ("ratio", round(html / tool, 1)),
            ("status", "success"),
        ]
    assert missing["html_tokens"] is missing["tool_tokens"] is missing["ratio"] is None
    assert missing["failure_reason"].startswith("Baseline: HTTP 404")
    assert done.finished
    assert done.summaries == {"html-to-markdown": published["summary"]}


async def test_real_pages_count_exactly(site, tmp_path, data, tiktoken_count):
    for path in sorted((data / "pages").glob("*.html.gz")):
        site.routes[f"/{path.name}"] = gzip.decompress(path.read_bytes())
    await wtb_async.sweep([site.url(path) for path in site.routes], out=tmp_path, per_host=0)
    rows = result(tmp_path)["results"]
    assert sum(row["status"] == "success" for row in rows) >= 0.98 * len(site.routes)
    for row, body in zip(rows, site.routes.values(), strict=True):
        if row["status"] == "success":
            text = html_to_unicode("text/html; charset=utf-8", body)[1]
            assert row["html_tokens"] == tiktoken_count(text)
            assert row["tool_tokens"] == tiktoken_count(html_to_markdown.convert(text).content)


async def test_a_30_mb_page_is_exact_and_holds_nothing_up(site, tmp_path, tiktoken_count):
    site.routes["/huge"] = page = generate_page(1, 30 * 10**6)
    site.delay_s = 0.02
    await wtb_async.sweep([site.url("/huge"), *site.urls(12)], out=tmp_path, tool=ECHO)
    written = sessions(tmp_path)
    [huge] = [session for session in written if session["index"] == 0]
    assert huge["html_tokens"] == tiktoken_count(page.decode())
    assert written[0] is not huge


async def test_one_fetch_serves_every_tool(site, tmp_path):
    done = await wtb_async.sweep(site.urls(5), out=tmp_path, tool=["html-to-markdown", ECHO])
    assert len(site.requests) == 5
    assert [summary["sites_succeeded"] for summary in done.summaries.values()] == [5, 5]


async def test_the_url_is_one_argument_and_no_shell_sees_it(site, tmp_path, tiktoken_count):
    url = site.url("/a;b?c=$(id)&d='e'`f`")
    await wtb_async.sweep([url], out=tmp_path, tool=ECHO)
    [session] = sessions(tmp_path)
    assert session["tool_tokens"] == tiktoken_count(f"A short account of the page found at {url}\n")


async def test_a_busy_host_does_not_hold_up_the_others(site, tmp_path):
    other_was_asked = threading.Event()
    for number in range(20):
        site.routes[f"/page-{number}"] = lambda _: other_was_asked.wait(20) and article("busy")
    site.routes["/other"] = lambda _: other_was_asked.set() or article("other")
    site.delay_s = 0.05
    urls = [*site.urls(20), site.url("/other", "localhost")]
    await wtb_async.sweep(urls, out=tmp_path, concurrency=4, per_host=2)
    assert "/other" in site.paths[:3]
    assert site.peak["127.0.0.1"] == 2


async def test_time_in_a_queue_is_off_the_clock(site, tmp_path):
    site.delay_s = 0.25
    done = await wtb_async.sweep(site.urls(12), out=tmp_path, concurrency=1, timeout=2)
    assert done.summaries["html-to-markdown"]["sites_succeeded"] == 12


async def test_a_slow_tool_slows_the_fetching(site, tmp_path):
    ahead = []

    def page(_):
        ahead.append(len(site.requests) - len(sessions(tmp_path)))
        return article("slow")

    site.routes.update({f"/page-{number}": page for number in range(150)})
    settings = {"tool": ECHO, "tool_concurrency": 1, "concurrency": 4, "workers": 2}
    await wtb_async.sweep(site.urls(150), out=tmp_path, **settings)
    assert max(ahead) < 60


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import sys; sys.exit('cannot parse')", "tool_error"),
        ("import os; os.abort()", "crash"),
        ("pass", "empty"),
        ("import time; time.sleep(600)", "timeout"),
        ("while True: print('more ' * 999)", "too_large"),
    ],
)
async def test_a_tools_failure_is_recorded_as_the_tools(site, tmp_path, code, expected):
    timeout = 2 if expected == "timeout" else 30
    await wtb_async.sweep(site.urls(1), out=tmp_path, tool=python_tool(code), timeout=timeout)
    [session] = sessions(tmp_path)
    assert (session["failure"]["side"], session["failure"]["code"]) == ("tool", expected)


async def test_secrets_reach_no_file(site, tmp_path, monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", "sk-from-the-environment")
    code = "import os, sys; sys.exit(os.environ['VENDOR_API_KEY']) # sk-in-the-command"
    await wtb_async.sweep(site.urls(1), out=tmp_path, tool=python_tool(code))
    assert "[redacted]" in sessions(tmp_path)[0]["failure"]["detail"]
    for path in tmp_path.iterdir():
        written = path.read_bytes()
        assert b"sk-from-the" not in written
        assert b"sk-in-the" not in written
