"""Files as browsers, crawlers and sites really write them."""

import gzip
import json
import shutil
from pathlib import Path

import anyio
import pytest

import wtb_async
from tests.sources.archives.samples import OLD, opened, pages
from tests.sources.archives.test_wacz import zipped
from tests.support.runs import sessions
from wtb_async.errors import InputError
from wtb_async.sources.site_lists import read_sites

CASES = Path(__file__).with_name("cases")
ATTACHED = CASES / "playwright-har-attached"
MHTML = CASES / "mhtml-file/hall.mhtml"
HALL, SAVED = "http://127.0.0.1:41515/", "https://saved.invalid/"
A, B = "https://a.example/news/1", "https://a.example/news/2"


def urls(place, notices=None):
    return [site.url for site in read_sites(place, ([] if notices is None else notices).append)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("httrack-own-index/mirror", [f"{SAVED}hall.example/index.html"]),
        ("mhtml-file/hall.mhtml", [HALL]),
        ("mhtml-file", [f"{SAVED}hall.mhtml"]),
        ("playwright-har-attached/visit.har", [HALL, f"{HALL}guides/"]),
        ("playwright-har-attached", [HALL, f"{HALL}guides/"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_just_the_pages_are_measured(tmp_path, path, expected):
    await wtb_async.sweep(replay=CASES / path, out=tmp_path)
    found = sorted((session["url"], session["status"]) for session in sessions(tmp_path))
    assert found == [(url, "success") for url in expected]


@pytest.mark.parametrize("folder", ["", "visit/"])
def test_a_har_in_a_zip_gives_what_it_gives_unpacked(tmp_path, folder):
    files = {folder + path.name: path.read_bytes() for path in ATTACHED.iterdir()}
    source = opened(tmp_path / "visit.zip", zipped(files, 8))
    assert pages(source) == pages(opened(ATTACHED / "visit.har"))
    assert pages(source)[HALL] == next(ATTACHED.glob("c95*")).read_bytes()
    assert (
        anyio.run(source.fetch, f"{HALL}site.css").body == next(ATTACHED.glob("e7*")).read_bytes()
    )


def test_the_bodies_beside_a_har_are_part_of_it(tmp_path):
    har = shutil.copytree(ATTACHED, tmp_path / "visit") / "visit.har"
    [body], before = har.parent.glob("c95*"), opened(har).sha256
    body.write_bytes(OLD)
    assert opened(har).sha256 != before
    body.rename(tmp_path / body.name)
    assert pages(opened(har))[HALL] == "Its body is not in the archive"
    har.write_text(har.read_text().replace(body.name, f"../{body.name}"))
    with pytest.raises(InputError, match="outside its folder"):
        opened(har)


@pytest.mark.parametrize(("path", "url"), [(MHTML, HALL), (MHTML.parent, f"{SAVED}hall.mhtml")])
def test_mhtml_gives_its_page_its_date_and_its_styles(path, url):
    source = opened(path, max_bytes=3000)  # less than the file, and more than the page
    page = anyio.run(source.fetch, url)
    assert page.body.startswith(b'<!DOCTYPE html><html lang="en">')
    assert b"family parties" in page.body
    assert page.captured_at.isoformat() == "2026-12-30T04:25:14+00:00"
    assert anyio.run(source.fetch, f"{HALL}site.css").header("content-type") == "text/css"


def test_a_cut_mhtml_file_is_never_measured(tmp_path):
    with pytest.raises(InputError, match="damaged or cut MHTML"):
        opened(tmp_path / "a.mht", MHTML.read_bytes()[:2000])
    (tmp_path / "b.mhtml.gz").write_bytes(gzip.compress(MHTML.read_bytes()))
    assert list(pages(opened(tmp_path)).values()) == [
        "Damaged in the archive",
        pages(opened(MHTML))[HALL],
    ]


def test_an_rss_feed_gives_its_items():
    found = urls(CASES / "rss-feed/feed.rss")
    assert found == ["https://hall.example/news/charges", "https://hall.example/news/boiler"]


FEEDS = {
    "atom": f"""<feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://a.example/">
        <link href="/"/><entry><link rel="edit" href="/edit"/><link href="{A}"/></entry>
        <entry xml:base="news/"><source><link href="/other"/></source>
        <link rel="alternate" type="text/html" href="2"/></entry><entry/></feed>""",
    "rss with a guid": f"""<rss><channel><link>https://a.example/</link>
        <item><guid>{A}?id</guid><atom:link rel="self" href="/x"/><link>{A}</link></item>
        <item><guid>{B}</guid></item><item><guid isPermaLink="false">{B}3</guid></item>
        </channel></rss>""",
    "rss 1.0": f"""<rdf:RDF><channel><link>https://a.example/</link></channel>
        <item><link>{A}</link></item><item><link>{B}</link></item><item/></rdf:RDF>""",
}


@pytest.mark.parametrize("kind", FEEDS)
def test_a_feed_gives_one_link_for_each_item(tmp_path, kind):
    (tmp_path / "feed").write_text(FEEDS[kind])
    notices = []
    assert urls(tmp_path / "feed", notices) == [A, B]
    assert notices[0].endswith("no link are left out: 1")


@pytest.mark.parametrize(
    ("name", "more"), [("llms.txt", []), ("llms-mixed.txt", ["/about"])], ids=["relative", "mixed"]
)
def test_the_links_of_llms_txt_are_relative_to_where_it_was_found(site, name, more):
    text = (CASES / "llms-txt-relative-links" / name).read_text()
    text = text.replace("http://127.0.0.1:8000", site.url("")) + "- [A](a.md), [Top](#top)\n"
    site.routes |= {"/llms.txt": (301, {"Location": "/docs/llms.txt"}, ""), "/docs/llms.txt": text}
    paths = ["/hall.html", "/guides/", "/news/", *more, "/docs/a.md"]
    assert urls(site.url("/llms.txt")) == [site.url(path) for path in paths]


def test_relative_links_in_a_file_are_explained():
    notices = []
    with pytest.raises(InputError, match="holds no sites"):
        urls(CASES / "llms-txt-relative-links/llms.txt", notices)
    assert "given by its URL" in notices[1]


def test_a_crawlers_page_list_may_begin_with_its_format(tmp_path):
    lines = [{"format": "json-pages-1.0", "id": "pages", "title": "All"}, {"id": "1", "url": A}]
    lines += [lines[0], {"url": B, "title": "Two"}]
    (tmp_path / "pages.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert urls(tmp_path / "pages.jsonl") == [A, B]
