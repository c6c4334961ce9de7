"""Agents in this process, with one Chromium and one scripted model for a whole module."""

from contextlib import AsyncExitStack

import pytest

from tests.support.site import serve_site
from tests.webbench.shop import follow
from tests.webbench.support import KEY, ScriptedModel, accept_posts
from wtb_async.net.api_client import VendorClient
from wtb_async.webbench.agents.choice import start_agents
from wtb_async.webbench.execution import execute
from wtb_async.webbench.models import Endpoint
from wtb_async.webbench.options import Options
from wtb_async.webbench.records import Task


@pytest.fixture(scope="module")
def scripted():
    with serve_site() as server:
        yield ScriptedModel(server)


@pytest.fixture(scope="module")
async def started(scripted):
    """Gives the agent that an `--agent` value names, and starts each only once."""
    agents = {}
    async with AsyncExitStack() as resources, VendorClient() as client:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("OPENAI_API_KEY", KEY)
            endpoint = Endpoint(client, Options(base_url=scripted.url))

        async def start(name):
            if name not in agents:
                options = Options(agent=name, model="m", concurrency=1)
                (agents[name],) = await start_agents(options, endpoint, resources)
            return agents[name]

        yield start


@pytest.fixture
def work(started, scripted, site, tmp_path):
    """Plays steps on `site`, from its "/", and returns the trace."""
    accept_posts(site)
    scripted.calls.clear()
    scripted.refuse = lambda _: None

    async def play(*steps, agent="browser", start="/", task="Do it", **flags):
        scripted.agent = follow({task: steps})
        options = Options(model="m", **flags)
        job = Task(0, site.url(start), "CREATE", task)
        return await execute(await started(agent), job, tmp_path, options)

    return play
