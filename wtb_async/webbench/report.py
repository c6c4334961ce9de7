"""`web-bench-report.md`: a function of the results file and the selection."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

from wtb_async.errors import InputError
from wtb_async.reports import bootstrap
from wtb_async.reports.bootstrap import Z_95, Estimate
from wtb_async.reports.document import (
    Alert,
    Block,
    Bullets,
    Heading,
    Paragraph,
    Table,
    markdown_document,
    or_none,
)
from wtb_async.reports.wording import NOT_KNOWN, counted, interval
from wtb_async.store.files import replacing
from wtb_async.webbench.dataset import Notify, read_tasks
from wtb_async.webbench.folder import REPORT_FILE, RESULTS_FILE, TASKS_FILE, latest, read_results
from wtb_async.webbench.records import (
    CATEGORIES,
    INFRASTRUCTURE,
    JUDGE_ERROR,
    SCORES,
    Result,
    TaskId,
)
from wtb_async.webbench.selection import site_name

Rows = Sequence[Result]

_SITES_LISTED = 20
_MIN_TASKS_FOR_BEST = 3
_SAMPLE_FAILURES = 10
_EXCERPT_CHARS = 400
_METHOD = (
    "Each task's latest line counts. PASS scores 1.0, PARTIAL 0.5 and FAIL 0. The pass rate is "
    "PASS over all lines, with infrastructure failures and judge errors left in.",
    "Verdicts are a model's reading of a trace. The published WebBench results were labelled by "
    "people, and their agents had logins, so the two are not comparable.",
    "Intervals are 95%: Wilson's for rates, a bootstrap for means. They treat tasks as independent "
    "and leave out the judge's own mistakes.",
    "Time and tokens include judging, except where a column says agent tokens.",
)


def publish(folder: Path, notify: Notify) -> list[str]:
    """Write the report, and return the summary's lines."""
    rows = list(latest(read_results(folder)).values())
    if not rows:
        raise InputError(f"There are no results in {folder / RESULTS_FILE}")
    chosen = _chosen_ids(folder / TASKS_FILE, notify)
    with replacing(folder / REPORT_FILE) as stream:
        stream.write(markdown_document("WebBench report", _blocks(rows, chosen)).encode())
    summary = [line for tool, group in _by_tool(rows) for line in _summary(tool, group)]
    return [*summary, *_warnings(rows, chosen), f"Report: {folder / REPORT_FILE}"]


def _blocks(rows: Rows, chosen: set[TaskId] | None) -> Iterator[Block]:
    yield _header(rows, chosen)
    yield from map(Alert, _warnings(rows, chosen))
    groups = _by_tool(rows)
    if any(tool for tool, _ in groups):
        yield from _tools(groups)
    for tool, group in groups:
        for section in (_overall, _categories, _failure_modes, _sites, _sample_failures):
            for block in section(group):
                titled = isinstance(block, Heading) and len(groups) > 1
                yield Heading(f"{block[0]}: {_label(tool, group)}") if titled else block
    yield Heading("Method")
    yield Bullets(_METHOD)


def wilson(successes: int, count: int) -> Estimate:
    """Unlike a bootstrap, it still has a width when no task passes, or all do."""
    z2 = Z_95**2
    centre = (successes + z2 / 2) / (count + z2)
    half = Z_95 * math.sqrt(successes * (count - successes) / count + z2 / 4) / (count + z2)
    return Estimate(successes / count, max(0.0, centre - half), min(1.0, centre + half))


def _chosen_ids(path: Path, notify: Notify) -> set[TaskId] | None:
    try:
        return {task.id for task in read_tasks(path, notify)} if path.exists() else None
    except InputError as error:
        notify(f"The report cannot say whether the run is complete: {error}")
        return None


def _header(rows: Rows, chosen: set[TaskId] | None) -> Bullets:
    done = {row.id for row in rows}
    return Bullets(
        [
            f"Date: {max(row.timestamp or '' for row in rows)[:10] or 'not recorded'}",
            f"Agent: {_names(row.agent for row in rows)}",
            f"Agent model: {_names(row.model for row in rows)}",
            f"Judge model: {_names(row.judge_model for row in rows)}",
            f"Dataset: {TASKS_FILE}, in the format of WebBench by Halluminate and Skyvern",
            f"Tasks done: {len(done):,}" + (f" of {len(done | chosen):,}" if chosen else ""),
        ]
    )


def _warnings(rows: Rows, chosen: set[TaskId] | None) -> Iterator[str]:
    for tool, group in _by_tool(rows):
        prefix = f"{tool}: " if tool else ""
        if chosen and (missing := len(chosen - {row.id for row in group})):
            yield (
                f"{prefix}INCOMPLETE: no result for {missing:,} of the {len(chosen):,} tasks "
                "chosen. Go on with --resume."
            )
        if len({(row.agent, row.model) for row in group}) > 1:
            yield f"{prefix}These results mix agents or models."
    if chosen and (extra := len({row.id for row in rows} - chosen)):
        yield f"The figures include {counted(extra, 'task')} outside the current selection."
    if len({row.judge_model for row in rows if row.judge_model}) > 1:
        yield "These verdicts are from more than one judge model."
    noun = "result" if len(_by_tool(rows)) > 1 else "task"  # a task has a result for each tool
    if unjudged := sum(row.error == JUDGE_ERROR for row in rows):
        yield (
            f"The judge gave no verdict on {counted(unjudged, noun)}, counted as FAIL. "
            "--resume judges them again."
        )
    if odd := sum(row.score != SCORES[row.verdict] for row in rows):
        yield f"In {counted(odd, noun)}, the score is not the verdict's. Means use the score."
    if gaps := sum(row.duration_ms is None or row.tokens_used is None for row in rows):
        yield f"Time or tokens are missing for {counted(gaps, noun)}, so the totals are too low."
    if estimated := sum(row.tokens_estimated for row in rows):
        yield f"Tokens are estimated for {counted(estimated, noun)}."
    if unknown := sum(bool(row.format and row.agent_tokens is None) for row in rows):
        yield f"The agent reported no tokens for {counted(unknown, noun)}: only judging counts."
    if cut := sum(row.pages_left_out > 0 for row in rows):
        yield f"In {counted(cut, noun)}, the judge had no room for some of the pages seen."


def _summary(tool: str | None, rows: Rows) -> Iterator[str]:
    verdicts, passed = Counter(row.verdict for row in rows), _rate(rows)
    yield f"{tool + ': ' if tool else ''}{counted(len(rows), 'task')}: " + ", ".join(
        f"{verdicts[verdict]:,} {verdict}" for verdict in SCORES
    )
    yield (
        f"  Pass rate {_percent(passed.value)} (95% interval {interval(passed, _percent)}), "
        f"mean score {fmean(row.score for row in rows):.3f}"
    )
    yield (
        f"  Infrastructure failures {sum(map(_is_infrastructure, rows)):,}, "
        f"time {sum(_seconds(rows)):,.1f}s, tokens {sum(_tokens(rows)):,}"
    )


def _overall(rows: Rows) -> Iterator[Block]:
    def rate(name: str, part: Rows, verdict: str) -> list[str]:
        estimate, count = _rate(part, verdict), sum(row.verdict == verdict for row in part)
        shown = f"{_percent(estimate.value)}, {count:,} of {len(part):,}"
        return [name, shown, interval(estimate, _percent)]

    score = bootstrap.mean([row.score for row in sorted(rows, key=lambda row: row.id)])
    table = [rate(f"{verdict.title()} rate", rows, verdict) for verdict in SCORES]
    table.append(["Mean score", f"{score.value:.3f}", interval(score, "{:.3f}".format)])
    fair = [row for row in rows if not _is_infrastructure(row) and row.error != JUDGE_ERROR]
    if 0 < len(fair) < len(rows):
        table.append(rate("Pass rate without infrastructure and judge errors", fair, "PASS"))
    seconds, tokens = _seconds(rows), _tokens(rows)
    totals = {
        "Infrastructure failures": f"{sum(map(_is_infrastructure, rows)):,}",
        "Judge errors": f"{sum(row.error == JUDGE_ERROR for row in rows):,}",
        "Total time": _of(sum, seconds, "{:,.1f}s"),
        "Mean time": _of(fmean, seconds, "{:,.1f}s"),
        "Total tokens": _of(sum, tokens),
        "Mean tokens": _of(fmean, tokens),
    }
    yield Heading("Overall")
    yield Table(("Measure", "Value", "Interval"), table + [[*pair, ""] for pair in totals.items()])


def _categories(rows: Rows) -> Iterator[Block]:
    grouped = _grouped(rows, lambda row: row.category)
    order = [name for name in dict.fromkeys([*CATEGORIES, *sorted(grouped)]) if name in grouped]
    scores, times, tokens = [], [], []
    for name in order:
        group = grouped[name]
        verdicts = [f"{sum(row.verdict == verdict for row in group):,}" for verdict in SCORES]
        mean_score = f"{fmean(row.score for row in group):.3f}"
        scores.append([name, f"{len(group):,}", *verdicts, *_rate_cells(group), mean_score])
        times.append([name, *(_of(how, _seconds(group), "{:,.1f}s") for how in (fmean, min, max))])
        used = [row.tokens_used for row in group if row.tokens_used]
        sides = [each.input for each in used], [each.output for each in used], _tokens(group)
        tokens.append([name, *(_of(fmean, side) for side in sides), _of(sum, sides[2])])
    yield Heading("By category")
    yield Table(("Category", "Tasks", *SCORES, "Pass rate", "Interval", "Mean score"), scores)
    yield Heading("Time by category")
    yield Table(("Category", "Mean", "Min", "Max"), times)
    yield Heading("Tokens by category")
    yield Table(("Category", "Mean input", "Mean output", "Mean", "Total"), tokens)


def _failure_modes(rows: Rows) -> Iterator[Block]:
    failed = _grouped([row for row in rows if row.verdict == "FAIL"], lambda row: row.error or "")
    table = []
    for error, group in sorted(failed.items(), key=lambda pair: (-len(pair[1]), pair[0])):
        side = "infrastructure" if error in INFRASTRUCTURE else "agent"
        share = _percent(len(group) / len(rows))
        side = "judge" if error == JUDGE_ERROR else side
        table.append([_excerpt(error) or "task not done", side, f"{len(group):,}", share])
    yield Heading("Failure modes")
    yield or_none(Table(("Error", "Kind", "Tasks", "Of all tasks"), table))


def _sites(rows: Rows) -> Iterator[Block]:
    sites = sorted(_grouped(rows, lambda row: site_name(row.url)).items())
    failures = {site: sum(row.verdict == "FAIL" for row in group) for site, group in sites}
    worst = sorted((pair for pair in sites if failures[pair[0]]), key=lambda p: -failures[p[0]])
    enough = [
        pair for pair in sites if len(pair[1]) >= _MIN_TASKS_FOR_BEST and _rate(pair[1]).value
    ]
    best = sorted(enough, key=lambda pair: (-_rate(pair[1]).value, -len(pair[1])))
    for title, listed in (("Worst sites", worst), ("Best sites (3 or more tasks)", best)):
        yield Heading(title)
        table = [
            [site, f"{len(group):,}", f"{failures[site]:,}", *_rate_cells(group)]
            for site, group in listed[:_SITES_LISTED]
        ]
        yield or_none(Table(("Site", "Tasks", "Failures", "Pass rate", "Interval"), table))


def _sample_failures(rows: Rows) -> Iterator[Block]:
    failed = sorted((row for row in rows if row.verdict == "FAIL"), key=lambda row: row.id)
    # The kinds of failure take turns, so that the commonest does not fill the list.
    kinds = _grouped(failed, lambda row: row.error or "").values()
    turns = [group[turn] for turn in range(_SAMPLE_FAILURES) for group in kinds if group[turn:]]
    items = [
        f"Task {row.id}, {site_name(row.url)}, {row.category}: “{_excerpt(row.task)}” "
        f"{f'({_excerpt(row.error)}) ' if row.error else ''}{_excerpt(row.reasoning or '')}"
        for row in turns[:_SAMPLE_FAILURES]
    ]
    yield Heading("Sample failures")
    yield or_none(Bullets(items))


def _tools(groups: Sequence[tuple[str | None, Rows]]) -> Iterator[Block]:
    shared = set.intersection(*({row.id for row in group} for _, group in groups))
    yield Heading("Success against tokens")
    yield Paragraph(f"On the {counted(len(shared), 'task')} that every row below has a result for.")
    table = []
    for tool, group in groups if shared else ():
        rows = sorted((row for row in group if row.id in shared), key=lambda row: row.id)
        spent = [row.agent_tokens.total for row in rows if row.agent_tokens]
        passes = sum(row.verdict == "PASS" for row in rows)
        known = len(spent) == len(rows)
        cost = [NOT_KNOWN] * 3
        if known:
            mean = bootstrap.mean(spent)
            per_pass = f"{sum(spent) / passes:,.0f}" if passes else NOT_KNOWN
            cost = [f"{mean.value:,.0f}", interval(mean, "{:,.0f}".format), per_pass]
        table.append([_label(tool, group), *_rate_cells(rows), *cost])
    columns = "Agent tokens a task", "Interval", "Agent tokens a pass"
    yield or_none(Table(("Tool", "Pass rate", "Interval", *columns), table))


def _by_tool(rows: Rows) -> list[tuple[str | None, Rows]]:
    groups = _grouped(rows, lambda row: row.tool or "")
    return [(tool or None, group) for tool, group in sorted(groups.items())]


def _grouped(rows: Rows, key: Callable[[Result], str]) -> dict[str, list[Result]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def _label(tool: str | None, rows: Rows) -> str:
    return tool or _names(row.agent for row in rows)


def _names(names: Iterable[str | None]) -> str:
    counts = Counter(filter(None, names))
    if len(counts) > 1:
        return ", ".join(f"{name} ({count:,})" for name, count in counts.most_common())
    return next(iter(counts), "not recorded")


def _rate(rows: Rows, verdict: str = "PASS") -> Estimate:
    return wilson(sum(row.verdict == verdict for row in rows), len(rows))


def _rate_cells(rows: Rows) -> list[str]:
    estimate = _rate(rows)
    return [_percent(estimate.value), interval(estimate, _percent)]


def _is_infrastructure(row: Result) -> bool:
    return row.verdict == "FAIL" and row.error in INFRASTRUCTURE


def _seconds(rows: Rows) -> list[float]:
    return [row.duration_ms / 1000 for row in rows if row.duration_ms is not None]


def _tokens(rows: Rows) -> list[int]:
    return [row.tokens_used.total for row in rows if row.tokens_used]


def _of(
    how: Callable[[Sequence[float]], float], values: Sequence[float], form: str = "{:,.0f}"
) -> str:
    return form.format(how(values)) if values else NOT_KNOWN


def _percent(share: float) -> str:
    return f"{share:.1%}"


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT_CHARS else f"{text[:_EXCERPT_CHARS]}…"
