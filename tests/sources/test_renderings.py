"""`--rendered`, on a loopback site that scripts build, in real Chromium."""

import asyncio
import json

import pytest

import wtb_async
from tests.drivers.support import need
from tests.support.quirk_server import article
from tests.support.runs import cli, sessions
from tests.support.site import serve_site
from wtb_async.engine.rescore import rescore

pytestmark = pytest.mark.slow

SHELL = '<!DOCTYPE html><title>App</title><div id="root"></div><script src="/{}.js"></script>'
SCRIPT = {"Content-Type": "text/javascript"}
TOOLS = ["html-to-markdown", "playwright"]


def builds(name):
    body = article(name).partition("<body>")[2].replace("<p>", f'<p class="{"wide tall " * 60}">')
    return 200, SCRIPT, f"document.getElementById('root').innerHTML = {json.dumps(body)}"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    need("playwright")
    folder = tmp_path_factory.mktemp("rendered")
    with serve_site() as site:
        site.routes = {f"/{name}": SHELL.format(name) for name in ("app", "broken")}
        site.routes |= {"/app.js": builds("app"), "/broken.js": (200, SCRIPT, "")}
        urls = [site.url(path) for path in ("/app", "/broken", "/plain")]
        asyncio.run(wtb_async.sweep(urls, out=folder, tool=TOOLS, rendered=True, archive=True))
    return folder


def by_page(folder):
    return {(each["url"].rpartition("/")[2], each["tool"]): each for each in sessions(folder)}


def test_a_browser_earns_what_scripts_add(out, tiktoken_count):
    found = by_page(out)
    browser, converter = found["app", "playwright"], found["app", "html-to-markdown"]
    assert browser["html_tokens"] == tiktoken_count(SHELL.format("app"))
    assert browser["content_kept"] > 0.9 > (converter["content_kept"] or 0)
    failure = found["broken", "playwright"]["failure"]
    assert (failure["side"], failure["code"]) == ("baseline", "script_shell")
    ranking = json.loads(cli("report", out, "--json").stdout)["tools"]
    assert [each["tool"] for each in ranking] == TOOLS[::-1]
    assert "Chromium rendered" in (out / "report.md").read_text()
    assert cli("verify", out).returncode == 0


async def test_it_replays_and_rescores_with_the_site_gone(out, tmp_path):
    await wtb_async.sweep(replay=out / "pages.warc.gz", out=tmp_path / "a", rendered=True)
    await rescore(out, tmp_path / "b", None, print)
    keys, before = ("status", "rendered_tokens", "content_kept", "tool_tokens"), by_page(out)
    for again in (by_page(tmp_path / "a"), by_page(tmp_path / "b")):
        assert len(again) >= 3
        for page, each in again.items():
            assert [each[key] for key in keys] == [before[page][key] for key in keys]


async def test_rendering_archived_html_anew_is_a_deviation(out, site, tmp_path):
    async def is_stated(archived, name):
        await wtb_async.sweep(replay=archived, out=tmp_path / name, rendered=True)
        return "with no scripts or styles" in (tmp_path / name / "report.md").read_text()

    await wtb_async.sweep(site.urls(1), out=tmp_path / "served", archive=True)
    assert await is_stated(tmp_path / "served", "anew")
    assert not await is_stated(out, "kept")
