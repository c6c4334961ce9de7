"""A secret that a tool echoes reaches no file, and the rest of its error does."""

import json
import re
import shlex
import sys
from urllib.parse import quote

import pytest

from tests.drivers.support import load, measure
from tests.support.vendors import serve_api
from wtb_async.runtime import secrets
from wtb_async.runtime.programs import run_program
from wtb_async.runtime.secrets import redact

SECRET = "hush/a+b-cdef"


@pytest.fixture(autouse=True)
def nothing_declared(monkeypatch):
    monkeypatch.setattr(secrets, "_declared", set())


def api(**keys):
    return {"url": "http://127.0.0.1/?page={url}"} | keys


@pytest.mark.parametrize(
    "table",
    [
        api(headers={"X-Signature": SECRET}),
        api(headers={"Authorization": f"Bearer {SECRET}"}),
        api(headers={"Cookie": f"a=1; visitor={SECRET}; lang=en"}),
        api(url=f"http://127.0.0.1/?api_key={quote(SECRET, safe='')}&page={{url}}"),
        api(json={"login": {"password": SECRET}}),
        {"command": "cat", "env": {"GH_PAT": SECRET}},
        {"command": "cat", "env": {"API_KEY_2": SECRET}},
        {"command": f"cat --token={SECRET}"},
        {"command": ["cat", "--api-key", SECRET]},
        {"command": f"cat -H 'X-Api-Key: {SECRET}'"},
        {"command": f"cat -H 'Cookie: lang=en; visitor={SECRET}'"},
        {"command": f"cat -u me:{SECRET}"},
        {"command": ["sh", "-c", f"reader --token {SECRET} | head"]},
        {"driver": "jina", "headers": {"X-Signature": SECRET}},
    ],
)
async def test_a_literal_secret_is_masked_however_it_is_echoed(table):
    ready = await load("mine", table)
    for echo in (SECRET, quote(SECRET, safe=""), SECRET.replace("/", "\\/")):
        assert redact(f"bad {echo}, lang=en") == "bad [redacted], lang=en"
    assert SECRET not in str(ready.tool)
    assert (await load("mine", table)).tool == ready.tool  # masking leaves the fingerprint alone


async def test_a_value_that_looks_like_a_key_needs_no_telling_name():
    await load(
        "mine", {"command": "cat sk-9f8e7d6c5b4a39281706", "env": {"ACME": "a1b2-c3d4-e5f6"}}
    )
    assert redact("sk-9f8e7d6c5b4a39281706 a1b2-c3d4-e5f6") == "[redacted] [redacted]"


async def test_ordinary_settings_are_left_alone():
    text = (
        "cat --tokenizer cl100k_base --max-tokens 1000000 --author Anonymous --keywords headline "
        "--model gpt-4o-mini-2024-07-18 --no-auth --markdown --format=commonmark /tmp/reader.py"
    )
    await load("mine", {"command": text, "env": {"TELEMETRY": "disabled"}})
    assert redact(f"{text} disabled") == f"{text} disabled"


async def test_a_listed_urls_secret_is_masked_in_its_failure(site, tmp_path):
    url = site.url(f"/a?lang=english-uk&access_token={quote(SECRET, safe='')}")
    command = shlex.join(["sh", "-c", f'echo "no $WTB_URL, as {SECRET} is old" >&2; exit 1'])
    (session,) = (await measure([url], tmp_path, "mine", {"command": command})).values()
    detail = session["failure"]["detail"]
    assert re.search(r"lang=english-uk&access_token=REDACTED-\w+, as \[redacted\] is old$", detail)
    assert redact(SECRET) == SECRET  # a long list must not slow down every later failure


async def test_a_listed_urls_secret_is_masked_in_the_reason_for_a_stop(site, tmp_path):
    with serve_api(lambda call: (401, {}, f"Not for {call.json['url']}")) as fake:
        table = {"base_url": fake.url("")}
        await measure([site.url("/a?sig=hush-1234")], tmp_path, "firecrawl", table)
    stopped = json.loads((tmp_path / "run.json").read_text())["sittings"][0]["stopped"]
    assert "/a?sig=[redacted]" in stopped["firecrawl"]


@pytest.mark.parametrize("after", [4090, 2**15 - 6, 2**18])
async def test_a_key_that_straddles_a_cut_of_stderr_is_masked(after, monkeypatch):
    monkeypatch.setenv("ACME_KEY", key := "QZ" * 20)
    code = f"import sys; sys.stderr.write('.' * 2**17 + {key!r} * 3 + '.' * {after})"
    done = await run_program([sys.executable, "-c", code], max_bytes=10)
    assert "Z" not in done.stderr_tail
    assert len(done.stderr_tail) == 4096


def test_a_query_full_of_secret_names_costs_a_bounded_effort():
    secrets.declare_literals({"url": "key=" * 1000})
    assert 0 < len(secrets._declared) < 500
