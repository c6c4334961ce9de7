import json
import re
import subprocess
import sys
from collections import Counter
from hashlib import sha256

import aiohttp
import anyio
import pytest
from yarl import URL

from wtb_async.demo.pages import demo_pages, generate_page
from wtb_async.demo.site import serve_demo
from wtb_async.records.failure import Code
from wtb_async.records.session import Category

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def pages():
    return demo_pages()


def test_sixty_distinct_pages_are_balanced_across_the_categories(pages):
    assert Counter(page.category for page in pages) == dict.fromkeys(Category, 15)
    assert len({page.path for page in pages}) == 60


def test_pages_are_the_same_in_any_process(pages):
    script = (
        "from hashlib import sha256; from wtb_async.demo.pages import demo_pages;"
        "print(sha256(b''.join(page.body for page in demo_pages())).hexdigest())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == sha256(b"".join(page.body for page in pages)).hexdigest()


def test_pages_refer_to_no_other_host(pages):
    address = rb"""://(?!schema.org")|["'(]//"""  # that one only names a vocabulary
    assert [page.path for page in pages if re.search(address, page.body)] == []


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("size_bytes", [5_000, 100_000, 1_000_000])
def test_a_generated_page_is_whole_and_about_the_size_asked(seed, size_bytes):
    page = generate_page(seed, size_bytes)
    assert size_bytes <= len(page) < size_bytes + 8000
    assert page.decode().endswith("</html>\n")


def test_hydration_data_is_json():
    chunks = re.findall(rb'application/json"[^>]*>(.*?)</script>', generate_page(0, 100_000))
    assert chunks
    assert all(json.loads(chunk) for chunk in chunks)


def test_prose_seldom_repeats_a_phrase():
    words = " ".join(re.findall(r"<p>([^<]+)", generate_page(4, 300_000).decode())).split()
    phrases = [tuple(words[start : start + 5]) for start in range(len(words) - 4)]
    assert len(phrases) > 10_000
    assert len(set(phrases)) > 0.9 * len(phrases)


async def test_each_site_serves_its_page(pages):
    replies = {}

    async def fetch(client, site):
        try:
            async with client.get(site.url) as reply:
                replies[site] = reply.url.path, reply.status, await reply.read()
        except aiohttp.TooManyRedirects:
            replies[site] = None

    async with (
        serve_demo() as sites,
        aiohttp.ClientSession() as client,
        anyio.create_task_group() as tasks,
    ):
        for site in sites:
            tasks.start_soon(fetch, client, site)

    for site, page in zip(sites, pages, strict=True):
        expected = None if page.failure is Code.REDIRECT else (page.path, page.status, page.body)
        assert replies[site] == expected
        assert site.category is page.category


async def test_cancelling_closes_the_port():
    with anyio.CancelScope() as scope:
        async with serve_demo() as sites:
            scope.cancel()
            await anyio.sleep_forever()
    url = URL(sites[0].url)
    assert url.host == "127.0.0.1"
    with pytest.raises(OSError):
        await anyio.connect_tcp(url.host, url.port)
