"""The size limit that every body and tool output is held to."""

from collections.abc import AsyncIterable

from wtb_async.errors import SessionError
from wtb_async.records.codes import Code


def check_size(size_bytes: int, max_bytes: int) -> None:
    if size_bytes > max_bytes:
        raise SessionError(Code.TOO_LARGE, f"Larger than the limit of {max_bytes:,} bytes")


async def read_limited(chunks: AsyncIterable[bytes], max_bytes: int) -> bytes:
    """Read a stream to its end, giving up as soon as it passes the limit."""
    parts: list[bytes] = []
    size_bytes = 0
    try:
        async for chunk in chunks:
            size_bytes += len(chunk)
            check_size(size_bytes, max_bytes)
            parts.append(chunk)
        return b"".join(parts)
    finally:
        parts.clear()  # a traceback would keep them alive
