"""The demo's tools, which need no extras."""

import sys
from pathlib import Path
from typing import Any

from wtb_async.records.settings import DEFAULT_TOOL

_FOIL = "first-300"


def demo_settings() -> dict[str, Any]:
    """The default tool beside a foil that wins on ratio by dropping the page."""
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("first_300.py"))]
    # All the pages are on one host, which is ours.
    return {"tool": (DEFAULT_TOOL, _FOIL), "tools": {_FOIL: {"command": command}}, "per_host": 0}
