"""A tool that turns HTML into text in worker processes, which can be killed at the deadline."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from wtb_async.drivers import loaded_code
from wtb_async.drivers.base import Driver, Request, as_utf8
from wtb_async.errors import InputError, LocalError, SessionError, ToolUnavailableError
from wtb_async.records.failure import Code

if TYPE_CHECKING:  # the workers import this module, and should not pay for asyncio
    from wtb_async.runtime.worker_pool import WorkerPool

T = TypeVar("T")

_TRIAL_TIMEOUT_S = 120


class Converter(Driver):
    """Each worker gets a pickled copy, on which it calls `warm_up` and then `convert`."""

    fetches = False
    own_workers = False  # true keeps it out of the processes that measure, and that others share
    env: Mapping[str, str] = {}
    follows_redirects = True  # false: `convert` is given the listed URL

    @abstractmethod
    def convert(self, html: str, url: str) -> str | bytes:
        """The output for one page, exactly as produced."""

    def warm_up(self) -> None:
        """Runs once in each worker, off the clock: the place for slow imports."""

    def newly_loaded(self) -> loaded_code.Code:
        """Asked in the worker after each page, of a converter that runs the user's code."""
        return {}

    def join(self, workers: "WorkerPool") -> None:
        workers.warm_ups.append(partial(_load, id(self), self))
        workers.env |= self.env
        self._workers = workers

    async def render(self, request: Request) -> bytes:
        url = request.final_url if self.follows_redirects else request.url
        arguments = id(self), request.utf8, url, request.max_bytes
        output, loaded = await in_worker(request, self._workers, _convert, *arguments)
        if loaded and self.code is not None:
            loaded_code.extend(self.code, loaded)
        if isinstance(output, tuple):
            raise SessionError(*output)
        return output

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_workers"}


async def in_worker(
    request: Request, pool: "WorkerPool", function: Callable[..., T], *arguments: object
) -> T:
    """Call `function` on the tool's clock. The wait for a free worker is not on it."""
    try:
        with request.off_clock() as clock:
            charge = clock and clock.charge
            return await pool.call(function, *arguments, timeout_s=request.timeout_s, charge=charge)
    except LocalError as error:  # no worker starts, which is no page's doing
        raise ToolUnavailableError(str(error)) from None


async def try_in_worker(trial: Callable[[], T], env: Mapping[str, str]) -> T:
    """Load a tool before the run, without importing it here."""
    from wtb_async.runtime.worker_pool import CallError, WorkerPool

    async with WorkerPool(1, env=env) as pool:
        try:
            return await pool.call(trial, timeout_s=_TRIAL_TIMEOUT_S)
        except CallError as error:
            raise InputError(f"`options`: {str(error).removeprefix('InputError: ')}") from None
        except SessionError as error:
            is_explained = error.code is Code.TOOL_ERROR
            cause = error.detail if is_explained else f"it cannot be loaded: {error}"
            raise ToolUnavailableError(cause) from None


# The rest runs in the worker processes.

_converters: dict[int, Converter] = {}


def _load(number: int, converter: Converter) -> None:
    converter.warm_up()
    _converters[number] = converter


def _convert(
    number: int, utf8: bytes, url: str, max_bytes: int
) -> tuple[bytes | tuple[Code, str, str], loaded_code.Code]:
    """A failure is a result too, so it matters what code gave it."""
    converter = _converters[number]
    try:
        output = as_utf8(converter.convert(utf8.decode(), url), max_bytes)
    except SessionError as error:
        return (error.code, error.reason, error.detail), converter.newly_loaded()
    return output, converter.newly_loaded()
