"""Finding the package or program behind a tool, and its version."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from importlib import metadata

import anyio

from wtb_async.errors import SessionError, ToolUnavailableError
from wtb_async.runtime.programs import describe_exit, run_program
from wtb_async.runtime.secrets import redact

_VERSION = re.compile(r"\d+(?:\.\d+)+[\w.+-]*")
_VERSION_TIMEOUT_S = 30


def package_version(package: str, extra: str | None = None) -> str:
    """Read without importing the package. An extra is named after its tool."""
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        raise ToolUnavailableError(f'run pip install ".[{extra or package}]"') from None


def find_program(program: str, remedy: str | None = None) -> str:
    """An absolute path, since a tool may be started in another folder."""
    if path := shutil.which(os.path.expanduser(program)):  # noqa: PTH111
        return os.path.abspath(path)  # noqa: PTH100
    raise ToolUnavailableError(remedy or f"the program {program} is missing or not executable")


async def program_version(argv: Sequence[str], env: Mapping[str, str] | None = None) -> str:
    try:
        with anyio.fail_after(_VERSION_TIMEOUT_S):
            done = await run_program(argv, max_bytes=2**16, env=env)
    except (OSError, SessionError) as error:
        problem = str(error) or "no answer"
    else:
        printed = redact(done.stdout.decode(errors="replace")).strip()
        if not done.exit_status and printed:
            found = _VERSION.search(printed)
            return found[0] if found else printed.splitlines()[0][:80]
        problem = f"{describe_exit(done.exit_status)} {done.stderr_tail[-300:]}".strip()
    raise ToolUnavailableError(f"`{' '.join(argv)}` gives no version: {problem}")
