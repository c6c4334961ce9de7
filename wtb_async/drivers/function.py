"""A user's Python function, run in worker processes that do nothing else."""

import asyncio
import importlib
import inspect
import sys
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from wtb_async.drivers import loaded_code
from wtb_async.drivers.base import Driver, Request, in_worker, utf8_of
from wtb_async.drivers.options import expand_values, read_options
from wtb_async.errors import InputError, LocalError, SessionError, ToolError, ToolUnavailableError
from wtb_async.records.failure import Code
from wtb_async.records.run import Identity
from wtb_async.runtime.limits import check_size, worker_count
from wtb_async.runtime.worker_pool import WorkerPool
from wtb_async.tokens.counters import to_utf8

_IMPORT_TIMEOUT_S = 120


class _Options(msgspec.Struct):
    function: str
    env: dict[str, str] = {}


class _Place(NamedTuple):
    folder: str
    module: str
    function: str


class _Loaded(NamedTuple):
    call: Callable[[str, str], object]
    version: str


class Function(Driver):
    fetches = False
    code: loaded_code.Code

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = read_options(options, _Options)
        self._place = _locate(self._options.function)
        self.concurrency = worker_count(None)

    async def identify(self) -> Identity:
        self._env = expand_values(self._options.env)
        async with WorkerPool(1, env=self._env) as pool:
            try:
                version, self.code = await pool.call(
                    _describe, self._place, timeout_s=_IMPORT_TIMEOUT_S
                )
            except SessionError as error:
                cause = f"{self._place.module} cannot be imported: {error}"
                is_ours = error.code is Code.TOOL_ERROR
                raise ToolUnavailableError(error.detail if is_ours else cause) from None
        return Identity(f"{self._place.module}.{self._place.function}", version)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        warm_up = partial(_warm_up, self._place)
        async with WorkerPool(self.concurrency, warm_up=warm_up, env=self._env) as self._pool:
            await self._pool.start(1)
            yield

    async def render(self, request: Request) -> bytes:
        arguments = self._place, utf8_of(request), request.url, request.max_bytes
        try:
            output, loaded = await in_worker(request, _try, *arguments, pool=self._pool)
        except LocalError as error:  # no worker starts, which is no page's doing
            raise ToolUnavailableError(str(error)) from None
        loaded_code.extend(self.code, loaded)
        if isinstance(output, tuple):
            raise SessionError(*output)
        return output


def _locate(reference: str) -> _Place:
    module, _, function = (part.strip() for part in reference.rpartition(":"))
    folder = Path.cwd()
    if module.endswith(".py") and (path := Path(module).expanduser().absolute()).is_file():
        folder, module = path.parent, path.stem
    elif "/" in module:
        raise InputError(f"There is no Python file {module}")
    if not (all(module.split(".")) and all(map(str.isidentifier, function.split(".")))):
        raise InputError(f"Name a function as in py:MODULE:FUNCTION, not py:{reference}")
    return _Place(str(folder), module, function)


# The rest runs in the worker processes.


_watch = cache(loaded_code.Watch)


def _describe(place: _Place) -> tuple[str, loaded_code.Code]:
    return _load(place).version, _watch().take()


def _warm_up(place: _Place) -> None:
    _load(place)


def _try(*arguments: Any) -> tuple[bytes | tuple[Code, str, str], loaded_code.Code]:
    """A failure is a result too, so it matters what code gave it."""
    try:
        return _convert(*arguments), _watch().take()
    except SessionError as error:
        return (error.code, error.reason, error.detail), _watch().take()


def _convert(place: _Place, utf8: bytes, url: str, max_bytes: int) -> bytes:
    try:
        output = _load(place).call(utf8.decode(), url)
        if inspect.isawaitable(output):
            output = _event_loop().run(_awaited(output))
    except SessionError:
        raise
    except Exception as error:
        raise ToolError(_explain(error, place)) from None
    if not isinstance(output, str | bytes):
        raise ToolError(f"{place.function} returned {type(output).__name__}, not text")
    output = to_utf8(output) if isinstance(output, str) else bytes(output)
    check_size(len(output), max_bytes)
    return output


@cache
def _event_loop() -> asyncio.Runner:
    """One for the worker's life, so that a function may keep a client between pages."""
    return asyncio.Runner()


async def _awaited(awaitable: Awaitable[object]) -> object:
    return await awaitable


@cache
def _load(place: _Place) -> _Loaded:
    # Python's own `copy`, say, would be measured in place of the user's.
    if place.module in sys.modules and Path(place.folder, f"{place.module}.py").is_file():
        raise ToolError(f"{place.module}.py has the name of a module that is in use; rename it")
    _watch()
    sys.path.insert(0, place.folder)
    try:
        module = importlib.import_module(place.module)
    except BaseException as error:  # a script may exit as it is imported
        cause = _explain(error, place)
        raise ToolError(f"{place.module} cannot be imported in {place.folder}: {cause}") from None
    file = getattr(module, "__file__", None)
    try:
        function = attrgetter(place.function)(module)
    except AttributeError:
        function = None
    if not callable(function):
        raise ToolError(f"{file or place.module} has no function {place.function}")
    version = getattr(sys.modules[place.module.partition(".")[0]], "__version__", "")
    return _Loaded(_adapt(function, place.function), str(version))


def _adapt(function: Callable[..., object], name: str) -> Callable[[str, str], object]:
    """A second parameter with a default is some option, unless it is called `url`."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # compiled code need not tell
        return lambda html, _url: function(html)

    def takes(*arguments: str, **keywords: str) -> bool:
        try:
            return bool(signature.bind(*arguments, **keywords))
        except TypeError:
            return False

    if "url" in signature.parameters and takes("", url=""):
        return lambda html, url: function(html, url=url)
    if takes("") and "url" not in signature.parameters:
        return lambda html, _url: function(html)
    if takes("", "") and next(iter(signature.parameters)) != "url":
        return function
    raise ToolError(f"{name}{signature} must take (html) or (html, url)")


def _explain(error: BaseException, place: _Place) -> str:
    """The error, and the last line of the user's own module that it passed through."""
    package = place.module.partition(".")[0]
    lines = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] == package
    ]
    return f"{type(error).__name__}: {error}{lines[-1] if lines else ''}"
