"""Pages to inspect, and short ways to inspect them."""

import tomllib
from pathlib import Path

from tests.support.quirk_server import article
from wtb_async.errors import SessionError
from wtb_async.page.inspect import inspect_baseline, inspect_output
from wtb_async.records.response import Response

URL = "https://www.site.test/guide/start"
_MENU = "".join(f'<li><a href="/section-{n}">Section number {n}</a>' for n in range(25))


def _html(page):
    body = page["body"]
    if page.get("site"):
        body = f"<nav><ul>{_MENU}</ul></nav><main>{body}</main><footer>All rights reserved</footer>"
    head = f"<title>{page['title']}</title>{page.get('head', '')}"
    return f"<!doctype html><html><head>{head}</head><body>{body}</body></html>"


_LISTED = tomllib.loads(Path(__file__).with_name("pages.toml").read_text(encoding="utf-8"))["page"]
PAGES = {page["name"]: _html(page) for page in _LISTED}
EXPECTED = {page["name"]: page["expect"] for page in _LISTED}
ARTICLE = article("inspection")


def baseline(body, status=200, content_type="text/html; charset=utf-8", headers=(), url=URL):
    body = body.encode() if isinstance(body, str) else body
    headers = (*headers, *([("Content-Type", content_type)] if content_type else []))
    return inspect_baseline(Response(url=url, http_status=status, headers=headers, body=body))


def kept(output, page=ARTICLE, status=None, headers=()):
    output = output.encode() if isinstance(output, str) else output
    return inspect_output(output, status, headers, baseline(page).reference).scores


def verdict(inspect, *args, **kwargs):
    """A failure's code, or "content"."""
    try:
        inspect(*args, **kwargs)
    except SessionError as error:
        return error.code
    return "content"
