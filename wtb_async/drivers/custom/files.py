"""Outputs that were made elsewhere, and saved in a folder under their pages' names."""

import gzip
import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import anyio
import msgspec
from w3lib.encoding import html_to_unicode

from wtb_async.drivers import loaded_code
from wtb_async.drivers.base import Driver, Request
from wtb_async.drivers.options import read_options
from wtb_async.errors import InputError, SessionError, ToolError
from wtb_async.records.run import Identity
from wtb_async.runtime.limits import check_size
from wtb_async.runtime.secrets import address_of, without_credentials

_CHECKED_BYTES = 2**26
_ORIGIN = re.compile(r"^https?://(saved\.invalid/)?")
_PAGE_ENDING = re.compile(r"\.(x?html?|mht(ml)?)(\.gz)?$", re.IGNORECASE)


class _Options(msgspec.Struct):
    files: str


class Files(Driver):
    fetches = False
    has_loose_files = True
    deviations = ("The outputs were read from files, so wtb-async did not run or time the tool.",)

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._given = read_options(options, _Options).files
        self._folder = Path(self._given).expanduser()
        self._by_stem: dict[str, list[Path]] = defaultdict(list)

    async def identify(self) -> Identity:
        if not (self._given and self._folder.is_dir()):
            raise InputError(f"files:{self._given} must name a folder of outputs")
        self.code = await anyio.to_thread.run_sync(self._index)
        if not self._by_stem:
            raise InputError(f"{self._folder} holds no files")
        return Identity(self._folder.resolve().name)

    def _index(self) -> loaded_code.Code:
        """The digest of each, so that one result never mixes two sets of outputs.

        Before a resume, files may be added, and those that cannot be measured may be mended.
        """
        for path in sorted(self._folder.rglob("[!.]*")):
            anyio.from_thread.check_cancelled()
            if path.is_file():
                name = unicodedata.normalize("NFC", path.relative_to(self._folder).as_posix())
                stem = PurePosixPath(name.removesuffix(".gz")).with_suffix("")
                self._by_stem[str(stem)].append(path)
        alone = (paths[0].absolute() for paths in self._by_stem.values() if len(paths) == 1)
        digests = loaded_code.of_files(filter(_is_text, alone), Path.cwd())
        # A file may be named after a URL that holds a token, or in another encoding.
        return {
            without_credentials(name.encode(errors="backslashreplace").decode()): digest
            for name, digest in digests.items()
        }

    async def render(self, request: Request) -> str:
        # A page that was not replayed from a folder goes by its host and path.
        url = address_of(request.url)
        name = unquote(_ORIGIN.sub("", url.partition("#")[0]), errors="surrogateescape")
        name += "index" if name.endswith("/") else "" if "/" in url[8:] else "/index"
        stem = _PAGE_ENDING.sub("", name)
        # For a.html, a.html.md is a closer match than a.md.
        paths = self._by_stem.get(name.removesuffix(".gz")) or self._by_stem.get(stem)
        if not paths:
            raise ToolError(f"{self._folder.name} has no file {stem}.*")
        if len(paths) > 1:
            raise InputError(f"{paths[0]} and {paths[1]} are both for one page; keep one of them")
        with request.off_clock():
            return await anyio.to_thread.run_sync(_read, paths[0], request.max_bytes)


def _is_text(path: Path) -> bool:
    anyio.from_thread.check_cancelled()
    try:
        _read(path, _CHECKED_BYTES)
    except (InputError, OSError, EOFError, zlib.error):
        return False
    except SessionError:  # too large to tell
        pass
    return True


def _read(path: Path, max_bytes: int) -> str:
    """Only what saving it has added is undone: a byte-order mark, and Windows' line ends."""
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        data = file.read(max_bytes + 1)
    check_size(len(data), max_bytes)
    encoding, text = html_to_unicode("text/plain; charset=utf-8", data)
    if text.count("\ufffd") > data.count("\ufffd".encode(encoding)):
        raise InputError(f"{path} is not UTF-8, so its letters are only a guess; save it as UTF-8")
    return text.replace("\r\n", "\n") if text.count("\r\n") == text.count("\n") else text
