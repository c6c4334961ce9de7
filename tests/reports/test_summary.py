import json

from wtb_async.records.result import Row
from wtb_async.reports.document import Bullets, terminal_lines
from wtb_async.reports.result_file import summarise


def success(html_tokens, tool_tokens, url="u"):
    return Row(url, "General", html_tokens, tool_tokens, None, "success")


def test_the_published_rows_give_the_check_figures(data):
    rows = json.loads((data / "published-2026-04-01.json").read_text())
    summary = summarise(success(row["html_tokens"], row["som_tokens"]) for row in rows)
    assert (summary.avg_ratio, summary.median_ratio, summary.peak_ratio) == (18.1, 7.7, 118.0)


def test_rounding_comes_last_and_losses_count():
    failure = Row("f", "Dev Tools", None, None, None, "failure", "HTTP 500")
    summary = summarise([success(14, 100), success(14, 100), success(24, 100, "top"), failure])
    assert (summary.avg_ratio, summary.median_ratio, summary.peak_url) == (0.2, 0.1, "top")
    assert (summary.sites_attempted, summary.sites_failed) == (4, 1)
    assert list(summary.by_category) == ["General"]


def test_a_long_sentence_is_wrapped_between_its_words():
    blocks = [Bullets(["see https://a.test/a-long-address or html-to-markdown"])]
    lines = [line.text for line in terminal_lines(blocks, 20)]
    assert lines == ["  see", "    https://a.test/a-long-address", "    or", "    html-to-markdown"]
