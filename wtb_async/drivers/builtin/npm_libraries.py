"""Converters from npm, as the user has installed them. `node_host.js` has the calls themselves."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from wtb_async.drivers.builtin.libraries import LibraryOptions, check_kinds
from wtb_async.drivers.node import NodeConverter
from wtb_async.drivers.options import describe_options, read_options
from wtb_async.errors import ToolUnavailableError
from wtb_async.records.run import Identity


class NpmLibrary(NodeConverter):
    table_keys = ()
    identity: ClassVar[Identity]  # less its version
    packages: ClassVar[tuple[str, ...]]  # the first gives that version
    kinds: ClassVar[Mapping[str, type]]  # of its options

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.module = self.identity.name
        self.keywords = read_options(options, LibraryOptions).options
        check_kinds(self.kinds, self.keywords)
        self.deviations = describe_options(self.keywords)

    async def identify(self) -> Identity:
        versions = list(map(_installed_version, self.packages))
        if not all(versions):
            raise ToolUnavailableError(f"run npm install {' '.join(self.packages)}")
        await self.try_out()
        return msgspec.structs.replace(self.identity, version=versions[0])


def _installed_version(package: str) -> str:
    for folder in Path.cwd(), *Path.cwd().parents:
        if (path := folder / "node_modules" / package / "package.json").is_file():
            return str(json.loads(path.read_bytes())["version"])
    return ""


class Readability(NpmLibrary):
    identity = Identity("readability", "", "https://github.com/mozilla/readability", "Apache-2.0")
    packages = ("@mozilla/readability", "jsdom", "turndown")
    kinds = (
        dict.fromkeys(("markdown", "keepClasses", "disableJSONLD", "preformattedCode"), bool)
        | dict.fromkeys(("charThreshold", "nbTopCandidates", "maxElemsToParse"), int)
        | dict.fromkeys(("headingStyle", "codeBlockStyle", "linkStyle", "bulletListMarker"), str)
        | {"linkDensityModifier": float, "classesToPreserve": list}
    )


class Defuddle(NpmLibrary):
    identity = Identity("defuddle", "", "https://github.com/kepano/defuddle", "MIT")
    packages = ("defuddle", "linkedom")
    kinds = (
        dict.fromkeys(("markdown", "standardize", "removeImages", "removeSmallImages"), bool)
        | dict.fromkeys(("removeExactSelectors", "removePartialSelectors"), bool)
        | dict.fromkeys(("removeHiddenElements", "removeLowScoring", "includeReplies"), bool)
        | {"contentSelector": str, "language": str}
    )
