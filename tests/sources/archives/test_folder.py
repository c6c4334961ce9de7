import gzip
import os
import shutil
import socket

import anyio
import pytest

import wtb_async
from tests.sources.archives.samples import NEW, OLD, opened, pages
from tests.support.quirk_server import article
from tests.support.runs import cli, python_tool, sessions
from wtb_async.errors import InputError, SessionError
from wtb_async.sources.urls import normalise_url

SAVED = "https://saved.invalid/"
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs links, pipes and free file names")


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def test_pages_are_found_at_any_depth_in_any_case(tmp_path):
    found = {"b.HTM": OLD, "a/b/c.html": NEW, "b.html.GZ": gzip.compress(NEW), "x_files/a.htm": OLD}
    others = ["notes.txt", "._b.HTM", ".git/a.html", "b_files/advert.html", "run/report.html"]
    others += ["run/run.json", "run/plan.ndjson"]
    notices = []
    source = opened(save(tmp_path, found | dict.fromkeys(others, OLD)), notices=notices)
    assert list(pages(source).items()) == [
        (f"{SAVED}a/b/c.html", NEW),
        (f"{SAVED}b.HTM", OLD),
        (f"{SAVED}b.html.GZ", NEW),
        (f"{SAVED}x_files/a.htm", OLD),
    ]
    assert notices[0].endswith("left out: 1")


@posix_only
def test_a_wget_mirror_loses_no_page_without_a_word(tmp_path):
    found = ["Why Node.js? A guide.html", "index.html?page=2", "p.php?id=1.html"]
    others = ["about", "p.php?id=2", "about.orig", "index.html?page=2.orig"]
    save(tmp_path, dict.fromkeys(found + others, OLD) | {"LICENSE": "MIT", "a.html?b/c.css": "p"})
    notices = []
    source = opened(tmp_path, notices=notices)
    kinds = [anyio.run(source.fetch, url).header("content-type") for url, _ in source.sites()]
    assert kinds == ["text/html"] * len(found)
    assert "as 'about', are left out: 2." in notices[0]
    with pytest.raises(InputError, match="no HTML pages"):
        opened(save(tmp_path / "other", {"contact": OLD}), notices=notices)
    assert "as 'contact', are left out" in notices[1]


@posix_only
def test_every_name_gets_a_usable_address_of_its_own(tmp_path):
    names = ["a b", "a%20b", "a#b", "a?b", "a\nb", "a\\b", "cafe\u0301", "日本", "a\u200bb"]
    found = pages(opened(save(tmp_path, {f"{name}.html": name for name in names})))
    assert sorted(found.values()) == sorted(name.encode() for name in names)
    assert all(normalise_url(url) == url for url in found)
    assert {f"{SAVED}café.html", f"{SAVED}日本.html", f"{SAVED}a%20b.html"} < found.keys()


def test_the_digest_follows_pages_and_scripts_and_not_the_place(tmp_path):
    first = save(tmp_path / "first", {"a.html": OLD, "a.js": "1"})
    second = save(shutil.copytree(first, tmp_path / "second"), {"notes.txt": "more"})
    digests = [opened(first).sha256, opened(second).sha256]
    digests += [opened(save(second, {name: "2"})).sha256 for name in ("a.js", "a.html", "b.html")]
    assert digests[0] == digests[1]
    assert len(set(digests)) == 4


def test_a_bad_file_fails_alone(tmp_path):
    files = {"cut.html.gz": gzip.compress(OLD)[:-9], "bomb.html.gz": gzip.compress(bytes(9999))}
    files |= {"edited.html": OLD, "gone.html": OLD, "large.html": bytes(100), "whole.html": OLD}
    source = opened(save(tmp_path, files), max_bytes=99)
    (save(tmp_path, {"edited.html": "<p>"}) / "gone.html").unlink()
    assert list(pages(source).values()) == [
        "Larger than the limit of 99 bytes",
        "Damaged gzip body",
        "Changed since the run began",
        "Cannot be read",
        "Larger than the limit of 99 bytes",
        OLD,
    ]


def test_only_a_pages_own_kinds_of_file_are_served(tmp_path):
    save(tmp_path, {"outside.js": "1"})
    files = dict.fromkeys(["a.html", "a.js.download", "b.css.gz", ".env.js", "keys.toml"], "1")
    source = opened(save(tmp_path / "saved", files))
    for name, kind in ("a.js.download", "text/javascript"), ("b.css?v=2", "text/css"):
        assert anyio.run(source.fetch, SAVED + name).header("content-type") == kind
    for name in ".env.js", "keys.toml", "../outside.js", "%2e%2e%2foutside.js":
        with pytest.raises(SessionError, match="Not in the folder"):
            anyio.run(source.fetch, SAVED + name)


@posix_only
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "b.html").symlink_to("../other/a.html"), "outside it: 'b.html'"),
        (lambda folder: (folder / "b.js").symlink_to("../other/a.html"), "outside it: 'b.js'"),
        (lambda folder: (folder / "b").symlink_to("../other"), "outside it: 'b'"),
        (lambda folder: (folder / "b.html").symlink_to("b.html"), "Cannot read .*b.html"),
        (lambda folder: os.mkfifo(folder / "b.html"), "not an ordinary file"),
        (lambda folder: (folder / ("d/" * 65)).mkdir(parents=True), "64 folders deep"),
        (lambda folder: (folder / "a.html").unlink(), "no HTML pages"),
    ],
)
def test_refusals_name_the_cause(tmp_path, spoil, message):
    spoil(save(tmp_path, {"saved/a.html": OLD, "other/a.html": NEW}) / "saved")
    with pytest.raises(InputError, match=message):
        opened(tmp_path / "saved")


@posix_only
def test_links_within_the_folder_add_no_page_twice(tmp_path):
    folder = save(tmp_path / "saved", {"a.html": OLD, ".store/1": NEW})
    (folder / "loop").symlink_to(".")
    (folder / "index.html").symlink_to("a.html")
    (folder / "b.html").symlink_to(".store/1")
    (tmp_path / "link").symlink_to(folder)
    assert pages(opened(tmp_path / "link")) == {f"{SAVED}a.html": OLD, f"{SAVED}b.html": NEW}


@pytest.mark.slow
async def test_a_run_with_no_network_is_shown_resumed_and_replayed(
    tmp_path, monkeypatch, tiktoken_count
):
    def no_network(*arguments, **_):
        pytest.fail(f"a look-up or connection: {arguments}")

    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    monkeypatch.setattr(socket.socket, "connect", no_network)
    tool = python_tool(
        "import sys, urllib.request as r, urllib.parse as p; u = p.urljoin(sys.argv[1], 'a.css'); "
        "print(r.urlopen(sys.argv[1]).headers['Content-Type'], u, r.urlopen(u).read().decode())"
    )
    page = article("café")
    folder = save(tmp_path, {"my docs/café.html": page, "my docs/a.css": "p { color: teal }"})
    out = folder / "out"
    await wtb_async.sweep(replay=folder, out=out, tool=tool, archive=True)
    [session] = sessions(out)
    assert session["url"] == f"{SAVED}my%20docs/café.html"
    assert session["html_tokens"] == tiktoken_count(page)
    shown = cli("show", out, "my docs/café.html").stdout
    assert f"text/html; charset=utf-8 {SAVED}my%20docs/a.css p {{ color: teal }}" in shown
    assert (
        f"Did you mean {session['url']}?" in cli("show", out, folder / "my docs/café.html").stderr
    )

    await wtb_async.sweep(out=out, tool=tool, resume=True)
    assert sessions(out) == [session]
    await wtb_async.sweep(replay=out, out=folder / "again")
    [again] = sessions(folder / "again")
    assert (again["url"], again["html_tokens"]) == (session["url"], session["html_tokens"])
    assert again.get("captured_at") is session.get("captured_at") is None
    save(folder, {"new.html": page})
    with pytest.raises(InputError, match="differs"):
        await wtb_async.sweep(out=out, tool=tool, resume=True)
