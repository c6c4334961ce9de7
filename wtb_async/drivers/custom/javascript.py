"""A user's JavaScript module, whose default export turns HTML into text."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from wtb_async.drivers.node import NodeConverter
from wtb_async.drivers.options import expand_values, read_options
from wtb_async.errors import InputError
from wtb_async.records.run import Identity


class _Options(msgspec.Struct):
    js: str
    env: dict[str, str] = {}


class JavaScript(NodeConverter):
    own_workers = True
    follows_redirects = False

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = read_options(options, _Options)

    async def identify(self) -> Identity:
        if not (path := Path(self._options.js.strip()).expanduser().absolute()).is_file():
            raise InputError(f"There is no JavaScript file {self._options.js}")
        self.module, self.env = path.as_uri(), expand_values(self._options.env)
        return Identity(path.stem, await self.try_out())
