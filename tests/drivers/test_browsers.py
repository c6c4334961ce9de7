"""Real browsers: scripts, crashes and custody."""

import contextlib
import threading

import psutil
import pytest

from tests.drivers.support import BROWSERS, for_tools, load, measure, need, request
from tests.support.quirk_server import article
from tests.support.runs import alive, site_file, start_cli, wait_until
from tests.support.site import HTML
from wtb_async import ToolUnavailableError
from wtb_async.drivers.browser import SharedBrowser
from wtb_async.errors import SessionError

pytestmark = pytest.mark.slow

SCRIPT = {"Content-Type": "text/javascript"}


def kill_our_chromium():
    for process in alive(psutil.Process().children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            command = " ".join(process.cmdline())
            if "--remote-debugging-pipe" in command and "--type=" not in command:
                process.kill()


@pytest.mark.parametrize("name", BROWSERS[1:])
def test_no_process_outlives_a_killed_run(name, site, tmp_path):
    need(name)
    site.routes["/a"] = for_tools(site.hang)
    sites = site_file(tmp_path, [site.url("/a")])
    with start_cli("run", "--tool", name, "--sites", sites, "--out", tmp_path / "out") as run:
        try:
            wait_until(lambda: site.paths.count("/a") > 1)
            family = psutil.Process(run.pid).children(recursive=True)
            assert alive(family, lambda process: "chrom" in process.name().lower())
        finally:
            run.kill()
    wait_until(lambda: not alive(family), patience_s=20)


async def test_a_crash_is_charged_only_to_the_page_that_causes_it(site, tmp_path):
    need("playwright")
    sharing, crashed = threading.Event(), threading.Event()

    def innocent(_):
        sharing.set()
        crashed.wait(60)
        return article("innocent")

    def guilty(_):
        sharing.wait(60)
        kill_our_chromium()
        crashed.set()

    site.routes = {"/innocent": for_tools(innocent), "/guilty": for_tools(guilty)}
    urls = [site.url("/innocent"), site.url("/guilty")]
    found = await measure(urls, tmp_path, "playwright", {})
    assert found["innocent"]["failure"] is None
    assert found["guilty"]["failure"]["code"] == "crash"
    assert site.paths.count("/innocent") == 3  # the baseline, the lost try and the one alone


async def test_playwright_reports_the_status_of_the_document_that_it_shows(site):
    need("playwright")
    site.routes = {
        "/empty": (404, HTML, ""),
        "/gone": (410, HTML, "<p>Gone"),
        "/moved": "<script>location.replace('/gone')</script>",
        "/dropped": lambda _: None,
    }
    driver = (await load("playwright", {})).driver
    async with driver.running():
        assert (await driver.render(request(site.url("/empty")))).http_status == 404
        assert (await driver.render(request(site.url("/moved")))).http_status == 410
        with pytest.raises(SessionError, match="could not reach the site"):
            await driver.render(request(site.url("/dropped")))


async def test_a_frame_that_never_loads_does_not_fail_playwrights_form_for_models(site):
    need("playwright")
    site.routes["/a"] = '<h1>Tides</h1><p style="height:20000px"><iframe loading=lazy src="/b">'
    driver = (await load("playwright", {"mode": "ai"})).driver
    async with driver.running():
        assert "Tides" in (await driver.render(request(site.url("/a"), timeout_s=10))).content


async def test_a_server_slower_than_the_wait_of_lightpanda_is_a_time_out(site):
    need("lightpanda")
    site.routes["/"] = site.hang
    driver = (await load("lightpanda", {"args": ["--wait-ms", "200"]})).driver
    with pytest.raises(SessionError) as raised:
        await driver.render(request(site.url("/")))
    assert raised.value.code == "timeout"


async def test_a_browser_that_does_not_start_is_named(monkeypatch):
    pytest.importorskip("playwright")
    monkeypatch.setenv("WTB_CHROMIUM", "false")
    with pytest.raises(ToolUnavailableError, match="false does not start"):
        await SharedBrowser().__aenter__()
