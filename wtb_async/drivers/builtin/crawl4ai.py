"""Crawl4AI's Markdown. Each session gets a new Chromium, since a crawler keeps its cookies."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

from wtb_async.drivers.base import Driver, Output, Request, as_utf8
from wtb_async.drivers.browser import NO_BYPASS, navigation_failure, proxy_for
from wtb_async.drivers.builtin.libraries import Keywords, LibraryOptions, check_keywords
from wtb_async.drivers.chromium import describe_chromium, find_chromium, launched
from wtb_async.drivers.converter import in_worker, try_in_worker
from wtb_async.drivers.installed import package_version
from wtb_async.drivers.options import describe_options, read_options
from wtb_async.errors import SessionError
from wtb_async.records.failure import Code
from wtb_async.records.run import Identity
from wtb_async.runtime.cleanup import scratch_folder
from wtb_async.runtime.worker_pool import WorkerPool


class _Options(LibraryOptions):
    fit_markdown: bool = False


class Crawl4Ai(Driver):
    table_keys = ("fit_markdown",)
    concurrency = 2
    replay_at = "own url"

    def __init__(self, options: Mapping[str, Any]) -> None:
        chosen = read_options(options, _Options)
        self._keywords, self._fit = chosen.options, chosen.fit_markdown

    async def identify(self) -> Identity:
        version = package_version("crawl4ai")
        self._chromium = await find_chromium()
        changed = self._keywords | ({"fit_markdown": True} if self._fit else {})
        self.deviations = describe_options(changed) + await describe_chromium(self._chromium)
        if self._keywords:
            with scratch_folder() as home:
                await try_in_worker(partial(_warm_up, self._keywords), _environment(home))
        return Identity("crawl4ai", version, "https://github.com/unclecode/crawl4ai", "Apache-2.0")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        warm_up = partial(_warm_up, self._keywords)
        with scratch_folder() as home:
            env = _environment(home)
            async with WorkerPool(self.concurrency, warm_up=warm_up, env=env) as self._pool:
                await self._pool.start(self.concurrency)
                yield

    async def render(self, request: Request) -> Output:
        async with AsyncExitStack() as resources:
            with request.off_clock():
                endpoint = await self._start_chromium(request, resources)
            arguments = (request.url, endpoint, self._keywords, self._fit, request.max_bytes)
            return await in_worker(request, self._pool, _crawl, *arguments)

    async def _start_chromium(self, request: Request, resources: AsyncExitStack) -> str:
        """Its own launch can use no Chromium but Playwright's download, so it is given one."""
        flags = ["--disable-blink-features=AutomationControlled"]  # as in that launch
        if proxy := await resources.enter_async_context(proxy_for(request)):
            flags += [f"--proxy-server={proxy}", f"--proxy-bypass-list={NO_BYPASS}"]
        if request.proxy:
            flags.append("--ignore-certificate-errors")
        return (await resources.enter_async_context(launched(self._chromium, flags)))[0]


def _environment(home: Path) -> dict[str, str]:
    return {
        "CRAWL4_AI_BASE_DIRECTORY": str(home),
        "CRAWL4AI_NO_CLOUD_NOTICE": "1",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # or a dependency downloads a price list
        "TMPDIR": str(home),
    }


def _warm_up(keywords: Keywords) -> None:
    import crawl4ai

    check_keywords(crawl4ai.CrawlerRunConfig, keywords)
    crawl4ai.CrawlerRunConfig(**keywords)


def _crawl(url: str, endpoint: str, keywords: Keywords, fit: bool, max_bytes: int) -> Output:
    """Runs in a worker process: the library is slow to import, and converts on its loop."""
    page = asyncio.run(_visit(url, endpoint, keywords, fit))
    status = page.redirected_status_code or page.status_code
    if not page.success and (status or 200) < 400:
        message = page.error_message or ""
        if message.startswith("Blocked by anti-bot"):
            raise SessionError(Code.TOOL_ERROR, "The tool took the page for a challenge", message)
        # A traceback with source lines comes first, and the cause after it.
        raise navigation_failure(message.partition("Error: ")[2].partition("\n\n")[0] or message)
    text = page.markdown.fit_markdown if fit and page.markdown else page.markdown
    markdown = as_utf8(str(text or ""), max_bytes)
    return Output(markdown, status, dict(page.response_headers or {}))


async def _visit(url: str, endpoint: str, keywords: Keywords, fit: bool) -> Any:
    from crawl4ai import AsyncWebCrawler, BrowserConfig, CacheMode, CrawlerRunConfig

    browser = BrowserConfig(
        cdp_url=endpoint,
        create_isolated_context=True,
        cdp_cleanup_on_close=True,
        cdp_close_delay=0,
        verbose=False,
    )
    if fit:
        from crawl4ai import DefaultMarkdownGenerator, PruningContentFilter

        # The filter of its README.
        pruning = PruningContentFilter(threshold=0.48, threshold_type="fixed", min_word_threshold=0)
        keywords = {**keywords, "markdown_generator": DefaultMarkdownGenerator(pruning)}
    run = CrawlerRunConfig(**{"cache_mode": CacheMode.BYPASS, "verbose": False, **keywords})
    async with AsyncWebCrawler(config=browser) as crawler:
        return await crawler.arun(url, config=run)
