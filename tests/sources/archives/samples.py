"""Small archives, written by hand so that they can be wrong in any way."""

import gzip

import anyio

from wtb_async.errors import SessionError
from wtb_async.sources.replay import Replay

A, B = "https://a.test/", "https://b.test/page"
OLD, NEW = b"<html><p>The old text</p></html>", b"<html><p>The new text</p></html>"
HTML = "Content-Type: text/html"


def record(kind, url, block, **fields):
    fields = {"Type": kind, "Target_URI": url, "Date": "2024-05-06T07:08:09Z"} | fields
    lines = [f"WARC-{name.replace('_', '-')}: {value}" for name, value in fields.items()]
    head = "\r\n".join(["WARC/1.1", *lines, f"Content-Length: {len(block)}"])
    return (
        head.replace("WARC-Content-Type", "Content-Type").encode() + b"\r\n\r\n%s\r\n\r\n" % block
    )


def response(url, body, *headers, status=200, kind="response", **fields):
    head = "\r\n".join([f"HTTP/1.1 {status} X", *(headers or [HTML]), "", ""])
    return record(kind, url, head.encode() + body, **fields)


def by_record(records):
    return b"".join(map(gzip.compress, records))


def opened(path, content=None, *, max_bytes=2**20, notices=None):
    if content is not None:
        path.write_bytes(content)
    return Replay(path, max_bytes, ([] if notices is None else notices).append)


def pages(source):
    """Each page's body, or the reason why it has none."""

    async def read(url):
        try:
            return (await source.fetch(url)).body
        except SessionError as error:
            return error.reason

    return {url: anyio.run(read, url) for url, *_ in source.sites()}
