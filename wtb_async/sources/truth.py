"""The user's labels, in our own forms or a public benchmark's, and the pages that they name."""

import csv
import hashlib
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from wtb_async.errors import InputError, SessionError
from wtb_async.net.inflate import inflate
from wtb_async.records.session import Label, Site
from wtb_async.runtime.secrets import without_credentials
from wtb_async.runtime.text_files import decode_text, read_bytes
from wtb_async.sources.tables import (
    DELIMITERS,
    LineError,
    naming_the_line,
    numbered_lines,
    read_row,
    split,
)
from wtb_async.sources.urls import has_scheme, quoted, saved_path, url_key

MAX_TRUTH_BYTES = 512 << 20
_NAMES = ("file", "id", "page", "url")  # of a page, the most telling first
_FIELDS = {name: name for name in (*_NAMES, "with", "without", "group")} | {
    **dict.fromkeys(("maincontent", "articlebody"), "main_content"),
    **dict.fromkeys(("filename", "path"), "file"),
    "pagetype": "group",
}
_OF_BENCHMARKS = {"title", "author", "date", "publish_date", "description", "categories", "tags"}
_OF_BENCHMARKS |= {"comments", "license", "region", "sitename"}
_MAX_KEYS_NAMED = 5
_ENDING = re.compile(r"\.(?:x?html?|mht(?:ml)?)(?:\.gz)?$", re.IGNORECASE)
_VALUE_START = re.compile(r"[^\s\ufeff]")

_Pairs = list[tuple[str, Any]]


class _Named(NamedTuple):
    names: list[str]
    label: Label


class Truth:
    """The digest is of the labels, so it is the same in any form, encoding and order."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._unread: set[str] = set()
        self._labels = [named for file in _files(path) for named in _read(file, self._unread)]
        if all(named.label == Label() for named in self._labels):
            raise InputError(f"{path} holds no main_content, with, without or group")
        lines = sorted(map(msgspec.json.encode, self._labels))
        self.sha256 = hashlib.sha256(b"\n".join(lines)).hexdigest()
        self.unused: list[str] = []  # the names of labels that `attach` gave to no page

    def attach(self, sites: Iterable[Site], notify: Callable[[str], None]) -> list[Site]:
        """The sites with these labels in place of any that they had."""
        listed = list(sites)
        finder = _Finder(listed)
        fits = [finder.fit(named.names) for named in self._labels]
        taken = {fit.pages[0] for fit in fits if fit.is_exact and len(fit.pages) == 1}
        claims: dict[int, list[_Named]] = {}
        unused: dict[str, list[str]] = {}
        for named, (pages, is_exact) in zip(self._labels, fits, strict=True):
            if len(pages) == 1 and (is_exact or pages[0] not in taken):
                claims.setdefault(pages[0], []).append(named)
            else:
                cause = "fit several pages" if len(pages) > 1 else "match no page"
                unused.setdefault(cause, []).append(named.names[0])
        labels = {at: _joined([each.label for each in rivals]) for at, rivals in claims.items()}
        for at in (at for at, label in labels.items() if label is None):
            unused.setdefault("contradict each other", []).extend(n.names[0] for n in claims[at])
        for cause, names in unused.items():
            examples = ", ".join(map(quoted, names[:3]))
            notify(f"{self._path}: labels that {cause}, as {examples}, are unused: {len(names):,}")
        if self._unread:
            keys = ", ".join(map(quoted, sorted(self._unread)[:_MAX_KEYS_NAMED]))
            notify(f"{self._path}: only main_content, with, without and group count, not {keys}")
        if not any(labels.values()):
            raise InputError(
                f"No label in {self._path} fits a page. Name a page by its URL or its file, "
                f"as in {quoted(saved_path(listed[0].url) or listed[0].url)}."
            )
        self.unused += [name for names in unused.values() for name in names]
        return [
            Site(site.url, site.category, listed_group(site), labels.get(at))
            for at, site in enumerate(listed)
        ]


def grouped(sites: Iterable[Site]) -> Iterator[Site]:
    """A page with no group in its list takes its label's, or else its first subfolder."""
    spellings: dict[str, str] = {}
    for site in sites:
        if group := site.group or (site.label and site.label.group) or _subfolder(site):
            yield msgspec.structs.replace(site, group=spellings.setdefault(_key(group), group))
        else:
            yield site


def _key(group: str | None) -> str:
    return unicodedata.normalize("NFKC", group or "").casefold()


def _subfolder(site: Site) -> str | None:
    folder, slash, _ = (saved_path(site.url) or "").partition("/")
    return folder if slash else None


def listed_group(site: Site) -> str | None:
    """Its group, unless `grouped` gave it that."""
    derived = _subfolder(site), site.label.group if site.label else None
    return None if _key(site.group) in map(_key, derived) else site.group


def _joined(labels: list[Label]) -> Label | None:
    """Rows about one page add up, unless they differ on its content or its group."""
    texts, groups = (
        {getattr(x, name) for x in labels} - {None} for name in ("main_content", "group")
    )
    if len(texts) > 1 or len(groups) > 1:
        return None
    return Label(
        main_content=next(iter(texts), None),
        wanted=tuple(sorted({passage for label in labels for passage in label.wanted})),
        unwanted=tuple(sorted({passage for label in labels for passage in label.unwanted})),
        group=next(iter(groups), None),
    )


class _Fit(NamedTuple):
    pages: list[int]
    is_exact: bool  # or else the name has more or fewer folders than the page's path


class _Finder:
    def __init__(self, sites: list[Site]) -> None:
        self._exact: dict[str, list[int]] = {}  # by URL, by path, and by path less its ending
        self._tails: dict[str, list[int]] = {}
        for at, site in enumerate(sites):
            path = saved_path(site.url) or ""
            for key in {url_key(site.url), path, _stem(path)}:
                self._exact.setdefault(key, []).append(at)
            for tail in _tails(path):
                self._tails.setdefault(tail, []).append(at)

    def fit(self, names: list[str]) -> _Fit:
        """The pages that the first telling name fits."""
        return next(
            (fit for name in names for fit in self._fits(name) if fit.pages), _Fit([], True)
        )

    def _fits(self, name: str) -> Iterator[_Fit]:
        if has_scheme(name):
            yield _Fit(self._exact.get(url_key(name), []), True)
            return
        path = unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")
        for key in filter(None, (path, _stem(path), url_key(f"https://{name}"))):
            yield _Fit(self._exact.get(key, []), True)
        yield _Fit(self._tails.get(_stem(path), []), False)
        yield from (_Fit(self._exact.get(tail, []), False) for tail in _tails(path))


def _tails(path: str) -> list[str]:
    """The path less its ending, and less one or more of its folders."""
    parts = _stem(path).split("/")
    return ["/".join(parts[at:]) for at in range(1, len(parts)) if parts[-1]]


def _stem(path: str) -> str:
    return _ENDING.sub("", path)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    for folder in path / "ground-truth", path:
        if files := sorted(each for each in folder.glob("*.json") if each.name[0] != "."):
            return files
    raise InputError(f"{path} holds no .json files of labels; name the file itself")


def _read(path: Path, unread: set[str]) -> list[_Named]:
    """Adds to `unread` the keys that have a value and mean nothing to us or to a benchmark."""
    try:
        data, _ = inflate(read_bytes(path, MAX_TRUTH_BYTES), "gzip", MAX_TRUTH_BYTES)
    except SessionError as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    text, guessed_encoding = decode_text(data, path)
    if guessed_encoding and not text.isascii():
        raise InputError(f"{path} is not UTF-8, so its letters are only a guess; save it as UTF-8")
    is_json = text.lstrip().startswith(("{", "["))
    with naming_the_line(path):
        rows = _json_rows(text, path.name.partition(".json")[0]) if is_json else _table_rows(text)
        labels = []
        for line, pairs in rows:
            labels.append(_label(line, pairs))
            unread |= {key for key, value in pairs if value and not _field(key)} - _OF_BENCHMARKS
        return labels


def _field(key: str) -> str | None:
    return _FIELDS.get(re.sub(r"[\W\d_]", "", key.lower()))


def _table_rows(text: str) -> Iterator[tuple[int, _Pairs]]:
    lines = numbered_lines(text)
    for _, line in lines:  # titles may stand above the header
        cuts = ((split(line, mark), mark) for mark in DELIMITERS)
        header, delimiter = max(cuts, key=lambda cut: sum(bool(_field(cell)) for cell in cut[0]))
        if len(fields := set(map(_field, header)) - {None}) > 1 and fields & set(_NAMES):
            break
    else:
        wanted = "url or file, and main_content, with, without or group"
        raise LineError(1, f"it does not begin as JSON, and no header names {wanted}")
    old_limit = csv.field_size_limit(MAX_TRUTH_BYTES)
    try:
        for number, line in lines:
            cells = read_row(number, line, lines, delimiter)
            if any(map(str.strip, cells[len(header) :])):
                raise LineError(number, "more cells than columns; put the text in quotes")
            if any(map(str.strip, cells)) and [cell.strip() for cell in cells] != header:
                yield (
                    number,
                    [(key, _cell(key, cell)) for key, cell in zip(header, cells, strict=False)],
                )
    finally:
        csv.field_size_limit(old_limit)


def _cell(key: str, text: str) -> str | list[str]:
    """Passages are a JSON array, or one to a line."""
    if _field(key) not in ("with", "without"):
        return text
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(text, type=list[str])
    return text.split("\n")


def _json_rows(text: str, file_stem: str) -> Iterator[tuple[int, _Pairs]]:
    """Each value is a label, a list of them, or an object from each page's name to its label."""
    decode, line, counted, end = json.JSONDecoder().raw_decode, 1, 0, 0
    while start := _VALUE_START.search(text, end):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        try:
            value, end = decode(text, counted)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is nested too deeply, or has too long a number")
            raise LineError(getattr(error, "lineno", line), f"invalid JSON: {cause}") from None
        for item in value if isinstance(value, list) else [value]:
            if not isinstance(item, dict):
                raise LineError(line, "expected an object that names a page and its label")
            if isinstance(item.get("ground_truth"), dict):
                yield line, _wcxb_pairs(item, file_stem)
            elif all(isinstance(each, dict) for each in item.values()):
                yield from ((line, [("page", key), *each.items()]) for key, each in item.items())
            else:
                yield line, list(item.items())


def _wcxb_pairs(item: dict[str, Any], file_stem: str) -> _Pairs:
    kind: Any = item.get("_internal")
    for key in "page_type", "primary":
        kind = kind.get(key) if isinstance(kind, dict) else kind
    group = "collection" if kind == "category" else kind  # as its own evaluation has it
    names = [("file", file_stem), ("id", item.get("file_id")), ("url", item.get("url"))]
    return [*names, ("group", group), *item["ground_truth"].items()]


def _label(line: int, pairs: _Pairs) -> _Named:
    found: dict[str, list[str]] = {}
    for key, value in pairs:
        if (field := _field(key)) and value is not None:
            is_list = isinstance(value, list) and field in ("with", "without")
            for each in value if is_list else [value]:
                if type(each) not in (str, int):
                    raise LineError(line, f"{quoted(key)} must be text")
                if text := str(each).encode(errors="replace").decode().strip():
                    found.setdefault(field, []).append(text)
    names = [without_credentials(name) for field in _NAMES for name in found.get(field, ())]
    if not names:
        raise LineError(line, "the label names no page; give its url or file")
    main_content, group = (found.get(field, [""])[0] for field in ("main_content", "group"))
    label = Label(
        main_content=main_content.replace("\r\n", "\n") or None,
        wanted=tuple(found.get("with", ())),
        unwanted=tuple(found.get("without", ())),
        group=" ".join(group.split()) or None,
    )
    return _Named(names, label)
