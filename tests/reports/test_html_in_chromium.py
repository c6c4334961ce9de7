import shutil

import pytest

from tests.support.journals import failure, success, write_journal
from tests.support.runs import wait_until
from wtb_async.reports.publish import publish

playwright = pytest.importorskip("playwright.sync_api")

PAINTED_COLOURS = """id => {
    const canvas = document.getElementById(id);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const hex = (pixel) => "#" + [...data.slice(4 * pixel, 4 * pixel + 3)]
        .map((byte) => byte.toString(16).padStart(2, "0")).join("");
    return Chart.getChart(canvas).getSortedVisibleDatasetMetas()
        .filter((meta) => meta.data.length === 1)
        .map(({ data: [{ x, y }] }) => hex(Math.round(y) * canvas.width + Math.round(x)));
}"""


@pytest.fixture(scope="module")
def browser():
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
        page.on("request", lambda request: request.url == address or trouble.append(request.url))
        page.goto(address)
        page.trouble = trouble
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not trouble


def column(page, number):
    return page.locator(f"#sessions td:nth-child({number})").all_inner_texts()


def datasets(page, chart):
    return page.evaluate("id => Chart.getChart(id).data.datasets.map(set => set.data)", chart)


def test_it_draws_each_tool_with_its_intervals(open_report, two_tools):
    page = open_report(two_tools)
    honest = publish(two_tools).tools[0].shared
    ratio, kept = honest.geometric_mean, honest.scores["content_kept"]
    point, across, upright, *_ = datasets(page, "tradeoff")
    assert point == [{"x": ratio.value, "y": kept.value}]
    assert [end["x"] for end in across] == [ratio.low, ratio.high]
    assert [end["y"] for end in upright] == [kept.low, kept.high]
    assert datasets(page, "categories")[0] == [19, 20, 21, 22]
    assert datasets(page, "failures") == [[1]]
    wait_until(lambda: page.evaluate(PAINTED_COLOURS, "tradeoff") == ["#1f6fd0", "#d55e00"])
    page.emulate_media(color_scheme="dark")
    wait_until(lambda: page.evaluate(PAINTED_COLOURS, "tradeoff") == ["#62a8ff", "#ff9a4d"])


def test_it_sorts_by_number_with_failures_last(open_report, two_tools):
    page = open_report(two_tools)
    page.get_by_role("button", name="Ratio").click()
    assert column(page, 6)[:2] == ["4,000.0x", "3,900.0x"]
    page.get_by_role("button", name="Ratio").click()
    assert column(page, 6)[:11] == [f"{ratio}.0x" for ratio in range(1, 12)]
    while page.is_enabled("#next"):
        page.click("#next")
    assert column(page, 6)[-3:] == ["4,000.0x", "-", "-"]


def test_it_searches_and_filters(open_report, two_tools):
    page = open_report(two_tools)
    page.select_option("#status", "little")
    assert (set(column(page, 2)), page.inner_text("#shown")) == ({"gutter"}, "1 to 25 of 40")
    page.select_option("#status", "failure")
    page.select_option("#tool", "honest")
    assert column(page, 1) == ["https://www.site-40.com/\nBaseline: HTTP 404"]
    page.select_option("#status", "")
    page.fill("#search", "PAGE 17")
    assert column(page, 6) == ["18.0x"]
    page.select_option("#category", "General")
    assert page.inner_text("#shown") == "No session matches."


def test_hostile_text_runs_nothing_and_fits_a_phone(open_report, hostile_run):
    page = open_report(hostile_run, viewport={"width": 360, "height": 740})
    assert "</script><script>window.hacked=1</script>" in column(page, 1)[0]
    assert page.inner_text("#shown") == "1 to 12 of 12"
    assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_policy_would_stop_a_script_that_got_in(open_report, two_tools):
    page = open_report(two_tools)
    with page.expect_console_message(lambda said: "Content Security Policy" in said.text):
        page.evaluate(
            "document.body.append(Object.assign("
            "document.createElement('script'), { text: 'window.hacked = 1' }))"
        )
    assert page.evaluate("window.hacked") is None
    page.trouble.clear()


def test_charts_with_nothing_to_show_say_so(open_report, tmp_path):
    page = open_report(write_journal(tmp_path, [failure(0)]))
    assert page.locator("canvas").count() == 1
    assert "No session succeeded." in page.inner_text("main")


def test_50_000_sessions_are_all_there_but_only_a_page_is_laid_out(open_report, tmp_path):
    sessions = (success(index, 1000 + index, 10) for index in range(50_000))
    page = open_report(write_journal(tmp_path, sessions))
    page.get_by_role("button", name="Ratio").click()
    assert (len(column(page, 1)), page.inner_text("#shown")) == (25, "1 to 25 of 50,000")
    page.fill("#search", "site-49999.")
    assert column(page, 4) == ["50,999"]
