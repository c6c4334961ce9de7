"""What a tool that fetches for itself can reach, in a replay and live."""

import json
import socket
import sys
from urllib.request import urlopen

import pytest

import wtb_async
from tests.drivers.support import BROWSERS, load, need, request
from tests.sources.archives.samples import response
from tests.sources.archives.test_har import entry, har
from tests.support.quirk_server import article
from tests.support.runs import python_tool, sessions
from tests.support.site import serve_site
from tests.webbench.support import accept_posts, posted
from wtb_async.errors import InputError
from wtb_async.net import proxy
from wtb_async.net.domains import literal_address
from wtb_async.store.archive import read_archive

pytestmark = pytest.mark.slow

SCRIPT = "Content-Type: text/javascript"


def adds(word):
    paragraph = "document.createElement('p')"
    return f"document.body.append(Object.assign({paragraph}, {{textContent: {word}}}));"


def outputs(out):
    return {e.tool: e.payload.decode() for e in read_archive(out / "pages.warc.gz") if e.tool}


@pytest.mark.parametrize("scheme", ["https", "http"])
@pytest.mark.parametrize("name", BROWSERS)
async def test_a_browser_gets_all_that_is_archived_and_nothing_else(name, scheme, site, tmp_path):
    need(name)
    with socket.socket(type=socket.SOCK_DGRAM) as stun:
        stun.bind(("127.0.0.1", 0))
        ice = json.dumps({"iceServers": [{"urls": f"stun:127.0.0.1:{stun.getsockname()[1]}"}]})
        # Lightpanda resolves imports against the URL that it first asked for.
        module_path = "v2/main.js" if name == "lightpanda" else "latest"
        tags = f"""
        <script>const peer = new RTCPeerConnection({ice}); peer.createDataChannel('a');
          peer.createOffer().then(offer => peer.setLocalDescription(offer))</script>
        <script src="{scheme}://site.test/own.js"></script>
        <script src="//cdn.test/other.js"></script>
        <script src="{site.url("/live.js")}"></script>
        <script type="module" src="https://cdn.test/{module_path}"></script>
        <script>const xhr = new XMLHttpRequest(); xhr.open('GET', 'https://api.test/a?b=1', false);
          xhr.setRequestHeader('X-App', '1'); xhr.send(); {adds("xhr.responseText")}</script>"""
        module = f"import {{word}} from './word.js'; {adds('word')}"
        records = [
            response(f"{scheme}://site.test/a", article("a", extra=tags).encode()),
            response(f"{scheme}://site.test/own.js", adds("'Ownhost'").encode(), SCRIPT),
            response("https://cdn.test/other.js", adds("'Otherhost'").encode(), SCRIPT),
            response("https://cdn.test/latest", b"", "Location: /v2/main.js", status=302),
            response("https://cdn.test/v2/main.js", module.encode(), SCRIPT),
            response("https://cdn.test/v2/word.js", b"export const word = 'Imported'", SCRIPT),
            response("https://api.test/a?b=1", b"Requested", "Content-Type: text/plain"),
        ]
        (tmp_path / "a.warc").write_bytes(b"".join(records))
        given = {"archive": True, "rendered": name == "playwright", "timeout": 120}
        await wtb_async.sweep(replay=tmp_path / "a.warc", out=tmp_path / "o", tool=name, **given)
        stun.setblocking(False)
        with pytest.raises(BlockingIOError):
            stun.recv(1)
    assert [each["failure"] for each in sessions(tmp_path / "o")] == [None]
    for text in outputs(tmp_path / "o").values():
        assert all(word in text for word in ("Ownhost", "Otherhost", "Imported", "Requested"))
    assert site.paths == []


async def test_a_program_reads_a_mirrors_other_host_over_checked_tls(tmp_path):
    (tmp_path / "saved/cdn.test").mkdir(parents=True)
    (tmp_path / "saved/a.html").write_text(article("a"))
    (tmp_path / "saved/cdn.test/note.txt").write_text("A note from the other host.")
    tool = python_tool(
        "import os, urllib.request as r; assert '127.0.0.1' in os.environ['https_proxy']; "
        "print(r.urlopen('https://cdn.test/note.txt').read().decode())"
    )
    await wtb_async.sweep(replay=tmp_path / "saved", out=tmp_path / "o", tool=tool, archive=True)
    assert [*outputs(tmp_path / "o").values()] == ["A note from the other host.\n"]


async def test_plasmate_finds_a_page_at_the_same_port_in_each_replay(tmp_path):
    program = tmp_path / "plasmate"
    program.write_text(f"#!{sys.executable}\nimport sys\nprint('1.0', sys.argv[-1].split(':'))")
    program.chmod(0o755)
    (tmp_path / "a.warc").write_bytes(response("https://site.test/", article("a").encode()))
    given = {"tools": {"plasmate": {"program": str(program)}}, "archive": True, "tool": "plasmate"}
    for out in "one", "two":
        await wtb_async.sweep(replay=tmp_path / "a.warc", out=tmp_path / out, **given)
    assert "127.0.0.1" in outputs(tmp_path / "one")["plasmate"]
    assert outputs(tmp_path / "one") == outputs(tmp_path / "two")


@pytest.mark.parametrize("name", BROWSERS)
async def test_a_live_page_cannot_lead_a_browser_to_a_private_address(name, site, monkeypatch):
    """`public.test` stands for a site on the web, and is served from loopback all the same."""
    need(name)

    async def resolve(host):
        return [literal_address("127.0.0.1")]

    def check(host, addresses, listed_host, real=proxy.check_addresses):
        return host == "public.test" or real(host, addresses, listed_host)

    monkeypatch.setattr(proxy, "resolve", resolve)
    monkeypatch.setattr(proxy, "check_addresses", check)
    driver = (await load(name, {})).driver
    with serve_site() as private:
        tags = f"<script src={private.url('/a.js')}></script><script src=/own.js></script>"
        site.routes["/"] = article("a", extra=tags)
        async with driver.running():
            await driver.render(request(site.url("/", "public.test")))
            assert ("/own.js" in site.paths, private.paths) == (True, [])
            await driver.render(request(site.url("/"), allow_private=True))
            assert private.paths == ["/a.js"]


def asking(*requests):
    """A tool that prints the reply to each (path, body), asked of the page's own origin."""
    return python_tool(
        "import os, http.client as h\n"
        f"for path, body in {requests!r}:\n"
        "    c = h.HTTPConnection(os.environ['WTB_URL'].split('/')[2])\n"
        "    c.request('POST' if body else 'GET', path, body); r = c.getresponse()\n"
        "    print(r.read().decode() or r.status)"
    )


@pytest.mark.parametrize("host", ["site.test", "127.0.0.1:8000", "shops/site.test"])
async def test_a_mirror_serves_a_root_relative_path_from_the_pages_own_host(host, tmp_path):
    files = {f"{host}/docs/a.html": article("a"), f"{host}/s.css?v=1.css": "Styled"}
    files |= {f"{host}/js/a.js": "Ours", "other.test/js/a.js": "Theirs", "other.test/b.js": "No"}
    for name, text in files.items():
        (path := tmp_path / "saved" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    tool = asking(("/js/a.js?v=2", None), ("/s.css?v=1", None), ("/b.js", None))
    await wtb_async.sweep(replay=tmp_path / "saved", out=tmp_path / "o", tool=tool, archive=True)
    assert [text.split() for text in outputs(tmp_path / "o").values()] == [
        ["Ours", "Styled", "404"]
    ]


async def test_a_har_answers_a_post_which_is_never_a_site(tmp_path):
    def post(path, sent, reply):
        made = entry(f"https://site.test{path}", reply, method="POST", size=len(reply))
        made["request"]["postData"] = sent
        return made

    (tmp_path / "sent.json").write_text("b")
    posts = post("/q", {"text": "a"}, "Alpha"), post("/q", {"_file": "sent.json"}, "Beta")
    page = entry("https://site.test/", article("a"))
    (tmp_path / "a.har").write_bytes(har(page, *posts, post("/one", None, "Only")))
    tool = asking(("/q", "a"), ("/q", "b"), ("/q", "c"), ("/one", "x"), ("/one", None), ("/", "x"))
    await wtb_async.sweep(replay=tmp_path / "a.har", out=tmp_path / "o", tool=tool, archive=True)
    assert [each["url"] for each in sessions(tmp_path / "o")] == ["https://site.test/"]
    (text,) = outputs(tmp_path / "o").values()
    assert text.split() == ["Alpha", "Beta", "404", "Only", "404", "404"]


@pytest.mark.parametrize("replay", ["first/pages.warc.gz", "first"])
async def test_a_tool_that_fetches_from_our_archive_is_said_to_lack_scripts(replay, tmp_path):
    def told(out):
        tools = json.loads((tmp_path / out / "run.json").read_text())["tools"]
        return ["without its scripts" in str(tool["deviations"]) for tool in tools]

    (tmp_path / "a.har").write_bytes(har(entry("https://site.test/", article("a"))))
    tools = [f"early={asking(('/', None))}", "html-to-markdown"]
    await wtb_async.sweep(
        replay=tmp_path / "a.har", out=tmp_path / "first", tool=tools, archive=True
    )
    await wtb_async.sweep(replay=tmp_path / replay, out=tmp_path / "again", tool=tools)
    await wtb_async.sweep(out=tmp_path / "again", resume=True, tool=f"late={asking(('/', None))}")
    assert (told("first"), told("again")) == ([False, False], [True, False, True])


@pytest.mark.parametrize(
    ("host", "more"), [("127.0.0.1", {}), ("localhost", {}), ("127.0.0.1", {"hosted": False})]
)
async def test_an_api_on_loopback_reads_replayed_pages(host, more, site, tmp_path):
    def read(handler):
        with urlopen(json.loads(posted(handler))["url"]) as page:
            return 200, {}, page.read()

    accept_posts(site)
    site.routes["/read"], html = read, article("a")
    (tmp_path / "a.har").write_bytes(har(entry("https://site.test/", html)))
    api = {"url": site.url("/read", host), "json": {"url": "{url}"}} | more
    given = {"replay": tmp_path / "a.har", "tool": "api", "archive": True}
    await wtb_async.sweep(out=tmp_path / "o", tools={"api": api}, **given)
    assert outputs(tmp_path / "o") == {"api": html}
    with pytest.raises(InputError, match="runs elsewhere"):
        await wtb_async.sweep(out=tmp_path / "p", tools={"api": api | {"hosted": True}}, **given)
