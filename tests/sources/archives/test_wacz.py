import gzip
import io
import json
import zipfile

import pytest

from tests.sources.archives.samples import NEW, OLD, A, B, by_record, opened, pages, response
from wtb_async.errors import InputError
from wtb_async.sources.archives import unpacking

WARC = {"archive/data.warc": response(A, OLD)}
LINK = zipfile.ZipInfo("archive/link.warc")
LINK.external_attr = 0o120777 << 16


def zipped(files, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as package:
        for name, content in files.items():
            package.writestr(name, content)
    return buffer.getvalue()


def naming(path):
    return WARC | {"datapackage.json": json.dumps({"resources": [{"path": path}]})}


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_its_warc_files_are_one_archive(tmp_path, method):
    revisit = response(f"{B}2", b"", kind="revisit", Payload_Digest="sha1:X")
    files = {
        "archive/1.warc.gz": by_record([response(A, OLD, Payload_Digest="sha1:X")]),
        "archive/2.warc.gz": gzip.compress(response(B, NEW) + revisit),
    }
    assert pages(opened(tmp_path / "a", zipped(files, method))) == {A: OLD, B: NEW, f"{B}2": OLD}


def test_its_own_list_tells_pages_from_frames(tmp_path):
    files = {
        "archive/data.warc": b"".join(response(url, OLD) for url in (f"{A}advert", A, B)),
        "pages/pages.jsonl": f'{{"format": "json-pages-1.0"}}\n{{"url": "{B}#top"}}\n',
        "pages/extraPages.jsonl": f'{{"url": "{A}"}}\n{{"url": "{A}lost"}}\n',
    }
    notices = []
    found = pages(opened(tmp_path / "a.wacz", zipped(files), notices=notices))
    assert list(found.items()) == [(B, OLD), (A, OLD), (f"{A}lost", "Not in the archive")]
    assert notices[0].endswith("left out: 1")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        *((zipped(WARC | {name: ""}), "outside itself") for name in ("../a", "/a", "C:\\a", LINK)),
        (zipped(naming("archive/../../other.warc")), "outside itself"),
        (zipped(naming(f"{A}other.warc")), "outside itself"),
        (zipped(naming("archive/other.warc")), "is missing"),
        (zipped({"inner.wacz": zipped(WARC)}), "nested in it"),
        (zipped(WARC | {"datapackage.json": '{"a":' + "[" * 99_999}), "nested too deeply"),
        (zipped(WARC | {"pages/pages.jsonl": "{"}), "damaged"),
        (zipped(WARC)[:-30], "damaged or cut"),
        (zipped(WARC).replace(b"old", b"odd"), "CRC"),
        (zipped({"a.warc": response(A, OLD)[:-9]}), "cut short at record 1 of 'a.warc'"),
        (zipped({"a.warc": bytes(2**23)}, zipfile.ZIP_DEFLATED), "unpacks to over"),
        (zipped(WARC, zipfile.ZIP_BZIP2), "other than deflate"),
        (zipped({"a.html": OLD}), "unpack it and give the folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(unpacking, "_FREE_BYTES", 2**20)
    with pytest.raises(InputError, match=message):
        opened(tmp_path / "a.wacz", content)
