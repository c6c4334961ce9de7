"""The native counter equals tiktoken, on its vectorized path and on its portable one."""

import base64
import gzip
import hashlib
import itertools
import os
import string
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wtb_async.tokens.counters import count_utf8
from wtb_async.tokens.vocabulary import read_ranks

kernel = pytest.importorskip("wtb_async.tokens._kernel", reason="the kernel is not built")

from tests.tokens import fuzz  # noqa: E402

pytestmark = pytest.mark.slow

# Shorter texts never reach the code that takes a block at a time.
PADDING = "." + "1" * 90


def native(text):
    """The count on which both paths agree."""
    [count] = {kernel.count(text.encode(), vectorized) for vectorized in (True, False)}
    return count


def check_all(texts, tiktoken_count, tiktokens_digest):
    """tiktoken is slow, so it is asked only in the full check, or to name a text that differs."""
    counts = list(map(native, texts))
    digest = hashlib.sha256(repr(counts).encode()).hexdigest()[:16]
    if digest != tiktokens_digest or os.environ.get("WTB_REQUIRE_TOOLS"):
        for text, count in zip(texts, counts, strict=True):
            assert count == tiktoken_count(text), text
    assert digest == tiktokens_digest


def test_real_pages(data, tiktoken_count):
    paths = sorted((data / "pages").glob("*.gz"))
    assert paths
    for path in paths:
        text = gzip.decompress(path.read_bytes()).decode(errors="replace")
        assert native(text) == tiktoken_count(text), path.name


# Between them, these give letters, numbers, spaces and the rest different counts.
@pytest.mark.parametrize(
    ("context", "digest"),
    [
        ("a{0}'s\n", "e05a7558eee6d79e"),
        ("{0}123 ", "720caa06d87e53cf"),
        ("a  {0}!", "ce6f1282cb55df08"),
        ("a'{0}the", "5a2833603d5d97f1"),
        ("!{0}{0}\n\na", "c4f561d2e48db713"),
    ],
)
def test_every_code_point(tiktoken_count, context, digest):
    points = [*range(0xD800), *range(0xE000, sys.maxunicode + 1)]
    each = list(map(context.format, map(chr, points)))
    # Small groups, so that two errors are unlikely to cancel.
    texts = ["".join(each[start : start + 32]) for start in range(0, len(each), 32)]
    check_all(texts, tiktoken_count, digest)


def test_every_token_alone_and_doubled(tiktoken_count):
    for token in read_ranks():
        text = token.decode(errors="replace")
        for each in (text, text * 2):
            assert kernel.count(each.encode()) == tiktoken_count(each), each


@pytest.mark.parametrize(
    ("offset", "digest"),
    [(0, "7e04e0173c8fb1d7"), (59, "104dfaa5347ad647"), (61, "d1c258b83f709151")],
)
def test_every_short_sequence_of_classes_across_a_block_edge(tiktoken_count, offset, digest):
    sequences = map("".join, itertools.product("ls1' \t\n!é", repeat=5))
    texts = [("a." * 32)[:offset] + letters + "he" + PADDING for letters in sequences]
    check_all(texts, tiktoken_count, digest)


@settings(max_examples=500)
@given(st.lists(st.sampled_from(fuzz.ASCII + fuzz.WIDE) | st.text()), st.integers(1, 30))
def test_any_text(tiktoken_count, fragments, repeats):
    text = "".join(fragments) * repeats
    assert native(text) == tiktoken_count(text)


@settings(max_examples=500)
@given(st.lists(st.sampled_from(fuzz.BROKEN) | st.binary()).map(b"".join))
def test_any_bytes_count_as_their_repaired_text(tiktoken_count, raw):
    assert count_utf8(raw, "native") == tiktoken_count(raw.decode(errors="replace"))


def test_the_first_fuzz_inputs():
    for text in itertools.islice(fuzz.inputs(0, []), 5000):
        assert fuzz.disagreement(text) is None


def test_the_fuzzer_notices_a_wrong_count(monkeypatch):
    monkeypatch.setattr(kernel, "count", lambda *_: 1)
    assert "1, not 2" in fuzz.disagreement(b"two words")


@pytest.mark.parametrize("alphabet", ["a", " ", "=", string.punctuation, None])
def test_five_megabytes_of_one_kind(tiktoken_count, alphabet):
    rng, size = Random(0), 5 * 10**6
    if alphabet:
        text = "".join(rng.choices(alphabet, k=size))
    else:
        text = base64.b64encode(rng.randbytes(size * 3 // 4)).decode()
    assert native(text) == tiktoken_count(text)


def test_threads_that_overflow_their_caches(tiktoken_count):
    rng = Random(0)
    words = ["".join(rng.choices("etaoin", k=rng.randint(2, 40))) for _ in range(150_000)]
    texts = [" ".join(rng.choices(words, k=60_000)) for _ in range(4)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(native, texts * 3)) == list(map(tiktoken_count, texts)) * 3


def test_the_gil_is_released():
    """A buffer cannot be resized while it is being counted, and only then."""
    text, was_counting = bytearray(b"a" * 2**22), False
    thread = threading.Thread(target=kernel.count, args=(text,))
    thread.start()
    while thread.is_alive() and not was_counting:
        try:
            text.append(text.pop())
        except BufferError:
            was_counting = True
    thread.join()
    assert was_counting
