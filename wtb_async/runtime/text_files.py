"""A user's text file as text, however it was saved."""

import io
import os
import re
from pathlib import Path
from typing import NamedTuple

from wtb_async.errors import InputError

_CHUNK_BYTES = 1 << 20
_SAMPLE_CHARS = 1 << 16
_BINARY_KINDS = (
    (b"PK\x03\x04", "a zip archive or a workbook (xlsx, ods); unpack it or save it as CSV"),
    (b"\xd0\xcf\x11\xe0", "an Office document (xls); save it as CSV"),
    (b"\x1f\x8b", "a gzip archive; unpack it first"),
    (b"%PDF-", "a PDF document"),
)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


class Decoded(NamedTuple):
    text: str
    guessed_encoding: str | None = None  # when set, only the ASCII part of `text` is certain


def read_text(path: Path, *, max_bytes: int) -> str:
    """The file's text, with no byte-order mark and with `\\n` line ends."""
    return read_decoded(path, max_bytes=max_bytes).text


def read_decoded(path: Path, *, max_bytes: int) -> Decoded:
    """As `read_text`, for callers that must know whether the encoding was a guess."""
    return decode_text(read_bytes(path, max_bytes), path)


def decode_text(data: bytes, path: object) -> Decoded:
    """As `read_decoded`, for bytes at hand. `path` names them in messages."""
    from w3lib.encoding import html_to_unicode

    for signature, kind in _BINARY_KINDS:
        if data.startswith(signature):
            raise InputError(f"{path} is not a text file: it is {kind}")
    encoding, text = html_to_unicode(None, data)
    if "\0" in text or _CONTROLS.search(text, 0, _SAMPLE_CHARS):
        raise InputError(
            f"{path} holds binary data, or is UTF-16 with no byte-order mark, or UTF-32; "
            "save it as UTF-8 text"
        )
    certain = encoding.startswith("utf") and "\ufffd" not in text
    guessed_encoding = None if certain else encoding
    if "\r" in text:
        text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    # Ctrl-Z is the end-of-file mark that the Windows `copy` command appends.
    return Decoded(text.lstrip("\ufeff").removesuffix("\x1a"), guessed_encoding)


def read_bytes(path: Path, max_bytes: int) -> bytes:
    data = bytearray()
    if path.is_dir():
        raise InputError(f"{path} is a directory, not a file")
    try:
        with path.open("rb") as file:
            size_bytes = os.fstat(file.fileno()).st_size  # a pipe's is known only by reading
            while size_bytes <= max_bytes and (chunk := file.read(_CHUNK_BYTES)):
                data += chunk
                size_bytes = len(data)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}") from None
    if size_bytes > max_bytes:
        raise InputError(f"{path} is too large: the limit is {max_bytes:,} bytes")
    return bytes(data)
