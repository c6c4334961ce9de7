"""Loopback stand-ins for the tools that cannot be run here, built from their documentation.

Each really fetches its target, and reports the target's failure as the real one does.
"""

import contextlib
import html
import json
import re
import sys
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

JSON = {"Content-Type": "application/json"}
KEY = "fc-0123456789abcdef/+secret"


def read(url):
    """A page's status and text, as a simple reader would give them."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        reply = opener.open(url)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        markup = re.sub(r"(?s)<(script|style).*?</\1>", "", reply.read().decode())
    lines = html.unescape(re.sub(r"<[^>]+>", "\n", markup)).splitlines()
    return reply.status, "\n\n".join(filter(None, map(str.strip, lines)))


def firecrawl(call):
    if (call.command, call.path) != ("POST", "/v2/scrape"):
        return 404, {}, "Cannot POST"
    status, text = read(call.json["url"])
    page = {"markdown": text, "metadata": {"statusCode": status, "sourceURL": call.json["url"]}}
    return 200, JSON, json.dumps({"success": True, "data": page})


def jina_reply(url, text, warning=""):
    warning = warning and f"Warning: {warning}\n\n"
    title = text.partition("\n")[0]
    return f"Title: {title}\n\nURL Source: {url}\n\n{warning}Markdown Content:\n{text}\n"


def jina(call):
    url = unquote(call.path[1:])
    status, text = read(url)
    warning = f"Target URL returned error {status}: Error" if status >= 400 else ""
    return 200, {"Content-Type": "text/plain; charset=utf-8"}, jina_reply(url, text, warning)


def plain_api(call):
    status, text = read(parse_qs(urlsplit(call.path).query)["target"][0])
    return 200, JSON, json.dumps({"pages": [{"text": text, "status": status}]})


@contextlib.contextmanager
def serve_api(behaviour):
    """Answers each call with `api.behaviour(call)`, and keeps the calls in `api.calls`."""
    from tests.support.site import serve_site

    with serve_site() as api:
        api.behaviour, api.calls = behaviour, []

        class Call(api.RequestHandlerClass):
            def do_GET(self):
                body = self.rfile.read(int(self.headers["Content-Length"] or 0))
                self.json = json.loads(body) if body else None
                api.calls.append(self)
                with contextlib.suppress(OSError):
                    if reply := api.behaviour(self):
                        self._send(*reply)

            do_POST = do_GET

        api.RequestHandlerClass = Call
        yield api


def program(folder, name):
    """An executable that runs this module's `NAME_main`."""
    path = Path(folder, name)
    path.write_text(
        f"#!{sys.executable} -S\nimport runpy\nrunpy.run_path({__file__!r})['{name}_main']()\n"
    )
    path.chmod(0o755)
    return str(path)


def plasmate_main():
    import os

    if sys.argv[1:] == ["--version"]:
        print("plasmate 0.6.0")
        return
    command, url, *arguments = sys.argv[1:]
    assert command == "fetch"
    if Path("~/.plasmate/daemon.pid").expanduser().exists():
        sys.exit("the daemon would have served this from its cache")
    if os.environ.get("PLASMATE_UNSAFE_ALLOW_PRIVATE_NETWORK") != "1":
        sys.exit('Error: UrlBlocked("private address")')  # so no other host is ever fetched
    if urlsplit(url).hostname != "127.0.0.1":
        sys.exit('Error: NavigationFailed("dns error")')
    status, text = read(url)
    print("INFO fetched", file=sys.stderr)
    if status >= 400:
        sys.exit(f'Error: HttpError {{ status: {status}, url: "{url}" }}')
    lines = text.split("\n\n")
    elements = [{"id": f"e_{n:012x}", "role": "paragraph", "text": t} for n, t in enumerate(lines)]
    regions = [{"id": "r_main", "role": "main", "elements": elements}]
    som = {"som_version": "0.1", "url": url, "title": lines[0], "regions": regions}
    print(text if arguments == ["--format", "text"] else json.dumps(som, indent=2))


def reader_main():
    status, text = read(sys.argv[1])
    if status >= 400:
        sys.exit(f"HTTP {status}")
    print(text)


def mcp_main():
    print("A banner, which is not JSON", flush=True)
    for line in sys.stdin:
        message = json.loads(line)
        if "id" in message:
            reply = {"result": _mcp_result(message["method"], message.get("params"))}
            if "--current" in sys.argv:  # revision 2026-07-28 alone
                reply["result"] |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
                if message["method"] == "initialize":
                    reply = {"error": {"code": -32022, "message": "Unsupported protocol version"}}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)


def _mcp_result(method, params):
    if method == "initialize":
        info = {"name": "reader", "version": "2.5"}
        version = params["protocolVersion"]
        return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "server/discover":
        info = {"io.modelcontextprotocol/serverInfo": {"name": "reader", "version": "3.0"}}
        return {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, "_meta": info}
    if method == "tools/list":
        return {"tools": [{"name": "read", "inputSchema": {"type": "object"}}]}
    url = params["arguments"]["url"]
    if url.endswith("/fatal"):
        sys.exit("out of memory")
    status, text = read(url)
    text = f"HTTP {status}" if status >= 400 else text
    if said := {"bare": " ", "summary": "Read 1 page.", "copy": text}.get(url.rpartition("/")[2]):
        blocks = [{"type": "text", "text": said}] if said.strip() else []
        return {"content": blocks, "structuredContent": {"text": text}}
    return {"content": [{"type": "text", "text": text}], "isError": status >= 400}
