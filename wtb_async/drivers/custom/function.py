"""A user's Python function, run in worker processes that do nothing else."""

import asyncio
import importlib
import inspect
import sys
import traceback
from collections.abc import Awaitable, Callable, Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec

from wtb_async.drivers import loaded_code
from wtb_async.drivers.converter import Converter, try_in_worker
from wtb_async.drivers.options import expand_values, read_options
from wtb_async.errors import InputError, SessionError, ToolError
from wtb_async.records.run import Identity


class _Options(msgspec.Struct):
    function: str
    env: dict[str, str] = {}


class Function(Converter):
    own_workers = True
    follows_redirects = False

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = read_options(options, _Options)
        reference = self._options.function
        module, _, self._name = (part.strip() for part in reference.rpartition(":"))
        self._folder = Path.cwd()
        if module.endswith(".py") and (path := Path(module).expanduser().absolute()).is_file():
            self._folder, module = path.parent, path.stem
        elif "/" in module:
            raise InputError(f"There is no Python file {module}")
        if not (all(module.split(".")) and all(map(str.isidentifier, self._name.split(".")))):
            raise InputError(f"Name a function as in py:MODULE:FUNCTION, not py:{reference}")
        self._module, self._package = module, module.partition(".")[0]

    async def identify(self) -> Identity:
        self.env = expand_values(self._options.env)
        version, self.code = await try_in_worker(self._describe, self.env)
        return Identity(f"{self._module}.{self._name}", version)

    # The rest runs in the worker processes.

    def _describe(self) -> tuple[str, loaded_code.Code]:
        self.warm_up()
        return str(getattr(sys.modules[self._package], "__version__", "")), self.newly_loaded()

    def warm_up(self) -> None:
        name, folder = self._module, self._folder
        # Python's own `copy`, say, would be measured in place of the user's.
        if name in sys.modules and (folder / f"{name}.py").is_file():
            raise ToolError(f"{name}.py has the name of a module that is in use; rename it")
        self._watch = loaded_code.Watch(folder)
        sys.path.insert(0, str(folder))
        try:
            module = importlib.import_module(name)
        except BaseException as error:  # a script may exit as it is imported
            cause = self._explain(error)
            raise ToolError(f"{name} cannot be imported in {folder}: {cause}") from None
        try:
            function = attrgetter(self._name)(module)
        except AttributeError:
            function = None
        if not callable(function):
            file = getattr(module, "__file__", None) or name
            raise ToolError(f"{file} has no function {self._name}")
        self._call = _adapt(function, self._name)
        self._loop = asyncio.Runner()  # one for the worker's life, so that a client may be kept

    def convert(self, html: str, url: str) -> Any:
        try:
            output = self._call(html, url)
            return self._loop.run(_awaited(output)) if inspect.isawaitable(output) else output
        except SessionError:
            raise
        except Exception as error:
            raise ToolError(self._explain(error)) from None

    def newly_loaded(self) -> loaded_code.Code:
        return self._watch.take()

    def _explain(self, error: BaseException) -> str:
        """The error, and the last line of the user's own module that it passed through."""
        lines = [
            f" ({Path(frame.f_code.co_filename).name}, line {line})"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__", "").partition(".")[0] == self._package
        ]
        return f"{type(error).__name__}: {error}{lines[-1] if lines else ''}"


async def _awaited(awaitable: Awaitable[object]) -> object:
    return await awaitable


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
