"""`report --json`: every figure of the summary, for programs."""

import msgspec

from wtb_async.page.measures import MEASURES
from wtb_async.records.failure import Side
from wtb_async.records.purposes import READ, Purpose, concerns
from wtb_async.reports.bootstrap import as_json
from wtb_async.reports.document import terminal_lines
from wtb_async.reports.method import deviations
from wtb_async.reports.one_run import alerts, answer
from wtb_async.reports.one_run.report import Report
from wtb_async.reports.table.figures import WINDOWS_TOKENS, Figures, Sizes, cost_of_1000_pages
from wtb_async.reports.table.ranking import Standing

_FORMAT = 1


def report_as_json(report: Report) -> dict[str, object]:
    """Every key is always there, and a figure that is not known is null."""
    ranking, run = report.ranking, report.journal.run
    return {
        "format": _FORMAT,
        "finished": report.journal.finished,
        "sites_planned": report.journal.planned,
        "measures_version": report.measures_version or None,
        "sessions_of_other_versions": report.left_out,
        "price": report.price,
        "purpose": ranking.purpose.name,
        "group": ranking.group,
        "needs": [{"measure": each.measure.name, "share": each.share} for each in ranking.needs],
        "budget": run.settings.budget,
        "truth_sha256": run.truth_sha256,
        **_outcome(report),
        "answer": [line.text.strip() for line in terminal_lines(answer.answer(report))],
        "warnings": [
            *(alert.text for alert in alerts.run_alerts(report)),
            *alerts.conditions(report),
            *(text for each in report.tools for text in alerts.ratio_warning(report, each)),
        ],
        "notes": list(alerts.failure_notes(report)),
        "html": _sizes(report.html_sizes),
        "tools": [_standing(report, each) | _tool(report, each) for each in report.tools],
        "purposes": {
            each.ranking.purpose.name: _brief(each, answer.purpose_verdict(report, each))
            for each in report.purposes
        },
        "groups": {
            name: _brief(each, answer.verdict(each.ranking)) for name, each in report.groups.items()
        },
    }


def _outcome(report: Report) -> dict[str, object]:
    ranking = report.ranking
    cheapest = answer.cheapest_by_floor(ranking)
    return {
        "sites_ranked": len(ranking.rows),
        "level_with_first": [each.name for each in ranking.level_with_first()],
        "cheapest": {
            f"{floor:g}": each.name if (each := cheapest.get(floor)) else None
            for floor in answer.USUAL_FLOORS
        },
    }


def _brief(report: Report, said: str) -> dict[str, object]:
    """The ranking for another purpose, or of one group."""
    is_old = not report.ranking.has_net_ratio and report.ranking.purpose is not READ
    tools = [
        _standing(report, each)
        | {at.name: each.ranked and each.ranked.scores[at.name] for at in MEASURES}
        for each in ([] if is_old else report.tools)
    ]
    return _outcome(report) | {"answer": said, "tools": tools}


def _standing(report: Report, each: Standing) -> dict[str, object]:
    ranking = report.ranking
    lead, rival = ranking.lead(each), ranking.behind(each)
    return {
        "tool": each.name,
        **as_json("net_ratio", each.net_ratio),
        "rank": ranking.place(each),
        "lead": lead
        and rival
        and {"over": rival.name, **as_json("factor", lead), "outside_noise": lead.differs_from(1)},
        "tokens_a_page": each.tokens_a_page,
        "meets_needs": bool(each.net_rows and not each.shortfalls) if ranking.needs else None,
        "falls_short": list(map(str, each.shortfalls)),
    }


def _tool(report: Report, each: Standing) -> dict[str, object]:
    failures = report.failures[each.name]
    error = failures.commonest_error()
    return {
        "version": report.tool(each).identity.version,
        **msgspec.to_builtins(report.summaries[each.name]),
        **_figures(report, each.own),
        "on_ranked_sites": each.ranked
        and {"sites_succeeded": each.ranked.sites, **_figures(report, each.ranked)},
        "failures_by_side": {str(side): failures.by_side[side] for side in Side},
        "failures": [cause._asdict() for cause in failures.commonest()],
        "commonest_error": error and {"text": error[0], "sites": error[1]},
        "worst_pages": _worst_pages(each.own, report.ranking.purpose) if each.own else [],
        "deviations": deviations(report.journal, report.tool(each)),
    }


def _figures(report: Report, own: Figures | None) -> dict[str, object]:
    tool, html = (own.charged_tokens, own.html_tokens) if own else (None, None)
    return {
        **as_json("mean_ratio", own.mean if own else None),
        **as_json("geometric_mean_ratio", own.geometric_mean if own else None),
        **as_json("total_over_total", own.total_over_total if own else None),
        **{each.name: own and own.scores[each.name] for each in MEASURES},
        "pages_by_measure": own and own.pages,
        "mean_tool_tokens": own and own.tool_tokens.value,
        "mean_charged_tokens": tool and tool.value,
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


def _worst_pages(own: Figures, purpose: Purpose) -> list[dict[str, object]]:
    return [
        {
            "url": session.url,
            own.measure: session.scores[own.measure],
            "lost": msgspec.to_builtins([at for at in session.lost if concerns(purpose, at.kind)]),
        }
        for session in own.worst
    ]
