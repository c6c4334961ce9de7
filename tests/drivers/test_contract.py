"""What every driver must do, whatever its tool.

Crawl4AI is large, so install its extra and set WTB_TEST_CRAWL4AI=1 to have it tested too.
"""

from importlib.metadata import entry_points
from types import SimpleNamespace

import anyio
import psutil
import pytest

from tests.drivers import by_hand
from tests.drivers.support import (
    CONVERTERS,
    FETCHERS,
    TOOLS,
    for_tools,
    load,
    measure,
    table_for,
)
from tests.support.quirk_server import article
from tests.support.runs import alive, wait_until
from tests.support.site import HTML, serve_site
from wtb_async.drivers.calling import ToolCaller
from wtb_async.drivers.chromium import find_chromium
from wtb_async.errors import SessionError
from wtb_async.net.pacing import Pacer
from wtb_async.records.settings import Settings
from wtb_async.runtime.tasks import Drain
from wtb_async.runtime.worker_pool import WorkerPool

pytestmark = pytest.mark.slow

CHALLENGE = (
    "<!DOCTYPE html><html><head><title>Just a moment...</title></head><body>"
    "<h1>Verify you are human by completing the action below.</h1>"
    "<p>The site needs to review the security of your connection before proceeding.</p>"
    "<p>Performance &amp; security by Cloudflare</p></body></html>"
)
MARKDOWN = {"Content-Type": "text/markdown; charset=utf-8"}


def sound_page(call):
    page = article(call.path, extra="<p>Zürich, 東京 and <a href='/next'>what follows</a>.</p>")
    cookie = {"Set-Cookie": f"seen={call.path}; Path=/; Max-Age=600"}
    if call.headers["Accept"] == "text/markdown":
        return 200, MARKDOWN | cookie, f"# Zürich\n\n{page.count('<p>')} paragraphs on 東京.\n"
    return 200, HTML | cookie, page


def challenge_page(call):
    if call.headers["Accept"] == "text/markdown":
        return 403, HTML | {"cf-mitigated": "challenge"}, CHALLENGE
    return CHALLENGE


def test_the_contract_covers_every_built_in():
    ours = [e for e in entry_points(group="wtb_async.drivers") if e.module.startswith("wtb_async.")]
    assert {entry.name for entry in ours} == {
        name for name in TOOLS if not name.startswith("own-")
    } | {"readability", "defuddle"}


@pytest.fixture(scope="module", params=TOOLS)
async def swept(request, tmp_path_factory):
    name, folder = request.param, tmp_path_factory.mktemp("contract")
    # A converter sees what the baseline saw; any other tool must find out for itself.
    only = (lambda reply: reply) if name in CONVERTERS else for_tools
    with serve_site() as site, table_for(name, folder) as table:
        site.routes = {
            "/first": sound_page,
            "/second": sound_page,
            "/missing": only((404, HTML, article("A page that is not there"))),
            "/challenge": only(challenge_page),
        }
        urls = [site.url(path) for path in site.routes]
        found = await measure(urls, folder / "out", name, table, tool_concurrency=1, timeout=120)
        yield SimpleNamespace(
            name=name, table=table, site=site, folder=folder, asked=list(site.requests), **found
        )


async def test_the_count_equals_that_of_calling_the_tool_by_hand(swept, tiktoken_count):
    assert swept.first["failure"] is None
    chromium = await find_chromium() if "playwright" in swept.name or "4ai" in swept.name else ""
    text = by_hand.output(swept.name, swept.table, swept.first["url"], chromium, swept.folder)
    assert swept.first["tool_bytes"] == len(text.encode())
    assert swept.first["tool_tokens"] == tiktoken_count(text) > 5


async def test_a_missing_target_fails(swept):
    failure = swept.missing["failure"]
    assert failure["side"] == ("baseline" if swept.name in CONVERTERS else "tool")
    if swept.name in ("own-command", "own-mcp"):  # all that they can do is fail
        assert failure["code"] == "tool_error" and "HTTP 404" in failure["detail"]
    else:
        assert failure["code"] == "http_status" and "404" in failure["reason"]


async def test_a_challenge_is_not_counted(swept):
    failure = swept.challenge["failure"]
    side = "baseline" if swept.name in CONVERTERS else "tool"
    assert (failure["side"], failure["code"]) == (side, "challenge")


async def test_no_cookie_reaches_the_next_session(swept):
    assert swept.first["status"] == swept.second["status"] == "success"
    pages = [headers for path, headers, _ in swept.asked if path in swept.site.routes]
    assert len(pages) == (8 if swept.name in FETCHERS else 4)
    # Crawl4AI sends a constant cookie of its own, so look for the site's.
    assert not any("seen=" in value for headers in pages for value in headers.values())


@pytest.mark.parametrize("name", TOOLS)
async def test_a_time_out_and_a_cancellation_leave_nothing_behind(name, site, tmp_path):
    site.routes = {"/timed": site.hang, "/cancelled": site.hang, "/sound": sound_page}
    slow = b"<table>" + b"<tr><td><b>a</b> <a href=/b>c</a>" * 200_000
    before, seen = set(psutil.Process().children(recursive=True)), set()
    with table_for(name, tmp_path) as table:
        ready, workers = await load(name, table), WorkerPool(1)
        hasty, patient = (
            ToolCaller(ready, Settings(timeout=timeout_s), workers, Pacer(None), Drain())
            for timeout_s in (0.05 if name in CONVERTERS else 0.5, 60)
        )
        async with workers, ready.driver.running():
            with pytest.raises(SessionError, match="Timed out"):
                await hasty.call(site.url("/timed"), slow)

            async with anyio.create_task_group() as tasks:
                tasks.start_soon(patient.call, site.url("/cancelled"), slow)
                await anyio.sleep(0.3)
                while name in FETCHERS and "/cancelled" not in site.paths:
                    await anyio.sleep(0.02)
                seen |= set(psutil.Process().children(recursive=True))
                tasks.cancel_scope.cancel()

            output = await patient.call(site.url("/sound"), article("sound").encode())
            assert len(output.utf8) > 20
            seen |= set(psutil.Process().children(recursive=True))
    wait_until(lambda: not alive(seen - before))
