import gzip
import hashlib
import random
import zlib
from base64 import b32encode, b64encode

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sources.archives.samples import (
    HTML,
    NEW,
    OLD,
    A,
    B,
    by_record,
    opened,
    pages,
    record,
    response,
)
from wtb_async.errors import InputError
from wtb_async.sources.archives import unpacking
from wtb_async.store.archive import info_record

LONG = random.Random(1).randbytes(3 << 19).hex().encode()[: 2**20]
TWO = [response(A, OLD), response(B, NEW)]
LATER = {"Date": "2025-01-01T00:00:00Z"}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("warc") / "crawl"


def in_blocks(records):
    plain = b"".join(records)
    return by_record(plain[at : at + 60_000] for at in range(0, len(plain), 60_000))


@pytest.mark.parametrize(
    "pack", [b"".join, by_record, in_blocks, lambda records: gzip.compress(b"".join(records), 1)]
)
def test_any_packing_gives_the_same_pages(path, pack):
    content = pack([response(f"{A}long", LONG), *TWO])
    source = opened(path, content)
    assert pages(source) == {f"{A}long": LONG, A: OLD, B: NEW}
    assert source.sha256 == hashlib.sha256(content).hexdigest()


SPOILT = {
    "not modified": response(A, b"", "ETag: 1", status=304, **LATER),
    "empty": response(A, b"", **LATER),
    "no chunks": response(A, b"0\r\n\r\n", HTML, "Transfer-Encoding: chunked", **LATER),
    "marked as cut": response(A, NEW, Truncated="time", **LATER),
    "first segment": response(A, NEW, Segment_Number=1, **LATER),
    "too short": response(A, NEW, HTML, "Content-Length: 900", **LATER),
    "cut chunk": response(A, b"ff\r\n<p>", HTML, "Transfer-Encoding: chunked", **LATER),
    "cut gzip": response(A, gzip.compress(NEW)[:-12], HTML, "Content-Encoding: gzip", **LATER),
    "range": response(A, NEW, HTML, "Content-Range: bytes 0-31/900", status=206, **LATER),
    "bad digest": response(A, NEW, Block_Digest="sha1:" + "A" * 32, **LATER),
    "lost original": response(A, b"", kind="revisit", Payload_Digest="sha1:X", **LATER),
    "cookie bounce": response(A, b"", f"Location: {A}", status=302, **LATER),
    "script's request": response(A, NEW, Resource_Type="xhr", **LATER),
    "post": response(A, NEW, Record_ID="<1>", **LATER)
    + record("request", A, b"POST / HTTP/1.1\r\n\r\n", Concurrent_To="<1>"),
    "frame": record(
        "request", A, b"GET / HTTP/1.1\r\nSec-Fetch-Dest: iframe\r\n\r\n", Record_ID="<2>"
    )
    + response(A, NEW, Concurrent_To="<2>", **LATER),
}


@pytest.mark.parametrize("kind", SPOILT)
def test_a_whole_capture_wins_and_a_spoilt_one_never_counts(path, kind):
    assert pages(opened(path, response(A, OLD) + SPOILT[kind])) == {A: OLD}
    alone = pages(opened(path, response(B, OLD) + SPOILT[kind])).get(A)
    assert not alone or isinstance(alone, str)


def test_the_latest_whole_capture_wins(path):
    assert pages(opened(path, response(A, OLD) + response(A, NEW))) == {A: NEW}
    assert pages(opened(path, response(A, NEW, **LATER) + response(f"{A}#top", OLD))) == {A: NEW}
    whole_range = response(A, NEW, HTML, "Content-Range: bytes 0-31/32", status=206)
    assert pages(opened(path, response(A, OLD) + whole_range)) == {A: NEW}


@pytest.mark.parametrize(
    "citation",
    [
        {"Payload_Digest": "sha1:OLD"},
        {"Payload_Digest": "md5:other", "Refers_To": "<old>"},
        {"Refers_To_Target_URI": A, "Refers_To_Date": "2024-05-06T07:08:09.000Z"},
    ],
)
@pytest.mark.parametrize("head", [b"", b"HTTP/1.1 200 OK\r\nContent-Length: 52\r\n\r\n"])
def test_a_revisit_has_the_body_that_it_cites_and_its_own_date(path, citation, head):
    cited = {"Payload_Digest": "sha1:OLD", "Record_ID": "<old>"}
    records = [
        record("revisit", B, head, **citation, **LATER),
        response(A, gzip.compress(OLD), HTML, "Content-Encoding: gzip", **cited),
        response(A, NEW, Payload_Digest="sha1:NEW", **LATER),
    ]
    source = opened(path, by_record(records))
    assert pages(source) == {B: OLD, A: NEW}
    revisit = anyio.run(source.fetch, B)
    assert (revisit.url, revisit.http_status, revisit.captured_at.year) == (B, 200, 2025)


def test_a_folder_of_warc_files_is_one_archive(tmp_path):
    (tmp_path / "2.WARC").write_bytes(response(B, b"", kind="revisit", Payload_Digest="sha1:X"))
    assert pages(opened(tmp_path)) == {B: "Its body is in another archive"}
    (tmp_path / "1.warc.gz").write_bytes(by_record([response(A, OLD, Payload_Digest="sha1:X")]))
    assert pages(opened(tmp_path)) == {A: OLD, B: OLD}


def test_resource_records_are_pages_if_they_are_html(path):
    records = [
        record("resource", A, OLD, Content_Type="text/html"),
        record("resource", f"{A}a.css", b"p {}", Content_Type="text/css"),
        record("resource", f"urn:text:{A}", NEW, Content_Type="text/html"),
        record("resource", "file:///docs/a.html", NEW, Content_Type="text/html"),
    ]
    source = opened(path, by_record(records))
    assert pages(source) == {A: OLD, "https://saved.invalid/docs/a.html": NEW}
    assert anyio.run(source.fetch, f"{A}a.css").header("content-type") == "text/css"


def test_an_archive_of_assets_says_that_it_has_no_pages(path):
    with pytest.raises(InputError, match="crawl holds no HTML pages"):
        pages(opened(path, response(A, b"p {}", "Content-Type: text/css")))


def test_a_page_with_a_password_in_its_url_is_left_out_with_a_notice(path):
    notices, content = [], response("https://me:hunter2@a.test/", OLD) + response(B, NEW)
    assert pages(opened(path, content, notices=notices)) == {B: NEW}
    assert "unusable URL, as '***@a.test/'" in notices[0]


def test_a_large_page_fails_alone(path):
    found = pages(opened(path, by_record([response(A, LONG), response(B, NEW)]), max_bytes=99))
    assert found == {A: "Larger than the limit of 99 bytes", B: NEW}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"".join(TWO)[:-20], "cut short at record 2"),
        (by_record(TWO)[:-30], "cut short at record 2"),
        (gzip.compress(b"".join(TWO))[:-3], "cut"),
        (by_record(TWO)[:-8] + bytes(8), "damaged at record 2"),
        (TWO[0] + b"stray\r\n" + TWO[1], "damaged at record 2"),
        (TWO[0].replace(b"Content-Length", b"Length"), "no length"),
        (b"WARC/1.1\r\n" + b"A: b\r\n" * 50_000, "headers are longer"),
        (b"WARC/1.1\r\n" + b"A" * 2**20, "headers are longer"),
        (TWO[0] + b"\n" * 2**20, "damaged"),
        (gzip.compress(response(A, bytes(2**23))), "unpacks to over 100 times"),
        (gzip.compress(record("metadata", A, b"") * 9000), "unpacks to over 100 times"),
        (b"", "is empty"),
        (OLD, "takes a page's folder"),
        (b"\x00\xff" * 9, "not a WARC, WACZ, HAR or MHTML"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(path, monkeypatch, content, message):
    monkeypatch.setattr(unpacking, "_FREE_BYTES", 2**20)
    with pytest.raises(InputError, match=message):
        opened(path, content)


def test_the_archive_of_a_killed_run_opens_with_a_notice(path):
    notices = []
    assert pages(opened(path, info_record() + by_record(TWO)[:-30], notices=notices)) == {A: OLD}
    assert "cut short at record 3" in notices[0]


@pytest.mark.slow
@given(st.integers(0, 299), st.binary(max_size=3), st.integers(1, 400))
def test_damage_to_a_gzipped_file_never_gives_another_body(path, at, junk, lost):
    content = by_record(TWO)
    try:
        found = pages(opened(path, content[:at] + junk + content[at + lost :]))
    except InputError:
        return
    assert found.items() <= {A: OLD, B: NEW}.items()


def test_a_crawl_gives_each_page_once_and_no_broken_picture(tmp_path):
    records = [response(f"{A}{name}", b"", f"Location: {B}", status=301) for name in "12"]
    records += [response(B, OLD), response(f"{A}node.js", NEW)]
    records += [response(f"{A}{name}", NEW, status=404) for name in ("a.png?v=2", "gone")]
    found = pages(opened(tmp_path / "a.warc", b"".join(records)))
    assert found == {B: OLD, f"{A}node.js": NEW, f"{A}gone": NEW}


DIGESTS = {
    "hex MD5": lambda block: f"md5:{hashlib.md5(block).hexdigest()}",
    "upper-case hex": lambda block: f"SHA-256:{hashlib.sha256(block).hexdigest().upper()}",
    "unpadded Base32": lambda block: f"sha256:{spelt(block, 'sha256', b32encode).rstrip('=')}",
    "lower-case Base32": lambda block: f"sha1:{spelt(block, 'sha1', b32encode).lower()}",
    "Base64": lambda block: f"sha512:{spelt(block, 'sha512', b64encode)}",
}


def spelt(block, algorithm, encode):
    return encode(hashlib.new(algorithm, block).digest()).decode()


@pytest.mark.parametrize("kind", DIGESTS)
def test_a_digest_is_checked_however_it_is_spelt(path, kind):
    block = b"HTTP/1.1 200 OK\r\n\r\n" + OLD
    sound = record("response", A, block, Block_Digest=DIGESTS[kind](block))
    assert pages(opened(path, sound)) == {A: OLD}
    assert pages(opened(path, sound.replace(b"old", b"odd"))) == {A: "Damaged in the archive"}


SOUND = {
    "unknown digest": response(A, OLD, Block_Digest="blake3:" + "ab" * 32),
    "interim replies": record(
        "response",
        A,
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n"
        b"HTTP/1.1 200 OK\r\n\r\n" + OLD,
    ),
    "two codings": response(
        A, gzip.compress(zlib.compress(OLD)), "Content-Encoding: deflate", "Content-Encoding: gzip"
    ),
}


@pytest.mark.parametrize("kind", SOUND)
def test_a_rare_but_sound_record_is_read(path, kind):
    assert pages(opened(path, SOUND[kind])) == {A: OLD}
