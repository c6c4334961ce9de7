import os
import threading
import zipfile
from pathlib import Path

import pytest

from wtb_async.errors import InputError
from wtb_async.runtime.text_files import read_decoded, read_text


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.txt"


@pytest.mark.parametrize(
    ("encoding", "mark"),
    [("utf-8", ""), ("utf-8", "\ufeff"), ("utf-16-le", "\ufeff"), ("utf-16-be", "\ufeff")],
)
def test_unicode_is_read_exactly(path, encoding, mark):
    path.write_bytes(f"{mark}name = café 東京\r\nb\rc\n".encode(encoding))
    assert read_decoded(path, max_bytes=100) == ("name = café 東京\nb\nc\n", None)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "name = “Café Zoë” – 5 €\n"),
        ("cp1252", "a,é\n"),
        ("cp1251", "a,Список сайтов для проверки, составленный в прошлом году\n"),
        ("cp932", "a,これは日本語で書かれたサイトの一覧です。\n"),
    ],
)
def test_a_code_page_is_read_and_marked_as_a_guess(path, encoding, text):
    text = "plain line\n" * 500 + text
    path.write_bytes(text.encode(encoding))
    assert read_decoded(path, max_bytes=10_000) == (text, encoding)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x1f\x8b\x08\x00", "gzip"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "binary"),
        (bytes(64), "binary"),
        ("a\nb".encode("utf-16-le"), "UTF-16 with no byte-order mark"),
        (b"x" * 1001, "too large"),
    ],
)
def test_unusable_content_is_named(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_text(path, max_bytes=1000)


def test_damaged_unicode_is_marked_as_a_guess(path):
    path.write_bytes(b"\xef\xbb\xbfa\ncaf\xe9\n")
    assert read_decoded(path, max_bytes=100).guessed_encoding


def test_a_workbook_is_named(path):
    with zipfile.ZipFile(path, "w") as workbook:
        workbook.writestr("xl/workbook.xml", "")
    with pytest.raises(InputError, match="save it as CSV"):
        read_text(path, max_bytes=1000)


def test_a_missing_file_and_a_directory_are_named(path):
    with pytest.raises(InputError, match="no such file"):
        read_text(path, max_bytes=10)
    with pytest.raises(InputError, match="is a directory"):
        read_text(path.parent, max_bytes=10)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX pipes and devices")
def test_a_pipe_is_read_and_an_endless_one_refused(path):
    os.mkfifo(path)
    writer = threading.Thread(target=path.write_bytes, args=(b"x" * 200_000,))
    writer.start()
    assert read_text(path, max_bytes=200_000) == "x" * 200_000
    writer.join()
    with pytest.raises(InputError, match="too large"):
        read_text(Path("/dev/zero"), max_bytes=10)
