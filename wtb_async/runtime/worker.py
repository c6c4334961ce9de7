"""A worker process: reads pickled calls from its parent and writes back their outcomes."""

import os
import pickle
import struct
import sys
from collections.abc import Callable
from time import perf_counter
from typing import Any

from wtb_async.errors import SessionError

LENGTH = struct.Struct("<Q")


class _Pieces(list[bytes]):
    write = list.append


def frame(message: object) -> list[bytes]:
    """A message's length and its pickle, in pieces: a page inside it is not copied."""
    pieces = _Pieces()
    pickle.Pickler(pieces, pickle.HIGHEST_PROTOCOL).dump(message)
    pieces[0] = LENGTH.pack(sum(map(len, pieces))) + pieces[0]
    return pieces


def warm_up(functions: list[Callable[[], object]]) -> None:
    for function in functions:
        function()


def _attempt(function: Callable[..., object], *arguments: object) -> tuple[str, Any]:
    try:
        return "returned", function(*arguments)
    except SessionError as error:
        return "refused", (error.code, error.reason, error.detail)
    except BaseException as error:  # a panic in a Rust extension is no Exception
        return "raised", f"{type(error).__name__}: {error}"


def _serve() -> None:
    # A library that prints, or reads its input, must not touch the calls and replies.
    calls = os.fdopen(os.dup(0), "rb", buffering=1 << 16)
    replies = os.fdopen(os.dup(1), "wb", buffering=1 << 16)
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    while header := calls.read(LENGTH.size):
        kind, steps = _attempt(pickle.loads, calls.read(LENGTH.unpack(header)[0]))
        if kind != "returned":
            replies.writelines(frame((kind, steps, 0.0)))
            replies.flush()
            continue
        handed_on: tuple[object, ...] = ()
        for function, arguments in steps:
            started_s = perf_counter()
            kind, value = _attempt(function, *handed_on, *arguments)
            replies.writelines(frame((kind, value, perf_counter() - started_s)))
            replies.flush()
            if kind != "returned":
                break
            handed_on = (value,)
    os._exit(0)


if __name__ == "__main__":
    _serve()
