import base64
import gzip
import json

import anyio
import pytest

from tests.sources.archives.samples import A, B, opened, pages
from wtb_async.errors import InputError
from wtb_async.page.html.decoding import decode
from wtb_async.sources.archives import har as har_reader

PAGE = '<html><meta charset="windows-1252"><p>Café</p></html>'


def entry(url, text=PAGE, *, status=200, headers=None, method="GET", more=None, **content):
    content = {"mimeType": "text/html", "size": 50} | ({"text": text} if text else {}) | content
    named = [{"name": name, "value": value} for name, value in (headers or {}).items()]
    return {
        "startedDateTime": "2025-03-04T05:06:07.000+01:00",
        "request": {"method": method, "url": url, "headers": []},
        "response": {"status": status, "headers": named, "content": content},
    } | (more or {})


def har(*entries, encoding="utf-8"):
    return json.dumps({"log": {"entries": entries}}, ensure_ascii=False).encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_text_and_base64_give_the_page_that_the_browser_saw(tmp_path, encoding, pack):
    headers = {"content-type": "text/html; charset=cp1252", "content-encoding": "br"}
    packed = base64.encodebytes(PAGE.encode("cp1252")).decode()
    entries = entry(A, headers=headers), entry(B, packed, headers=headers, encoding="base64")
    source = opened(tmp_path / "a.har", pack(har(*entries, encoding=encoding)))
    for url in A, B:
        page = anyio.run(source.fetch, url)
        assert decode(page)[1] == PAGE
        assert page.captured_at.isoformat() == "2025-03-04T04:06:07+00:00"


def test_only_whole_documents_are_pages(tmp_path):
    frame = {"url": f"{A}frame", "headers": [{"name": "sec-fetch-dest", "value": "iframe"}]}
    content = har(
        entry("http://a.test/", None, status=301, headers={"location": A}),
        entry(f"{A}#top"),
        entry(A, "<li>More</li>", more={"_resourceType": "fetch"}),
        entry(A, None, status=304),
        entry(A, "<p>Thank you</p></html>", method="POST"),
        entry(A, None, status=0),
        entry("", more={"request": frame}),
        entry(f"{A}a.css", "p {}", mimeType="text/css"),
        entry("data:text/html,a"),
        entry(f"{A}cached", status=304),
        entry(f"{A}dropped", None),
        entry(f"{A}cut", PAGE[:40], size=9000),
        entry(f"{A}range", status=206),
        entry(f"{A}garbled", "Caf\ufffd</html>", mimeType="text/html; charset=latin1"),
        entry(f"{A}mislabelled", encoding="base64"),
    )
    assert pages(opened(tmp_path / "a.har", content)) == {
        A: PAGE.encode(),
        f"{A}cached": PAGE.encode(),
        f"{A}dropped": "Its body is not in the archive",
        f"{A}cut": "Cut short in the archive",
        f"{A}range": "Only a fragment is in the archive",
        f"{A}garbled": "Damaged in the archive",
        f"{A}mislabelled": "Damaged in the archive",
    }


def test_half_an_emoji_in_another_response_does_no_harm(tmp_path):
    content = har(entry(A), entry(B, "HALF", mimeType="text/css")).replace(b"HALF", rb"a\ud83d b")
    assert pages(opened(tmp_path / "a.har", content)) == {A: PAGE.encode()}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (har(entry(A))[:-9], "damaged or cut HAR"),
        (gzip.compress(har(entry(A)))[:-9], "cut gzip"),
        (har(entry(A), encoding="cp1252"), "save it as UTF-8"),
        (har(entry(A, None)), "export it with content"),
        (har({"request": 7}), r"not a HAR file.*entries\[0\]"),
        (har(entry(A), entry(B, method="GET.")), r"entries\[1\]\.request\.method"),
        (b'{"sites": []}', "not a HAR file"),
        (b'{"a": ' + b"[" * 99_999, "nested too deeply"),
        (har(entry(A, "a" * 2**20)), "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(har_reader, "MAX_HAR_BYTES", 2**20)
    with pytest.raises(InputError, match=message):
        opened(tmp_path / "a.har", content)


@pytest.mark.parametrize("title", ["The title", f"{A}start", A])
def test_a_frame_that_only_the_list_of_pages_marks_is_left_out(tmp_path, title):
    one, two = {"pageref": "1"}, {"pageref": "2"}
    marked = {"url": f"{B}2", "headers": [{"name": "Sec-Fetch-Dest", "value": "document"}]}
    entries = [
        entry(f"{A}advert", more=one | {"startedDateTime": "2025-03-05T00:00:00Z"}),
        entry(f"{A}start", None, status=302, headers={"location": A}, more=one),
        entry(A, more=one),
        entry(B, more=two),
        entry(f"{B}/map", more=two | {"_resourceType": "document"}),
        entry("", more=two | {"request": marked}),
    ]
    log = {"pages": [{"id": "1", "title": title}, {"id": "2", "title": ""}], "entries": entries}
    notices = []
    source = opened(tmp_path / "a.har", json.dumps({"log": log}).encode(), notices=notices)
    assert list(pages(source)) == [A, B, f"{B}2"]
    assert notices[0].endswith("left out: 2")


def test_a_page_is_named_by_where_it_ended(tmp_path):
    login = entry(f"{A}callback?ticket=hush", None, status=302, headers={"location": B})
    assert list(pages(opened(tmp_path / "a.har", har(login, entry(B))))) == [B]


def test_a_folder_of_har_files_is_one_archive(tmp_path):
    (tmp_path / "1.har").write_bytes(har(entry(A)))
    (tmp_path / "2.har").write_bytes(har(entry(B, "<p>Two</html>")))
    assert pages(opened(tmp_path)) == {A: PAGE.encode(), B: b"<p>Two</html>"}
