"""A session with an MCP server on its standard streams, through the official SDK.

The SDK's own transport is not used: it has no size limit, and its server can outlive us.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from typing import Any

import anyio
import msgspec
from anyio.abc import ByteReceiveStream, ByteSendStream, ObjectReceiveStream, ObjectSendStream
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp import ClientSession, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp.shared.message import SessionMessage

from wtb_async.drivers.options import map_text
from wtb_async.errors import SessionError, ToolError, ToolUnavailableError
from wtb_async.records.failure import Code
from wtb_async.runtime.limits import check_size
from wtb_async.runtime.programs import child, keep_tail, last_words
from wtb_async.runtime.tasks import task_group

_START_TIMEOUT_S = 120
_MIN_MESSAGE_BYTES = 2**20  # a small --max-bytes must leave room for the handshake
_MAX_SUMMARY_CHARS = 500
_BROKEN = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.IncompleteRead, OSError)


class Connection:
    def __init__(self, session: ClientSession, stderr_tail: bytearray) -> None:
        self._session = session
        self._stderr_tail = stderr_tail

    async def start(self) -> str:
        """Shake hands, and return the version that the server gives."""
        try:
            with anyio.fail_after(_START_TIMEOUT_S):
                try:
                    await self._session.initialize()
                except ConnectionClosedError:
                    raise
                except MCPError as refusal:  # revision 2026-07-28 has no such handshake
                    try:
                        await self._session.discover()
                    except MCPError:
                        raise refusal from None
                info = self._session.server_info
                return str(info.version) if info else ""
        except (MCPError, RuntimeError, TimeoutError, ValueError) as error:
            problem = await self._last_words() or str(error) or "no answer"
            raise ToolUnavailableError(f"the server does not start: {problem}") from None

    async def tools(self) -> list[types.Tool]:
        listed = await self._session.list_tools()
        tools = [*listed.tools]
        while listed.next_cursor:
            page = types.PaginatedRequestParams(cursor=listed.next_cursor)
            listed = await self._session.list_tools(params=page)
            tools += listed.tools
        return tools

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> str:
        return (await self.call_with_images(tool, arguments))[0]

    async def call_with_images(
        self, tool: str, arguments: Mapping[str, Any]
    ) -> tuple[str, list[types.ImageContent]]:
        """The text of a tool's result, with a line break between its blocks, and its pictures."""
        try:
            result = await self._session.call_tool(tool, dict(arguments))
        except ConnectionClosedError:
            raise SessionError(Code.CRASH, "The tool crashed", await self._last_words()) from None
        except MCPError as error:
            raise ToolError(f"{tool}: {error}") from None
        parts = (getattr(block, "resource", block) for block in result.content)
        text = "\n".join(part.text for part in parts if hasattr(part, "text"))
        text = _with_value(text, result.structured_content)
        if result.is_error:
            raise ToolError(f"{tool}: {text}")
        return text, [block for block in result.content if isinstance(block, types.ImageContent)]

    async def _last_words(self) -> str:
        await anyio.sleep(0.1)  # they may trail the end of its output
        return last_words(self._stderr_tail)


def _with_value(text: str, value: object) -> str:
    """A server need not repeat its structured value as text, and may give only a summary."""
    if value is None or len(text) > _MAX_SUMMARY_CHARS:
        return text
    strings: list[str] = []
    map_text(value, lambda each: strings.append(each) or each)  # type: ignore[func-returns-value]
    if text.strip() and sum(len(each) for each in strings if each not in text) <= len(text):
        return text
    return "\n".join(filter(None, [text, msgspec.json.encode(value).decode()]))


@asynccontextmanager
async def connect(
    argv: Sequence[str], *, env: Mapping[str, str], cwd: Path | None, max_bytes: int
) -> AsyncIterator[Connection]:
    """Run a server for the length of the block."""
    to_session, inbox = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outbox, from_session = anyio.create_memory_object_stream[SessionMessage]()
    tail = bytearray()
    with to_session, inbox, outbox, from_session:
        async with (
            child(argv, env=env, cwd=cwd, stdin=PIPE, stderr=PIPE) as server,
            task_group() as tasks,
        ):
            assert server.stdin and server.stdout and server.stderr
            tasks.start_soon(_read, server.stdout, to_session, max(max_bytes, _MIN_MESSAGE_BYTES))
            tasks.start_soon(_write, from_session, server.stdin)
            tasks.start_soon(keep_tail, server.stderr, tail)
            async with ClientSession(inbox, outbox, validate_tool_results=False) as session:
                yield Connection(session, tail)
            tasks.cancel_scope.cancel()


async def _read(
    stdout: ByteReceiveStream, session: ObjectSendStream[SessionMessage | Exception], limit: int
) -> None:
    lines = BufferedByteReceiveStream(stdout)
    async with session:
        with suppress(*_BROKEN):
            while True:
                try:
                    line = await lines.receive_until(b"\n", limit)
                except anyio.DelimiterNotFound:
                    check_size(limit + 1, limit)
                with suppress(ValueError):  # some servers print a banner
                    message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
                    await session.send(SessionMessage(message))


async def _write(session: ObjectReceiveStream[SessionMessage], stdin: ByteSendStream) -> None:
    async for each in session:
        with suppress(*_BROKEN):  # `_read` reports the death
            line = each.message.model_dump_json(by_alias=True, exclude_unset=True)
            await stdin.send(f"{line}\n".encode())
