"""Any MCP server on standard streams. Each session gets a new one, so nothing is carried over."""

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import anyio
import msgspec

from wtb_async.drivers.base import Driver, Output, Request
from wtb_async.drivers.custom.command import code_of, split_command
from wtb_async.drivers.installed import find_program, package_version
from wtb_async.drivers.options import expand_values, map_text, read_options
from wtb_async.errors import InputError, ToolUnavailableError
from wtb_async.records.run import Identity

if TYPE_CHECKING:
    from wtb_async.drivers.mcp_client import Connection

_CHECK_TIMEOUT_S = 150


class _Call(msgspec.Struct, forbid_unknown_fields=True):
    tool: str
    arguments: dict[str, Any] = {}


class _Options(msgspec.Struct):
    mcp: str | list[str]
    calls: Annotated[list[_Call], msgspec.Meta(min_length=1)]
    env: dict[str, str] = {}


class McpServer(Driver):
    """Makes its calls in order. The text of the last one's result is the output."""

    concurrency = 2

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = read_options(options, _Options)
        self._argv = split_command(self._options.mcp)
        if not any("{url}" in str(call.arguments) for call in self._options.calls):
            raise InputError("put {url} where the page's URL goes, in the `arguments` of `calls`")

    async def identify(self) -> Identity:
        package_version("mcp")
        self.code = code_of(self._argv)
        self._argv[0] = find_program(self._argv[0])
        self._env = {**os.environ, **expand_values(self._options.env)}
        with anyio.fail_after(_CHECK_TIMEOUT_S):
            async with self._connected(self._argv, self._env, None, 0) as server:
                version = await server.start()
                offered = [tool.name for tool in await server.tools()]
        for call in self._options.calls:
            if call.tool not in offered:
                raise InputError(f"the server has no tool {call.tool!r}, only {', '.join(offered)}")
        return Identity("", version)

    async def render(self, request: Request) -> Output:
        async with AsyncExitStack() as resources:
            with request.off_clock():
                server = await self._started(request, resources)
            for call in self._options.calls:
                arguments = map_text(call.arguments, lambda t: t.replace("{url}", request.url))
                text = await server.call(call.tool, arguments)
        return Output(text)

    async def _started(self, request: Request, resources: AsyncExitStack) -> "Connection":
        env = {**os.environ, **request.env, **expand_values(self._options.env)}
        connection = self._connected(self._argv, env, None, request.max_bytes)
        server = await resources.enter_async_context(connection)
        await server.start()
        return server

    @asynccontextmanager
    async def _connected(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path | None, max_bytes: int
    ) -> AsyncIterator["Connection"]:
        from wtb_async.drivers.mcp_client import connect

        try:
            async with connect(argv, env=env, cwd=cwd, max_bytes=max_bytes) as server:
                yield server
        except OSError as error:
            raise ToolUnavailableError(f"{argv[0]} cannot be started: {error}") from None
