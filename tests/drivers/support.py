"""Setting up each driver against loopback, and running it."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import anyio
import pytest

from tests.support import vendors
from tests.support.quirk_server import article
from tests.support.runs import sessions
from wtb_async import Request, ToolUnavailableError, sweep
from wtb_async.drivers.registry import load_tools
from wtb_async.records.settings import USER_AGENT, Settings

CONVERTERS = ["html-to-markdown", "trafilatura", "markitdown"]
CONVERTERS += ["html2text", "markdownify", "readability-lxml", "resiliparse"]
BROWSERS = ["lightpanda", "playwright", "playwright-mcp", "crawl4ai"]
STAND_INS = ["plasmate", "firecrawl", "jina", "own-command", "own-api", "own-mcp"]
FETCHERS = [*STAND_INS, "markdown-negotiation", *BROWSERS]
TOOLS = CONVERTERS + FETCHERS


@cache
def _installed(name):
    # In a thread, since the caller may have an event loop running.
    with ThreadPoolExecutor(1) as thread, contextlib.suppress(ToolUnavailableError):
        return bool(thread.submit(anyio.run, load, name, {}).result())
    return False


def need(name):
    """Skip without a real tool, unless WTB_REQUIRE_TOOLS says that it has to be there."""
    if name == "crawl4ai" and not os.environ.get("WTB_TEST_CRAWL4AI"):
        pytest.skip("WTB_TEST_CRAWL4AI is not set")
    if not _installed(name):
        required = name == "crawl4ai" or os.environ.get("WTB_REQUIRE_TOOLS")
        (pytest.fail if required else pytest.skip)(f"{name} is not installed")


@contextlib.contextmanager
def table_for(name, folder):
    """The `[tools.NAME]` table that makes a tool runnable here."""
    if name in ("firecrawl", "jina"):
        with vendors.serve_api(getattr(vendors, name)) as api:
            yield {"base_url": api.url("")}
    elif name == "own-api":
        with vendors.serve_api(vendors.plain_api) as api:
            fields = {"output_field": "pages.0.text", "status_field": "pages.0.status"}
            yield {"url": api.url("/read?target={url}"), **fields}
    elif name == "plasmate":
        yield {"program": vendors.program(folder, "plasmate")}
    elif name == "own-command":
        yield {"command": [vendors.program(folder, "reader"), "{url}"]}
    elif name == "own-mcp":
        pytest.importorskip("mcp")
        calls = [{"tool": "read", "arguments": {"url": "{url}"}}]
        yield {"mcp": [vendors.program(folder, "mcp")], "calls": calls}
    else:
        need(name)
        yield {}


async def load(name, table, **settings):
    (ready,) = await load_tools(Settings(tool=(name,), tools={name: table}, **settings))
    return ready


def request(url, **fields):
    return Request(**{"url": url, "timeout_s": 60, "max_bytes": 2**24, **fields})


def for_tools(reply):
    """A route that gives the baseline a sound page, and any tool `reply`."""

    def route(call):
        if (call.headers["User-Agent"], call.headers["Accept"]) == (USER_AGENT, "*/*"):
            return article(call.path)
        return reply(call) if callable(reply) else reply

    return route


async def measure(urls, out, name, table, **settings):
    """Sweep with one tool, and return each URL's latest session by its last path segment."""
    await sweep(urls, out=out, tool=name, tools={name: table}, workers=1, **settings)
    return {session["url"].rpartition("/")[2]: session for session in sessions(out)}
