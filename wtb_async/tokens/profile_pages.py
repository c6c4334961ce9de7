"""The pages that a profile counts: the user's, or generated ones."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random

from wtb_async.errors import InputError
from wtb_async.tokens.files import open_bytes

_GENERATED_BYTES = (5_000, 40_000, 300_000, 8_000, 70_000, 150_000, 1_200_000)


def load_pages(
    paths: Sequence[Path],
    limit_bytes: int,
    note: Callable[[str], object],
    generate_page: Callable[[int, int], bytes],
) -> list[bytes]:
    """About `limit_bytes` of pages at most. `note` is told what a reader should know of them."""
    pages: list[bytes] = []
    room_bytes = limit_bytes
    if not paths:
        note(
            "These pages are generated. Their prose repeats, which flatters the native counter's "
            "cache: give a folder of your own pages for figures to rely on."
        )
        sizes = itertools.cycle(_GENERATED_BYTES)
        while room_bytes > 0:
            pages.append(generate_page(len(pages), min(next(sizes), room_bytes)))
            room_bytes -= len(pages[-1])
        return pages
    files = sorted({file for path in paths for file in _files_at(path)})
    Random(0).shuffle(files)
    for file in files:
        page = _read(file, room_bytes + 1)
        if kept := page[:room_bytes]:
            pages.append(kept)
        room_bytes -= len(page)
        if room_bytes < 0:
            note(
                f"This is a {limit_bytes / 1e6:g} MB sample, from {len(pages):,} of "
                f"{len(files):,} files. --megabytes takes more."
            )
            break
    if not pages:
        raise InputError("There is nothing to count: those files and folders are empty.")
    return pages


def _files_at(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for file in path.rglob("*"):
        is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
        if file.is_file() and not is_hidden:
            yield file


def _read(file: Path, limit_bytes: int) -> bytes:
    try:
        with open_bytes(str(file)) as stream:
            return stream.read(limit_bytes)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
