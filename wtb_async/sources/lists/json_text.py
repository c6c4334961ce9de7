"""A site list that is JSON, JSON Lines or an earlier result file."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from itertools import islice
from typing import Any

from wtb_async.sources.categories import find_category
from wtb_async.sources.lists.table import find_fields
from wtb_async.sources.tables import Entry, LineError
from wtb_async.sources.urls import is_url, quoted

# Not `[::1]`, which starts a plain list.
_START = re.compile(r'(?:\s*+// .*\n)*+\s*(?:\{|\[\s*(?:[\[\]{"\']|$|null|[0-9]+\s*[,\]]))')
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_RECORD_CHARS = 1 << 20
_MAX_DEPTH = 4
_LIST_KEYS = ("results", "sites", "urls", "websites", "domains", "data", "items")


def is_json(text: str) -> bool:
    return _START.match(text) is not None


def json_entries(text: str, notify: Callable[[str], None]) -> Iterator[Entry]:
    cursor = _Cursor(text)
    if cursor.next == "/":
        raise LineError(1, "invalid JSON: it may not have comments")
    if not _is_json_lines(text, cursor.position):
        yield from _array(cursor, "") if cursor.next == "[" else _document(cursor, notify)
    while cursor.next:
        line, value = cursor.line, cursor.value()
        if not _tells_the_format(value):
            yield _entry(line, value, "")


class _Cursor:
    """Decodes one value at a time, so that each has a line and no list is ever held whole."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._decode = json.JSONDecoder(object_pairs_hook=without_repeats).raw_decode
        self.position, self.line, self.next = 0, 1, ""
        self._advance(0)

    def items(self, closing: str = "]") -> Iterator[int]:
        """Stops before each item of an array, for the caller to read it. Gives its line."""
        self._advance(self.position + 1)
        while self.next != closing:
            yield self.line
            if self.next != closing:
                self._pass("," if self.next else closing)
        self._pass(closing)

    def members(self) -> Iterator[str]:
        """As `items`, for the values of an object."""
        seen = set()
        for line in self.items("}"):
            if not isinstance(key := self.value(), str) or key in seen:
                raise LineError(line, "invalid JSON: a key is repeated or is not a string")
            seen.add(key)
            self._pass(":")
            yield key

    def value(self) -> Any:
        try:
            value, end = self._decode(self._text, self.position)
        except json.JSONDecodeError as error:
            raise LineError(error.lineno, f"invalid JSON: {error.msg}") from None
        except (ValueError, RecursionError) as error:
            raise LineError(self.line, f"invalid JSON: {error}") from None
        self._advance(end)
        return value

    def _pass(self, mark: str) -> None:
        if self.next != mark:
            raise LineError(self.line, f"invalid JSON: expecting {mark!r}")
        self._advance(self.position + 1)

    def _advance(self, position: int) -> None:
        found = _NOT_SPACE.search(self._text, position)
        position, self.next = (found.start(), found[0]) if found else (len(self._text), "")
        self.line += self._text.count("\n", self.position, position)
        self.position = position


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook`. Readers disagree on which of a key's two values counts."""
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {quoted(key)} twice")
    return members


def _is_json_lines(text: str, start: int) -> bool:
    """Whether the first line is one site by itself, and not a whole list."""
    line, _, rest = text[start : start + _RECORD_CHARS].partition("\n")
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return False
    if isinstance(value, dict):
        urls = [list(value.values())[at] for at in find_fields(tuple(value)).urls]
        return _tells_the_format(value) or (
            bool(rest.strip() and urls) and isinstance(urls[0], str)
        )
    return len(value) == 2 and isinstance(value[1], str) and find_category(value[1]) is not None


def _tells_the_format(value: Any) -> bool:
    """True of the line with which a crawler begins its list of pages."""
    if not isinstance(value, dict) or "format" not in value or find_fields(tuple(value)).urls:
        return False
    return not any(isinstance(each, list | dict) for each in value.values())


def _array(cursor: _Cursor, category: str) -> Iterator[Entry]:
    return (_entry(line, cursor.value(), category) for line in cursor.items())


def _document(cursor: _Cursor, notify: Callable[[str], None]) -> Iterator[Entry]:
    """An object that holds lists of sites, or else is one site."""
    line = cursor.line
    members: dict[str, Any] = {}
    others: dict[str, _Cursor] = {}  # lists of sites under keys that we do not know
    found = False
    for key in cursor.members():
        is_category = find_category(key) is not None
        if cursor.next == "[" and (is_category or key.lower() in _LIST_KEYS):
            members[key] = None
            for entry in _array(cursor, key if is_category else ""):
                found = True
                yield entry
        else:
            members[key] = _noting_lists(cursor, key, others)
    if any(map(find_category, members)):
        for key, start in others.items():
            yield from _array(start, key)
        return
    if (found or others) and any(members[key] for key in members if find_fields((key,)).categories):
        raise LineError(line, "a category must stand beside each URL, not beside the list")
    names = ", ".join(map(quoted, islice(others, 5)))
    if found:
        if others:
            notify(f"the URLs under {names} are left out")
    elif len(others) > 1:
        raise LineError(line, f'there are URLs under {names}; name the right list "sites"')
    elif others:
        notify(f"the sites come from the list under {names}")
        yield from _array(others.popitem()[1], "")
    elif "log" in members:
        raise LineError(line, "this is a HAR file, not a site list; give it to `run --replay`")
    else:
        site = _entry(line, members, "")
        # An export may give its own address beside sites that are laid out in some other way.
        for key, value in members.items():
            if isinstance(value, list | dict) and "://" in repr(value):
                raise LineError(line, f"the URLs under {quoted(key)} are not a list of sites")
        notify("it has no list of URLs, so it is read as one site")
        yield site


def _noting_lists(cursor: _Cursor, path: str, lists: dict[str, _Cursor]) -> Any:
    """Reads a value, and notes in `lists` where each list of sites in it starts."""
    if cursor.next == "{" and path.count(".") < _MAX_DEPTH:
        return {key: _noting_lists(cursor, f"{path}.{key}", lists) for key in cursor.members()}
    start, value = copy(cursor), cursor.value()
    if isinstance(value, list) and any(map(_is_site, value[:20])):
        lists[path] = start
    return value


def _is_site(value: Any) -> bool:
    with suppress(LineError):
        return is_url(_entry(0, value, "")[1])
    return False


def _entry(line: int, value: Any, category: Any) -> Entry:
    url, group = value, ""
    if isinstance(value, dict):
        fields = find_fields(tuple(value))
        if not fields.urls:
            raise LineError(line, 'the object has no "url", nor a list of URLs')
        values = list(value.values())
        url = values[fields.urls[0]]
        if fields.categories and values[fields.categories[0]] is not None:
            category = values[fields.categories[0]]
        if fields.groups and values[fields.groups[0]] is not None:
            group = values[fields.groups[0]]
    elif isinstance(value, list) and len(value) == 2:
        url, category = value
    if not isinstance(url, str):
        raise LineError(line, 'expected a URL in quotes, or an object with one under "url"')
    if not isinstance(category, str):
        raise LineError(line, "the category must be a string")
    if type(group) not in (str, int):
        raise LineError(line, "the group must be a string")
    return line, url, category, str(group)
