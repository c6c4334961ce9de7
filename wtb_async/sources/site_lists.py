"""Site lists, from a file or from Python: checked, with no URL twice, filtered and sampled."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import chain, islice, zip_longest
from pathlib import Path

from wtb_async.errors import InputError
from wtb_async.records.session import Category, Site
from wtb_async.runtime.text_files import read_decoded
from wtb_async.sources.categories import parse_category
from wtb_async.sources.site_list_fields import Entry
from wtb_async.sources.site_list_json import is_json, json_entries
from wtb_async.sources.site_list_table import table_entries
from wtb_async.sources.tables import (
    LineError,
    naming_the_line,
)
from wtb_async.sources.urls import normalise_url, quoted, url_key

BUNDLED_PATH = Path(__file__).with_name("bundled.csv")
MAX_LIST_BYTES = 512 << 20
_EXAMPLES = 3


def read_sites(path: Path | None, notify: Callable[[str], None]) -> Iterator[Site]:
    """The sites of a file, or of the bundled list. A bad row raises InputError when reached."""
    path = BUNDLED_PATH if path is None else path
    text, guessed_encoding = read_decoded(path, max_bytes=MAX_LIST_BYTES)

    def notify_of_file(message: str) -> None:
        notify(f"{path}: {message}")

    with naming_the_line(path):
        entries = json_entries(text) if is_json(text) else table_entries(text, notify_of_file)
        if guessed_encoding:
            entries = _ascii_urls_only(entries, guessed_encoding)
        yield from _distinct_sites(entries, str(path), "line", notify)


def parse_sites(
    items: Iterable[str | tuple[str, str] | Site], notify: Callable[[str], None]
) -> Iterator[Site]:
    """As `read_sites`, for URLs, `(url, category)` pairs and sites passed from Python."""
    if isinstance(items, str | bytes):
        raise InputError("the site list must be a list of URLs, not one string")
    with naming_the_line("the site list", "item"):
        yield from _distinct_sites(_item_entries(items), "the site list", "item", notify)


def _item_entries(items: Iterable[object]) -> Iterator[Entry]:
    for number, item in enumerate(items, 1):
        match item:
            case str():
                yield number, item, ""
            case Site(url=str(url), category=str(category)) | (str(url), str(category)):
                yield number, url, category
            case _:
                raise LineError(number, "expected a URL, a (url, category) pair or a Site")


def _ascii_urls_only(entries: Iterable[Entry], encoding: str) -> Iterator[Entry]:
    for entry in entries:
        line, url, _ = entry
        if not url.strip().isascii():
            raise LineError(
                line,
                f"the file is not UTF-8, so the letters in {quoted(url)} are only a guess "
                f"({encoding}); save it as UTF-8",
            )
        yield entry


def _distinct_sites(
    entries: Iterable[Entry], source: str, unit: str, notify: Callable[[str], None]
) -> Iterator[Site]:
    seen: dict[bytes, Category] = {}
    duplicates, conflicts, blanks = _Tally(unit), _Tally(unit), _Tally(unit)
    categorised = False
    for number, text, label in entries:
        labelled = bool(label) and not label.isspace()
        try:
            url = normalise_url(text)
            category = parse_category(label) if labelled else Category.GENERAL
        except ValueError as error:
            raise LineError(number, str(error)) from None
        digest = blake2b(url_key(url).encode(), digest_size=12).digest()
        if digest in seen:
            duplicates.add(number, url)
            if labelled and seen[digest] is not category:
                conflicts.add(number, url)
            continue
        seen[digest] = category
        if labelled:
            categorised = True
        else:
            blanks.add(number, url)
        yield Site(url, category)
    if not seen:
        raise InputError(f"{source} holds no sites")
    if duplicates.count:
        notify(f"{source}: dropped {duplicates.describe('duplicate')}")
    if conflicts.count:
        notify(f"{source}: kept the first category over {conflicts.describe('conflicting one')}")
    if blanks.count and categorised:
        notify(f"{source}: used General for the missing category of {blanks.describe('site')}")


class _Tally:
    """Counts rows and keeps the first few, so that a million of them make one notice."""

    def __init__(self, unit: str) -> None:
        self.count = 0
        self._unit = unit
        self._examples: list[str] = []

    def add(self, number: int, url: str) -> None:
        self.count += 1
        if self.count <= _EXAMPLES:
            self._examples.append(f"{quoted(url)} ({self._unit} {number})")

    def describe(self, noun: str) -> str:
        plural = "" if self.count == 1 else "s"
        more = f" and {self.count - _EXAMPLES:,} more" if self.count > _EXAMPLES else ""
        return f"{self.count:,} {noun}{plural}: {', '.join(self._examples)}{more}"


def select(
    sites: Iterable[Site], *, categories: Sequence[str], sample: int | None, seed: int
) -> Iterator[Site]:
    """The sites in `categories` (all, if it is empty), then `sample` of them, in list order."""
    try:
        wanted = [parse_category(text) for text in categories]
    except ValueError as error:
        raise InputError(f"--category: {error}") from None
    if sample is not None and sample < 1:
        raise InputError(f"--sample must be at least 1, not {sample}")
    chosen = _in_categories(sites, wanted)
    return chosen if sample is None else _sample(chosen, sample, seed)


def _in_categories(sites: Iterable[Site], wanted: list[Category]) -> Iterator[Site]:
    found = False
    for site in sites:
        if not wanted or site.category in wanted:
            found = True
            yield site
    if not found:
        where = f" in {' or '.join(dict.fromkeys(wanted))}" if wanted else ""
        raise InputError(f"the site list has no sites{where}")


def _sample(sites: Iterable[Site], size: int, seed: int) -> Iterator[Site]:
    """The categories take turns to give their highest-scoring site, until there are enough."""
    best: dict[Category, list[tuple[bytes, int, Site]]] = {}
    for position, site in enumerate(sites):
        heap = best.setdefault(site.category, [])
        push = heapq.heappush if len(heap) < size else heapq.heappushpop
        push(heap, (_score(seed, url_key(site.url)), position, site))
    order = sorted(best, key=lambda category: _score(seed, category))
    turns = zip_longest(*(sorted(best[category], reverse=True) for category in order))
    drawn = islice(
        filter(None, chain.from_iterable(turns)), min(size, sum(map(len, best.values())))
    )
    for _, _, site in sorted(drawn, key=lambda scored: scored[1]):
        yield site


def _score(seed: int, text: str) -> bytes:
    # A hash, because `random` promises the same shuffle only within one Python version.
    return blake2b(f"{seed}:{text}".encode(), digest_size=8).digest()
