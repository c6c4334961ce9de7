"""A converter in JavaScript. Each worker keeps a Node process, which is killed along with it."""

import json
import os
import re
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wtb_async.drivers import loaded_code
from wtb_async.drivers.converter import Converter, try_in_worker
from wtb_async.errors import ToolError
from wtb_async.runtime import worker

_PACKAGE = re.compile(r".*/node_modules/(@[^/]+/)?[^/]+/")


class NodeConverter(Converter):
    module: str  # a file's URL, or a name that `node_host.js` knows
    keywords: Mapping[str, Any] = {}

    async def try_out(self) -> str:
        """Load it once before the run, and return the version that it exports."""
        from wtb_async.drivers.installed import find_program

        self._node = find_program("node", "install Node.js 20.6 or later")
        version, self.code = await try_in_worker(self._describe, self.env)
        return version

    # The rest runs in the worker processes.

    def _describe(self) -> tuple[str, loaded_code.Code]:
        self.warm_up()
        return self._version, self.newly_loaded()

    def warm_up(self) -> None:
        host = Path(__file__).with_name("node_host.js").read_text("utf-8")
        ours, theirs = socket.socketpair()
        with theirs:
            argv = [self._node, "--input-type=module", "--eval", host, str(theirs.fileno())]
            self._process = subprocess.Popen(argv, pass_fds=[theirs.fileno()])
        worker.at_exit.append(self._end)
        self._channel = ours.makefile("rwb")
        self._loaded: set[Path] = set()
        try:
            self._version = self._ask(module=self.module, options=self.keywords)
        except ToolError as error:
            raise ToolError(f"it cannot be loaded: {error.detail}") from None

    def convert(self, html: str, url: str) -> str:
        return self._ask(html=html, url=url)

    def newly_loaded(self) -> loaded_code.Code:
        loaded, self._loaded = self._loaded, set()
        return loaded_code.of_files(sorted(loaded), Path.cwd())

    def _end(self) -> int:
        """Only a child that is waited for counts toward the run's CPU time."""
        self._process.kill()
        return self._process.wait()

    def _ask(self, **call: object) -> str:
        tag = os.urandom(8).hex()
        try:
            self._channel.write(json.dumps({"tag": tag, **call}).encode() + b"\n")
            self._channel.flush()
            reply = json.loads(self._channel.readline())
        except (OSError, ValueError):
            reply = None
        if not (isinstance(reply, dict) and reply.get("tag") == tag):
            # Node has died, or is out of step. The pool reports that, and replaces us both.
            status = self._end()
            os._exit(status if status >= 0 else 128 - status)
        for path in reply["loaded"]:
            package = _PACKAGE.match(path)  # which goes by its version
            self._loaded.add(Path(f"{package[0]}package.json" if package else path))
        if "error" in reply:
            raise ToolError(reply["error"])
        return str(reply["text"])
