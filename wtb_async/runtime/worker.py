"""A worker process: reads pickled calls from its parent and writes back their outcomes."""

import os
import pickle
import struct
import sys
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

from wtb_async.errors import SessionError

# A message is its tag, its length, its pickle and its tag again. A reply has its call's tag, so
# whatever else finds its way into the socket, it cannot pass for the answer to a call.
HEAD = struct.Struct("<QQ")
TAIL = struct.Struct("<Q")


at_exit: list[Callable[[], object]] = []  # Python's own clean-up is skipped, since it is slow


class _Pieces(list[bytes]):
    write = list.append


def frame(tag: int, message: object) -> list[bytes]:
    """In pieces, so that a page inside it is not copied."""
    pieces = _Pieces()
    pickle.Pickler(pieces, pickle.HIGHEST_PROTOCOL).dump(message)
    return [HEAD.pack(tag, sum(map(len, pieces))), *pieces, TAIL.pack(tag)]


def warm_up(functions: list[Callable[[], object]]) -> None:
    for function in functions:
        function()


def _attempt(function: Callable[..., object], *arguments: object) -> tuple[str, Any]:
    pid = os.getpid()
    try:
        value = function(*arguments)
    except BaseException as error:  # a panic in a Rust extension is no Exception
        if os.getpid() != pid:
            raise
        if isinstance(error, SessionError):
            return "refused", (error.code, error.reason, error.detail)
        return "raised", f"{type(error).__name__}: {error}"
    if os.getpid() != pid:  # a child that the function forked ends here, as it would in a script
        sys.exit(0)
    return "returned", value


def _cut_off(*descriptors: int) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for each in descriptors:
        os.dup2(nowhere, each)
    os.close(nowhere)


def serve() -> None:
    # A library that prints, reads its input or forks must not touch the calls and replies.
    os.set_blocking(0, True)
    calls = os.fdopen(os.dup(0), "rb", buffering=1 << 16)
    replies = os.fdopen(os.dup(0), "wb", buffering=1 << 16)
    _cut_off(0)
    os.register_at_fork(after_in_child=partial(_cut_off, calls.fileno(), replies.fileno()))

    while head := calls.read(HEAD.size):
        tag, size = HEAD.unpack(head)
        message = calls.read(size)
        if calls.read(TAIL.size) != TAIL.pack(tag):
            os._exit(1)
        kind, value = _attempt(pickle.loads, message)
        del message
        started_s = perf_counter()
        if kind == "returned":
            kind, value = _attempt(*value)
        replies.writelines(frame(tag, (kind, value, perf_counter() - started_s)))
        replies.flush()
    for function in at_exit:
        function()
    os._exit(0)
