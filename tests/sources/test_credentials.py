"""A credential in a URL or a header reaches nothing that a run writes."""

import gzip
import json
import re

import pytest
from click.testing import CliRunner

import wtb_async
from tests.sources.archives.samples import HTML, response
from tests.support.journals import success
from tests.support.quirk_server import article
from tests.support.runs import python_tool, sessions, site_file
from wtb_async.commands import main
from wtb_async.records.response import Response
from wtb_async.runtime.secrets import without_credentials
from wtb_async.store import archive

KEY = "hush4Zq81xw"


def written(out):
    files = [path.read_bytes() for path in out.iterdir() if path.is_file()]
    return b"".join(gzip.decompress(it) if it[:2] == b"\x1f\x8b" else it for it in files)


@pytest.mark.parametrize(
    "tail",
    [
        "?access_token=@&lang=en",
        "?mode=signIn&oobCode=@",
        "#id_token=@&expires_in=3600",
        "?code=@",
        "?X-Amz-Signature=@",
        ";jsessionid=@?page=2",
        "?user%5Bpassword%5D=@",
        "?next=%2Fa%3Fapi_key%3D@%26page%3D2",
        "?next=/a?token=@",
    ],
)
def test_a_credential_is_masked_and_the_rest_stays(tail):
    masked = without_credentials(f"https://me:word@a.test/p{tail.replace('@', KEY)}")
    assert (
        re.sub(r"(?<=REDACTED)-\w{12}", "", masked).replace("REDACTED", "@")
        == f"https://a.test/p{tail}"
    )
    assert without_credentials(masked) == masked


def test_a_password_leaves_no_digest_to_guess_it_from():
    assert without_credentials("/?password=hunter2") == "/?password=REDACTED"


@pytest.mark.slow
async def test_a_masked_page_has_one_name_in_any_list(site, tmp_path):
    paths = [f"/p?code=SKU1000{n}" for n in range(3)]
    site.routes.update({path: article(path[-1] * 3) for path in paths})
    urls, theirs = [site.url(path) for path in paths], tmp_path / "theirs"
    for url in urls:
        (saved := theirs / f"{url.partition('://')[2]}.md").parent.mkdir(
            parents=True, exist_ok=True
        )
        saved.write_text(f"The ferry leaves the pier at {url[-1]}.")
    (tmp_path / "truth").write_text(json.dumps({"url": urls[1], "group": "second"}))
    given = {"tool": f"files:{theirs}", "truth": tmp_path / "truth"}
    await wtb_async.sweep(urls, out=tmp_path / "all", **given)
    await wtb_async.sweep(urls[1:], out=tmp_path / "two", **given)
    whole, part = (
        {(s["url"], s["html_sha256"], s["group"], s["status"]) for s in sessions(tmp_path / name)}
        for name in ("all", "two")
    )
    assert part < whole
    assert {each[2:] for each in part} == {("second", "success"), (None, "success")}
    assert CliRunner().invoke(main, ["show", str(tmp_path / "all"), urls[2]]).exit_code == 0


@pytest.mark.slow
async def test_a_notice_that_holds_a_key_is_not_quoted(site, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", key := "fc-3F9A1C7E5B2D48609E1F")
    tool = python_tool("import os; print('Error 401: invalid API key', os.environ['MY_API_KEY'])")
    await wtb_async.sweep([site.url("/a")], out=tmp_path, tool=tool)
    assert sessions(tmp_path)[0]["failure"]["code"] == "error_page"
    assert key[3:].lower().encode() not in written(tmp_path).lower()


def test_an_ordinary_query_stays():
    url = "https://a.test/?code=US&key=title&sid=1234&author=Anonymous&keywords=a1b2c3d4e5&auth=1"
    assert without_credentials(url) == url


@pytest.mark.slow
async def test_an_archives_tokens_and_cookies_are_not_copied(tmp_path):
    headers = (HTML, f"Set-Cookie: id={KEY}", f"X-Auth-Token: a={KEY}")
    records = [
        response(f"https://a.test/news?token={KEY}{n}", article(f"{KEY}{n}").encode(), *headers)
        for n in "12"
    ]
    (tmp_path / "a.warc").write_bytes(b"".join(records))
    tool = python_tool("import sys; print('The page is at', sys.argv[1])")
    await wtb_async.sweep(replay=tmp_path / "a.warc", out=tmp_path / "echoed", tool=tool)
    assert KEY.encode() not in written(tmp_path / "echoed")
    (tmp_path / "a.warc").write_bytes(
        re.sub(rb"(?<!=)%b" % KEY.encode(), b"x" * len(KEY), b"".join(records))
    )
    given = {"out": tmp_path / "o", "tool": tool, "archive": True}
    await wtb_async.sweep(replay=tmp_path / "a.warc", **given)
    (tmp_path / "o/sessions.ndjson").write_bytes(b"")
    await wtb_async.sweep(resume=True, **given)
    await wtb_async.sweep(replay=tmp_path / "o", out=tmp_path / "again")
    for out in tmp_path / "o", tmp_path / "again":
        found = {each["url"]: each["html_sha256"] for each in sessions(out)}
        assert all("token=REDACTED-" in url for url in found)
        assert len({*found.values()} - {None}) == 2
        assert KEY.encode() not in written(out)


@pytest.mark.slow
async def test_a_lost_links_token_is_not_quoted(tmp_path):
    prose = "The ferry leaves the north pier every hour until the end of the summer. " * 5
    page = f'<html><body><p>{prose}<a href="/export?access_token={KEY}">Export</a></p></html>'
    for name, text in ("a.html", page), ("a.md", prose):
        (tmp_path / name[2:]).mkdir()
        (tmp_path / name[2:] / name).write_text(text)
    tool = f"files:{tmp_path / 'md'}"
    await wtb_async.sweep(replay=tmp_path / "html", out=tmp_path / "o", tool=tool)
    assert b"access_token=REDACTED" in written(tmp_path / "o")
    assert KEY.encode() not in written(tmp_path / "o")


def test_a_copy_of_an_old_archive_leaves_its_cookies_behind(tmp_path, monkeypatch):
    headers = ("Content-Type", "text/html"), ("Set-Cookie", KEY)
    page = Response(url="https://a.test/", http_status=200, headers=headers, body=b"<p>Hello")
    with monkeypatch.context() as as_it_was:
        as_it_was.setattr(archive, "_KEPT_HEADERS", {"content-type", "set-cookie"})
        record, sha256 = archive.response_record(success(0), page)
    (tmp_path / "old").write_bytes(archive.info_record() + record + record[:-9])
    with (tmp_path / "new").open("wb") as stream:
        archive.copy_archive(tmp_path / "old", stream)
    assert KEY.encode() in gzip.decompress(record)
    assert KEY.encode() not in gzip.decompress((tmp_path / "new").read_bytes())
    (found,) = archive.read_archive(tmp_path / "new")
    assert (found.sha256, found.response.header("content-type")) == (sha256, "text/html")


@pytest.mark.parametrize("row", ["@,https://a.test,READ,Look", "1,https://a.test,@,Look"])
def test_a_cell_of_a_task_file_is_masked_before_it_is_cut(row, tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_KEY", secret := KEY * 9)
    path = tmp_path / "tasks.csv"
    path.write_text(f"ID,Starting URL,Category,Task\n{row.replace('@', secret)}\n")
    given = ["webbench", "load", "--dataset", str(path), "--out", str(tmp_path)]
    said = CliRunner().invoke(main, given).output
    assert "[redacted]" in said
    assert KEY not in said


@pytest.mark.slow
async def test_a_listed_token_goes_to_its_site_and_nowhere_else(site, tmp_path):
    site.routes[f"/a?token={KEY}"] = (302, {"Location": f"/b?sig={KEY}"}, "")
    site.routes[f"/b?sig={KEY}"] = article("b")
    sites = site_file(tmp_path, [site.url(f"/a?token={KEY}")])
    tool = python_tool("import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read())")
    given = {"out": tmp_path / "o", "tool": tool, "archive": True}
    await wtb_async.sweep(sites=sites, **given)
    (tmp_path / "o/sessions.ndjson").write_bytes(b"")
    with pytest.raises(wtb_async.InputError, match="same --sites again"):
        await wtb_async.sweep(resume=True, **given)
    await wtb_async.sweep(sites=sites, resume=True, **given)
    assert site.paths.count(f"/b?sig={KEY}") == 4
    assert sessions(tmp_path / "o")[0]["final_url"].startswith(site.url("/b?sig=REDACTED-"))
    assert KEY.encode() not in written(tmp_path / "o")
