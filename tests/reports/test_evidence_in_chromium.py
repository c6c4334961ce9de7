import json
import shutil
import subprocess
import sys

import pytest

from wtb_async.reports.one_run import html_file
from wtb_async.store.journal import Journal

pytestmark = pytest.mark.slow

ATTACK = "</template><script>window.hacked=1</script>"
PROSE = "The table is cut from oak that has dried for {} summers in our own yard by the river."


def command(*arguments):
    line = [sys.executable, "-m", "wtb_async", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """`whole` keeps all but gives one empty output; `gutter` keeps one sentence, and a menu."""
    root = tmp_path_factory.mktemp("evidence")
    offer = json.dumps({"@type": "Offer", "price": 48.99})
    for number in range(14):
        texts = [PROSE.format(number * 10 + at) for at in range(8)]
        html = (
            f'<!doctype html><html><script type="application/ld+json">{offer}</script>'
            '<nav><a href="/a">Chairs and stools</a></nav><main><p>$48.99</p>'
            f"<p>{'<p>'.join(texts)}<p>{texts[0]} {ATTACK.replace('<', '&lt;')}</main>"
        )
        whole = "\n\n".join(["$48.99", *texts, f"{texts[0]} {ATTACK}"]) * (number != 3)
        gutted = f"{texts[0]}\n\n[Chairs and stools](/a)"
        for folder, text in (("pages", html), ("whole", whole), ("gutter", gutted)):
            name = f"{number}.html" if folder == "pages" else f"{number}.md"
            path = root / folder / ("shop" if number < 9 else "docs") / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    tools = [f"--tool={name}=files:{root / name}" for name in ("whole", "gutter")]
    done = command("run", "--replay", root / "pages", *tools, "--archive", "--out", root / "out")
    assert done.returncode == 0, done.stderr
    return Journal(root / "out")


def printed(page, path):
    """The text of each sheet."""
    program = shutil.which("pdftotext") or pytest.skip("pdftotext is not installed")
    page.pdf(path=path, format="A4")
    return subprocess.check_output([program, "-layout", path, "-"], text=True).split("\f")


def test_the_purpose_and_the_group_live_in_the_address(open_report, run):
    def first():
        return page.inner_text("#ranking td"), page.inner_text("#shown")

    page = open_report(run)
    assert "Guts pages" in page.inner_text("#ranking tr:has-text('gutter')")
    page.select_option("#for", "act")
    page.select_option("#group", "docs")
    page.reload()
    assert page.url.endswith("?for=act&group=docs")
    assert first() == ("gutter", "1 to 10 of 10")
    assert "Actions kept" in page.inner_text("#listing thead")
    page.go_back()
    page.go_back()
    assert (first(), page.input_value("#for")) == (("whole", "1 to 25 of 28"), "read")


def test_a_fault_leads_to_the_marked_page_which_prints_alone(open_report, run, tmp_path):
    page = open_report(run, viewport={"width": 360, "height": 640})
    page.locator("#fix section:has-text('gutter') tr:has-text('Facts lost') .site").first.click()
    page.reload()
    lost = " ".join(page.locator(".pane [class^=lost]").all_inner_texts())
    assert "$48.99" in lost and ATTACK in lost and page.evaluate("window.hacked") is None
    assert "Chairs and stools" in page.inner_text(".pane [class^=clutter]")
    page.locator("dialog article").last.scroll_into_view_if_needed()
    assert 0 < page.locator("#close").bounding_box()["y"] < 100
    text = "".join(printed(page, tmp_path / "page.pdf"))
    assert (text.count("The output of gutter"), "Ranking" in text) == (1, False)


def test_a_cause_leads_to_its_sites_and_print_names_the_filter(open_report, run, tmp_path):
    page = open_report(run)
    page.click("#failures tr:has-text('whole: Empty output') a")
    assert page.inner_text("#shown") == "1 to 1 of 1"
    page.click("#listing .site")
    assert "The output is empty." in page.inner_text("#site-marked")
    page.go_back()
    page.go_back()
    page.select_option("#status", "success")
    page.evaluate("for (const row of document.querySelectorAll('#listing td')) row.height = 60")
    sheets = printed(page, tmp_path / "table.pdf")
    assert "Filtered by Outcome: Successes" in "".join(sheets)
    with_rows = [each for each in sheets if ".html" in each and "General" in each]
    assert len(with_rows) > 1 and all("Category" in each for each in with_rows)


def test_the_marked_text_is_bounded_and_show_has_the_rest(open_report, run, monkeypatch, tmp_path):
    monkeypatch.setattr(html_file, "MAX_MARKED_CHARS", 0)
    page = open_report(run)
    page.locator("#listing .site").last.click()
    assert "--marked" in page.inner_text("#site-marked")
    url = page.inner_text("#site-url")
    assert "[-$48.99" in command("show", run.folder, url, "--marked").stdout
    assert command("show", run.folder, url, "--out", tmp_path / "page.html").returncode == 0
    assert (tmp_path / "page.html").read_text().count('class="beside"') == 2
