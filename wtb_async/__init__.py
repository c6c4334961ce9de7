"""Measure what it costs a language model to read the web."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "2.0.0"

__all__ = [
    "AccountError",
    "Converter",
    "Driver",
    "Identity",
    "InputError",
    "Output",
    "Request",
    "SiteError",
    "SweepResult",
    "ToolError",
    "ToolUnavailableError",
    "VendorBusyError",
    "WtbError",
    "assess",
    "content_kept",
    "count_tokens",
    "read_run",
    "sweep",
]

if TYPE_CHECKING:
    from wtb_async.drivers.base import Driver, Output, Request
    from wtb_async.drivers.converter import Converter
    from wtb_async.engine.api import SweepResult, sweep
    from wtb_async.errors import (
        AccountError,
        InputError,
        SiteError,
        ToolError,
        ToolUnavailableError,
        VendorBusyError,
        WtbError,
    )
    from wtb_async.page.measures.assessment import assess, content_kept
    from wtb_async.records.run import Identity
    from wtb_async.reports.one_run.csv_file import read_run
    from wtb_async.tokens.counters import count_tokens

# Loaded on first use, so that short commands and worker processes start fast.
_HOMES = {
    "Converter": "drivers.converter",
    "Driver": "drivers.base",
    "Identity": "records.run",
    "Output": "drivers.base",
    "Request": "drivers.base",
    "SweepResult": "engine.api",
    "assess": "page.measures.assessment",
    "content_kept": "page.measures.assessment",
    "count_tokens": "tokens.counters",
    "read_run": "reports.one_run.csv_file",
    "sweep": "engine.api",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'errors')}"), name)
