"""From `--tool` values to drivers that are ready to run."""

import hashlib
import re
from collections.abc import Container
from dataclasses import dataclass
from importlib.metadata import entry_points

import orjson

from wtb_async.drivers.base import Driver
from wtb_async.drivers.command import Command
from wtb_async.errors import InputError, ToolUnavailableError
from wtb_async.records.run import Tool
from wtb_async.records.settings import Settings

ENTRY_POINT_GROUP = "wtb_async.drivers"
COMMAND_PREFIX = "cmd:"


@dataclass(frozen=True)
class ReadyTool:
    tool: Tool
    driver: Driver


async def load_tools(settings: Settings) -> list[ReadyTool]:
    """Check every tool of a run, before anything is fetched."""
    ready: dict[str, ReadyTool] = {}
    for spec in dict.fromkeys(settings.tool):
        driver = _create(spec)
        is_command = spec.startswith(COMMAND_PREFIX)
        try:
            identity = await driver.identify()
        except ToolUnavailableError as error:
            name = "The command" if is_command else spec
            raise ToolUnavailableError(f"{name} is not ready: {error}") from None
        driver.concurrency = settings.tool_concurrency or driver.concurrency
        key = _unused_key(identity.name if is_command else spec, ready)
        tool = Tool(
            key=key,
            identity=identity,
            fetches=driver.fetches,
            deviations=tuple(driver.deviations),
            fingerprint=hashlib.sha256(orjson.dumps(spec)).hexdigest()[:16],
        )
        ready[key] = ReadyTool(tool, driver)
    return list(ready.values())


def _create(spec: str) -> Driver:
    if spec.startswith(COMMAND_PREFIX):
        return Command(spec.removeprefix(COMMAND_PREFIX))
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if spec not in installed.names:
        known = ", ".join(sorted(installed.names))
        raise InputError(f"Unknown tool {spec!r}. Use one of {known}, or 'cmd:PROGRAM {{url}}'.")
    driver: Driver = installed[spec].load()({})
    return driver


def _unused_key(name: str, taken: Container[str]) -> str:
    """A name that is safe in a file name, also where case does not count."""
    key = stem = re.sub(r"[^a-z0-9._-]+", "-", name.lower()).strip("-.")[:60] or "tool"
    number = 1
    while key in taken:
        number += 1
        key = f"{stem}-{number}"
    return key
