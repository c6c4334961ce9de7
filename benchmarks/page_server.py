"""A loopback server cheap enough to share the cores with what is being measured.

Serves saved pages at /NAME, or with --generated a distinct small article at /N for every N.
Prints its address once it is ready.
"""

import argparse
import asyncio
import resource
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from random import Random
from typing import cast

import uvloop
from prose import HEADINGS, SENTENCES
from support import add_pages_option, find_pages, page_bytes

HOST = "127.0.0.1"
LATENCY_RANGE_S = (0.2, 2.0)
_BACKLOG = 16_384

Replies = Callable[[str], bytes | None]


@contextmanager
def running_server(*flags: str | Path) -> Iterator[str]:
    """Run this server in a process of its own, and yield its address."""
    command = [sys.executable, __file__, *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            origin = process.stdout.readline().strip()
            if not origin:
                sys.exit("The page server did not start.")
            yield origin
        finally:
            process.terminate()


def page_latency_s(seed: int, name: str) -> float:
    return Random(f"{seed}/{name}").uniform(*LATENCY_RANGE_S)


def _reply(body: bytes, status: bytes = b"200 OK") -> bytes:
    head = b"HTTP/1.1 %b\r\nContent-Type: text/html; charset=utf-8\r\nContent-Length: %d\r\n\r\n"
    return head % (status, len(body)) + body


_NOT_FOUND = _reply(b"", b"404 Not Found")


def _saved_replies(folder: Path | None) -> Replies:
    return {name: _reply(page_bytes(path)) for name, path in find_pages(folder).items()}.get


def _generated_replies(least_paragraphs: int) -> Replies:
    # Picking from ready-made paragraphs keeps a reply cheap and memory flat, however many pages.
    rng = Random(0)
    sentences = SENTENCES.stream(rng)
    paragraphs = [f"<p>{' '.join(islice(sentences, 5))}</p>\n" for _ in range(20_000)]
    headings = list(islice(HEADINGS.stream(rng), 5_000))

    def article(name: str) -> bytes | None:
        if not (name.isdecimal() and len(name) < 20):
            return None
        number = int(name)
        title = f"{headings[number % len(headings)]}, part {number}"
        text = "".join(
            Random(number).choices(
                paragraphs, k=least_paragraphs + number % (least_paragraphs // 2 + 1)
            )
        )
        return _reply(
            f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><title>{title}</title>'
            "<style>body{max-width:40rem;margin:auto;font:1rem/1.5 serif}</style></head>\n"
            f'<body><nav><a href="/0">First</a> <a href="/{number + 1}">Next</a></nav>\n'
            f"<main><article><h1>{title}</h1>\n{text}</article></main></body></html>\n".encode()
        )

    return article


class _Connection(asyncio.Protocol):
    """Answers GET requests, and stays open until the client closes."""

    def __init__(self, replies: Replies, latency_seed: int | None) -> None:
        self._replies = replies
        self._latency_seed = latency_seed
        self._received = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        *requests, self._received = (self._received + data).split(b"\r\n\r\n")
        for request in requests:
            name = request.partition(b" /")[2].partition(b" ")[0].decode("latin-1")
            reply = self._replies(name.partition("?")[0]) or _NOT_FOUND
            if self._latency_seed is None:
                self._send(reply)
            else:
                delay_s = page_latency_s(self._latency_seed, name)
                asyncio.get_running_loop().call_later(delay_s, self._send, reply)

    def _send(self, reply: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(reply)


async def _serve(replies: Replies, latency_seed: int | None, port: int) -> None:
    server = await asyncio.get_running_loop().create_server(
        lambda: _Connection(replies, latency_seed), HOST, port, backlog=_BACKLOG
    )
    print(f"http://{HOST}:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pages_option(parser)
    parser.add_argument("--generated", action="store_true", help="serve articles, not saved pages")
    parser.add_argument("--paragraphs", type=int, default=12, help="the least in an article")
    parser.add_argument("--latency-seed", type=int, help="delay each page by 200 to 2,000 ms")
    parser.add_argument("--port", type=int, default=0, help="default: a free one")
    args = parser.parse_args()
    # A thousand clients at once need more descriptors than the usual soft limit.
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    replies = _generated_replies(args.paragraphs) if args.generated else _saved_replies(args.pages)
    with suppress(KeyboardInterrupt):
        uvloop.run(_serve(replies, args.latency_seed, args.port))


if __name__ == "__main__":
    main()
