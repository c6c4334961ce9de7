"""Plasmate, MCP servers and content negotiation, beyond the contract."""

import sys

import pytest

from tests.drivers.support import for_tools, load, measure, request, table_for
from wtb_async import InputError, ToolUnavailableError
from wtb_async.errors import SessionError

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("host", "fields", "code"),
    [
        ("public.invalid", {}, "private_address"),
        ("public.invalid", {"allow_private": True}, "connect"),
        ("public.invalid", {"replayed": True}, "connect"),
        ("localhost", {}, "connect"),
    ],
)
async def test_the_guard_of_plasmate_is_lifted_only_when_asked(
    host, fields, code, tmp_path, monkeypatch
):
    # The stand-in fetches none of these: it only shows whether its guard was on.
    monkeypatch.setenv("PLASMATE_UNSAFE_ALLOW_PRIVATE_NETWORK", "1")
    with table_for("plasmate", tmp_path) as table, pytest.raises(SessionError) as raised:
        await (await load("plasmate", table)).driver.render(request(f"http://{host}/", **fields))
    assert raised.value.code == code


async def test_plasmate_does_not_find_the_users_daemon(site, tmp_path, monkeypatch):
    (tmp_path / ".plasmate").mkdir()
    (tmp_path / ".plasmate" / "daemon.pid").write_text("1")
    monkeypatch.setenv("HOME", str(tmp_path))
    with table_for("plasmate", tmp_path) as table:
        output = await (await load("plasmate", table)).driver.render(request(site.url("/a")))
    assert output.startswith(b'{\n  "som_version"') and output.endswith(b"}\n")


async def test_a_server_that_crashes_costs_one_session(site, tmp_path):
    site.routes["/huge"] = for_tools("<p>" + "word " * 300_000)
    urls = [site.url(path) for path in ("/a", "/fatal", "/huge", "/b")]
    with table_for("own-mcp", tmp_path) as table:
        found = await measure(urls, tmp_path / "out", "own-mcp", table, max_bytes=1_100_000)
    assert found["a"]["status"] == found["b"]["status"] == "success"
    failure = found["fatal"]["failure"]
    assert (failure["code"], failure["detail"]) == ("crash", "out of memory")
    assert (found["huge"]["failure"]["side"], found["huge"]["failure"]["code"]) == (
        "tool",
        "too_large",
    )


async def test_a_server_is_tried_before_the_run(tmp_path):
    with table_for("own-mcp", tmp_path) as table:
        assert (await load("mine", table)).tool.identity.version == "2.5"
        with pytest.raises(InputError, match="no tool 'fetch', only read"):
            await load("mine", table | {"calls": [{"tool": "fetch", "arguments": {"u": "{url}"}}]})
        with pytest.raises(ToolUnavailableError, match="does not start: no licence"):
            await load("mine", table | {"mcp": [sys.executable, "-c", "exit('no licence')"]})


async def test_html_in_place_of_markdown_is_not_counted(site, tmp_path):
    found = await measure(site.urls(1), tmp_path, "markdown-negotiation", {})
    assert found["page-0"]["failure"]["reason"] == "The site does not offer Markdown"
    assert [headers["Accept"] for _, headers, _ in site.requests] == ["*/*", "text/markdown"]
