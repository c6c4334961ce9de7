import os
import shlex
import shutil
from dataclasses import replace

import pytest

from tests.support.site import serve_site
from tests.webbench.support import KEY, Bench, ScriptedModel
from wtb_async.net import pacing
from wtb_async.runtime.tasks import Drain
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
