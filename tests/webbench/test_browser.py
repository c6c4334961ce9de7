"""The browser agent in real Chromium, on a loopback shop, with a scripted model."""

import json
import threading

import psutil
import pytest

from tests.support.runs import alive, wait_until
from tests.support.site import serve_site
from tests.webbench.shop import CHALLENGE, MANUAL, PRICES, SESSION, Shop, follow, page, redirect
from tests.webbench.support import KEY, verdict

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("chromium")]


@pytest.fixture
def shop(site):
    return Shop(site)


def results(trace):
    return [action["result"] for action in trace["actions"][1:-1]]


def test_a_task_in_each_category_changes_the_shop(bench, model, shop):
    tasks = {
        ("READ", "Kettle's price", "£24.50"): [
            ("click", "@Feed"),
            ("scroll", "down"),
            ("back", ""),
            ("back", ""),
            ("click", "@Kettle"),
        ],
        ("CREATE", "Make a list", "List: Gifts"): [
            ("click", "@Wish lists"),
            ("type", "@Name", "Gifts\n"),
        ],
        ("UPDATE", "Three kettles", "3 x Kettle"): [
            ("navigate", "/basket"),
            ("select", "@Kettles", "3"),
            ("click", "@Update"),
        ],
        ("DELETE", "No toaster", "Sure?"): [
            ("click", "@Basket"),
            ("click", "@Remove toaster"),
            ("dialog", "accept"),
        ],
        ("FILE_MANIPULATION", "Get the prices", "Toaster,31.00"): [
            ("download", "@Price list"),
            ("download", "/prices"),
            ("download", "/manual.pdf"),
        ],
    }
    proofs = {text: proof for _, text, proof in tasks}
    model.agent = follow({text: steps for (_, text, _), steps in tasks.items()})
    model.judge = lambda message: verdict(
        "PASS" if proofs[message["task"]] in str(message["trace"]) else "FAIL"
    )
    bench.load(*((shop.url, category, text) for category, text, _ in tasks))
    done = bench("run", "--model", "actor", "--judge-model", "critic")

    assert (shop.lists, shop.basket) == (["Gifts"], {"Kettle": 3})
    files = (bench.attempt("4.1") / "downloads").iterdir()
    assert {file.name: file.read_bytes() for file in files} == {
        "price_list_x_.csv": PRICES.encode(),
        "price_list_x_-2.csv": PRICES.encode(),
        "manual.pdf": MANUAL,
    }
    assert bench.outcomes() == dict.fromkeys(range(5), ("PASS", None))
    assert "4 of them can create, change or delete things. They act on real sites" in done.stderr
    reading = bench.trace("0.1")
    assert "Fresh news" in reading["actions"][2]["page"]
    assert results(reading) == ["Done", "Done", "Done", "Failed: this is the first page", "Done"]
    assert (bench.attempt("0.1") / "screenshot.png").read_bytes().startswith(b"\x89PNG")
    assert "1.7 litres" in (bench.attempt("0.1") / "page.html.txt").read_text()
    assert {(role, request["model"]) for role, _, request in model.calls} == {
        ("agent", "actor"),
        ("judge", "critic"),
    }


async def test_each_blocker_leaves_its_line(bench, model, shop, site, run_here, monkeypatch):
    monkeypatch.setattr("wtb_async.webbench.agents.browser.tabs._CHALLENGE_PATIENCE_S", 1)
    with serve_site() as closed:
        refusing = closed.url("/")
    site.routes |= {
        "/guarded": CHALLENGE,
        "/gone": (404, {}, "No such page"),
        "/empty": (500, {}, ""),
    }
    scripts = {
        "login": [("click", "@Account"), ("type", "@Password", "hunter2\n")],
        "challenge later": [("navigate", "/guarded")],
        "wrong guess": [("navigate", "/gone")],
        "garbled": [],
        "dawdle": [("find", "", "Kettle")] * 9,
    }
    model.agent = follow(scripts)
    model.judge = lambda m: "PASS, I think" if m["task"] == "garbled" else verdict("PARTIAL")
    starts = site.url("/guarded"), site.url("/gone"), site.url("/empty"), refusing
    bench.load(*((shop.url, "READ", text) for text in scripts), *((u, "READ", "-") for u in starts))
    await run_here(model="m", max_steps=3, concurrency=2)

    assert [outcome for _, outcome in sorted(bench.outcomes().items())] == [
        ("FAIL", "auth_required"),
        ("FAIL", "captcha"),
        ("PARTIAL", None),
        ("FAIL", "judge_error"),
        ("PARTIAL", "step_limit"),
        ("FAIL", "captcha"),
        *[("FAIL", "site_down")] * 3,
    ]
    assert shop.logins == []
    assert results(bench.trace("0.1"))[1].startswith("Refused: a password")
    assert "-" not in {message["task"] for _, message, _ in model.calls}


async def test_a_hang_is_judged_on_what_was_done(
    bench, model, shop, site, run_here, time_is_up_when, monkeypatch
):
    spin = "<script>x = new XMLHttpRequest; x.open('GET', '/on', false); x.send(); for (;;) {}"
    site.routes |= {"/hang": site.hang, "/spin": page("Spin", f"{spin}</script>")}
    scripts = {path: [("navigate", path)] for path in ("/hang", "/spin")}
    model.agent, model.judge = follow(scripts), lambda _: verdict("FAIL")
    bench.load(*((shop.url, "READ", text) for text in scripts))
    monkeypatch.setattr("wtb_async.webbench.agents.browser.agent._HUNG_PAGE_TIMEOUT_S", 0.5)
    time_is_up_when(lambda: {"/hang", "/on"} <= set(site.paths))
    await run_here(model="m", concurrency=2)

    assert bench.outcomes() == dict.fromkeys(range(2), ("FAIL", "timeout"))
    for message in model.asked("judge"):
        assert "Corner Shop" in message["trace"]["actions"][0]["page"]
    assert len(model.asked("judge")) == 2


@pytest.mark.usefixtures("patience")
async def test_the_agent_cannot_leave_the_site(bench, model, site, tmp_path, run_here):
    (secret := tmp_path / "private.txt").write_text("Not for agents")
    with serve_site() as outside:
        away = outside.url("/away")
        site.routes |= {
            "/": page(
                "Exits",
                f'<a href="{away}">Link</a> <a href="/out">Redirect</a> '
                f'<a href="{away}" target=_blank>Tab</a> <a href="/out" download>File</a>'
                "<button onclick=\"window.open('/out')\">Popup</button>"
                f"<button onclick=\"location = '{away}'\">Script</button>"
                f'<form method=post action="{away}"><button>Form</button></form>'
                '<a href="/inside" target=_blank>Inside</a>'
                f'<iframe src="{outside.url("/frame")}"></iframe>',
            ),
            "/out": redirect(away),
            "/inside": page("Inside", "<p>A second tab.</p>"),
        }
        clicks = [("click", f"@{name}") for name in ("Link", "Redirect", "Tab", "Popup", "Script")]
        urls = away, "/out", secret.as_uri(), "javascript:alert(1)", f"view-source:{away}"
        scripts = {
            "clicks": [*clicks, ("click", "@Form"), ("download", "@File")],
            "urls": [("navigate", url) for url in urls],
            "tab": [("click", "@Inside"), ("back", "")],
        }
        model.agent = follow(scripts)
        bench.load(*((site.url("/"), "READ", t) for t in scripts))
        await run_here(model="m", concurrency=3)

    assert set(outside.paths) == {"/frame"}
    for name in ("0.1", "1.1"):
        trace = bench.trace(name)
        assert {result.partition(":")[0] for result in results(trace)} == {"Refused"}, trace
        assert {action["url"] for action in trace["actions"][:-1]} == {site.url("/")}
    visited = [action["url"] for action in bench.trace("2.1")["actions"][:-1]]
    assert visited == [site.url(path) for path in ("/", "/inside", "/")]
    assert b"Not for agents" not in bench.written()


def test_logins_are_used_and_never_written(bench, model, shop):
    cookie = {"name": "session", "value": SESSION, "domain": "127.0.0.1", "path": "/"}
    (bench.folder / "state.json").write_text(json.dumps({"cookies": [cookie], "origins": []}))
    given = 'Sign in with the password "tulip-9".'
    scripts = {
        "account": [("click", "@Account")],
        given: [("navigate", "/login"), ("type", "@Password", "tulip-9\n")],
    }
    model.agent = follow(scripts)
    bench.load(*((shop.url, "READ", text) for text in scripts))
    done = bench("run", "--model", "m", "--storage-state", "state.json")

    assert "Hello, Ada" in bench.trace("0.1")["extracted_data"]
    assert shop.logins == [{"password": "tulip-9"}]
    for secret in (SESSION, KEY):
        assert secret.encode() not in bench.written() + (done.stdout + done.stderr).encode()


def test_logins_that_the_browser_refuses_stop_the_run(bench, shop):
    (bench.folder / "state.json").write_text('{"cookies": [{"name": "a", "value": "b"}]}')
    bench.load((shop.url, "READ", "Look"))
    done = bench("run", "--model", "m", "--storage-state", "state.json", status=2)
    assert "--storage-state cannot be used" in done.stderr
    assert bench.lines() == []


def test_a_kill_leaves_no_browser_and_runs_no_task_twice(bench, model, shop):
    judging, released = threading.Event(), threading.Event()

    def slow_judge(_):
        judging.set()
        released.wait()
        return verdict("PASS")

    names = "First", "Second"
    model.agent = follow({n: [("navigate", "/lists"), ("type", "@Name", f"{n}\n")] for n in names})
    model.judge = slow_judge
    bench.load(*((shop.url, "CREATE", name) for name in names))
    with bench.start("run", "--model", "m", "--concurrency", 1) as process:
        try:
            wait_until(judging.is_set)
            family = psutil.Process(process.pid).children(recursive=True)
            assert alive(family, lambda member: "chrom" in member.name())
        finally:
            process.kill()
            released.set()
    wait_until(lambda: not alive(family))
    assert bench.lines() == []

    bench("run", "--model", "m", "--resume")
    assert shop.lists == list(names)
    assert sorted(line["id"] for line in bench.lines()) == [0, 1]
