"""A worker process: reads pickled calls from its parent and writes back their outcomes."""

import os
import pickle
import struct
import sys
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


def _call(payload: bytes) -> tuple[str, Any]:
    try:
        function, arguments = pickle.loads(payload)
        del payload
        return "returned", function(*arguments)
    except SessionError as error:
        return "refused", (error.code, error.reason, error.detail)
    except BaseException as error:  # a panic in a Rust extension is no Exception
        return "raised", f"{type(error).__name__}: {error}"


def _serve() -> None:
    calls = sys.stdin.buffer
    # A library that prints must not write into the replies.
    replies = os.fdopen(os.dup(1), "wb", buffering=1 << 16)
    os.dup2(2, 1)
    while header := calls.read(LENGTH.size):
        replies.writelines(frame(_call(calls.read(LENGTH.unpack(header)[0]))))
        replies.flush()
    os._exit(0)


if __name__ == "__main__":
    _serve()
