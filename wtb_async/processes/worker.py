"""A worker process: reads pickled calls from its parent and writes back their outcomes."""

import os
import pickle
import struct
import sys
from typing import Any

from wtb_async.errors import SessionError

LENGTH = struct.Struct("<Q")


def frame(message: object) -> tuple[bytes, bytes]:
    payload = pickle.dumps(message, protocol=pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(payload)), payload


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
