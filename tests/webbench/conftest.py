import asyncio
import os
import shlex
import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest

from tests.support.site import serve_site
from tests.webbench.support import KEY, Bench, ScriptedModel
from wtb_async.net import pacing
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.tasks import Drain
from wtb_async.webbench import execution
from wtb_async.webbench.options import Options
from wtb_async.webbench.runner import Listener, run_tasks


@pytest.fixture
def model():
    with serve_site() as server:
        yield ScriptedModel(server)


@pytest.fixture
def bench(tmp_path, model):
    return Bench(tmp_path, model.url)


@pytest.fixture
def run_here(bench, model, monkeypatch):
    """Runs in this process, where look-ups can be stubbed and pauses shortened."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(pacing, "PAUSES_S", (0.01, 0.01))
    monkeypatch.chdir(bench.folder)
    options = Options(judge_model="critic", base_url=model.url, concurrency=1)
    return lambda **given: run_tasks(replace(options, **given), Listener(print, print), Drain())


@pytest.fixture
def patience(monkeypatch):
    """On a busy machine, the browser agent could give up on any page as "still loading"."""
    monkeypatch.setattr("wtb_async.webbench.agents.browser.tabs._SETTLE_S", 30)


@pytest.fixture
def time_is_up_when(monkeypatch):
    """Ends a task's time once a condition holds, and not before, however busy the machine is."""

    def install(condition):
        async def watch(clock):
            while not condition():
                await asyncio.sleep(0.02)
            clock._scope.cancel()

        @contextmanager
        def watched_deadline(timeout_s):
            with deadline(timeout_s) as clock:
                watcher = asyncio.create_task(watch(clock))
                try:
                    yield clock
                finally:
                    watcher.cancel()

        monkeypatch.setattr(execution, "deadline", watched_deadline)

    return install


@pytest.fixture(scope="session")
def chromium():
    import anyio

    from wtb_async.drivers.browser import check_browser
    from wtb_async.errors import ToolUnavailableError

    try:
        return anyio.run(check_browser)
    except ToolUnavailableError as error:
        pytest.skip(f"no browser: {error}")


@pytest.fixture(scope="session")
def playwright_mcp(chromium):
    """The `--agent` value for the real server."""
    program = os.environ.get("WTB_PLAYWRIGHT_MCP") or shutil.which("playwright-mcp")
    if not program:
        assert not os.environ.get("WTB_REQUIRE_TOOLS")
        pytest.skip("Playwright MCP is not installed")
    pytest.importorskip("mcp")
    return f"mcp:{shlex.quote(program)}"
