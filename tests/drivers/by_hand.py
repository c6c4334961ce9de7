"""Each tool called as its own documentation says, with none of our code."""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

from tests.support import vendors

_LIBRARIES = {
    "html-to-markdown": "import html_to_markdown as m; text = m.convert(page).content",
    "trafilatura": "import trafilatura; text = trafilatura.extract(page)",
    "markitdown": "import markitdown; text = markitdown.MarkItDown().convert(url).markdown",
    "html2text": "import html2text; text = html2text.html2text(page)",
    "markdownify": "import markdownify; text = markdownify.markdownify(page)",
    "readability-lxml": "import readability; text = readability.Document(page).summary()",
    "resiliparse": "import resiliparse.extract.html2text as m; text = m.extract_plain_text(page)",
    "playwright": """
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    tab = playwright.chromium.launch(executable_path=chromium).new_page()
    tab.goto(url)
    text = tab.aria_snapshot()
""",
    # Its own launch, told only where Chromium is.
    "crawl4ai": """
import asyncio, crawl4ai
from crawl4ai.browser_manager import BrowserManager
own = BrowserManager._build_browser_args
BrowserManager._build_browser_args = lambda self: own(self) | {"executable_path": chromium}
async def main():
    async with crawl4ai.AsyncWebCrawler() as crawler:
        return str((await crawler.arun(url)).markdown)
text = asyncio.run(main())
""",
}
_QUIET = {
    "CRAWL4AI_NO_CLOUD_NOTICE": "1",
    "LIGHTPANDA_DISABLE_TELEMETRY": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "ORT_DISABLE_TELEMETRY": "1",
    "PLASMATE_UNSAFE_ALLOW_PRIVATE_NETWORK": "1",
}


def output(name, table, url, chromium, folder):
    env = {**os.environ, **_QUIET, "CRAWL4_AI_BASE_DIRECTORY": str(folder)}

    def run(*argv):
        return subprocess.run(argv, env=env, cwd=folder, check=True, stdout=-1).stdout.decode()

    if name in _LIBRARIES:
        given = f"url, page, chromium = {(url, _get(url), chromium)!r}"
        save = "open('text', 'wb').write(text.encode())"
        run(sys.executable, "-c", "\n".join([given, _LIBRARIES[name], save]))
        return Path(folder, "text").read_bytes().decode()
    if name == "lightpanda":
        program = Path(sys.executable).with_name("lightpanda")
        return run(shutil.which(program) or "lightpanda", "fetch", "--dump", "markdown", url)
    if name == "playwright-mcp":
        return _snapshot_over_mcp(url, chromium, folder)
    if name == "plasmate":
        return run(table["program"], "fetch", url)
    if name == "own-command":
        return run(table["command"][0], url)
    if name == "jina":
        return _get(f"{table['base_url']}/{url}")
    if name == "markdown-negotiation":
        return _get(url, Accept="text/markdown")
    return vendors.read(url)[1]


def _get(url, **headers):
    with urllib.request.urlopen(urllib.request.Request(url, headers=headers)) as reply:
        return reply.read().decode()


def _snapshot_over_mcp(url, chromium, folder):
    program = os.environ.get("WTB_PLAYWRIGHT_MCP", "playwright-mcp")
    argv = [program, "--headless", "--isolated", "--no-sandbox", "--executable-path", chromium]
    client = {"name": "by-hand", "version": "1"}
    calls = [
        ("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        ("tools/call", {"name": "browser_navigate", "arguments": {"url": url}}),
        ("tools/call", {"name": "browser_snapshot", "arguments": {}}),
    ]
    with subprocess.Popen(argv, stdin=-1, stdout=-1, cwd=folder, encoding="utf-8") as server:
        for number, (method, params) in enumerate(calls):
            message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(message), file=server.stdin, flush=True)
            reply = next(m for m in map(json.loads, server.stdout) if m.get("id") == number)
        server.stdin.close()
        server.wait()
    return reply["result"]["content"][0]["text"]
