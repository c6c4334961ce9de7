"""Cleans up after a parent that died with no chance to, as under kill -9.

Run as a script, it reads "+N" and "-N" lines that name process groups, and "=PATH" lines that
name scratch folders. Its input ends when the parent does; it then kills the groups that are
still listed and removes the folders.
"""

import contextlib
import os
import signal
import sys


def _watch() -> None:
    groups: set[int] = set()
    folders: list[bytes] = []
    for line in sys.stdin.buffer:
        if line.startswith(b"+"):
            groups.add(int(line[1:]))
        elif line.startswith(b"-"):
            groups.discard(int(line[1:]))
        else:
            folders.append(line[1:-1])
    for group in groups:
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    if folders:
        import shutil

        for folder in folders:
            shutil.rmtree(os.fsdecode(folder), ignore_errors=True)


if __name__ == "__main__":
    _watch()
