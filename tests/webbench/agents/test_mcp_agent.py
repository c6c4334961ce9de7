"""The fence and the file rules, with the real Playwright MCP and with a server that is not."""

import json
import shlex
import sys
import threading
import time
from pathlib import Path

import pytest

from tests.support.runs import wait_until
from tests.support.site import serve_site
from tests.webbench.shop import CHALLENGE, SESSION, Shop, page, redirect
from wtb_async.errors import InputError
from wtb_async.tokens.counters import count_tokens

mcp_agent = pytest.importorskip("wtb_async.webbench.agents.mcp.agent", exc_type=ImportError)

TOY = "mcp:" + shlex.join([sys.executable, str(Path(__file__).with_name("toy_server.py"))])


def results(trace):
    return [action.result for action in trace.actions[1:-1]]


def slow_file(handler):
    """It outlasts the server's reply to the click."""
    handler.send_response(200)
    handler.send_header("Content-Disposition", "attachment; filename=big.bin")
    handler.end_headers()
    handler.wfile.write(bytes(10_000))
    time.sleep(1.5)
    handler.wfile.write(bytes(10_000))


@pytest.mark.slow
async def test_playwright_mcp_is_held_on_the_site(work, site, playwright_mcp, scripted, tmp_path):
    with serve_site() as stub, serve_site() as moved, serve_site() as outside:
        away = outside.url("/away")
        site.routes["/"] = redirect(stub.url("/"))
        stub.routes["/"] = f'<meta http-equiv="refresh" content="10; url={moved.url("/")}">Moved'
        moved.routes |= {
            "/": page(
                "Exits",
                f'<a href="/out">Redirect</a> <a href="{away}" target=_blank>Tab</a>'
                "<a href=/guarded>Guarded</a> <a href=/file>File</a>",
            ),
            "/out": redirect(away),
            "/guarded": CHALLENGE,
            "/file": slow_file,
        }
        trace = await work(
            ("browser_navigate", "", {"url": away}),
            ("browser_click", "", {"target": "@Redirect"}),
            ("browser_click", "", {"target": "@Tab"}),
            ("browser_click", "", {"target": "@File"}),
            ("browser_run_code_unsafe", "", {"code": "async page => 1"}),
            ("browser_navigate", "", {"url": "/guarded"}),
            agent=f"{playwright_mcp} --output-dir {tmp_path / 'elsewhere'}",
            vision=True,
        )
    assert outside.paths == []
    outcomes = [result.partition(".")[0] for result in results(trace)]
    refusal = "Refused: that URL is not on the task's site"
    assert outcomes == [refusal, *["Done"] * 3, "Failed: there is no such action", "Done"]
    for what in ("A move", "A pop-up"):  # on a busy machine the news may come a step late
        assert f"{what} off the task's site, to {away}, was stopped" in " ".join(results(trace))
    assert [(each.name, each.size_bytes) for each in trace.downloads] == [("big.bin", 20_000)]
    assert trace.recognised == "captcha"
    instructions, situation = scripted.calls[0][2]["messages"]
    assert "browser_click" in instructions["content"]
    assert "browser_evaluate" not in instructions["content"]
    assert situation["content"][1]["image_url"]["url"].startswith("data:image/jpeg")


@pytest.mark.slow
async def test_playwright_mcp_accepts_only_what_the_model_saw_and_accepted(
    work, site, playwright_mcp, scripted
):
    def think(_request):
        if len(scripted.calls) == 4:
            thinking.set()
            wait_until(lambda: "/asking" in site.paths)
            time.sleep(1)

    ask = "confirm('Delete {0}?') ? fetch('/yes-{0}') : fetch('/no-{0}')".format
    later = f"fetch('/held').then(() => fetch('/asking')).then(() => {ask('all')})"
    site.routes["/"] = page(
        "Notes",
        f'<button onclick="{ask("one")}">One</button><button onclick="{ask("two")}">Two</button>'
        f"<script>{later}</script>",
    )
    thinking, scripted.refuse = threading.Event(), think
    site.routes["/held"] = lambda _: thinking.wait(120) and ""
    accept = "browser_handle_dialog", "", {"accept": True}
    trace = await work(
        *(("browser_click", "", {"target": "button >> nth=0"}), accept),
        *(("browser_click", "", {"target": "button >> nth=1"}), ("browser_snapshot",), accept),
        agent=playwright_mcp,
    )
    assert [path for path in site.paths if "-" in path] == ["/yes-one", "/no-two"]
    assert results(trace)[-2:] == [
        "Done. Dismissed the dialog 'Delete two?'",
        "Refused: a dialog opened first. A dialog is open: 'Delete all?'",
    ]


@pytest.mark.slow
def test_playwright_mcp_gets_the_logins_and_names_a_dead_site(bench, model, site, playwright_mcp):
    Shop(site)
    with serve_site() as closed:
        dead = closed.url("/")
    cookie = {"name": "session", "value": SESSION, "domain": "127.0.0.1", "path": "/"}
    (bench.folder / "state.json").write_text(json.dumps({"cookies": [cookie], "origins": []}))
    bench.load((site.url("/account"), "READ", "Look"), (dead, "READ", "Look"))
    bench("run", "--model", "m", "--agent", playwright_mcp, "--storage-state", "state.json")
    assert bench.outcomes() == {0: ("PASS", None), 1: ("FAIL", "site_down")}
    assert "Hello, Ada" in bench.trace("0.1")["actions"][0]["page"]
    assert SESSION.encode() not in bench.written()
    assert not list(bench.folder.rglob("*.jpg"))


async def test_any_server_gets_only_the_tasks_urls_and_files(work, site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    (given := folder / "photo.txt").write_text("For the task")
    (private := folder / "private.txt").write_text("Not for agents")
    refused = [
        ("attach", "", {"filePath": str(private)}),
        ("attach", "", {"filePath": "../" * 9 + str(private)}),
        ("send", "", {"what": [str(private)]}),
        ("send", "", {"what": private.as_uri()}),
        ("open_page", "", {"url": private.as_uri()}),
        ("open_page", "", {"url": "/", "initScript": "1"}),
    ]
    trace = await work(
        *refused,
        ("run", "", {"script": "1"}),
        ("send", "", "not JSON"),
        ("follow", "", ""),
        ("tool_find", "", ""),
        ("attach", "", {"filePath": "photo.txt"}),
        agent=TOY,
        upload=[given],
    )
    kinds = [result.split()[0] for result in results(trace)]
    assert kinds == [*["Refused:"] * 6, "Failed:", "Failed:", "Done.", "Done", "Done"]
    assert trace.extracted_data == "Sent: For the task"
    start = f'open_page {{"url": "{site.url("/")}"}}'
    assert trace.actions[9].page == trace.actions[0].page == start
    replies = start, start, "find {}", "Sent: For the task"
    assert trace.page_tokens == sum(map(count_tokens, replies))


def test_a_command_keeps_its_paths_and_its_name_holds_no_login(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "uvx").touch(0o755)
    command = "./uvx --from git+https://ada:hunter2@git.test/server --directory ./server"
    agent = mcp_agent.McpAgent(command, None, None, None)
    assert agent.name == "mcp:uvx git+https://git.test/server"
    assert agent._argv[-1] == str(tmp_path / "server")


async def test_a_server_that_crashes_costs_one_task(work):
    trace = await work(("crash", "", ""), agent=TOY)
    assert (trace.ending, trace.detail) == ("agent_error", "The tool crashed: out of memory")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("mcp:no-such-server", "missing or not executable"),
        (f"mcp:{shlex.quote(sys.executable)} -c 'exit(\"No licence\")'", "not ready.*No licence"),
        (f"{TOY} {{storage_state}}", "go together"),
    ],
)
async def test_a_server_that_cannot_work_is_refused(started, command, message):
    with pytest.raises(InputError, match=message):
        await started(command)
