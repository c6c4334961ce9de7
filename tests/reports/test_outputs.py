import csv
import os
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import wtb_async
from tests.support.journals import failure, make_tool, scored, success, write_journal
from tests.support.runs import cli
from wtb_async.page.measures import MEASURES
from wtb_async.records.run import Shard, Sitting
from wtb_async.records.session import Site
from wtb_async.reports.escaping import markdown_text, one_line
from wtb_async.reports.method import deviations, method_notes
from wtb_async.reports.one_run import html_file, sections
from wtb_async.reports.one_run.as_json import report_as_json
from wtb_async.reports.publish import publish
from wtb_async.store.journal import Journal

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def test_every_output_warns_of_the_tool_that_drops_the_page(two_tools):
    printed = cli("report", two_tools.folder).stdout
    markdown, page = (
        (two_tools.folder / name).read_text() for name in ("report.md", "report.html")
    )
    assert 'gutter <small class="note">Guts pages: keeps 4%' in page
    for text in (printed, markdown):
        warning = re.search(r"Warning: .*", text)[0]
        assert re.search("gutter has the highest ratio.*keeps only 4%", warning)


@pytest.mark.slow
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
        "retried on 1 site",
    ):
        assert words in printed
    assert "an old reason" not in printed


def test_a_run_with_no_session_has_reports_but_no_result(tmp_path):
    write_journal(tmp_path, [], sites=[Site("https://a.test/")], tools=[make_tool()])
    assert "UNFINISHED: reader has 0 of 1 site" in cli("report", tmp_path).stdout
    assert not (tmp_path / "result-reader.json").exists()
    assert "No session succeeded" in (tmp_path / "report.md").read_text()


def test_the_page_says_when_it_holds_only_some_rows(two_tools, monkeypatch):
    monkeypatch.setattr(html_file, "MAX_ROWS", 10)
    publish(two_tools)
    page = (two_tools.folder / "report.html").read_text()
    assert "first 10 of 82 sessions" in page
    assert page.partition('id="facts"')[0].count('["https://www.site-') == 10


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


@pytest.mark.slow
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
    assert (rows[2]["net_ratio"], rows[2]["measures_version"]) == ("1.6949", "2")
    assert (rows[-1]["ratio"], rows[-1]["failure_reason"]) == ("", "Baseline: HTTP 404")
    assert re.fullmatch(r"[\d-]{10} [\d:]{8}", rows[0]["fetched_at_utc"])


@pytest.mark.slow
def test_the_price_is_the_runs_unless_given(tmp_path):
    write_journal(tmp_path, [scored(0, 10_000, 1000, 1)], settings={"price": 7})
    assert "cost $7.00, not $70.00" in cli("report", tmp_path).stdout
    assert "cost $0.50, not $5.00" in cli("report", tmp_path, "--price", 0.5).stdout
    assert publish(Journal(tmp_path), price=0).price == 0
    assert cli("report", tmp_path, "--price", "nan").returncode == 2


def test_every_measure_reaches_every_output_with_its_own_score(tmp_path):
    scores = {measure.name: (61 + at) / 100 for at, measure in enumerate(MEASURES)}
    report = publish(write_journal(tmp_path, [success(0, measures_version=2, **scores)]))
    [cells] = csv.DictReader((tmp_path / "sessions.csv").read_text("utf-8-sig").splitlines())
    [tool] = report_as_json(report)["tools"]
    *_, table = sections.kept_section(report)
    shown = dict(zip(table.columns, *table.rows, strict=True))
    markdown, page = ((tmp_path / name).read_text() for name in ("report.md", "report.html"))
    assert f"| {' | '.join(table.rows[0])} |" in markdown
    for measure in MEASURES:
        score = scores[measure.name]
        assert (shown[measure.label], float(cells[measure.name])) == (f"{score:.0%}", score)
        assert tool[measure.name] == score
        assert f'data-label="{measure.label}">{score:.0%}<' in page


def test_read_run_gives_the_rows_of_the_csv_with_real_values(hostile_run):
    publish(hostile_run)
    with (hostile_run.folder / "sessions.csv").open(encoding="utf-8-sig", newline="") as stream:
        written = list(csv.DictReader(stream))
    rows = list(wtb_async.read_run(str(hostile_run.folder)))
    assert [list(row) for row in rows] == [list(row) for row in written]
    assert [rows[0][key] for key in ("html_tokens", "ratio", "failure_code")] == [10_000, 10, None]
    assert (rows[4]["title"][:4], written[4]["title"][:5]) == ("=cmd", "'=cmd")
    kinds = {type(cell) for row in rows for cell in row.values()}
    assert kinds == {str, int, float, datetime, type(None)}
    with pytest.raises(wtb_async.InputError):
        wtb_async.read_run(hostile_run.folder / "nowhere")


def test_the_method_counts_the_sessions_that_the_table_has(two_tools):
    _, notes = sections.method_section(publish(two_tools))
    assert re.findall(r"\d+ sessions", " ".join(notes.items)) == ["82 sessions"]


@pytest.mark.slow
def test_the_demos_cheat_wins_on_ratio_but_loses_and_is_quoted(tmp_path):
    printed = cli("demo", "--out", tmp_path).stdout
    assert "Pick html-to-markdown." in printed
    assert "first-300 has the highest ratio" in printed
    [(url, quote)] = re.findall(r'first-300: (\S+), fidelity \S+ Lost passage: "(.{20})', printed)
    assert quote in cli("show", tmp_path, url, "--lost").stdout


def test_one_tools_deviation_names_that_tool(tmp_path):
    tools = [make_tool("a"), make_tool("b", deviations=("It read files.",))]
    write_journal(tmp_path, [success(0, tool=key) for key in "ab"], tools=tools)
    assert "Deviation from the protocol: It read files (b)." in cli("report", tmp_path).stdout
