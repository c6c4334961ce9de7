"""Site lists, from a file, a URL or Python: checked, with no URL twice, filtered and sampled."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from hashlib import blake2b
from itertools import zip_longest
from pathlib import Path

from wtb_async.errors import InputError
from wtb_async.records.session import Category, Site
from wtb_async.records.settings import Settings
from wtb_async.runtime.secrets import redact
from wtb_async.sources.base import Source
from wtb_async.sources.categories import parse_category
from wtb_async.sources.lists.reader import ListReader, Part
from wtb_async.sources.tables import Entry, LineError, naming_the_line
from wtb_async.sources.urls import FileNameError, normalise_url, quoted, url_key

BUNDLED_PATH = Path(__file__).with_name("bundled.csv")
_EXAMPLES = 3
_OWN_KINDS = (
    "Put kinds of your own in a column headed 'group', or give --lenient to read them as General"
)
_SKIPPED = "skipped {:,} unusable URL{}"
_UNKNOWN = "used General for the unknown category of {:,} row{}"
_DUPLICATE = "dropped {:,} duplicate{}"
_CONFLICT = "kept the first category over {:,} conflicting one{}"
_BLANK = "used General for the missing category of {:,} site{}"


def read_sites(
    place: Path | str | None,
    notify: Callable[[str], None],
    settings: Settings | None = None,
    source: Source | None = None,
) -> Iterator[Site]:
    """The sites of a file, a URL or the bundled list. A bad row raises InputError when reached.

    Sitemaps are fetched as `settings` say, or taken from `source` if its pages are frozen.
    """
    name, settings = str(place or BUNDLED_PATH), settings or Settings()

    def note(message: str) -> None:
        notify(redact(message))

    with closing(ListReader(settings, source, note).parts(name)) as parts:
        yield from _distinct_sites(parts, name, "line", note, settings.lenient)


def parse_sites(
    items: Iterable[str | tuple[str, ...] | Site],
    notify: Callable[[str], None],
    *,
    lenient: bool = False,
) -> Iterator[Site]:
    """As `read_sites`, for URLs, `(url, category)` pairs and sites passed from Python."""
    name = "the site list"
    if isinstance(items, str | bytes):
        raise InputError(f"{name} must be a list of URLs, not one string")
    yield from _distinct_sites([(name, _item_entries(items))], name, "item", notify, lenient)


def _item_entries(items: Iterable[object]) -> Iterator[Entry]:
    for number, item in enumerate(items, 1):
        match item:
            case str():
                yield number, item, "", ""
            case Site(url=str(url), category=str(category), group=str() | None as group):
                yield number, url, category, group or ""
            case (str(url), str(category)):
                yield number, url, category, ""
            case (str(url), str(category), str(group)):
                yield number, url, category, group
            case _:
                raise LineError(
                    number, "expected a URL, (url, category), (url, category, group) or a Site"
                )


def _distinct_sites(
    parts: Iterable[Part], source: str, unit: str, notify: Callable[[str], None], lenient: bool
) -> Iterator[Site]:
    seen: dict[bytes, Category] = {}
    counts: Counter[str] = Counter()
    examples: dict[str, list[str]] = {}

    def tally(notice: str, cell: str) -> None:
        """Keeps the first few rows, so that a million of them make one notice."""
        counts[notice] += 1
        if counts[notice] <= _EXAMPLES:
            where = "" if part == source else f" of {part}"
            examples.setdefault(notice, []).append(f"{quoted(cell)} ({unit} {number}{where})")

    for part, entries in parts:
        with naming_the_line(part, unit):
            for number, text, label, group in entries:
                try:
                    url = normalise_url(text)
                except ValueError as error:
                    if not lenient:
                        advice = "" if isinstance(error, FileNameError) else ". --lenient skips it"
                        raise LineError(number, f"{error}{advice}") from None
                    tally(_SKIPPED, text)
                    continue
                label = label.strip()
                try:
                    category = parse_category(label) if label else Category.GENERAL
                except ValueError as error:
                    if not lenient:
                        raise LineError(number, f"{error}. {_OWN_KINDS}") from None
                    tally(_UNKNOWN, label)
                    category = Category.GENERAL
                digest = blake2b(url_key(url).encode(), digest_size=12).digest()
                if digest in seen:
                    tally(_DUPLICATE, url)
                    if label and seen[digest] is not category:
                        tally(_CONFLICT, url)
                    continue
                seen[digest] = category
                if not label:
                    tally(_BLANK, url)
                yield Site(url, category, _group_name(group) if group else None)
    for notice, count in counts.items():
        if notice != _BLANK or count < len(seen):
            more = f" and {count - _EXAMPLES:,} more" if count > _EXAMPLES else ""
            what = notice.format(count, "" if count == 1 else "s")
            notify(f"{source}: {what}: {', '.join(examples[notice])}{more}")
    if not seen:
        raise InputError(f"{source} holds no sites")


@lru_cache(maxsize=256)
def _group_name(text: str) -> str | None:
    return " ".join(text.encode(errors="replace").decode().split()) or None


def select(
    sites: Iterable[Site], *, categories: Sequence[str], sample: int | None, seed: int
) -> Iterator[Site]:
    """The sites in `categories` (all, if it is empty), then `sample` of them, in list order."""
    try:
        wanted = [parse_category(text) for text in categories]
    except ValueError as error:
        raise InputError(f"--category: {error}. For a list's `group` column, use --group") from None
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
    drawn = [scored for turn in turns for scored in turn if scored][:size]
    for _, _, site in sorted(drawn, key=lambda scored: scored[1]):
        yield site


def _score(seed: int, text: str) -> bytes:
    # A hash, because `random` promises the same shuffle only within one Python version.
    return blake2b(f"{seed}:{text}".encode(), digest_size=8).digest()
