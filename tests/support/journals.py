"""Writing a run's folder from given sessions, with no sweep."""

from datetime import UTC, datetime
from pathlib import Path

from wtb_async.page.measures import MEASURES
from wtb_async.records.failure import Code, Side
from wtb_async.records.run import Identity, Run, Tool
from wtb_async.records.session import Category, Failure, Session, Site
from wtb_async.records.settings import Settings
from wtb_async.store.files import PLAN_FILE, SESSIONS_FILE
from wtb_async.store.journal import Journal, encode_session
from wtb_async.store.manifest import digest_plan, write_manifest

TOOL = "reader"
_CATEGORIES = list(Category)


def make_tool(key=TOOL, **fields):
    identity = Identity(key, "1.2.3", f"https://github.com/example/{key}", "MIT")
    return Tool(**{"key": key, "identity": identity} | fields)


def _session(index, fields):
    """By default each site has a domain of its own, and the categories take turns."""
    defaults = {
        "url": f"https://www.site-{index}.com/",
        "category": _CATEGORIES[index % len(_CATEGORIES)],
        "tool": TOOL,
        "started_at": datetime.now(UTC),
    }
    scores = {each.name: fields.pop(each.name, None) for each in MEASURES}
    return Session(index=index, scores=scores, **defaults | fields)


def success(index, html_tokens=10_000, tool_tokens=1_000, **fields):
    """Keywords are further fields of the Session."""
    counts = {"html_tokens": html_tokens, "tool_tokens": tool_tokens}
    how = {"http_status": 200, "fetched_with": "aiohttp", "counter": "tiktoken"}
    return _session(index, {"status": "success"} | counts | how | fields)


def scored(index, html_tokens, tool_tokens, fidelity, **fields):
    """A success with today's measures."""
    scores = {"fidelity": fidelity, "content_kept": fidelity, "measures_version": 2}
    return success(index, html_tokens, tool_tokens, **scores | fields)


def failure(
    index, reason="HTTP 404", *, side=Side.BASELINE, code=Code.HTTP_STATUS, detail="", **fields
):
    return _session(index, {"failure": Failure(side, code, reason, detail)} | fields)


def write_journal(folder, sessions, *, sites=None, tools=None, settings=None, **run_fields):
    """Write the folder and open it.

    The plan and the tools are those of the sessions unless given: more `sites` make an unfinished
    run. `settings` is a dict, and further keywords are fields of the Run.
    """
    folder, sessions = Path(folder), list(sessions)
    folder.mkdir(parents=True, exist_ok=True)
    if sites is None:
        by_index = {each.index: Site(each.url, each.category) for each in sessions}
        sites = [by_index[index] for index in range(len(by_index))]
    if tools is None:
        tools = [make_tool(key) for key in dict.fromkeys(each.tool for each in sessions)]
    with (folder / PLAN_FILE).open("wb") as stream:
        site_count, sites_sha256 = digest_plan(sites, stream)
    defaults = {
        "created_at": datetime.now(UTC),
        "settings": Settings(**{"tool": tuple(tool.key for tool in tools)} | (settings or {})),
        "platform": "Linux x86_64",
        "versions": {"wtb-async": "1.0.0", "aiohttp": "3.14.0", "tiktoken": "0.14.0"},
    }
    run = Run(
        tools=tools, site_count=site_count, sites_sha256=sites_sha256, **defaults | run_fields
    )
    write_manifest(folder, run)
    (folder / SESSIONS_FILE).write_bytes(b"".join(map(encode_session, sessions)))
    return Journal(folder)
