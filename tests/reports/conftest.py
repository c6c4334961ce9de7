import shutil

import pytest

from tests.support.journals import failure, make_tool, scored, write_journal
from wtb_async.records.failure import Side
from wtb_async.records.run import Identity, Sitting
from wtb_async.records.session import Loss
from wtb_async.reports.publish import publish

_ATTACKS = (
    "</script><script>window.hacked=1</script>",
    '<img src=x onerror="window.hacked=1"><!--<script>',
    "=cmd|' /C calc'!A0;=1+1",
    "\x1b]0;title\x07\x1b[2J\x9b31m\r\n# [click](javascript:alert(1)) | **bold** @team $rows",
    "__proto__",
    "日本語 café \u202egnp.exe",
)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        yield driver.chromium.launch(executable_path=program, args=offline)


@pytest.fixture
def open_report(browser):
    """Fails the test on any error in the page, and on any request but that for the page."""
    pages, trouble = [], []

    def open_page(journal, **options):
        publish(journal)
        address = (journal.folder / "report.html").as_uri()
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", trouble.append)
        page.on("console", lambda said: said.type == "error" and trouble.append(said.text))
        page.on(
            "request",
            lambda request: request.url.startswith(address) or trouble.append(request.url),
        )
        page.goto(address)
        page.trouble = trouble
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not trouble


@pytest.fixture
def hostile_run(tmp_path):
    """A run with an attack in every text that a page, a tool or a user supplies."""
    sessions = []
    for attack in _ATTACKS:
        index, url = len(sessions), f"https://a.test/{attack}"
        texts = {"url": url, "final_url": attack, "title": attack, "lost": (Loss(attack, attack),)}
        sessions.append(scored(index, 10_000, 1000, 0.9, **texts))
        sessions.append(
            failure(index + 1, attack, side=Side.TOOL, detail=attack, measures_version=2)
        )
    every = " ".join(_ATTACKS)
    tool = make_tool(identity=Identity(every, every), deviations=_ATTACKS)
    stopped = Sitting(started_at=sessions[0].started_at, stopped={tool.key: every})
    folder = tmp_path / "hostile"
    return write_journal(folder, sessions, tools=[tool], sittings=[stopped], counter_fault=every)


@pytest.fixture
def two_tools(tmp_path):
    """An honest tool with ratios from 1x to 40x, and one that keeps next to nothing."""
    sessions = [failure(40, tool="honest"), failure(40, tool="gutter")]
    for index in range(40):
        html_tokens, title = 1000 * (index + 1), f"Page {index}"
        kept, lost = 0.9 + index % 5 / 100, (Loss("passage", f"The tide turns at {index}."),)
        sessions.append(scored(index, html_tokens, 1000, kept, tool="honest", title=title))
        sessions.append(scored(index, html_tokens, 10, 0.04, tool="gutter", lost=lost))
    return write_journal(tmp_path / "two", sessions)
