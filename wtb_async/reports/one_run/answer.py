"""What a report says first, in words: which tool to pick, for each purpose and each group."""

from collections.abc import Iterator

from wtb_async.page.measures import MEASURES
from wtb_async.records.purposes import READ
from wtb_async.reports.bootstrap import MIN_SITES, Estimate
from wtb_async.reports.document import Block, Bullets, Heading
from wtb_async.reports.one_run.report import RESCORE, Report
from wtb_async.reports.table.figures import Figures, cost_of_1000_pages
from wtb_async.reports.table.needs import Need
from wtb_async.reports.table.ranking import Ranking, Standing
from wtb_async.reports.wording import counted, fine_times, interval, listed, money, percent, times

LEAST_PAGES = 5  # for a purpose that was not asked for, unless the run has fewer
USUAL_FLOORS = (0.9, 0.95, 0.99)

# Below this net ratio, a tool saves next to nothing.
_WORTH_USING = 1.05
_WEAK_SHARE, _WEAK_NAMED = 0.9, 3
_NOTABLE_SHARE = 0.05
_HARMS = {
    "invented": " {} of its words are not on the page.",
    "hidden_shown": " It shows {} of the hidden text.",
}


def answer(report: Report) -> Iterator[Block]:
    """For the purpose and the group that the report is about."""
    ranking, best = report.ranking, report.tools[0]
    if best.net_ratio is None:
        return
    yield Heading(headline(ranking))
    if best.shortfalls:
        return
    sentences = [
        f"Its net ratio is {_with_interval(best.net_ratio)}: raw HTML costs "
        f"{fine_times(best.net_ratio.value)} as much, after paying for what was lost.",
        *particulars(report),
    ]
    if (rival := _rival(ranking)) and (lead := best.lead_over(rival)):
        if best.is_ahead_of(rival):
            told = "is more than chance"
        elif lead.low is None:
            told = f"cannot be told from chance on fewer than {MIN_SITES} sites"
        else:
            told = "may be chance"
        sentences.append(f"Its lead over {rival.name}, {_with_interval(lead)}, {told}.")
    yield Bullets(sentences)


def headline(ranking: Ranking) -> str:
    best, *others = ranking.standings
    ratio, name = best.net_ratio, best.name
    if ratio is None:
        return f"No tool can be ranked, as there is no page {ranking.purpose.pages}."
    if ranking.goes_by_cost:
        needs = listed(list(map(str, ranking.needs)))
        if best.shortfalls:
            return f"No tool has {needs}."
        return f"Pick {name}, the cheapest with {needs}."
    has_rival = any(each.net_ratio for each in others)
    if ratio.value < _WORTH_USING:
        return f"{name} {'ranks first, but ' if has_rival else ''}does no better than raw HTML."
    if not has_rival:
        work = "reading" if ranking.purpose is READ else f"getting {ranking.purpose.subject}"
        return f"{name} makes {work} {times(ratio.value)} cheaper."
    equals = [each.name for each in others if ranking.place(each) == 1]
    level = [each.name for each in ranking.level_with_first() if each.name not in equals]
    doubt = f", but {listed(level)} may be as good" if level else ""
    if equals:
        return f"{name} ties for first place with {listed(equals)}{doubt}."
    return f"{name} ranks first{doubt}." if level else f"Pick {name}."


def verdict(ranking: Ranking) -> str:
    """The whole answer on one line."""
    best = ranking.standings[0]
    if best.net_ratio is None or best.shortfalls:
        return headline(ranking)
    figures = f"Net ratio {_with_interval(best.net_ratio)} on {pages(len(ranking.rows))}"
    if (rival := _rival(ranking)) and (lead := best.lead_over(rival)):
        figures += f", {_with_interval(lead)} ahead of {rival.name}"
    is_moot = ranking.needs and not ranking.goes_by_cost
    return f"{headline(ranking)} {figures}.{' No page here bears on --need.' if is_moot else ''}"


def purpose_verdict(report: Report, about: Report) -> str:
    """`about` is one of `report.purposes`."""
    ranking, count = about.ranking, len(about.ranking.rows)
    if report.measures_version < ranking.purpose.since:
        return f"The run's measures are too old. {RESCORE}"
    if about is not report and 0 < count < min(LEAST_PAGES, len(report.ranking.rows)):
        return f"Too few to name a tool: {pages(count)} {ranking.purpose.pages}."
    return verdict(ranking)


def purpose_lines(report: Report) -> Iterator[str]:
    """Purposes that have one answer share a line. One that no page bears on has none."""
    lines: dict[str, list[str]] = {}
    for about in report.purposes if report.ranking.has_net_ratio else ():
        purpose = about.ranking.purpose
        is_old = report.measures_version < purpose.since
        if about.ranking.rows or is_old or (about is report and purpose is not READ):
            lines.setdefault(purpose_verdict(report, about), []).append(purpose.activity)
    return (f"For {listed(activities)}: {line}" for line, activities in lines.items())


def group_lines(report: Report) -> Iterator[str]:
    if report.ranking.has_net_ratio and report.ranking.group is None and len(report.groups) > 1:
        yield from (f"{name}: {verdict(each.ranking)}" for name, each in report.groups.items())


def particulars(report: Report) -> Iterator[str]:
    """What the first tool fails on, saves and loses."""
    best = report.tools[0]
    sites = len(best.net_rows)
    if failed := sites - (best.ranked.sites if best.ranked else 0):
        yield f"It fails on {failed:,} of {counted(sites, 'site')}."
    if best.ranked:
        yield f"{'On the others it' if failed else 'It'} {_saving(best.ranked, report.price)}"
        yield _loss(best.ranked, report.ranking)


def cheapest_by_floor(ranking: Ranking) -> dict[float, Standing | None]:
    """For each of the usual floors on the purpose's measure."""
    measures = [each for each in MEASURES if each.name == ranking.measure]
    judged = (each.ranked for each in ranking.standings if each.ranked and each.net_rows)
    if all(each.points.kept is None for each in judged):
        measures = []
    return {at: ranking.cheapest(Need(each, at)) for each in measures for at in USUAL_FLOORS}


def need_lines(ranking: Ranking) -> Iterator[str]:
    """Why each tool falls short of the needs; with none, what the usual ones would give."""
    for each in ranking.standings:
        if each.shortfalls:
            yield f"{each.name} falls short: {'; '.join(map(str, each.shortfalls))}."
    figures = [each.ranked for each in ranking.standings if each.ranked]
    for name in (need.measure.name for need in ranking.needs):
        if not any(each.pages[name] for each in figures):
            yield f"The need for {name} is not checked, as no ranked page has any."
    if not ranking.needs and len(figures) > 1 and (cheapest := cheapest_by_floor(ranking)):
        found = (f"{at:.0%}: {each.name if each else 'none'}" for at, each in cheapest.items())
        failed = any(each.sites < len(ranking.rows) for each in figures)
        note = " A failed page keeps 0%." if failed else ""
        if any(cheapest.values()):
            yield f"The cheapest tool that keeps {'; '.join(found)}.{note}"
        else:
            yield f"No tool keeps {min(cheapest):.0%} of {ranking.purpose.subject}.{note}"


def pages(count: int) -> str:
    return ("only " if count < MIN_SITES else "") + counted(count, "page")


def main_label(report: Report) -> str:
    return next(each.label for each in MEASURES if each.name == report.ranking.measure)


def _rival(ranking: Ranking) -> Standing | None:
    """The second, where the order is that of the net ratios and the first stands alone."""
    rival = ranking.behind(ranking.standings[0])
    return rival if rival and not ranking.needs and ranking.place(rival) == 2 else None


def _with_interval(ratio: Estimate) -> str:
    bounds = f" ({interval(ratio, fine_times)})" if ratio.low is not None else ""
    return fine_times(ratio.value) + bounds


def _saving(figures: Figures, price: float) -> str:
    tool, html = figures.charged_tokens, figures.html_tokens
    cost, html_cost = (cost_of_1000_pages(tokens, price).value for tokens in (tool, html))
    share = 1 - tool.value / html.value
    change = f"saves {percent(share)} of" if share >= 0 else f"adds {percent(-share)} to"
    return (
        f"{change} the tokens ({tool.value:,.0f} a page, not {html.value:,.0f}), so 1,000 pages "
        f"cost {money(cost)}, not {money(html_cost)}."
    )


def _loss(figures: Figures, ranking: Ranking) -> str:
    if figures.kept is None:
        return "No page that it read has main content to judge it by."
    purpose, scores = ranking.purpose, figures.scores
    shares = ((share, each) for each in MEASURES if (share := scores[each.name]) is not None)
    weak, harms = [], []
    for share, each in sorted(shares, key=lambda found: found[0]):
        if each.name in purpose.parts and share < _WEAK_SHARE:
            count = figures.pages[each.name]
            few = f" (on {counted(count, 'page')})" if count < min(MIN_SITES, figures.sites) else ""
            weak.append(f"{_amount(share)} of {each.subject}{few}")
        elif each.name in _HARMS and share >= _NOTABLE_SHARE:
            harms.append(_HARMS[each.name].format(percent(share)))
    whole = "the main content's information" if purpose is READ else purpose.subject
    kept = f" It keeps {listed(weak[:_WEAK_NAMED])}." if weak else ""
    return f"It loses {_amount(1 - figures.kept.value)} of {whole}.{kept}{''.join(harms)}"


def _amount(share: float) -> str:
    return percent(share) if share else "none"
