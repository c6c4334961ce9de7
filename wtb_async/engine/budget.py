"""Fitting a run's concurrency into this machine's open-file limit."""

from collections.abc import Callable, Sequence

import msgspec

from wtb_async.drivers.registry import ReadyTool
from wtb_async.machine import allow_open_files, cores
from wtb_async.records.settings import Settings

_FILES_IN_RESERVE = 48
# A fetch may hold a look-up and two racing sockets, and a program holds its pipes.
_FILES_PER_SLOT = 4


def within_file_limit(
    settings: Settings, tools: Sequence[ReadyTool], notify: Callable[[str], None]
) -> Settings:
    slots = sum(ready.driver.concurrency for ready in tools) + (settings.workers or cores())
    reserved = _FILES_IN_RESERVE + _FILES_PER_SLOT * slots
    limit = allow_open_files(reserved + _FILES_PER_SLOT * settings.concurrency)
    affordable = max(1, (limit - reserved) // _FILES_PER_SLOT)
    if affordable >= settings.concurrency:
        return settings
    notify(
        f"Concurrency is lowered to {affordable} to stay within the limit of {limit} open files "
        "(ulimit -n)."
    )
    return msgspec.structs.replace(settings, concurrency=affordable)
