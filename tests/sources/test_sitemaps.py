import gzip

import pytest
from click.testing import CliRunner

import wtb_async
from tests.sources.archives.samples import OLD, response
from tests.support.runs import sessions
from wtb_async.commands import main
from wtb_async.errors import InputError
from wtb_async.records.settings import Settings
from wtb_async.sources.lists import reader as list_reader
from wtb_async.sources.lists import sitemap as sitemap_reader
from wtb_async.sources.site_lists import read_sites

A, B = "https://a.example/?a=1&b=2", "https://b.example/é"
SCHEMA = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'


def sitemap(*urls, root="urlset", item="url"):
    items = "".join(f"<{item}><loc>{url.replace('&', '&amp;')}</loc></{item}>\n" for url in urls)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<{root} {SCHEMA}>\n{items}</{root}>'


def index(*urls):
    return sitemap(*urls, root="sitemapindex", item="sitemap")


def urls(place, **settings):
    return [site.url for site in read_sites(place, print, Settings(**settings))]


@pytest.mark.parametrize(
    "content",
    [
        sitemap(A, B).encode(),
        sitemap(A, B).encode("utf-16"),
        gzip.compress(f"\r\n\r\n{sitemap(A, B)}".encode("utf-8-sig")),
        gzip.compress(f"{A}\n{B}\n".encode()),
        f"""<!-- made by a plug-in --><s:urlset xmlns:s="x"><s:url><s:loc><![CDATA[{A}]]></s:loc>
        <image:image><image:loc>{B}.png</image:loc></image:image></s:url>
        <s:url><xhtml:link href="{B}/de"/><s:loc>\n  {B}\n</s:loc></s:url></s:urlset>""".encode(),
    ],
    ids=range(5),
)
def test_a_sitemap_is_read_from_a_file_or_a_url(tmp_path, site, content):
    (tmp_path / "map").write_bytes(content)
    site.routes["/map"] = content
    assert urls(tmp_path / "map") == urls(site.url("/map")) == [A, B]


def test_an_index_is_followed_in_order_and_each_sitemap_fetched_once(tmp_path, site):
    site.routes["/index"] = index(*map(site.url, ["/old", "/index", "/inner", "/old"]))
    site.routes["/old"] = (301, {"Location": "/1.xml.gz"}, "")
    site.routes["/1.xml.gz"] = gzip.compress(sitemap(B).encode())
    site.routes["/inner"] = index(site.url("/2.xml"))
    site.routes["/2.xml"] = sitemap(A, B)
    done = CliRunner().invoke(main, ["sites", site.url("/index")])
    assert done.stdout == f"url,category\n{B},General\n{A},General\n"
    assert site.paths == ["/index", "/old", "/1.xml.gz", "/inner", "/2.xml"]
    (tmp_path / "index.xml").write_text(index(site.url("/2.xml")))
    assert urls(tmp_path / "index.xml") == [A, B]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (sitemap(A, B)[:-12], "line 4: the XML is damaged or cut short"),
        ("\n" + sitemap(A).replace("&amp;", "&"), "line 4: .*& is written &amp;"),
        (gzip.compress(sitemap(A).encode())[:-9], "Damaged gzip"),
        ('<!DOCTYPE urlset [<!ENTITY a "aa">]><urlset>&a;</urlset>', "may not declare entities"),
        ('<!DOCTYPE urlset SYSTEM "other.dtd"><urlset/>', "name a DTD"),
        ("<urlset>" + "<a>" * 9000, "nested over 32 deep"),
        ("<urlset>" + "<a/>" * 10_000, "more than 9,999 elements"),
        ("<opml><body/></opml>", "not a sitemap or a feed: its root is 'opml'"),
        ("<!doctype html><p>Not found", "is an HTML page"),
        (sitemap(A, item="sitemap"), "does not belong"),
        ("<urlset><url><lastmod/></url></urlset>", "URL is missing"),
        (sitemap(), "holds no sites"),
        (sitemap("/about"), "line 3: '/about' is not a usable URL"),
        (index("file:///tmp/other.xml"), "only http and https"),
        (index("../other.xml"), "only http and https"),
        (index(*(f"http://127.0.0.1:1/{n}" for n in range(1000))), "more than 1,000 sitemaps"),
        (gzip.compress(bytes(2**20 + 1)), "Larger than the limit"),
        ((404, {}, sitemap(A)), "Cannot read .*/map: HTTP 404"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(site, monkeypatch, reply, message):
    monkeypatch.setattr(sitemap_reader, "MAX_SITEMAP_BYTES", 2**20)
    monkeypatch.setattr(sitemap_reader, "_MAX_ELEMENTS", 9999)
    site.routes["/map"] = reply
    with pytest.raises(InputError, match=message):
        urls(site.url("/map"))
    assert site.paths == ["/map"]


def test_nesting_size_and_time_are_bounded(site, monkeypatch):
    site.routes |= {f"/{n}": index(site.url(f"/{n + 1}")) for n in range(9)}
    site.routes |= {"/hang": site.hang, "/endless": site.endless}
    with pytest.raises(InputError, match="/3, line 3: sitemap indexes are nested over 3 deep"):
        urls(site.url("/0"))
    with pytest.raises(InputError, match=r"Cannot read .*/hang"):
        urls(site.url("/hang"), timeout=0.1)
    with pytest.raises(InputError, match="Larger than the limit"):
        urls(site.url("/endless"))
    monkeypatch.setattr(list_reader, "MAX_LIST_BYTES", 300)
    with pytest.raises(InputError, match="hold over 300 bytes"):
        urls(site.url("/0"))


@pytest.mark.parametrize("write", [sitemap, index])
def test_someone_elses_sitemap_cannot_lead_to_a_private_address(site, stub_dns, monkeypatch, write):
    stub_dns["public.test"] = "127.0.0.1"
    site.routes["/map"] = write(site.url("/private"))
    site.routes["/private"] = sitemap(site.url("/private"))
    public = site.url("/map", "public.test")
    with pytest.raises(InputError, match="Leads to a private address"):
        urls(public)
    # From here on, the fetch takes our server for a public one.
    monkeypatch.setattr("wtb_async.net.fetcher.check_addresses", lambda *_: None)
    with pytest.raises(InputError, match=r"line 3: .* private address.*--allow-private"):
        urls(public)
    assert site.paths == ["/map"]
    assert urls(public, allow_private=True) == [site.url("/private")]


def test_a_password_in_the_url_is_refused_and_not_repeated(site):
    with pytest.raises(InputError, match="user name or password") as refusal:
        urls(site.url("/map", "me:hunter2@127.0.0.1"))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.slow
async def test_a_key_in_the_url_is_not_stored_or_shown(tmp_path, site, monkeypatch):
    monkeypatch.setattr("wtb_async.runtime.secrets._declared", set())
    url = site.url("/map?token=hush-1234")
    site.routes["/map"] = site.routes["/map?token=hush-1234"] = sitemap(*site.urls(1) * 2)
    notices = []
    assert len(list(read_sites(url, notices.append))) == 1
    assert "/map?token=[redacted]: dropped 1 duplicate" in notices[0]
    await wtb_async.sweep(url, out=tmp_path)
    assert not [path for path in tmp_path.iterdir() if b"hush-1234" in path.read_bytes()]


async def test_a_config_file_takes_a_sitemaps_url(tmp_path, site):
    site.routes["/map"] = sitemap(site.url("/a"), "htps://typo.example")
    (tmp_path / "wtb.toml").write_text(f'sites = "{site.url("/map")}"\nlenient = true\n')
    await wtb_async.sweep(config=tmp_path / "wtb.toml", out=tmp_path / "out")
    assert [(s["url"], s["status"]) for s in sessions(tmp_path / "out")] == [
        (site.url("/a"), "success")
    ]


async def test_a_replay_takes_the_sitemap_from_the_archive(tmp_path, site):
    archived = response(site.url("/map"), sitemap(A).encode(), "Content-Type: text/xml")
    (tmp_path / "a.warc").write_bytes(archived + response(A, OLD) + response(B, OLD))
    await wtb_async.sweep(site.url("/map"), replay=tmp_path / "a.warc", out=tmp_path / "out")
    assert ([session["url"] for session in sessions(tmp_path / "out")], site.paths) == ([A], [])
