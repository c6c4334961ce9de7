import pytest

from tests.support.journals import failure, scored, write_journal
from tests.support.runs import wait_until
from wtb_async.reports.one_run import html_file
from wtb_async.reports.publish import publish

pytestmark = pytest.mark.slow

A4_TEXT_WIDTH_PX = 688
OVERFLOWING = """() => [document.documentElement, ...document.querySelectorAll(".scroll, dialog")]
    .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent)"""
CONTROLS = """() => ["search", "tool", "status"].map((id) => document.getElementById(id).value)"""


def column(page, number):
    return page.locator(f"#listing td:nth-child({number})").all_inner_texts()


def view(page):
    sorted_by = page.locator("th[aria-sort]").all_inner_texts()
    return page.evaluate(CONTROLS), sorted_by, page.inner_text("#shown"), column(page, 1)


def test_it_opens_with_the_answer_and_draws_it_to_scale(open_report, two_tools):
    page = open_report(two_tools)
    assert page.inner_text("#verdict").startswith("Pick honest.")
    honest, gutter = (each.net_ratio.value for each in publish(two_tools).tools)
    bars = page.get_by_role("img", name="Net ratio").locator("rect").all()
    long, short = (bar.bounding_box()["width"] for bar in bars)
    assert long / short == pytest.approx(honest / gutter, rel=0.01)
    points = page.get_by_role("img", name="against fidelity").locator("circle").all()
    high, low = (point.bounding_box() for point in points)
    assert high["x"] < low["x"] and high["y"] < low["y"]
    for link in page.locator("nav a").all():
        link.click()
        assert 0 < page.locator(":target").bounding_box()["y"] < 400


def test_a_view_can_be_shared_and_survives_back(open_report, two_tools):
    page = open_report(two_tools)
    untouched = view(page)
    page.select_option("#tool", "honest")
    page.get_by_role("button", name="Net ratio").click()
    before_search = view(page)
    page.locator("#search").press_sequentially("page")
    page.click("#next")
    shared, address = view(page), page.url
    assert shared[:3] == (["page", "honest", ""], ["Net ratio"], "26 to 40 of 40")
    page.goto("about:blank")
    page.go_back()
    assert view(page) == shared
    for expected in (before_search, untouched):
        page.go_back()
        page.go_back()
        assert view(page) == expected
    page.goto(address)
    assert view(page) == shared
    page.goto(address.partition("?")[0] + "?status=constructor&sort=x&page=-3&site=x&tool=%00")
    assert view(page) == untouched


def test_next_keeps_the_scroll_position_and_the_focus(open_report, two_tools):
    page = open_report(two_tools)
    page.locator("#listing tr").last.scroll_into_view_if_needed()
    page.evaluate("document.getElementById('next').focus({ preventScroll: true })")
    position = page.evaluate("scrollY")
    for _ in range(5):
        page.keyboard.press("Enter")
    assert page.inner_text("#shown") == "76 to 82 of 82"
    assert page.evaluate("[scrollY, document.activeElement.id]") == [position, "next"]


def test_a_site_opens_to_what_each_tool_lost(open_report, two_tools):
    page = open_report(two_tools)
    page.locator("#listing .site").nth(6).click()
    page.reload()
    honest, gutter = page.locator("dialog article").all()
    assert honest.bounding_box()["y"] == gutter.bounding_box()["y"]
    assert "Fidelity\t93%" in honest.inner_text()
    assert gutter.locator("blockquote").all_inner_texts() == ["The tide turns at 3."]
    page.keyboard.press("Escape")
    wait_until(lambda: page.evaluate("location.search") == "")
    page.go_back()
    assert page.is_visible("dialog")


def test_losses_are_bounded_but_the_worst_pages_keep_theirs(open_report, two_tools, monkeypatch):
    monkeypatch.setattr(html_file, "MAX_LOST_BYTES", 0)
    page = open_report(two_tools)
    page.select_option("#tool", "gutter")
    page.click("#next")
    page.locator("#listing .site").nth(-2).click()
    assert "--lost prints them" in page.inner_text("dialog")
    page.click("#close")
    page.locator(".worst .site").last.click()
    assert page.locator("dialog blockquote").all_inner_texts() == ["The tide turns at 4."]


def test_only_a_whole_share_is_100_percent(open_report, tmp_path):
    sessions = [scored(at, 1000, 10, share) for at, share in enumerate((1, 0.995, 0.004, 0))]
    assert column(open_report(write_journal(tmp_path, sessions)), 8) == [
        "100%",
        ">99%",
        "<1%",
        "0%",
    ]


def test_a_phone_shows_every_figure_of_the_leaderboard(open_report, two_tools):
    page = open_report(two_tools, viewport={"width": 360, "height": 740})
    assert all(cell.is_visible() for cell in page.locator("#ranking td").all())
    assert page.evaluate(OVERFLOWING) == []


def test_printed_from_dark_mode_it_is_dark_on_white_and_fits_a4(open_report, hostile_run):
    page = open_report(hostile_run, viewport={"width": A4_TEXT_WIDTH_PX, "height": 1000})
    inks = """() => [getComputedStyle(document.body).color,
        getComputedStyle(document.querySelector(".chart text")).fill]"""
    light = page.evaluate(inks)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(inks) != light
    page.emulate_media(media="print")
    assert (page.evaluate(inks), page.evaluate(OVERFLOWING)) == (light, [])


def test_it_sorts_by_number_with_failures_last(open_report, two_tools):
    page = open_report(two_tools)
    page.get_by_role("button", name="Ratio", exact=True).click()
    assert column(page, 6)[:2] == ["4,000.0x", "3,900.0x"]
    page.get_by_role("button", name="Ratio", exact=True).click()
    assert column(page, 6)[:11] == [f"{ratio}.0x" for ratio in range(1, 12)]
    while page.get_attribute("#next", "aria-disabled") == "false":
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
    page.locator("#listing .site").first.click()
    assert page.inner_text("dialog blockquote") == "</script><script>window.hacked=1</script>"
    assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]
    assert page.evaluate(OVERFLOWING) == []


def test_the_policy_would_stop_a_script_that_got_in(open_report, two_tools):
    page = open_report(two_tools)
    with page.expect_console_message(lambda said: "Content Security Policy" in said.text):
        page.evaluate(
            "document.body.append(Object.assign("
            "document.createElement('script'), { text: 'window.hacked = 1' }))"
        )
    assert page.evaluate("window.hacked") is None
    page.trouble.clear()


def test_a_run_with_no_success_says_whose_fault_it_was(open_report, tmp_path):
    page = open_report(write_journal(tmp_path, [failure(0)]))
    assert page.locator("#failures :is(h3, td)").all_inner_texts() == [
        "No tool's fault",
        "HTTP 404",
        "1 site",
    ]
    assert "No session succeeded" in page.inner_text("main")


def test_many_sessions_are_all_there_but_only_a_page_is_laid_out(open_report, tmp_path):
    sessions = (scored(index, 1000 + index, 10, 0.9) for index in range(5_000))
    page = open_report(write_journal(tmp_path, sessions))
    page.get_by_role("button", name="Ratio", exact=True).click()
    assert (len(column(page, 1)), page.inner_text("#shown")) == (25, "1 to 25 of 5,000")
    page.fill("#search", "site-4999.")
    assert column(page, 4) == ["5,999"]
