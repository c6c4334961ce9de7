import csv
import os
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support.journals import failure, make_tool, success, write_journal
from tests.support.runs import cli, result
from wtb_async.page.measures import MEASURES
from wtb_async.records.failure import Side
from wtb_async.records.run import Shard, Sitting
from wtb_async.records.session import Site
from wtb_async.reports import html_file, sections
from wtb_async.reports.escaping import markdown_text, one_line
from wtb_async.reports.method import deviations, method_notes
from wtb_async.reports.publish import publish

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def leaderboard(journal):
    _, scope, table = sections.leaderboard(publish(journal))
    return scope.text, [dict(zip(table.columns, row, strict=True)) for row in table.rows]


def test_failing_on_hard_sites_does_not_help_a_tool(tmp_path):
    sessions = [
        success(0, 1000, 100, tool="picky"),
        success(0, 1000, 50, tool="steady"),
        failure(1, tool="picky", side=Side.TOOL),
        success(1, 1000, 1000, tool="steady"),
    ]
    scope, rows = leaderboard(write_journal(tmp_path, sessions))
    assert "1 site on which every tool succeeded" in scope
    assert [(row["Tool"], row["Success"], row["Mean"]) for row in rows] == [
        ("steady", "100%", "20.0x"),
        ("picky", "50%", "10.0x"),
    ]
    assert result(tmp_path, "steady")["summary"]["avg_ratio"] == 10.5


def test_a_tool_with_no_success_does_not_blank_the_leaderboard(tmp_path):
    journal = write_journal(tmp_path, [success(0)], tools=[make_tool("keyless"), make_tool()])
    scope, rows = leaderboard(journal)
    assert "leaving out tools with no success" in scope
    assert [(row["Tool"], row["Mean"]) for row in rows] == [("reader", "10.0x"), ("keyless", "-")]


def test_tools_that_share_no_success_are_not_ranked(tmp_path):
    sessions = [success(0, tool="a"), failure(1, tool="a"), failure(0), success(1)]
    scope, rows = leaderboard(write_journal(tmp_path, sessions))
    assert "cannot be ranked" in scope
    assert {row["Geo. mean"] for row in rows} == {"-"}


def test_every_output_warns_of_the_tool_that_drops_the_page(two_tools):
    printed = cli("report", two_tools.folder).stdout
    written = [(two_tools.folder / name).read_text() for name in ("report.md", "report.html")]
    for text in (printed, *written):
        [warning] = re.findall(r"Warning: .*", text)
        assert re.search("gutter has the highest ratio.*keeps only 4%", warning)
    assert "publishable" in printed.splitlines()[-1].lower()


def test_a_few_gutted_pages_that_lift_the_mean_are_named(tmp_path):
    sessions = [success(index, content_kept=0.95) for index in range(19)]
    report = publish(write_journal(tmp_path, [*sessions, success(19, 9000, 9, content_kept=0.01)]))
    [alert] = sections.kept_alerts(report)
    assert re.search("on 1 site.*is 10.0x, not 59.5x", alert.text)


def test_the_price_is_the_runs_unless_given(tmp_path):
    write_journal(tmp_path, [success(0, 10_000, 1000)], settings={"price": 7})
    assert re.search(r"at \$7.00/M +\$7.00", cli("report", tmp_path).stdout)
    assert re.search(r"raw HTML +\$5.00", cli("report", tmp_path, "--price", 0.5).stdout)
    assert "$0.00" in cli("report", tmp_path, "--price", 0).stdout
    assert cli("report", tmp_path, "--price", "nan").returncode == 2


def test_the_summary_marks_whatever_is_not_a_whole_live_run(tmp_path):
    sessions = [failure(0), success(0, attempt=2), success(1, counter="native")]
    stops = ({"reader": "an old reason"}, {"reader": "the key was refused"})
    write_journal(
        tmp_path,
        sessions,
        sites=[Site(each.url, each.category) for each in sessions[1:]],
        settings={"timeout": 5},
        sittings=[Sitting(started_at=datetime.now(UTC), stopped=stop) for stop in stops],
        replay_sha256="0" * 64,
        counter_fault="7 against 8",
    )
    printed = cli("report", tmp_path).stdout
    for words in (
        "COUNTER FAULT: 7 against 8",
        "Replayed",
        "STOPPED: reader: the key was refused",
        "UNFINISHED: reader has 1 of 2 sites",
        "retried 1 failed session",
        "time-out was 5 s",
    ):
        assert words in printed
    assert "an old reason" not in printed


def test_a_run_with_no_session_still_has_every_output(tmp_path):
    write_journal(tmp_path, [], sites=[Site("https://a.test/")], tools=[make_tool()])
    assert "0 of 0 sites" in cli("report", tmp_path).stdout
    assert result(tmp_path, "reader")["results"] == []
    assert "No session succeeded" in (tmp_path / "report.md").read_text()


def test_endless_reasons_are_counted_in_bounded_memory(tmp_path):
    journal = write_journal(tmp_path, [failure(index, f"Reason {index}") for index in range(900)])
    [each] = publish(journal).tools
    assert len(each.failures) == 201
    assert sum(count for _, count in sections.commonest_failures(each)) == 900


def test_the_page_says_when_it_holds_only_some_rows(two_tools, monkeypatch):
    monkeypatch.setattr(html_file, "MAX_ROWS", 10)
    publish(two_tools)
    page = (two_tools.folder / "report.html").read_text()
    assert "first 10 of 82 sessions" in page
    assert page.count('["https://www.site-') == 10


def test_deviations_and_method_come_from_the_journal(tmp_path):
    tool = make_tool(fetches=False, deviations=("Images were kept.",))
    settings = {"encoding": "o200k_base", "max_bytes": 99, "respect_robots": True}
    sessions = [success(0, fetched_with="curl"), success(1, inflated="gzip")]
    journal = write_journal(
        tmp_path, sessions, tools=[tool], settings=settings, shard=Shard(1, 1, False)
    )
    said = " ".join(deviations(journal, tool) + method_notes(journal, tool))
    for words in ("o200k_base, not", "99 bytes", "robots.txt", "shard 1 of 1", "Images were kept"):
        assert words in said
    for words in ("curl itself fetched 1 page", "1 page came compressed", "converted the baseline"):
        assert words in said
    assert deviations(write_journal(tmp_path / "plain", sessions), make_tool()) == []


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_hostile_text_does_not_act_on_the_terminal(hostile_run, encoding):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    done = cli("report", hostile_run.folder, env=environment, encoding=encoding)
    assert "[2J" in done.stdout
    assert done.stdout.replace("\n", "").isprintable()


def test_hostile_text_stays_text_in_markdown(hostile_run):
    publish(hostile_run)
    rendered = MARKDOWN.render((hostile_run.folder / "report.md").read_text("utf-8"))
    assert "&lt;script&gt;window.hacked=1" in rendered
    assert not re.search("<(script|img|a )|<strong>bold|@team", rendered)
    assert rendered.count("<h1>") == 1


@given(st.lists(st.sampled_from([*"\\`*_[]()<>&|~#!-+=:.1a \n", "&amp;", "    ", "1. "])))
def test_any_text_renders_as_itself_in_markdown(pieces):
    text = "".join(pieces)
    tokens = MARKDOWN.parse(markdown_text(text))
    inline = [child for token in tokens for child in token.children or ()]
    assert {token.type for token in tokens} <= {"paragraph_open", "inline", "paragraph_close"}
    assert {child.type for child in inline} <= {"text"}
    assert "".join(each.content for each in inline).replace("\u2060", "") == one_line(text).strip()


@pytest.mark.parametrize("delimiter", ",;")
def test_no_cell_of_the_csv_is_a_formula(hostile_run, delimiter):
    publish(hostile_run)
    with (hostile_run.folder / "sessions.csv").open(encoding="utf-8", newline="") as stream:
        cells = [cell for row in csv.reader(stream, delimiter=delimiter) for cell in row]
    assert any("calc" in cell for cell in cells)
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_the_csv_is_one_that_excel_reads(two_tools):
    publish(two_tools)
    raw = (two_tools.folder / "sessions.csv").read_bytes()
    assert raw.startswith(b"\xef\xbb\xbfurl,")
    rows = list(csv.DictReader(raw.decode("utf-8-sig").split("\r\n")))
    assert len(rows) == 82
    assert [rows[2][key] for key in ("tool", "ratio", "content_kept")] == ["honest", "2.0", "0.91"]
    assert (rows[-1]["ratio"], rows[-1]["failure_reason"]) == ("", "Baseline: HTTP 404")
    assert re.fullmatch(r"[\d-]{10} [\d:]{8}", rows[0]["fetched_at_utc"])


def test_the_demos_foil_wins_on_ratio_and_is_shown_up(tmp_path):
    printed = cli("demo", "--out", tmp_path).stdout
    foil, real = (result(tmp_path, key)["summary"] for key in ("first-300", "html-to-markdown"))
    assert foil["median_ratio"] > 10 * real["median_ratio"]
    assert "first-300 has the highest ratio" in printed
    assert "html-to-markdown (drops content)" not in printed


def test_every_measure_reaches_every_output_with_its_own_score(tmp_path):
    scores = {measure.name: (61 + at) / 100 for at, measure in enumerate(MEASURES)}
    session = success(0)
    session.scores = scores
    _, [row] = leaderboard(write_journal(tmp_path, [session]))
    [cells] = csv.DictReader((tmp_path / "sessions.csv").read_text("utf-8-sig").splitlines())
    markdown, page = ((tmp_path / name).read_text() for name in ("report.md", "report.html"))
    for measure in MEASURES:
        shown = f"{scores[measure.name]:.0%}"
        assert (row[measure.label], float(cells[measure.name])) == (shown, scores[measure.name])
        assert f"| {measure.label} | {shown} |" in markdown
        assert re.search(f">{measure.label}</td><td[^>]*>{shown}<", page)
