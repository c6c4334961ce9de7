"""`web-bench-report.html` in real Chromium, opened from its folder."""

import base64
import re
from pathlib import Path

import msgspec
import pytest

from tests.webbench.support import imported_verdicts, line, write_results
from wtb_async.errors import InputError
from wtb_async.webbench.folder import Traces, write_trace
from wtb_async.webbench.judging.labels import import_labels
from wtb_async.webbench.records import Action, Download, Requirement, Task, Trace
from wtb_async.webbench.report import viewer
from wtb_async.webbench.report.publish import publish

pytestmark = pytest.mark.slow

playwright = pytest.importorskip("playwright.sync_api")
playwright.expect.set_options(timeout=60_000)  # for a busy machine

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
ATTACK = (
    "\"'></pre></dd></script></title><!--<img src=x onerror=window.ran=1>"
    "<script>window.ran=1</script><a href=javascript:window.ran=1>" + "w" * 80
)


@pytest.fixture(scope="module")
def browser(chromium):
    with playwright.sync_playwright() as driver:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        yield driver.chromium.launch(executable_path=chromium, args=offline)


@pytest.fixture
def open_report(browser, tmp_path):
    """Fails the test on any error in the page, and on any request outside the folder."""
    pages, trouble = [], []

    def open_page(lines, **options):
        publish(write_results(tmp_path, lines), print)
        pages.append(context := browser.new_context(**options))
        context.on("weberror", lambda it: trouble.append(it.error))
        page = context.new_page()
        page.on("console", lambda said: said.type == "error" and trouble.append(said.text))
        inside = tmp_path.as_uri()
        page.on("request", lambda sent: sent.url.startswith(inside) or trouble.append(sent.url))
        page.goto((tmp_path / "web-bench-report.html").as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not trouble


def traced(folder, result, actions=(), **fields):
    attempt = Traces(folder).begin(result.key)
    task = Task(result.id, result.url, "READ", result.task)
    write_trace(attempt, Trace(task_id=task.id, task=task, agent="a", actions=actions, **fields))
    (attempt / "step-01.png").write_bytes(PIXEL)
    return msgspec.structs.replace(result, trace=attempt.name)


def kettle(folder, task_id=0):
    asked = [
        Requirement(requirement="Give the price", evidence="Step 1 shows £24.50", met=True),
        Requirement(requirement="Give the size", met=False),
    ]
    click = Action(1, "click", "e7", "Done", page="Kettle\n  £24.50", screenshot="step-01.png")
    click.element = 'link "Kettle"'
    result = line(task_id, "PARTIAL", reasoning="Half of it.", requirements=asked)
    return traced(folder, result, [click], extracted_data={"price": "24.50"})


def listed(page):
    return page.locator(".task:visible .about b").all_inner_texts()


def expect_steps(page):
    page.get_by_text("What the model saw").click()
    assert page.locator("pre").inner_text() == "Kettle\n  £24.50"
    page.locator("img").scroll_into_view_if_needed()
    playwright.expect(page.locator("img")).to_have_js_property("naturalWidth", 1)


def label(page, number, name):
    task = page.locator(".task").nth(number)
    if task.get_attribute("open") is None:
        task.locator("> summary").click()
    task.get_by_role("button", name=name).click()


def exported(page):
    with page.expect_download() as download:
        page.click("#export")
    return Path(download.value.path())


def test_a_task_opens_onto_its_steps_and_the_judges_evidence(open_report, tmp_path):
    page = open_report([kettle(tmp_path)])
    assert "0.0%, 0 of 1" in page.inner_text("#overall")
    page.click(".task > summary")
    shown = " ".join(page.inner_text(".task").split())
    for expected in (
        "Verdict by critic: PARTIAL Half of it.",
        "Met Give the price Step 1 shows £24.50 Not met Give the size",
        '"price": "24.50"',
        '1. click e7 Element link "Kettle" Result Done',
    ):
        assert expected in shown
    expect_steps(page)
    page.check("#blind")
    assert "Half of it" not in page.inner_text(".task")
    assert "PARTIAL" not in page.inner_text(".task > summary")


def test_traces_past_the_limit_get_pages_of_their_own(open_report, tmp_path, monkeypatch):
    monkeypatch.setattr(viewer, "MAX_INLINE_CHARS", 0)
    page = open_report([*(line(n, "PASS") for n in range(30)), kettle(tmp_path, "A Shop--1")])
    page.click("#next")
    page.locator(".task > summary").last.click()
    page.get_by_role("link", name="Open the answer").click()
    expect_steps(page)
    page.get_by_role("button", name="FAIL").click()
    page.check("#blind")
    assert "Half of it" not in page.inner_text("main")
    page.get_by_role("link", name="Back to the report").click()
    playwright.expect(page.locator(".task[open] .yours")).to_have_text("Label: FAIL")
    assert (page.inner_text("#shown"), page.is_checked("#blind")) == ("26 to 31 of 31", True)

    monkeypatch.undo()
    publish(tmp_path, print)
    assert not list((tmp_path / "web-bench-report-files").iterdir())


def test_the_list_is_paged_and_filtered(open_report):
    odd = line(30, "FAIL", error="captcha"), line(31, "FAIL", category="DELETE")
    page = open_report([*odd, *(line(n, "PASS") for n in range(30))])
    assert listed(page) == [str(n) for n in range(25)]
    page.click("#next")
    assert page.inner_text("#shown") == "26 to 32 of 32"
    page.select_option("#outcome", "infrastructure")
    assert listed(page) == ["30"]
    page.select_option("#outcome", "FAIL")
    page.select_option("#category", "DELETE")
    assert listed(page) == ["31"]
    page.fill("#search", "SHELF 30")
    assert page.inner_text("#shown") == "No task matches"


def test_labels_survive_a_reload_and_come_back_through_the_csv(open_report, tmp_path):
    ids = 7, '=1+1, "two"', "Café--2"
    page = open_report([traced(tmp_path, line(each, "PASS")) for each in ids])
    for number, name in enumerate(("PASS", "FAIL", "PARTIAL")):
        label(page, number, name)
    page.reload()
    path = exported(page)
    rows = ["id,verdict", "7,PASS", '"\'=1+1, ""two""",FAIL', "Café--2,PARTIAL"]
    assert [row.rsplit(",", 3)[0] for row in path.read_text("utf-8").splitlines()] == rows
    import_labels(path, tmp_path, print)
    publish(tmp_path, print)
    page.reload()
    assert "33.3%" in page.inner_text("#agreement")
    page.select_option("#outcome", "disputed")
    assert listed(page) == list(ids[1:])


def test_the_address_holds_the_filters_the_page_and_the_open_task(open_report):
    def state():
        return page.input_value("#outcome"), page.input_value("#search"), page.inner_text("#shown")

    page = open_report([line(n, "PASS" if n < 30 else "FAIL") for n in range(40)])
    page.select_option("#outcome", "PASS")
    page.locator("#search").press_sequentially("shelf")
    page.click("#next")
    page.click(".task:visible > summary")
    page.reload()
    assert state() == ("PASS", "shelf", "26 to 30 of 30")
    shared = page.context.new_page()
    shared.goto(page.url)
    assert shared.inner_text(".task[open] .about b") == "25"
    page.emulate_media(media="print")
    assert "Only PASS" in page.inner_text("#tasks").replace("“shelf”, ", "")
    page.emulate_media(media="screen")
    for earlier in ("PASS", "shelf", "1 to 25 of 30"), ("PASS", "", "1 to 25 of 30"):
        page.go_back()
        assert state() == earlier
    page.go_back()
    assert state() == ("", "", "1 to 25 of 40")


def test_hidden_verdicts_stay_hidden_and_nothing_gives_them_away(open_report):
    page = open_report([line(0, "PASS"), line(1, "FAIL", error="captcha")])
    page.select_option("#outcome", "FAIL")
    page.select_option("#outcome", "PASS")
    page.check("#blind")
    for move in (page.reload, page.go_back, page.go_back, page.reload):
        move()
        assert page.is_checked("#blind")
        assert listed(page) == ["0", "1"]
        shown = page.inner_text("body").replace(page.inner_text("#method"), "")
        assert not re.search("PASS|FAIL|captcha|%|differs", shown)
    for word in ("captcha", "fail", "pass"):
        page.fill("#search", word)
        assert listed(page) == []
    page.uncheck("#blind")
    page.reload()
    assert (listed(page), page.is_visible("#overall")) == (["0"], True)


def test_no_label_is_lost_or_reverted(open_report, tmp_path):
    def take(path):
        import_labels(path, tmp_path, print)
        publish(tmp_path, print)
        page.reload()
        return page.locator(".yours").all_inner_texts()

    page = open_report([line(n, "PASS") for n in range(3)])
    second = page.context.new_page()
    second.goto(page.url)
    label(page, 0, "PASS")
    label(second, 1, "PARTIAL")
    playwright.expect(page.locator("#export")).to_have_text("Export 2 labels")
    first_export = exported(page)
    label(page, 0, "FAIL")  # a correction after the export
    assert take(first_export) == ["Label: FAIL", "Label: PARTIAL", ""]
    label(page, 1, "PARTIAL")  # a withdrawal
    assert take(exported(page)) == take(first_export) == ["Label: FAIL", "", ""]
    assert imported_verdicts(tmp_path) == {"0.1": "FAIL", "1.1": None}
    label(page, 2, "PASS")
    (by_hand := tmp_path / "later.csv").write_text("id,verdict\n2,FAIL\n")
    assert take(by_hand)[2] == "Label: FAIL"
    assert page.inner_text("#waiting") == ""


def test_a_label_stays_on_its_trace_when_the_folder_moves_and_the_task_runs_again(
    open_report, tmp_path, tmp_path_factory
):
    page = open_report(lines := [line(7, "PASS")])
    label(page, 0, "FAIL")
    other_run = open_report([line(7, "PASS", duration_ms=2)]).url
    page.goto(other_run)
    assert page.inner_text("#export") == "Export 0 labels"

    moved = write_results(tmp_path_factory.mktemp("moved"), [*lines, line(7, "PASS", trace="7.2")])
    publish(moved, print)
    page = page.context.new_page()
    page.goto((moved / "web-bench-report.html").as_uri())
    assert page.inner_text(".yours") == ""
    import_labels(path := exported(page), moved, print)
    assert imported_verdicts(moved) == {"7.1": "FAIL"}
    with pytest.raises(InputError, match="another run"):
        import_labels(path, tmp_path, print)


def test_a_label_that_1_1_0_left_in_the_browser_is_kept(open_report, tmp_path):
    page = open_report([kettle(tmp_path)])
    page.evaluate("localStorage[`webbench ${location.pathname} 0.1 3262323621 None`] = 'FAIL'")
    page.reload()
    assert page.inner_text(".yours") == "Label: FAIL"


def test_errors_and_failed_steps_are_named_as_such(open_report, tmp_path):
    steps = [Action(1, "click", "e1", "Failed: it is disabled", page="Shop"), Action(2, "answer")]
    page = open_report([traced(tmp_path, line(0, "FAIL", error="judge_error"), steps)])
    page.click(".task > summary")
    assert "No verdict from critic" in page.inner_text(".task")
    assert page.locator(".steps .failed h4").all_inner_texts() == ["1. click e1 Failed"]
    assert "What the model saw after this step" in page.inner_text(".steps")


def test_a_repeats_label_names_its_trace(open_report, tmp_path):
    page = open_report([line(7, "PASS", run, repeats=2) for run in (1, 2)])
    label(page, 1, "FAIL")
    import_labels(exported(page), tmp_path, print)
    assert imported_verdicts(tmp_path) == {"7.2": "FAIL"}


@pytest.mark.parametrize("room_chars", [10**6, 0])
def test_hostile_text_stays_text_even_without_the_policy(
    open_report, tmp_path, monkeypatch, room_chars
):
    monkeypatch.setattr(viewer, "MAX_INLINE_CHARS", room_chars)
    names = "url", "category", "task", "reasoning", "error", "agent", "model", "judge_model"
    asked = [Requirement(requirement=ATTACK, evidence=ATTACK, met=False)]
    result = line(ATTACK, "FAIL", requirements=asked, **dict.fromkeys(names, ATTACK))
    result = traced(
        tmp_path,
        result,
        [Action(1, *[ATTACK] * 10)],
        downloads=[Download(ATTACK, 1, ATTACK, ATTACK)],
        blockers=[ATTACK],
        **dict.fromkeys(("final_url", "extracted_data", "detail", "recognised"), ATTACK),
    )
    lines = [result, line(1, "PASS", tool=ATTACK, trace=ATTACK)]
    page = open_report(lines, bypass_csp=True, viewport={"width": 360, "height": 700})
    for path in tmp_path.rglob("*.html"):
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert ATTACK in page.inner_text("main")
        assert page.evaluate("window.ran") is None
        assert page.locator("img, main script, a[href^=javascript], [onerror]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_damaged_trace_costs_only_its_own_entry(tmp_path):
    lines = [kettle(tmp_path, 0), kettle(tmp_path, 1)]
    (tmp_path / "web-bench-traces/0.1/trace.json").write_text("{")
    publish(write_results(tmp_path, lines), print)
    page = (tmp_path / "web-bench-report.html").read_text("utf-8")
    assert (page.count("is damaged"), page.count("What the model saw")) == (1, 1)
