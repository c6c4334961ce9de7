"""From `--agent` and its flags to agents that are ready to run."""

import os
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from wtb_async.drivers.installed import package_version
from wtb_async.drivers.registry import load_tools
from wtb_async.drivers.specs import COMMAND_PREFIX
from wtb_async.engine.config import make_settings, read_config
from wtb_async.errors import InputError, ToolUnavailableError
from wtb_async.runtime.cleanup import scratch_folder
from wtb_async.runtime.limits import cores
from wtb_async.runtime.worker_pool import WorkerPool
from wtb_async.webbench.agents.base import Agent
from wtb_async.webbench.agents.command import CommandAgent
from wtb_async.webbench.agents.logins import read_storage_state
from wtb_async.webbench.agents.reader import Reader
from wtb_async.webbench.models import Endpoint, Model
from wtb_async.webbench.options import BROWSER, MCP_PREFIX, READER, Options
from wtb_async.webbench.tasks.bounds import read_allowed


def check_flags(options: Options) -> None:
    agent = options.agent or BROWSER
    if agent not in (BROWSER, READER) and not agent.startswith((COMMAND_PREFIX, MCP_PREFIX)):
        raise InputError(
            f"Unknown agent {agent!r}. Use browser, reader, 'mcp:COMMAND' or 'cmd:PROGRAM'."
        )
    if agent != READER and (options.tool or options.config):
        raise InputError("--tool and --config go with --agent reader")
    if agent == READER and options.storage_state:
        raise InputError("The reader has no logins, so it cannot use --storage-state")
    if agent == READER and (options.vision or options.upload):
        raise InputError("The reader only reads text, so it cannot use --vision or --upload")
    read_allowed(options.allow_domain)
    _check_uploads(options.upload)
    if not (options.model or (agent.startswith(COMMAND_PREFIX) and options.judge_model)):
        raise InputError("Name a model with --model; a cmd: agent needs only --judge-model")


def _check_uploads(paths: Sequence[Path]) -> None:
    by_name: dict[str, Path] = {}
    for path in paths:
        if not (path.is_file() and os.access(path, os.R_OK)):
            raise InputError(f"--upload: {path} is not a file that can be read")
        if not by_name.setdefault(path.name, path).samefile(path):
            raise InputError(f"--upload: the agent picks files by name, and two are {path.name}")


async def start_agents(
    options: Options, endpoint: Endpoint, resources: AsyncExitStack
) -> list[Agent]:
    """One agent, or a reader for each tool. They last as long as `resources`."""
    agent = options.agent or BROWSER
    logins = read_storage_state(options.storage_state) if options.storage_state else None
    inspectors = await resources.enter_async_context(WorkerPool(min(cores(), options.concurrency)))
    if agent.startswith(COMMAND_PREFIX):
        return [
            CommandAgent(
                agent.removeprefix(COMMAND_PREFIX),
                endpoint,
                inspectors,
                scratch=resources.enter_context(scratch_folder()),
                storage_state=options.storage_state,
            )
        ]
    assert options.model
    model = endpoint.model(options.model)
    if agent == READER:
        return await _start_readers(options, model, inspectors, resources)
    if agent.startswith(MCP_PREFIX):
        package_version("mcp")  # names the extra, if it is missing
        from wtb_async.webbench.agents.mcp.agent import McpAgent

        command = agent.removeprefix(MCP_PREFIX)
        mcp_agent = McpAgent(command, model, inspectors, options.storage_state)
        await mcp_agent.check()
        return [mcp_agent]
    from wtb_async.drivers.browser import SharedBrowser

    try:
        browser = await resources.enter_async_context(SharedBrowser())
    except ToolUnavailableError as error:
        raise ToolUnavailableError(f"The browser agent is not ready: {error}") from None
    # Only now is Playwright known to be installed.
    from wtb_async.webbench.agents.browser.agent import BrowserAgent

    browser_agent = BrowserAgent(browser, model, inspectors, logins)
    if logins:
        await browser_agent.check()
    return [browser_agent]


async def _start_readers(
    options: Options, model: Model, inspectors: WorkerPool, resources: AsyncExitStack
) -> list[Agent]:
    given = read_config(options.config) if options.config else {}
    settings = make_settings({**given, "tool": options.tool} if options.tool else given)
    readers = [Reader(ready, settings, model, inspectors) for ready in await load_tools(settings)]
    for reader in readers:
        await resources.enter_async_context(reader.running())
    return [*readers]
