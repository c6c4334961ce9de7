"""What the judge is sent, and what is kept of its answer."""

import base64
import json

import pytest

from tests.webbench.support import JSON, KEY, python_agent, verdict
from wtb_async.webbench.models import EndpointError

TASK = "http://127.0.0.1:1/", "READ", "Look"


def parts_of(schema):
    if isinstance(schema, dict | list):
        yield from [schema] if isinstance(schema, dict) else []
        for member in schema.values() if isinstance(schema, dict) else schema:
            yield from parts_of(member)


def as_anthropic(request):
    for part in parts_of(request["response_format"]):
        mixed = ("enum" in part and isinstance(part["type"], list)) or {"anyOf", "type"} <= set(
            part
        )
        if mixed or "maxItems" in part or part.get("minItems", 0) > 1:
            return 400, JSON, '{"error": {"message": "output_config.format.schema: Invalid"}}'
    return None


def pictures(request):
    content = request["messages"][-1]["content"]
    urls = [] if isinstance(content, str) else [part["image_url"]["url"] for part in content[1:]]
    return [base64.b64decode(url.partition(",")[2]) for url in urls]


async def test_the_schema_suits_anthropic_and_the_evidence_is_kept(bench, model, run_here):
    bench.load(TASK)
    requirements = [{"requirement": "Find it", "evidence": f"Step 2 shows {KEY}", "met": True}]
    model.refuse = as_anthropic
    model.judge = lambda _: verdict("PASS") | {"requirements": requirements}
    await run_here(agent=python_agent())
    kept = [{"requirement": "Find it", "evidence": "Step 2 shows [redacted]", "met": True}]
    assert bench.lines()[0]["requirements"] == kept


@pytest.mark.parametrize("refused", ["requirements", "image_url"])
async def test_a_judge_that_cannot_serve_shows_before_any_task(bench, model, run_here, refused):
    bench.load(TASK)
    model.refuse = lambda request: refused in json.dumps(request) and (400, JSON, "Not that")
    with pytest.raises(EndpointError, match="Not that"):
        await run_here(agent=python_agent(), judge_screenshots=True)
    assert not bench.attempt("0.1").exists()


@pytest.mark.slow
async def test_the_judge_sees_the_last_screenshots_only_when_asked(bench, model, run_here):
    bench.load(TASK, TASK, TASK)
    await run_here(agent=python_agent("trace['actions'] = [{'action': 'click'}] * 5"))
    trace = bench.trace("0.1")
    for action in trace["actions"]:
        action["screenshot"] = f"step-{action['step']}.jpg"
        (bench.attempt("0.1") / action["screenshot"]).write_text(f"picture {action['step']}")
    (bench.attempt("0.1") / "trace.json").write_text(json.dumps(trace))
    (bench.attempt("1.1") / "screenshot.png").write_text("as 1.0.0 saved it")

    model.calls.clear()
    bench("judge", "--model", "critic")
    assert [pictures(request) for *_, request in model.calls] == [[], [], []]
    model.calls.clear()
    done = bench(
        "judge", "--model", "critic", "--judge-screenshots", "--resume", "--concurrency", 1
    )
    assert [pictures(request) for *_, request in model.calls] == [
        [b"picture 3", b"picture 4", b"picture 5"],
        [b"as 1.0.0 saved it"],
        [],
    ]
    assert "In 1 task, there was no screenshot" in done.stdout
