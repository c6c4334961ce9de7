"""`report --json`: every figure of the summary, for programs."""

import msgspec

from wtb_async.page.measures import MEASURES
from wtb_async.records.failure import Side
from wtb_async.reports.bootstrap import as_json
from wtb_async.reports.document import terminal_lines
from wtb_async.reports.method import deviations
from wtb_async.reports.one_run.answer import answer, failure_notes, kept_alerts, run_alerts
from wtb_async.reports.one_run.report import Report
from wtb_async.reports.table.figures import WINDOWS_TOKENS, Figures, Sizes, cost_of_1000_pages
from wtb_async.reports.table.ranking import Standing

_FORMAT = 1


def report_as_json(report: Report) -> dict[str, object]:
    """Every key is always there, and a figure that is not known is null."""
    return {
        "format": _FORMAT,
        "finished": report.journal.finished,
        "sites_planned": report.journal.planned,
        "sites_ranked": len(report.ranking.rows),
        "measures_version": report.measures_version or None,
        "sessions_of_other_versions": report.left_out,
        "price": report.price,
        "answer": [line.text.strip() for line in terminal_lines(answer(report))],
        "warnings": [alert.text for alert in (*run_alerts(report), *kept_alerts(report))],
        "notes": list(failure_notes(report)),
        "html": _sizes(report.html_sizes),
        "tools": [_tool(report, each) for each in report.tools],
    }


def _tool(report: Report, each: Standing) -> dict[str, object]:
    ranking, failures = report.ranking, each.column.failures
    lead, rival, error = ranking.lead(each), ranking.behind(each), failures.commonest_error()
    return {
        "tool": each.name,
        **as_json("net_ratio", each.net_ratio),
        "rank": ranking.place(each),
        "lead": lead
        and rival
        and {"over": rival.name, **as_json("factor", lead), "outside_noise": lead.differs_from(1)},
        "version": report.tool(each).identity.version,
        **msgspec.to_builtins(report.summaries[each.name]),
        **_figures(report, each.own),
        "on_ranked_sites": each.ranked
        and {"sites_succeeded": each.ranked.sites, **_figures(report, each.ranked)},
        "failures_by_side": {str(side): failures.by_side[side] for side in Side},
        "failures": [cause._asdict() for cause in failures.commonest()],
        "commonest_error": error and {"text": error[0], "sites": error[1]},
        "worst_pages": _worst_pages(each.own) if each.own else [],
        "deviations": deviations(report.journal, report.tool(each)),
    }


def _figures(report: Report, own: Figures | None) -> dict[str, object]:
    tool, html = (own.tool_tokens, own.html_tokens) if own else (None, None)
    return {
        **as_json("mean_ratio", own.mean if own else None),
        **as_json("geometric_mean_ratio", own.geometric_mean if own else None),
        **as_json("total_over_total", own.total_over_total if own else None),
        **{each.name: own and own.scores[each.name] for each in MEASURES},
        "mean_tool_tokens": tool and tool.value,
        "mean_html_tokens": html and html.value,
        "cost_of_1000_pages": tool and cost_of_1000_pages(tool, report.price).value,
        "html_cost_of_1000_pages": html and cost_of_1000_pages(html, report.price).value,
        "median_tool_ms": own and own.median_tool_ms,
        **_sizes(own.sizes if own else None),
    }


def _sizes(sizes: Sizes | None) -> dict[str, object]:
    fits = {
        f"fit_{window // 1000}k": sizes and sizes.fits[at]
        for at, window in enumerate(WINDOWS_TOKENS)
    }
    return {"p95_tokens": sizes and sizes.p95_tokens, **fits}


def _worst_pages(own: Figures) -> list[dict[str, object]]:
    name = own.measure
    return [
        {"url": session.url, name: session.scores[name], "lost": msgspec.to_builtins(session.lost)}
        for session in own.worst
    ]
