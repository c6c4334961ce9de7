"""From `--tool` values and `[tools.NAME]` tables to drivers that are ready to run."""

import hashlib
import re
import sys
from collections.abc import AsyncIterator, Callable, Container, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from pathlib import Path
from typing import Any

import msgspec

from wtb_async.drivers import loaded_code
from wtb_async.drivers.base import Driver
from wtb_async.drivers.converter import Converter
from wtb_async.drivers.options import Tuning, read_options
from wtb_async.drivers.specs import Spec, read_spec, storable
from wtb_async.errors import InputError, LocalError, ToolUnavailableError, WtbError
from wtb_async.records.run import Identity, Tool
from wtb_async.records.settings import Settings
from wtb_async.runtime.limits import worker_count
from wtb_async.runtime.secrets import declare_literals, redact

ENTRY_POINT_GROUP = "wtb_async.drivers"

# A table with one of these keys defines a tool of its own.
_KINDS = {
    "command": "wtb_async.drivers.custom.command:Command",
    "function": "wtb_async.drivers.custom.function:Function",
    "js": "wtb_async.drivers.custom.javascript:JavaScript",
    "files": "wtb_async.drivers.custom.files:Files",
    "url": "wtb_async.drivers.custom.http_api:HttpApi",
    "mcp": "wtb_async.drivers.custom.mcp_server:McpServer",
}
_KIND_KEYS = ", ".join(f"`{key}`" for key in _KINDS)
# These say how a tool is paced or where it is installed, and leave its output alone.
_NOT_FINGERPRINTED = ("concurrency", "rate_per_minute", "program")
# Not a shell's ${NAME}, nor curl's %{name}.
_UNKNOWN_PLACEHOLDER = re.compile(r"(?<![$%])\{(?!url\})[A-Za-z_][\w-]*\}")

_Tables = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class ReadyTool:
    tool: Tool
    driver: Driver

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """The driver's `running`, with its own failures named. The run's errors pass through."""
        resources = AsyncExitStack()
        with _blaming(f"{self.tool.key} could not start"):
            await resources.enter_async_context(self.driver.running())
        try:
            yield
        finally:
            with _blaming(f"{self.tool.key} broke down", WtbError):
                await resources.aclose()


@dataclass(frozen=True)
class Readiness:
    name: str
    version: str = ""
    remedy: str | None = None  # None when the tool is ready


@dataclass(frozen=True)
class _Candidate:
    spec: str
    table: Mapping[str, Any]
    tuning: Tuning
    driver: Driver
    defined: bool  # by the user, who may then state all of its identity
    name: str  # empty when it is left to the driver


async def load_tools(
    settings: Settings, notify: Callable[[str], object] = lambda _: None
) -> list[ReadyTool]:
    """Check every tool of a run, before anything is fetched."""
    specs = {text: _read(text, settings.tools) for text in settings.tool}
    named = [spec.name for spec in specs.values() if spec.name]
    _check_tables(settings, skipping=[*(spec.tool for spec in specs.values()), *named])
    ready: dict[str, ReadyTool] = {}
    for text, spec in specs.items():
        label = spec.name or spec.tool or "The tool"
        with _blaming(f"{label} is not ready"):
            candidate = _create(text, settings.tools)
            driver, identity = candidate.driver, await _identify(candidate)
        if driver.hosted and settings.replay:  # a driver may learn that only in `identify`
            raise InputError(f"{label} runs elsewhere, so it cannot reach replayed pages")
        _tune(driver, candidate.tuning, settings)
        deviations = tuple(map(redact, (*driver.deviations, *candidate.tuning.deviations)))
        for placeholder in _unknown_placeholders(candidate):
            notify(
                f"{label} gets {placeholder} as it stands: the only placeholder is {{url}}. "
                "A command without {url} reads the page on its standard input."
            )
        name = candidate.name or identity.name
        if (key := _unused_key(name, ())) in ready and key in (_unused_key(n, ()) for n in named):
            raise InputError(f"Two tools are called {key}. Give each a name of its own.")
        tool = Tool(
            key=_unused_key(name, ready),
            identity=identity,
            fetches=driver.fetches,
            deviations=deviations,
            fingerprint=_fingerprint(candidate),
            code={} if driver.code is None else driver.code,
        )
        ready[tool.key] = ReadyTool(tool, driver)
    return list(ready.values())


def installed_names() -> list[str]:
    return sorted(_installed().names)


async def survey(settings: Settings) -> list[Readiness]:
    """Every installed driver and every table, by name. No hosted API is called."""
    _check_tables(settings)
    names = sorted({*installed_names(), *settings.tools})
    return [await _readiness(name, settings.tools) for name in names]


async def _readiness(name: str, tables: _Tables) -> Readiness:
    try:
        with _blaming(""):
            return Readiness(name, (await _identify(_create(name, tables))).version)
    except InputError as error:
        return Readiness(name, remedy=redact(str(error)))


def _check_tables(settings: Settings, skipping: Container[str] = ()) -> None:
    """Also those not in use: a misspelt name would leave its tool at the defaults, unnoticed."""
    for name in settings.tools:
        if name not in skipping:
            with suppress(ToolUnavailableError), _blaming(""):
                _create(name, settings.tools)


def _installed() -> EntryPoints:
    """A scan is slow, so it is repeated only when a folder of packages has changed."""
    folders = [Path(each) for each in sys.path if each]
    return _scan(tuple((each, each.stat().st_mtime_ns) for each in folders if each.exists()))


@lru_cache(maxsize=1)
def _scan(_state: object) -> EntryPoints:
    return entry_points(group=ENTRY_POINT_GROUP)


def _read(text: str, tables: _Tables) -> Spec:
    return Spec(None, text, {}) if text in tables else read_spec(text)


def _create(text: str, tables: _Tables) -> _Candidate:
    spec = _read(text, tables)
    name = spec.name or (storable(text).rstrip(",") if spec.tool and spec.settings else spec.tool)
    # A built-in's table is not meant for another tool that borrows its name.
    own = {} if not spec.name or spec.name in _installed().names else tables.get(spec.name, {})
    table = {**tables.get(spec.tool, {}), **own}
    with _in_table(spec.name if own else spec.tool, table):
        wanted = table.get("driver") or spec.tool
        stated = table if spec.tool else table | spec.settings
        kinds = [_KINDS[key] for key in _KINDS if key in stated and "driver" not in table]
        # No built-in has such keys, so a new one cannot take over a table that has its name.
        installed = {each for each in _offers(str(wanted)) if not (kinds and _is_built_in(each))}
        if len(kinds) > 1 and not installed:
            raise InputError(f"give only one of {_KIND_KEYS}")
        if not (installed or kinds):
            raise InputError(_unknown(wanted, has_table=bool(table) and "driver" not in table))
        kind = _load(next(iter(installed or kinds)))
        options = _with_flag(table, spec, kind)
        shared = {key: options.pop(key) for key in Tuning.__struct_fields__ if key in options}
        declare_literals(options)
        tuning, driver = read_options(shared, Tuning), kind(options)
    return _Candidate(text, table, tuning, driver, defined=not installed, name=name)


def _with_flag(table: Mapping[str, Any], spec: Spec, kind: type[Driver]) -> dict[str, Any]:
    """The table with the settings of `--tool`, where `headers.DNT` names a key of a sub-table."""
    merged = dict(table)
    for key, value in spec.settings.items():
        if spec.tool and key in ("driver", *_KINDS) and kind.table_keys is None:
            raise InputError(f"`{key}` belongs in a [tools.NAME] table")
        outer, _, inner = key.rpartition(".")
        is_plain = kind.table_keys is None or key in (*kind.table_keys, *Tuning.__struct_fields__)
        if outer := outer or ("" if is_plain else "options"):
            merged[outer] = {**merged.get(outer, {}), inner: value}
        else:
            merged[key] = value
    return merged


def _is_built_in(reference: str) -> bool:
    return reference.startswith("wtb_async.")


def _offers(name: str) -> set[str]:
    offers = {each.value for each in _installed().select(name=name)}
    if len(offers) > 1:
        raise InputError(f"Several packages offer {name}: {', '.join(sorted(offers))}")
    return offers


def _unknown_placeholders(candidate: _Candidate) -> list[str]:
    templates = [candidate.table.get(key) for key in ("command", "url", "json", "calls")]
    text = f"{candidate.spec} {templates}" if candidate.defined else ""
    return list(dict.fromkeys(_UNKNOWN_PLACEHOLDER.findall(text)))


def _load(reference: str) -> type[Driver]:
    loaded = EntryPoint("", reference, ENTRY_POINT_GROUP).load()
    if not (isinstance(loaded, type) and issubclass(loaded, Driver)):
        raise ToolUnavailableError(f"{reference} is not a subclass of wtb_async.Driver")
    return loaded


def _unknown(name: str, *, has_table: bool) -> str:
    known = ", ".join(installed_names())
    if has_table:
        return f"give {_KIND_KEYS} or `driver`, or name the table after one of {known}"
    return (
        f"Unknown tool {name!r}. Use one of {known}, py:MODULE:FUNCTION, js:FILE, "
        "files:DIR or 'cmd:PROGRAM {url}', or give the --config that defines it."
    )


async def _identify(candidate: _Candidate) -> Identity:
    with _in_table(candidate.name, candidate.table):
        found = await candidate.driver.identify()
        if not isinstance(found, Identity):
            raise ToolUnavailableError("its `identify` must return a wtb_async.Identity")
        stated = {
            field: value
            for field in Identity.__struct_fields__
            if (value := getattr(candidate.tuning, field))
        }
        if candidate.defined and candidate.name:
            stated.setdefault("name", candidate.name)
        for field in () if candidate.defined else stated:
            # A result must not pass one release off as another.
            if (own := getattr(found, field)) and own != stated[field]:
                raise InputError(f"`{field}` is {stated[field]}, but the tool says {own}")
    return msgspec.structs.replace(found, **stated)


def _tune(driver: Driver, tuning: Tuning, settings: Settings) -> None:
    if isinstance(driver, Converter):
        driver.concurrency = worker_count(None if driver.own_workers else settings.workers)
    driver.concurrency = settings.tool_concurrency or tuning.concurrency or driver.concurrency
    if not (isinstance(driver.concurrency, int) and driver.concurrency >= 1):
        raise InputError(f"{type(driver).__name__}.concurrency must be a whole number from 1")
    if tuning.rate_per_minute is not None:
        driver.rate_per_minute = tuning.rate_per_minute or None


def _fingerprint(candidate: _Candidate) -> str:
    table = {key: value for key, value in candidate.table.items() if key not in _NOT_FINGERPRINTED}
    departures = list(candidate.driver.deviations)
    code = {} if candidate.driver.has_loose_files else candidate.driver.code or {}
    departures += sorted(code[name] for name in code if loaded_code.is_file(name))
    facts = [candidate.spec, table, departures] if table or departures else candidate.spec
    return hashlib.sha256(msgspec.json.encode(facts, order="sorted")).hexdigest()[:16]


@contextmanager
def _in_table(name: str | None, table: Mapping[str, Any]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if isinstance(error, ToolUnavailableError) or not table:
            raise
        raise InputError(f"[tools.{name}]: {error}") from None


@contextmanager
def _blaming(lead: str, kind: type[WtbError] = ToolUnavailableError) -> Iterator[None]:
    """Whatever a driver raises, even a plugin's bug, becomes a message that names the tool."""
    try:
        yield
    except Exception as error:
        if type(error) in (InputError, LocalError):
            raise
        cause = str(error) if isinstance(error, WtbError) else f"{type(error).__name__}: {error}"
        raise kind(redact(f"{lead}: {cause}" if lead else cause)) from error


def _unused_key(name: str, taken: Container[str]) -> str:
    """A name that is safe in a file name, also where case does not count."""
    key = stem = re.sub(r"[^a-z0-9._-]+", "-", name.lower()).strip("-.")[:60] or "tool"
    number = 1
    while key in taken:
        number += 1
        key = f"{stem}-{number}"
    return key
