import pytest
from hypothesis import given
from hypothesis import strategies as st

from wtb_async import WtbError, count_tokens
from wtb_async.tokens.cuts import cut
from wtb_async.tokens.vocabulary import read_ranks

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


def test_a_million_spaces_before_a_word(tiktoken_count):
    parts = ["start\n", " " * 1_200_000, " word"]
    assert count_tokens("".join(parts)) == sum(map(tiktoken_count, parts))


def test_a_damaged_vocabulary_is_refused(tmp_path):
    (tmp_path / "v.gz").write_bytes(b"not it")
    with pytest.raises(WtbError, match="damaged"):
        read_ranks(tmp_path / "v.gz")
