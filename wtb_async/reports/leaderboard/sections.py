"""The leaderboard in words, tables and charts."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from wtb_async.records.purposes import READ, Purpose
from wtb_async.reports import charts
from wtb_async.reports.bootstrap import MIN_SITES, Estimate
from wtb_async.reports.charts import Axis, Bar, Chart, Point, Series
from wtb_async.reports.document import Alert, Block, Bullets, Heading, Paragraph, Table
from wtb_async.reports.leaderboard.standings import Contender, Entry, GivenList, Leaderboard
from wtb_async.reports.table.ranking import LEAST_COVERAGE
from wtb_async.reports.wording import (
    NOT_KNOWN,
    counted,
    fine_times,
    interval,
    listed,
    percent,
    percent_if_known,
    relative,
    shortened,
    times,
    value,
)

_MAX_TITLE_CHARS = 80
_MAX_NOTE_CHARS = 600
_TICKS = 4  # that fit across a phone


def opening(boards: Sequence[Leaderboard]) -> Iterator[Block]:
    yield Heading("What is ranked")
    yield Paragraph(
        "These tools turn a web page into text for a language model. Each is ranked by its net "
        "ratio: how many times as many tokens the raw HTML costs, once the tool has paid for what "
        "it lost. Higher is better, and 1.0x saves nothing. What counts as lost depends on the "
        "purpose."
    )
    yield Bullets([_meaning(board) for board in boards])
    yield Paragraph(about_sites(boards[0]))


def _meaning(board: Leaderboard) -> str:
    purpose = board.ranking.purpose
    start = f"For {purpose.activity}, a tool pays for losing {purpose.subject}."
    if not board.ranked:
        return f"{start} No entry is ranked for this."
    figure = value(board.ranked[0].current.ranked_by, times)
    firsts = [_title(tool.current) for tool in board.ranked if tool.rank == 1]
    return (
        f"{start} {listed(firsts)} {'tie for first place' if firsts[1:] else 'is first'} with "
        f"{figure}: getting {purpose.subject} from the raw HTML costs {figure} as many tokens."
    )


def about_sites(board: Leaderboard) -> str:
    name = shortened(board.site_list.source.resolve().name, _MAX_TITLE_CHARS)
    is_given = isinstance(board.site_list, GivenList)
    origin = name if is_given else f"the one that most inputs ran, {name} among them"
    basis = board.ranking.basis
    terms = [
        basis.budget and f"on the first {basis.budget:,} tokens of each output",
        basis.truth and f"against labels (SHA-256 {basis.truth[:12]})",
        basis.rendered and "against pages as Chromium renders them",
    ]
    how = listed([each for each in terms if isinstance(each, str)])
    return (
        f"Every entry is scored by itself on one list of {_sites(board)}: {origin}. No entry "
        f"changes another's figures.{how and f' Ranked entries are scored {how}.'}"
    )


def ranking(board: Leaderboard) -> Iterator[Block]:
    """Its one table has a row for each of `inside(board)`."""
    purpose = board.ranking.purpose
    yield Heading(f"Ranking for {purpose.activity} on {_sites(board)}")
    if not board.ranked:
        yield Paragraph("No entry has a net ratio on this list, so no tool is ranked.")
    elif board.ranked[1:] and board.ranked[1].rank != 1:
        first, second = (tool.current for tool in board.ranked[:2])
        if lead := first.standing.lead_over(second.standing):
            sure = first.standing.is_ahead_of(second.standing)
            yield Paragraph(
                f"{_title(first)} leads {_title(second)} by {fine_times(lead.value)}, which "
                f"{'is more than' if sure else 'may be'} chance."
            )
    columns = "Tool", "Net ratio", "95% interval", "Ratio", _kept_name(purpose), "Success", "Sites"
    if rows := [_ranking_row(tool) for tool in inside(board)]:
        yield Table([*columns, "Age", "Validity"], rows)


def inside(board: Leaderboard) -> list[Contender]:
    return [tool for tool in board.tools if not tool.current.standing.left_out]


def _ranking_row(tool: Contender) -> list[str]:
    entry = tool.current
    return [
        f"{tool.rank}. {_title(entry)}" if tool.rank else _title(entry),
        _net_ratio(entry),
        interval(entry.ranked_by, times),
        value(entry.standing.ratio, times),
        percent_if_known(entry.kept),
        percent_if_known(entry.success_rate),
        f"{len(entry.standing.net_rows) or entry.sites:,}",
        _age(entry),
        _validity(entry),
    ]


def apart(board: Leaderboard) -> Iterator[Block]:
    if reasons := [*_left_out(board)]:
        yield Heading("Listed apart")
        yield Bullets(reasons)


def cautions(board: Leaderboard) -> Iterator[Alert]:
    if board.ranked and len(board.ranking.rows) < MIN_SITES:
        yield Alert(f"The list has under {MIN_SITES} sites, which is too few for an interval.")
    if any(tool.current.only_a_file for tool in inside(board)):
        yield Alert(
            "An entry that is only a result file has no net ratio and no rank. Nothing shows what "
            "its tool kept, and dropping content raises the ratio."
        )


def warnings(board: Leaderboard) -> list[str]:
    left_out = (f"Left out: {reason}" for reason in _left_out(board))
    return [*(alert.text for alert in cautions(board)), *left_out]


def _left_out(board: Leaderboard) -> Iterator[str]:
    for entry in board.entries:
        if why := entry.standing.left_out:
            source = shortened(entry.source, _MAX_TITLE_CHARS)
            yield f"{_title(entry)} ({source}). {shortened(why, _MAX_NOTE_CHARS)}"


def main_chart(board: Leaderboard) -> Chart:
    bars = []
    for colour, tool in enumerate(board.ranked or inside(board)):
        entry = tool.current
        if figure := entry.ranked_by or entry.standing.ratio:
            # The chart travels without the page, so it marks what is not valid.
            text = times(figure.value) + (", not valid" if entry.failed_rules else "")
            bars.append(Bar(entry.results.title, figure, text, colour))
    if board.ranked:
        title = f"Net ratio for {board.ranking.purpose.activity} on {_sites(board)}"
    else:
        title = f"Ratio on {_sites(board)}; what was kept is not known"
    return charts.bar_chart(title, bars)


def trend_charts(board: Leaderboard) -> Iterator[Chart]:
    """One for each tool that has a trend, since many tools' lines would run together."""
    trends = [(colour, tool, _trend(tool)) for colour, tool in enumerate(board.tools)]
    every = [figure for *_, trend in trends if trend[1:] for _, figure in trend]
    for colour, tool, trend in trends:
        if len(trend) < 2:
            continue
        versions = [entry.results.version for entry, _ in trend]
        by_version = all(versions) and len(set(versions)) == len(versions)
        names = versions if by_version else [_day(entry) for entry, _ in trend]
        step = (len(trend) - 1) // (_TICKS if by_version else _TICKS - 1) + 1
        ticks = [(float(at), shortened(names[at], 10)) for at in range(len(trend) - 1, -1, -step)]
        margin = (len(trend) - 1) / 7  # room for the outer labels
        title = "Version" if by_version else "Measured, in order of version"
        across = Axis(title, -margin, len(trend) - 1 + margin, ticks)
        points = [
            Point(Estimate(at), figure, f"{_title(entry)}, {_day(entry)}: {times(figure.value)}")
            for at, (entry, figure) in enumerate(trend)
        ]
        up = charts.ratio_axis("Net ratio" if tool.rank else "Ratio", every)
        series = Series(times(trend[-1][1].value), points, colour)
        yield charts.point_chart(f"{_name(tool)} over time", [series], across, up)


def _trend(tool: Contender) -> list[tuple[Entry, Estimate]]:
    comparable = (entry for entry in tool.entries if not entry.standing.left_out)
    figures = ((e, e.ranked_by if tool.rank else e.standing.ratio) for e in comparable)
    return [(entry, figure) for entry, figure in figures if figure]


def history(tool: Contender) -> tuple[Heading, Table]:
    """A tool's entries, the newest first."""
    scored = [entry for entry in tool.entries if entry.ranked_by]
    leads = {new: new.standing.lead_over(old.standing) for old, new in pairwise(scored)}
    columns = ["Version", "Measured", "Net ratio", "Change", "Success", "Own sites", "Own ratio"]
    rows = [
        [
            shortened(entry.results.version, 24) or "No version",
            _day(entry),
            _net_ratio(entry),
            _change(lead) if (lead := leads.get(entry)) else NOT_KNOWN,
            percent_if_known(entry.success_rate),
            f"{entry.own_sites:,}",
            value(own.geometric_mean if (own := entry.standing.own) else None, times),
            _age(entry),
            _validity(entry),
        ]
        for entry in reversed(tool.entries)
    ]
    return Heading(_name(tool)), Table([*columns, "Age", "Validity"], rows)


def remarks(entry: Entry) -> tuple[str, Bullets] | None:
    """A line that names the entry and the rules that it fails, and the particulars."""
    failures = [f"It fails the rule {rule}: {why}." for rule, why in entry.failed_rules.items()]
    items = [*failures, *entry.results.notes, *filter(None, [entry.standing.left_out])]
    state = f"fails {', '.join(entry.failed_rules)}" if failures else "has notes"
    line = f"{_day(entry)}, {shortened(entry.source, _MAX_TITLE_CHARS)}: {state}"
    return (line, Bullets([shortened(item, _MAX_NOTE_CHARS) for item in items])) if items else None


METHOD = (
    "The net ratio is the HTML's tokens over the tokens that must be read with the tool: its "
    "output, and the HTML again for the share that it lost. The ratio is the HTML's tokens over "
    "the output's, whatever was lost. Each is a geometric mean.",
    "A site on which the tool failed, or that the entry did not run, counts as 1. One whose HTML "
    "could not be fetched or was no content is left out, so Sites says how many a figure rests on. "
    "Success is the share of those sites on which the tool gave an output.",
    f"An entry is listed apart if it ran under {percent(LEAST_COVERAGE)} of the list, or was "
    "counted or scored in another way. Its own ratio covers its successes, on the list or not.",
    "A tool is ranked by its newest version that has a net ratio. A change is paired by site with "
    "the entry before. Pages change between dates, so it may be the pages' and not the tool's.",
    "Validity is the verdict of wtb-async validate, and age is that of the oldest page. An entry "
    "that is not valid keeps its place. Counts are as the entries state them.",
)


def _change(lead: Estimate) -> str:
    is_sure = lead.value == 1 or lead.differs_from(1)
    return relative(lead.value - 1) + ("" if is_sure else " (may be chance)")


def _sites(board: Leaderboard) -> str:
    return counted(len(board.ranking.rows), "site")


def _kept_name(purpose: Purpose) -> str:
    return "Fidelity" if purpose is READ else purpose.measure.replace("_", " ").capitalize()


def _name(tool: Contender) -> str:
    return shortened(tool.name, _MAX_TITLE_CHARS)


def _title(entry: Entry) -> str:
    return shortened(entry.results.title, _MAX_TITLE_CHARS)


def _net_ratio(entry: Entry) -> str:
    if figure := entry.standing.net_ratio:
        return times(figure.value) + ("" if entry.ranked_by else ", apart")
    if entry.standing.left_out:
        return "apart"
    return "result file only" if entry.only_a_file else "not measured"


def _day(entry: Entry) -> str:
    return entry.date.date().isoformat() if entry.date else "No date"


def _age(entry: Entry) -> str:
    return "unknown" if entry.age_days is None else counted(entry.age_days, "day")


def _validity(entry: Entry) -> str:
    return "Not valid" if entry.failed_rules else "Valid"
