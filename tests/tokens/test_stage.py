import anyio
import psutil
import pytest

import wtb_async
from tests.support.quirk_server import article
from tests.support.runs import alive, cli, result
from wtb_async.demo.pages import generate_page
from wtb_async.errors import CounterMismatchError
from wtb_async.runtime.worker_pool import WorkerPool
from wtb_async.tokens import CL100K, counters
from wtb_async.tokens.counters import Counting
from wtb_async.tokens.stage import Tokenizer

pytestmark = pytest.mark.slow

NATIVE = Counting("native", CL100K, 2**23)


def check(tokenizer, text):
    tokenizer.check(text, counters.count_utf8(text))


def counting_processes():
    children = psutil.Process().children()
    return set(alive(children, lambda child: "runtime.worker" in str(child.cmdline())))


@pytest.fixture
def miscounting(needs_kernel, monkeypatch):
    real = counters._count_natively
    monkeypatch.setattr(counters, "_count_natively", lambda data: real(data) + 1)


async def test_a_very_large_text_is_shared_out(counter, tiktoken_count):
    page = generate_page(0, 9 * 10**6)
    async with WorkerPool(2) as pool:
        async with Tokenizer(Counting.of(counter, CL100K), pool) as tokenizer:
            assert await tokenizer.count(page) == tiktoken_count(page.decode())
        assert len(counting_processes()) == 2


async def test_a_run_with_a_mismatch_publishes_no_native_count(
    miscounting, site, tmp_path, tiktoken_count, monkeypatch
):
    # The worker processes count, and they inherit this.
    (tmp_path / "sitecustomize.py").write_text(
        "from wtb_async.tokens import counters as c; real = c._count_natively\n"
        "c._count_natively = lambda data: real(data) + 1"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(wtb_async.WtbError, match="COUNTER MISMATCH"):
        await wtb_async.sweep(site.urls(5), out=tmp_path)
    assert not list(tmp_path.glob("result-*"))
    assert "COUNTER FAULT" in cli("report", tmp_path).stdout
    assert not list(tmp_path.glob("result-*"))

    await wtb_async.sweep(out=tmp_path, resume=True)
    counts = [row["html_tokens"] for row in result(tmp_path)["results"]]
    assert counts == [tiktoken_count(article(f"page-{number}")) for number in range(5)]


@pytest.mark.parametrize(("texts", "recounted"), [(0, 0), (1, 1), (100, 7)])
async def test_a_sample_is_recounted(counter, texts, recounted):
    async with WorkerPool(2) as pool, Tokenizer(Counting.of(counter, CL100K), pool) as tokenizer:
        check(tokenizer, b"")
        for _ in range(texts):
            check(tokenizer, "日本語 text".encode() * 5000)  # an excerpt splits a character
    assert tokenizer.recounted_texts == (recounted if counter == "native" else 0)


@pytest.mark.parametrize("size_bytes", [5000, 10**6])
async def test_a_mismatch_in_the_only_page_is_raised_on_exit(miscounting, size_bytes):
    with pytest.raises(CounterMismatchError, match="tiktoken finds"):
        async with WorkerPool(1) as pool, Tokenizer(NATIVE, pool) as tokenizer:
            check(tokenizer, generate_page(0, size_bytes))


async def test_a_mismatch_stops_later_counts(miscounting):
    with pytest.raises(CounterMismatchError), anyio.fail_after(60):
        async with WorkerPool(1) as pool, Tokenizer(NATIVE, pool) as tokenizer:
            while True:
                check(tokenizer, b"a page")
                await anyio.sleep(0.02)


async def test_the_recount_outlives_its_process(needs_kernel):
    before = counting_processes()
    async with WorkerPool(1) as pool, Tokenizer(NATIVE, pool) as tokenizer:
        while not (started := counting_processes() - before):
            await anyio.sleep(0.01)
        started.pop().kill()
        check(tokenizer, b"a page")
    assert tokenizer.recounted_texts == 1


@pytest.mark.parametrize("while_leaving", [False, True])
async def test_cancelling_leaves_no_process(needs_kernel, while_leaving):
    before = counting_processes()
    with anyio.CancelScope() as scope:
        async with WorkerPool(1) as pool, Tokenizer(NATIVE, pool) as tokenizer:
            check(tokenizer, b"a page")
            scope.cancel()
            if not while_leaving:
                await anyio.sleep_forever()
    assert scope.cancelled_caught
    assert counting_processes() <= before
