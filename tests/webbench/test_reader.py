import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.runs import python_tool
from tests.support.site import serve_site
from tests.webbench.shop import CHALLENGE, Shop, follow, page, redirect
from tests.webbench.support import JSON, KEY, step, verdict
from wtb_async import count_tokens
from wtb_async.runtime.tasks import Drain
from wtb_async.webbench.agents.model_loop import split_parts
from wtb_async.webbench.options import Options
from wtb_async.webbench.runner import Listener, run_tasks

pytestmark = pytest.mark.slow

READER = "run", "--agent", "reader", "--model", "m"


def test_tools_are_kept_apart_and_set_against_their_tokens(bench, model, site):
    def agent(message):
        link = re.search(r"\[Kettle\]\((.+?)\)", message["page"]["content"])
        return step("navigate", link[1]) if link else step("answer", "", message["page"]["content"])

    bench.load((Shop(site).url, "READ", "Kettle's price"))
    model.agent = agent
    model.judge = lambda m: verdict("PASS" if "£24.50" in m["trace"]["answer"] else "FAIL")
    tools = "--tool", "html-to-markdown", "--tool", python_tool("print('A shop, without links')")
    bench(*READER, *tools)
    bench(*READER, *tools, "--resume")

    assert len({line["tool"] for line in bench.lines()}) == len(bench.lines()) == 2
    assert "| html-to-markdown | 100.0% | 20.7% to 100.0% | 220 | - | 220 |" in bench.report
    assert re.search(r"\| python\S* \| 0.0% \| 0.0% to 79.3% \| 110 \| - \| - \|", bench.report)


def test_a_page_too_large_for_the_model_is_paged(bench, model, site):
    facts = [f"Fact number {number} is here." for number in range(600)]
    site.routes["/"] = page("Facts", "".join(f"<p>{fact}</p>" for fact in facts))
    too_long = 400, JSON, '{"error": {"message": "the request exceeds the available context size"}}'
    model.refuse = lambda request: len(request["messages"][-1]["content"]) > 7000 and too_long
    model.agent = lambda m: (
        step("read", str(m["page"]["part"] + 1))
        if m["page"]["part"] < m["page"]["parts"]
        else step("answer", text="600")
    )
    bench.load((site.url("/"), "READ", "Count the facts"))
    bench(*READER)

    shown = [message["page"]["content"] for message in model.asked("agent")]
    assert len(shown) > 2
    assert re.findall("Fact number.*", "".join(shown)) == facts
    assert [
        action["page"] for action in bench.trace("0.html-to-markdown.1")["actions"][:-1]
    ] == shown
    (line,) = bench.lines()
    assert line["verdict"] == "PASS"
    assert line["pages_left_out"] == str(model.asked("judge")).count("for lack of room") > 0


def test_the_reader_keeps_to_the_site_and_names_blockers(bench, model, site):
    with serve_site() as outside:
        site.routes |= {"/out": redirect(outside.url("/led")), "/guarded": CHALLENGE}
        urls = outside.url("/typed"), "file:///etc/hosts", "/out"
        model.agent = follow({"leave": [*(("navigate", url) for url in urls), ("back", "")]})
        bench.load((site.url("/home"), "READ", "leave"), (site.url("/guarded"), "READ", "-"))
        bench(*READER)
    assert "/typed" not in outside.paths
    actions = bench.trace("0.html-to-markdown.1")["actions"]
    assert [action["result"][:7] for action in actions[1:5]] == ["Refused"] * 3 + ["Done"]
    assert {action["page"] for action in actions} == {actions[0]["page"], ""}
    assert bench.outcomes()[1] == ("FAIL", "captcha")


async def test_the_reader_goes_through_the_address_guard(bench, model, site, stub_dns, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    stub_dns["shop.test"] = "127.0.0.1"
    bench.load((site.url("/", "shop.test"), "READ", "Look"))
    options = Options(out=bench.folder, agent="reader", model="m", base_url=model.url)
    await run_tasks(options, Listener(print, print), Drain())
    assert site.paths == []
    assert "private address" in bench.lines()[0]["reasoning"]

    (config := bench.folder / "reader.toml").write_text("allow_private = true")
    await run_tasks(replace(options, config=config), Listener(print, print), Drain())
    assert (site.paths, bench.outcomes()) == (["/"], {0: ("PASS", None)})


def test_where_the_start_url_lands_joins_the_site(bench, model, site):
    with serve_site() as moved, serve_site() as third:
        home = moved.url("/home")
        site.routes |= {
            "/301": (301, {"Location": home}, ""),
            "/stub": f'<meta http-equiv="refresh" content="0; url={home}">We have moved.',
        }
        moved.routes["/on"] = redirect(third.url("/"))
        model.agent = follow({"go": [("navigate", "/about"), ("navigate", "/on")]})
        bench.load(*((site.url(path), "READ", "go") for path in ("/301", "/stub")))
        bench(*READER)
    for task_id in range(2):
        start, inside, onward, _ = bench.trace(f"{task_id}.html-to-markdown.1")["actions"]
        assert (start["url"], inside["result"], onward["result"][:7]) == (home, "Done", "Refused")


def test_a_refusal_or_moderation_ends_only_its_task_at_once(bench, model, site):
    declined = '{"choices": [{"message": {"content": null, "refusal": "I will not shop."}}]}'
    replies = {"refused": (200, JSON, declined), "flagged": (403, JSON, "I will not shop.")}
    model.agent, model.judge = lambda message: replies[message["task"]], lambda _: verdict("FAIL")
    bench.load(*((site.url("/"), "READ", text) for text in replies))
    bench(*READER, "--max-idle", 1)
    assert bench.outcomes() == dict.fromkeys(range(2), ("FAIL", "agent_error"))
    assert len(model.asked("agent")) == 2
    assert all("I will not shop." in line["reasoning"] for line in bench.lines())


def test_a_first_page_that_the_server_cuts_is_noticed(bench, model, site):
    def cut_like_ollama(request):
        sent = count_tokens("".join(message["content"] for message in request["messages"]))
        model.usage = {"prompt_tokens": sent if sent <= 4096 else 2050, "completion_tokens": 5}

    site.routes["/"] = page("Facts", "".join(f"<p>Fact {n} is here.</p>" for n in range(900)))
    model.refuse = cut_like_ollama
    bench.load((site.url("/"), "READ", "Count the facts"))
    bench(*READER)
    assert count_tokens(bench.trace("0.html-to-markdown.1")["actions"][0]["page"]) < 4096


@given(st.text("ab\n"), st.integers(1, 9))
def test_parts_lose_nothing(text, part_chars):
    parts = split_parts(text, part_chars)
    assert "".join(parts) == text
    assert max(map(len, parts)) <= part_chars
