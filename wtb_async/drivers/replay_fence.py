"""Keeping a browser on a replayed page's origin, by a proxy that refuses everything else."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

from wtb_async.drivers.base import Request


class Fence(NamedTuple):
    proxy: str
    bypass: str  # in Chromium's notation


@contextmanager
def fence_for(request: Request) -> Iterator[Fence | None]:
    """None for a live page."""
    if not request.replayed:
        yield None
        return
    # Bound and never listening: the port refuses each connection, and nobody else can take it.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        # Unless it is told otherwise, Chromium sends no loopback address to a proxy.
        bypass = f"<-loopback>,{urlsplit(request.url).netloc}"
        yield Fence(f"http://127.0.0.1:{closed.getsockname()[1]}", bypass)
