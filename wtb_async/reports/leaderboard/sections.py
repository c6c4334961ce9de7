"""The leaderboard in words, tables and charts."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from wtb_async.reports import charts
from wtb_async.reports.bootstrap import MIN_SITES, Estimate
from wtb_async.reports.charts import Axis, Bar, Chart, Point, Series
from wtb_async.reports.document import Alert, Block, Bullets, Heading, Paragraph, Table
from wtb_async.reports.leaderboard.standings import Contender, Entry, Leaderboard
from wtb_async.reports.wording import (
    NOT_KNOWN,
    chance_verdict,
    counted,
    fine_times,
    interval,
    listed,
    percent,
    relative,
    shortened,
    times,
    value,
)

_MAX_TITLE_CHARS = 80
_MAX_NOTE_CHARS = 600


def ranking(board: Leaderboard) -> Iterator[Block]:
    yield Heading(f"Ranking on {counted(len(board.ranking.rows), 'shared site')}")
    yield Paragraph(" ".join(_answer(board)))
    columns = ["Tool", "Net ratio", "95% interval", "Ratio", "Fidelity", "Age", "Validity"]
    if rows := [_ranking_row(each) for each in board.tools if not each.current.standing.left_out]:
        yield Table(columns, rows)
    if board.ratio_sites < len(board.ranking.rows):
        sites = counted(board.ratio_sites, "site")
        yield Paragraph(f"The column Ratio covers the {sites} on which every entry succeeded.")
    yield from map(Alert, warnings(board))


def _answer(board: Leaderboard) -> Iterator[str]:
    ranked = [each.current for each in board.tools if each.rank]
    if not ranked:
        yield "No entry has a net ratio, so no tool is ranked. They are listed by their ratio."
        return
    first, *others = ranked
    figure = value(first.standing.net_ratio, times)
    if len(equals := [_title(each.current) for each in board.tools if each.rank == 1]) > 1:
        yield f"{listed(equals)} tie for first place, with a net ratio of {figure}."
        return
    yield f"{_title(first)} {'is first, with' if others else 'has'} a net ratio of {figure}."
    if others and (lead := board.ranking.lead(first.standing)):
        rival = _title(others[0])
        yield f"Its lead over {rival}, {fine_times(lead.value)}, {chance_verdict(lead)}."


def _change(lead: Estimate) -> str:
    is_sure = lead.value == 1 or lead.differs_from(1)
    return relative(lead.value - 1) + ("" if is_sure else " (may be noise)")


def _ranking_row(tool: Contender) -> list[str]:
    entry = tool.current
    return [
        f"{tool.rank}. {_title(entry)}" if tool.rank else _title(entry),
        _net_ratio(entry),
        interval(entry.standing.net_ratio, times),
        value(entry.standing.ratio, times),
        NOT_KNOWN if entry.kept is None else percent(entry.kept),
        _age(entry),
        _validity(entry),
    ]


def warnings(board: Leaderboard) -> Iterator[str]:
    if 0 < len(board.ranking.rows) < MIN_SITES:
        yield f"With under {MIN_SITES} shared sites, a lead cannot be told from noise."
    if any(each.current.only_a_file and not each.current.standing.left_out for each in board.tools):
        yield (
            "An entry that is only a result file has no net ratio and no rank. Nothing shows what "
            "its tool kept, and dropping content raises the ratio."
        )
    for entry in board.entries:
        if why := entry.standing.left_out:
            yield f"Left out: {_named(entry)}. {shortened(why, _MAX_NOTE_CHARS)}"


def main_chart(board: Leaderboard) -> Chart:
    net, bars = board.ranking.has_net_ratio, []
    for colour, entry in enumerate(each.current for each in board.tools):
        ratio = board.ranking.figure(entry.standing)
        if not entry.standing.left_out and (net or ratio):
            # The chart travels without the page, so it marks what is not valid.
            text = _net_ratio(entry) if net else value(ratio, times)
            text += ", not valid" if entry.failed_rules else ""
            bars.append(Bar(entry.results.title, ratio or Estimate(0), text, colour))
    sites = counted(len(board.ranking.rows), "shared site")
    title = f"Net ratio on {sites}" if net else f"Ratio on {sites}; what was kept is not known"
    return charts.bar_chart(title, bars)


def trend_chart(
    board: Leaderboard, label: str, figure: Callable[[Entry], Estimate | None]
) -> Chart | None:
    series, moments = [], []
    for colour, tool in enumerate(board.tools):
        points, last = [], ""
        for entry in tool.entries:
            if entry.date and (found := figure(entry)):
                hint = f"{_title(entry)}, {_day(entry)}: {times(found.value)}"
                points.append(Point(Estimate(entry.date.timestamp()), found, hint))
                moments.append(entry.date)
                last = entry.results.title
        series.append(Series(last, points, colour))
    if all(len(each.points) < 2 for each in series):
        return None
    up = charts.ratio_axis(label, (point.y for each in series for point in each.points))
    return charts.point_chart(
        f"{label} over time", series, _time_axis(min(moments), max(moments)), up
    )


def _time_axis(first: datetime, last: datetime) -> Axis:
    span = last - first
    brief = span < timedelta(days=2)
    shown = slice(5, 16) if brief else slice(10)
    moments = (first + span / 2, first, last)  # of two with one label, an end is kept
    by_label = {each.astimezone(UTC).isoformat(" ")[shown]: each.timestamp() for each in moments}
    ticks = [(at, label) for label, at in by_label.items()]
    margin_s = span.total_seconds() / 8  # room for the outer labels
    return Axis("Measured (UTC)", first.timestamp() - margin_s, last.timestamp() + margin_s, ticks)


def history(tool: Contender) -> Iterator[Block]:
    """A tool's entries, newest first, with what is wrong with each."""
    yield Heading(shortened(tool.name, _MAX_TITLE_CHARS))
    scored = [entry for entry in tool.entries if entry.standing.net_ratio]
    leads = {new: new.standing.lead_over(old.standing) for old, new in pairwise(scored)}
    columns = ["Measured", "Version", "Net ratio", "Change", "Ratio", "Own sites", "Own ratio"]
    rows = [
        [
            _day(entry),
            shortened(entry.results.version, 24) or NOT_KNOWN,
            _net_ratio(entry),
            _change(lead) if (lead := leads.get(entry)) else NOT_KNOWN,
            value(entry.standing.ratio, times),
            f"{entry.own_sites:,}",
            value(own.geometric_mean if (own := entry.standing.own) else None, times),
            _age(entry),
            _validity(entry),
        ]
        for entry in reversed(tool.entries)
    ]
    yield Table([*columns, "Age", "Validity"], rows)


def remarks(entry: Entry) -> tuple[str, Bullets] | None:
    """A line that names the entry and the rules that it fails, and the particulars."""
    failures = [f"It fails the rule {rule}: {why}." for rule, why in entry.failed_rules.items()]
    items = [*failures, *entry.results.notes, *filter(None, [entry.standing.left_out])]
    state = f"fails {', '.join(entry.failed_rules)}" if failures else "has notes"
    line = f"{_day(entry)}, {shortened(entry.source, _MAX_TITLE_CHARS)}: {state}"
    return (line, Bullets([shortened(item, _MAX_NOTE_CHARS) for item in items])) if items else None


def method(board: Leaderboard) -> Iterator[Block]:
    yield Heading("Method")
    yield Bullets(
        [
            "The net ratio is the HTML's tokens over the tokens that must be read with the tool: "
            "its output, and the HTML again for the share of the content that it lost. A page on "
            "which the tool failed, or that has no main content, counts as 1.",
            "Fidelity is the share of a page's information that is found in the output.",
            "The ratio is the HTML's tokens over the output's, whatever was lost. It covers the "
            f"{counted(board.ratio_sites, 'shared site')} on which every entry succeeded, and the "
            "own ratio covers all of an entry's successes. Each ratio is a geometric mean.",
            "A site is shared if every ranked entry has a usable baseline for it. Pages "
            "change between dates, so a change over time may be the pages' and not the tool's.",
            "A tool is ranked by its newest entry with a net ratio. A change is paired by site "
            "with the tool's entry before.",
            "Validity is the verdict of wtb-async validate, and age is that of the oldest page. "
            "An entry that is not valid keeps its place. Counts are as the entries state them.",
        ]
    )


def _title(entry: Entry) -> str:
    return shortened(entry.results.title, _MAX_TITLE_CHARS)


def _named(entry: Entry) -> str:
    return f"{_title(entry)} ({shortened(entry.source, _MAX_TITLE_CHARS)})"


def _net_ratio(entry: Entry) -> str:
    if entry.standing.net_ratio:
        return times(entry.standing.net_ratio.value)
    if entry.only_a_file:
        return "result file only"
    return "left out" if entry.standing.left_out else "other measures"


def _day(entry: Entry) -> str:
    return entry.date.date().isoformat() if entry.date else "No date"


def _age(entry: Entry) -> str:
    return NOT_KNOWN if entry.age_days is None else counted(entry.age_days, "day")


def _validity(entry: Entry) -> str:
    return "Not valid" if entry.failed_rules else "Valid"
