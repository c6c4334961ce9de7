import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.page.samples import ARTICLE, EXPECTED, PAGES, baseline, kept, verdict
from wtb_async.demo.pages import demo_pages
from wtb_async.errors import SessionError
from wtb_async.records.failure import Code


def jina_text(warning, content):
    header = f"Title: \n\nURL Source: https://a.test/\n\nWarning: {warning}"
    return f"{header}\n\nMarkdown Content:\n{content}\n"


def failure(*args, **kwargs):
    with pytest.raises(SessionError) as raised:
        baseline(*args, **kwargs)
    return raised.value


@pytest.mark.parametrize("name", PAGES)
def test_page_gets_its_code(name):
    assert verdict(baseline, PAGES[name]) == EXPECTED[name]


def test_general_rules_need_no_signature(monkeypatch):
    monkeypatch.setattr("wtb_async.page.notices.detection.signed_by", lambda *_: None)
    notices = [name for name in PAGES if EXPECTED[name] != "content"]
    assert [name for name in notices if verdict(baseline, PAGES[name]) == "content"] == []


@pytest.mark.slow
def test_demo_pages_get_their_codes():
    for page in demo_pages():
        if page.failure is not Code.REDIRECT:
            found = verdict(baseline, page.body, page.status, page.content_type, page.headers)
            assert found == (page.failure or "content"), page.path


@pytest.mark.slow
def test_saved_responses(data):
    for path in sorted(data.glob("responses/*/*.gz")):
        found = verdict(baseline, gzip.decompress(path.read_bytes()), content_type="text/html")
        assert (found != "content") == (path.parent.name == "blocked"), path.name


@pytest.mark.slow
def test_saved_pages_are_content(data):
    bodies = [gzip.decompress(path.read_bytes()) for path in data.glob("pages/*.gz")]
    assert sum(verdict(baseline, body) != "content" for body in bodies) <= len(bodies) * 0.005


@pytest.mark.parametrize(
    ("name", "status", "reason"),
    [
        ("cloudflare-block", 403, "Anti-bot detection (Cloudflare challenge)"),
        ("datadome", 403, "Anti-bot detection (DataDome challenge)"),
        ("captcha-sw", 429, "Anti-bot detection (unknown vendor)"),
        ("cloudflare-522", 522, "HTTP 522"),
        ("tomcat", 404, "HTTP 404"),
        ("example", 304, "HTTP 304"),
        ("sedo", 200, "Parked domain (Sedo)"),
        ("nginx-default", 200, "Placeholder page"),
    ],
)
def test_reason(name, status, reason):
    assert failure(PAGES[name], status).reason == reason


def test_numbered_refusal_is_a_challenge():
    page = "<h1>Access denied</h1><p>Error code 1020<p>Performance &amp; security by Cloudflare"
    assert failure(page, 403).reason == "Anti-bot detection (Cloudflare challenge)"


def test_long_notice_needs_a_notices_title():
    text = (
        "<p>It works! This page is here to test the correct operation of the web server. "
        "Replace this file before you go on.<p>" + "Each option has a file of its own. " * 60
    )
    assert verdict(baseline, f"<title>Debian Default Page</title>{text}") == "parked"
    assert verdict(baseline, f"<title>My first server</title>{text}") == "content"


@pytest.mark.slow
def test_entities_that_grow_when_decoded():
    script = (
        "from tests.page.samples import baseline, verdict;"
        "[verdict(baseline, b'<p>' + entity * 200_000) for entity in (b'&nGt;', b'&nLt;')]"
    )
    root = Path(__file__).parents[2]
    assert subprocess.run([sys.executable, "-c", script], cwd=root, check=False).returncode == 0


def test_evidence_is_in_the_detail():
    assert "error establishing a database" in failure(PAGES["wordpress-db"]).detail


def test_header_proves_a_challenge():
    error = failure("", 202, headers=[("X-Amzn-Waf-Action", "challenge")])
    assert error.reason == "Anti-bot detection (AWS WAF challenge)"
    assert verdict(baseline, ARTICLE, headers=[("cf-ray", "1"), ("server", "Vercel")]) == "content"


@pytest.mark.parametrize(
    ("body", "content_type", "expected"),
    [
        (b"%PDF-1.7 and so on", "text/html", "not_a_page"),
        (b"\x89PNG\r\n\x1a\n", None, "not_a_page"),
        (b"PK\x03\x04", "application/octet-stream", "not_a_page"),
        (bytes(range(256)) * 4, "text/plain", "not_a_page"),
        ('{"items": [1, 2]}', "application/json", "not_a_page"),
        ('<?xml version="1.0"?><rss version="2.0"></rss>', "text/xml", "not_a_page"),
        ("<svg><text>Chart</text></svg>", "image/svg+xml", "not_a_page"),
        ("Notes on tides.\n", "text/plain", "content"),
        ("# Tides\n\nUse `<html>` first.\n", "text/markdown", "content"),
        (
            '<?xml version="1.0"?><html><head><script src="a.js"/></head><body><p>Tides</p></body>',
            "application/xhtml+xml",
            "content",
        ),
        (ARTICLE, "application/octet-stream", "content"),
        (ARTICLE, None, "content"),
        (ARTICLE.encode("utf-16"), "text/html", "content"),
        ("404 page not found\n", "text/plain", "error_page"),
        ('{"message": "Forbidden"}', "text/html", "error_page"),
        (" \r\n", "text/html", "empty"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_kinds_of_file(body, content_type, expected):
    assert verdict(baseline, body, content_type=content_type) == expected


def test_text_to_count_and_title():
    assert baseline("<title> A &amp;\n B </title><p>Café au lait").title == "A & B"
    assert baseline("<p>Café au lait").utf8 is None
    assert baseline(b"\xef\xbb\xbf<p>Caf\xc3\xa9").utf8 == "<p>Café".encode()
    assert baseline(b"<p>Caf\xe9 au lait").utf8 == "<p>Caf\ufffd au lait".encode()
    latin = baseline(b"<p>Caf\xe9", content_type="text/html; charset=latin-1")
    assert latin.utf8 == "<p>Café".encode()


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("", "empty"),
        ("\ufeff \u00a0\n", "empty"),
        ("{}", "empty"),
        ('{"som_version": "0.1", "url": "https://a.test/", "title": "", "regions": []}', "empty"),
        ("---\nmeta-viewport: width=device-width\n---\n", "empty"),
        (
            '{"title": "", "regions": [], "structured_data": {"meta": {"charset": "utf-8"},'
            ' "links": [{"rel": "icon", "href": "/i.ico"}], "open_graph": {"site": "Harbour"}}}',
            "empty",
        ),
        (jina_text("This page maybe not yet fully loaded, consider a timeout.", ""), "empty"),
        (jina_text("This page contains shadow DOM that is hidden.", "Tides today"), "content"),
        ("Just a moment...\n\nEnable JavaScript and cookies to continue", "challenge"),
        ('- heading "Verify you are human" [level=1]\n- checkbox', "challenge"),
        ('{"regions": [{"role": "heading", "text": "\\u0412\\u044b не робот?"}]}', "challenge"),
        ("Title: 404\n\nURL Source: https://a.test/\n\nMarkdown Content:\nNot found", "error_page"),
        ("You need to enable JavaScript to run this app.", "script_shell"),
        (PAGES["datadome"], "challenge"),
        ("ok", "content"),
        ("1234", "content"),
        ("https://a.test/errors/not-found", "content"),
        ('{"url": "https://a.test/blocked"}', "content"),
        ("---\nmeta-description: A web application firewall to secure and prot", "content"),
        ('<!doctype html><html><head><script src="/app.js"></script><link rel', "content"),
    ],
    ids=lambda value: value[:24],
)
def test_output(output, expected):
    assert verdict(kept, output) == expected


FORMATS = {
    "Markdown": "# {}",
    "HTML": "<html><body><h1>{}</h1></body></html>",
    "Playwright's tree": '- heading "{}" [level=1]',
    "Chromium's tree": 'uid=1_0 RootWebArea ""\n  uid=1_1 heading "{}" level="1"',
    "a part of Chromium's tree": 'uid=1_1 heading "{}" level="1"',
    "Lightpanda's tree": "1 RootWebArea\n 4 heading '{}'",
    "JSON": '{{"role": "heading", "name": "{}"}}',
    "JSON Lines": '{{"role": "main"}}\n{{"role": "heading", "name": "{}"}}',
    "Markdown in JSON": '{{"success": true, "data": {{"markdown": "# {}"}}}}',
}


@pytest.mark.parametrize("name", FORMATS)
def test_verdict_is_the_same_in_every_format(name):
    said = {"Access denied": "error_page", "": "empty", "Tides of the week": "content"}
    assert {text: verdict(kept, FORMATS[name].format(text)) for text in said} == said


def test_deep_json_is_read_whole_or_refused():
    def nested(depth):
        return '{"role": "generic", "children": [' * depth + json.dumps(ARTICLE) + "]}" * depth

    assert kept(nested(140))["content_kept"] == 1
    assert verdict(kept, nested(160)) == "too_large"


def test_status_that_the_tool_saw():
    assert verdict(kept, ARTICLE, status=404) == "http_status"
    assert verdict(kept, "Verify you are human", status=403) == "challenge"


def test_part_of_a_page_about_errors_is_no_failure():
    page = ARTICLE.replace("<title>", "<title>403 Forbidden | ", 1)
    title = baseline(page).title
    for output in (title, f"# {title}", f"---\ntitle: {title}\n---\n"):
        assert verdict(kept, output, page) == "content"
    assert verdict(kept, "403 Forbidden") == "error_page"


def test_every_code_is_documented():
    text = (Path(__file__).parents[2] / "docs/failures.md").read_text(encoding="utf-8")
    codes = text.partition("## Codes")[2].partition("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", codes, re.MULTILINE))
    assert sorted(re.findall(r"\w+", first_cells)) == sorted(Code)
