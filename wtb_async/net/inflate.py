"""Undoing compression that a server sent unasked. A count of compressed bytes would be junk."""

import gzip
import io
import sys
import zlib

from wtb_async.errors import SessionError
from wtb_async.records.failure import Code
from wtb_async.runtime.limits import check_size

_MAGIC = {"gzip": b"\x1f\x8b", "x-gzip": b"\x1f\x8b", "zstd": b"\x28\xb5\x2f\xfd"}


def inflate(body: bytes, content_encoding: str, max_bytes: int) -> tuple[bytes, str | None]:
    """The plain body and the codings undone. A body that is only labelled so stays as it is."""
    undone: list[str] = []
    for coding in reversed(content_encoding.lower().replace(",", " ").split()[-4:]):
        plain = _undo(coding, body, max_bytes)
        if plain is not None:
            check_size(len(plain), max_bytes)
            body = plain
            undone.insert(0, coding)
    return body, ", ".join(undone) or None


def _undo(coding: str, body: bytes, max_bytes: int) -> bytes | None:
    if coding == "deflate":
        return _deflate(body, max_bytes)
    if coding == "br":
        return _brotli(body, max_bytes)
    if coding not in _MAGIC or not body.startswith(_MAGIC[coding]):
        return None
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    opener = zstd.open if coding == "zstd" else gzip.open
    plain = bytearray()
    try:
        with opener(io.BytesIO(body)) as stream:
            while len(plain) <= max_bytes and (chunk := stream.read1(2**20)):
                plain += chunk
    except (OSError, EOFError, zlib.error, zstd.ZstdError) as error:
        # Servers append comments after a whole gzip stream, and browsers ignore them.
        if not str(error).startswith("Not a gzipped file"):
            raise _damaged(coding, str(error)) from None
    return bytes(plain)


def _deflate(body: bytes, max_bytes: int) -> bytes | None:
    for window_bits in (zlib.MAX_WBITS, -zlib.MAX_WBITS):  # servers send it wrapped or bare
        stream = zlib.decompressobj(window_bits)
        try:
            plain = stream.decompress(body, max_bytes + 1)
        except zlib.error:
            continue
        if (stream.eof and not stream.unused_data.strip()) or len(plain) > max_bytes:
            return plain
        if window_bits > 0 and plain:
            raise _damaged("deflate", "the stream ends early")
    return None


def _brotli(body: bytes, max_bytes: int) -> bytes | None:
    import brotli

    stream = brotli.Decompressor()
    try:
        plain: bytes = stream.process(body, output_buffer_limit=max_bytes + 1)
    except brotli.error:
        return None
    return plain if stream.is_finished() or len(plain) > max_bytes else None


def _damaged(coding: str, detail: str) -> SessionError:
    return SessionError(Code.PROTOCOL, f"Damaged {coding} body", detail)
