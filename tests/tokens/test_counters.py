import base64

import pytest
import tiktoken
from hypothesis import given
from hypothesis import strategies as st
from tiktoken.load import load_tiktoken_bpe

from wtb_async import InputError, count_tokens
from wtb_async.tokens import counters, reference
from wtb_async.tokens.counters import choose_counter, count_utf8
from wtb_async.tokens.cuts import cut
from wtb_async.tokens.files import count_files
from wtb_async.tokens.kernel.derive_classes import derive_classes
from wtb_async.tokens.kernel.tables import CLASSES_PATH
from wtb_async.tokens.vocabulary import read_vocabulary

FRAGMENTS = st.lists(st.sampled_from([*"aZ09 \t\r\n<>.'é日\xa0", "'s", "'ll", "  "])).map("".join)


@given(FRAGMENTS, st.integers(1, 8))
def test_safe_cuts_keep_the_count(tiktoken_count, text, part_bytes):
    data = text.encode()
    parts = [data[start:end].decode() for start, end in cut(data, part_bytes)]
    assert "".join(parts) == text
    assert sum(map(tiktoken_count, parts)) == tiktoken_count(text)


@pytest.mark.parametrize("text", ["", "<|endoftext|>", "a\ud800b", "\ud83d\ude00", "\x00"])
def test_edges_count_as_in_tiktoken(tiktoken_count, text):
    assert count_tokens(text) == tiktoken_count(text)


@pytest.mark.slow
def test_a_million_spaces_before_a_word(tiktoken_count, counter):
    parts = ["start\n", " " * 1_200_000, " word"]
    assert count_utf8("".join(parts).encode(), counter) == sum(map(tiktoken_count, parts))


def test_a_damaged_vocabulary_is_refused(tmp_path):
    (tmp_path / "v.gz").write_bytes(b"not it")
    with pytest.raises(InputError, match="damaged"):
        read_vocabulary(tmp_path / "v.gz")


def test_the_character_classes_are_the_installed_tiktokens():
    assert CLASSES_PATH.read_text() == derive_classes()


def test_the_kernel_is_chosen_in_silence(needs_kernel):
    assert choose_counter("auto", "cl100k_base", pytest.fail) == "native"
    assert choose_counter("tiktoken", "cl100k_base", pytest.fail) == "tiktoken"


def test_without_the_kernel(monkeypatch):
    monkeypatch.setattr(counters, "HAS_KERNEL", False)
    told = []
    assert choose_counter("auto", "cl100k_base", told.append) == "tiktoken"
    assert len(told) == 1 and "not built" in told[0]
    with pytest.raises(InputError, match="not built"):
        choose_counter("native", "cl100k_base", pytest.fail)


@pytest.mark.parametrize(
    ("choice", "encoding", "message"),
    [("native", "o200k_base", "cl100k_base only"), ("auto", "cl100k", "Choose from: .*o200k_base")],
)
def test_encodings_that_cannot_be_used(choice, encoding, message):
    with pytest.raises(InputError, match=message):
        choose_counter(choice, encoding, pytest.fail)


@pytest.fixture
def served_encoding(site, tmp_path, monkeypatch):
    """The name of an encoding whose vocabulary tiktoken downloads from the test's own site."""
    name = tmp_path.name

    def construct():
        ranks = load_tiktoken_bpe(site.url("/vocabulary"))
        return {"name": name, "pat_str": r"(?s).+", "mergeable_ranks": ranks, "special_tokens": {}}

    tiktoken.list_encoding_names()
    monkeypatch.setitem(tiktoken.registry.ENCODING_CONSTRUCTORS, name, construct)
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    return name


def test_another_encoding_is_downloaded_and_never_cut(site, served_encoding, tmp_path):
    tokens = [*(bytes([byte]) for byte in range(256)), b"a "]
    lines = (b"%s %d\n" % (base64.b64encode(token), rank) for rank, token in enumerate(tokens))
    site.routes["/vocabulary"] = b"".join(lines)
    assert choose_counter("auto", served_encoding, pytest.fail) == "tiktoken"
    (tmp_path / "text").write_text("a " * 300_000)
    [file] = count_files([str(tmp_path / "text")], "tiktoken", served_encoding)
    assert file.tokens == 300_000


def test_a_vocabulary_that_is_not_one(site, served_encoding):
    site.routes["/vocabulary"] = b"<h1>Sign in to the network</h1>"
    with pytest.raises(InputError, match=r"could not download.*TIKTOKEN_CACHE_DIR"):
        choose_counter("auto", served_encoding, pytest.fail)


def test_a_download_that_never_ends(site, served_encoding, monkeypatch):
    site.routes["/vocabulary"] = site.hang
    monkeypatch.setattr(reference, "_DOWNLOAD_TIMEOUT_S", 0.3)
    with pytest.raises(InputError, match=r"not done in 0\.3 s"):
        choose_counter("auto", served_encoding, pytest.fail)
