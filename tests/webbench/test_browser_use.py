"""The adapter for browser-use in configs/. Opt in as its docstring describes."""

import json
import os
import re
import shlex
from functools import partial
from pathlib import Path

import pytest

from tests.webbench.shop import Shop, page
from tests.webbench.support import JSON

ADAPTER = Path(__file__).parents[2] / "configs/browser_use_agent.py"
DONE = {"done": {"text": "Made it.", "success": True}}


@pytest.fixture
def run(bench, site):
    if not (python := os.environ.get("WTB_BROWSER_USE_PYTHON")):
        pytest.skip("WTB_BROWSER_USE_PYTHON is not set")
    (bench.folder / "adapter.py").write_bytes(ADAPTER.read_bytes())
    bench.env["BROWSER_USE_CONFIG_DIR"] = str(bench.folder / "config")
    bench.load((site.url("/lists"), "CREATE", "Make a list named Gifts."))
    agent = "--agent", f"cmd:{shlex.quote(python)} adapter.py", "--model", "actor"
    return partial(bench, "run", *agent, "--judge-model", "critic", "--max-steps", 4)


def test_a_refused_key_stops_the_run(run, bench, model):
    refusal = 401, JSON, '{"error": {"message": "No such key"}}'
    model.refuse = lambda request: request["model"] == "actor" and refusal
    assert "No such key" in run("--max-idle", 1, status=1).stderr
    assert bench.lines() == []


def play(model, choose):
    """`choose` gives browser-use's actions for the text that it shows the model."""

    def act(request):
        if request["model"] != "actor":
            return None
        actions = choose(str(request["messages"][-1]))
        reply = {"evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": actions}
        message = {"role": "assistant", "content": json.dumps(reply)}
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        return 200, JSON, json.dumps({"choices": choices, "usage": usage})

    model.refuse = act


def test_the_adapter_works_a_site(run, bench, model, site):
    def choose(shown):
        if "List: Gifts" in shown:
            return [DONE]
        field = int(re.findall(r"\[([0-9]+)\]<input", shown)[-1])
        return [{"input": {"index": field, "text": "Gifts"}}, {"send_keys": {"keys": "Enter"}}]

    shop = Shop(site)
    play(model, choose)
    run()

    trace = bench.trace("0.1")
    assert (shop.lists, trace["extracted_data"]) == (["Gifts"], "Made it."), trace
    assert "List: Gifts" in trace["actions"][-1]["page"]
    assert bench.lines()[0]["agent_tokens"] == {"input": 200, "output": 20}


def test_a_confirmation_is_dismissed_until_the_model_agrees(run, model, site):
    def choose(shown):
        if "accepted] Sure?" in shown:
            return [DONE]
        click = {"click": {"index": int(re.findall(r"\[([0-9]+)\]<button", shown)[-1])}}
        return [{"agree": {"message": "Sure?"}}, click] if "dismissed] Sure?" in shown else [click]

    site.routes["/lists"] = page("Lists", "<button onclick=\"fetch(confirm('Sure?'))\">Go</button>")
    play(model, choose)
    run()
    assert [path for path in site.paths if path in ("/true", "/false")] == ["/false", "/true"]
