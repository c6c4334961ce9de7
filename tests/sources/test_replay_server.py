"""What a tool that fetches for itself can reach, in a replay and live."""

import json
import socket
import sys

import pytest

import wtb_async
from tests.drivers.support import BROWSERS, load, need, request
from tests.sources.archives.samples import response
from tests.support.quirk_server import article
from tests.support.runs import python_tool, sessions
from tests.support.site import serve_site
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
