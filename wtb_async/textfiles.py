"""A user's text file as text, however it was saved."""

import codecs
import io
import os
import re
from pathlib import Path
from typing import NamedTuple

from wtb_async.errors import InputError

_CHUNK_BYTES = 1 << 20
_SAMPLE_BYTES = 1 << 16
# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_BINARY_KINDS = (
    (b"PK\x03\x04", "a zip archive or a workbook (xlsx, ods); unpack it or save it as CSV"),
    (b"\xd0\xcf\x11\xe0", "an Office document (xls); save it as CSV"),
    (b"\x1f\x8b", "a gzip archive; unpack it first"),
    (b"%PDF-", "a PDF document"),
)
_CODE_PAGES = [f"cp{number}" for number in (*range(1250, 1259), 874, 932, 936, 949, 950)]
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


class Decoded(NamedTuple):
    text: str
    guessed_encoding: str | None = None  # when set, only the ASCII part of `text` is certain


def read_text(path: Path, *, max_bytes: int) -> str:
    """The file's text, with no byte-order mark and with `\\n` line ends."""
    return read_decoded(path, max_bytes=max_bytes).text


def read_decoded(path: Path, *, max_bytes: int) -> Decoded:
    """As `read_text`, for callers that must know whether the encoding was a guess."""
    text, guessed_encoding = _decode(_read_bytes(path, max_bytes), path)
    if "\0" in text or _CONTROLS.search(text, 0, _SAMPLE_BYTES):
        raise _binary(path)
    if "\r" in text:
        text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    # Ctrl-Z is the end-of-file mark that the Windows `copy` command appends.
    return Decoded(text.lstrip("\ufeff").removesuffix("\x1a"), guessed_encoding)


def _read_bytes(path: Path, max_bytes: int) -> bytearray:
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
    return data


def _decode(data: bytearray, path: Path) -> Decoded:
    for signature, kind in _BINARY_KINDS:
        if data.startswith(signature):
            raise InputError(f"{path} is not a text file: it is {kind}")
    encoding = _evident_encoding(data, path)
    try:
        return Decoded(data.decode(encoding or "utf-8"))
    except UnicodeDecodeError as error:
        if encoding:
            line = error.object[: error.start].decode(error.encoding).count("\n") + 1
            raise InputError(
                f"{path}, line {line}: the file starts as {error.encoding.upper()} but is damaged "
                "or changes encoding here; save it again as UTF-8"
            ) from None
    return _guess_code_page(data, path)


def _evident_encoding(data: bytearray, path: Path) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:_SAMPLE_BYTES]
    if 0 not in head:
        return None
    # Unmarked UTF-16 that is mostly ASCII is also valid UTF-8, so it has to be caught first.
    for high_bytes, encoding in ((head[1::2], "utf-16-le"), (head[::2], "utf-16-be")):
        if high_bytes.count(0) * 2 > len(high_bytes):
            return encoding
    raise _binary(path)


def _guess_code_page(data: bytearray, path: Path) -> Decoded:
    from charset_normalizer import from_bytes

    if _CONTROLS.search(data[:_SAMPLE_BYTES].decode("latin-1")):
        raise _binary(path)
    # ASCII lines say nothing about the code page, and would drown the few that do.
    sample = bytearray()
    for line in io.BytesIO(data):
        if not line.isascii():
            sample += line
            if len(sample) > _SAMPLE_BYTES:
                break
    matches = from_bytes(sample, cp_isolation=_CODE_PAGES, preemptive_behaviour=False)
    # A few accents fit many code pages, and among those the Western one is by far the commonest.
    western = any("cp1252" in match.could_be_from_charset for match in matches)
    best = matches.best()
    encoding = "cp1252" if western or best is None else best.encoding
    try:
        return Decoded(data.decode(encoding), encoding)
    except UnicodeDecodeError:
        raise InputError(f"{path} is in an unknown encoding; save it as UTF-8") from None


def _binary(path: Path) -> InputError:
    return InputError(f"{path} is not a text file: it holds binary data")
