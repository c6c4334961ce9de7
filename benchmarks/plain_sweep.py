"""The peer: a sweep as one would first write it, with aiohttp, threads and tiktoken.

Makes no checks and keeps no journal. Writes {URL: [html_tokens, tool_tokens]} as JSON.
"""

import argparse
import asyncio
import json
from pathlib import Path

import aiohttp
import html_to_markdown
import tiktoken
from w3lib.encoding import html_to_unicode

Counts = tuple[int, int | None]


def count_page(encoding: tiktoken.Encoding, content_type: str | None, body: bytes) -> Counts:
    _, text = html_to_unicode(content_type, body)
    html_tokens = len(encoding.encode_ordinary(text))
    try:
        markdown = html_to_markdown.convert(text).content or ""
    except Exception:  # one page that the tool refuses must not end the sweep
        return html_tokens, None
    return html_tokens, len(encoding.encode_ordinary(markdown))


async def sweep(urls: list[str], concurrency: int) -> dict[str, Counts]:
    encoding = tiktoken.get_encoding("cl100k_base")
    slots = asyncio.Semaphore(concurrency)

    async def visit(client: aiohttp.ClientSession, url: str) -> Counts:
        async with slots:
            async with client.get(url) as reply:
                body = await reply.read()
            content_type = reply.headers.get("Content-Type")
            return await asyncio.to_thread(count_page, encoding, content_type, body)

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=concurrency)) as client:
        counts = await asyncio.gather(*(visit(client, url) for url in urls))
    return dict(zip(urls, counts, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=Path, required=True, help="one URL a line")
    parser.add_argument("--out", type=Path, required=True, help="the JSON file to write")
    parser.add_argument("--concurrency", type=int, default=32)
    args = parser.parse_args()
    counts = asyncio.run(sweep(args.sites.read_text().split(), args.concurrency))
    args.out.write_text(json.dumps(counts))


if __name__ == "__main__":
    main()
