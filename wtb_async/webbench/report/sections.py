"""The report's figures, a section at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from wtb_async.reports.document import Block, Bullets, Heading, Paragraph, Table, or_none
from wtb_async.reports.wording import NOT_KNOWN, counted, interval, money, shortened, value
from wtb_async.webbench.records import (
    CATEGORIES,
    INFRASTRUCTURE,
    JUDGE_ERROR,
    SCORES,
    Price,
    Result,
    Tokens,
    Verdict,
    id_order,
)
from wtb_async.webbench.report.rates import (
    Rows,
    by_task,
    cells,
    grouped,
    kappa,
    pass_all,
    pass_at,
    percentage,
    rate,
    task_mean,
    wilson,
)
from wtb_async.webbench.report.results import agent_tokens, is_fair, title_of
from wtb_async.webbench.tasks.selection import site_name

METHOD = (
    "Each task's latest line counts, or with repeats the latest of each run. PASS scores 1.0, "
    "PARTIAL 0.5 and FAIL 0. The pass rate is PASS over all lines, with infrastructure failures "
    "and judge errors left in. Every task weighs the same, however many runs it has.",
    "Verdicts are a model's reading of a trace. The published WebBench results were labelled by "
    "people, and their agents had logins, so they are not measured in the same way.",
    "Intervals are 95%: Wilson's for rates, a bootstrap for means. They treat tasks, but not a "
    "task's repeats, as independent, and leave out the judge's own mistakes.",
    "Time and tokens include judging, except where a figure says agent tokens. Page tokens are "
    "what the browser or tool returned, in cl100k_base.",
)

_SITES_LISTED = 20
_MIN_TASKS_FOR_BEST = 3
_SAMPLE_FAILURES = 10
_EXCERPT_CHARS = 400
_WHOLE = "{:,.0f}".format
_SECONDS = "{:,.1f}s".format
_SCORE = "{:.3f}".format
_PEOPLE = "people"


def summary(tool: str, rows: Rows, price: Price | None) -> Iterator[str]:
    """A few lines for the terminal."""
    verdicts, passed, tasks = Counter(row.verdict for row in rows), rate(rows), by_task(rows)
    runs = f", {len(rows):,} runs" if len(rows) > len(tasks) else ""
    yield f"{tool + ': ' if tool else ''}{counted(len(tasks), 'task')}{runs}: " + ", ".join(
        f"{verdicts[verdict]:,} {verdict}" for verdict in SCORES
    )
    yield (
        f"  Pass rate {percentage(passed.value)} (95% interval {interval(passed, percentage)}), "
        f"mean score {_mean_score(rows)[0]}"
    )
    if (k := min(map(len, tasks))) > 1:
        some, every = (value(chance(tasks, k), percentage) for chance in (pass_at, pass_all))
        yield f"  pass@{k} {some}, pass^{k} {every}"
    yield (
        f"  Infrastructure failures {sum(row.met_infrastructure for row in rows):,}, "
        f"time {_SECONDS(sum(_seconds(rows)))}, tokens {sum(_tokens(rows)):,}"
    )
    for payer, a_task, _, a_success, total in _costs(rows, price) if price else ():
        yield f"  {payer}: {a_task} a task, {a_success} a success, {total} in all"


def overall(rows: Rows) -> Iterator[Block]:
    def line(name: str, part: Rows, verdict: Verdict) -> list[str]:
        shown, ends = cells(rate(part, verdict))
        if len(set(map(len, by_task(part)))) == 1:  # or the rate is not this quotient
            shown += f", {sum(row.verdict == verdict for row in part):,} of {len(part):,}"
        return [name, shown, ends]

    table = [line(f"{verdict.title()} rate", rows, verdict) for verdict in SCORES]
    table.append(["Mean score", *_mean_score(rows)])
    fair = [row for row in rows if is_fair(row)]
    if 0 < len(fair) < len(rows):
        table.append(line("Pass rate without infrastructure and judge errors", fair, "PASS"))
    if page_tokens := task_mean(rows, lambda row: row.page_tokens):
        table.append(["Mean page tokens", *cells(page_tokens, _WHOLE)])
    seconds, tokens = _seconds(rows), _tokens(rows)
    totals = {
        "Infrastructure failures": f"{sum(row.met_infrastructure for row in rows):,}",
        "Judge errors": f"{sum(row.error == JUDGE_ERROR for row in rows):,}",
        "Total time": _of(sum, seconds, _SECONDS),
        "Mean time": _of(fmean, seconds, _SECONDS),
        "Total tokens": _of(sum, tokens),
        "Mean tokens": _of(fmean, tokens),
    }
    yield Heading("Overall")
    yield Table(("Measure", "Value", "Interval"), table + [[*pair, ""] for pair in totals.items()])


def repeats(rows: Rows) -> Iterator[Block]:
    tasks, table = by_task(rows), []
    for k in range(1, max(map(len, tasks)) + 1):
        enough = [runs for runs in tasks if len(runs) >= k]
        chances = *cells(pass_at(enough, k)), *cells(pass_all(enough, k))
        table.append([f"k = {k}", f"{len(enough):,}", *chances])
    if len(table) > 1:
        yield Heading("Repeats")
        yield Paragraph("pass@k is the chance that one of k runs passes, and pass^k that all do.")
        yield Table(("Runs", "Tasks", "pass@k", "Interval", "pass^k", "Interval"), table)


def cost(rows: Rows, price: Price | None) -> Iterator[Block]:
    if price:
        yield Heading("Cost")
        yield Paragraph(
            f"At ${price.input:,.10g} for a million input tokens and ${price.output:,.10g} for a "
            "million output tokens, the judge's too. A success bears the cost of the failures."
        )
        columns = "Tokens of", "A task", "Interval", "A success", "Total"
        yield or_none(Table(columns, list(_costs(rows, price))))


def categories(rows: Rows) -> Iterator[Block]:
    table = []
    for name, group in by_category(rows).items():
        verdicts = [f"{sum(row.verdict == verdict for row in group):,}" for verdict in SCORES]
        figures = *cells(rate(group)), _mean_score(group)[0]
        table.append([name, f"{len(group):,}", *verdicts, *figures])
    yield Heading("By category")
    yield Table(("Category", _unit(rows), *SCORES, "Pass rate", "Interval", "Mean score"), table)


def time_by_category(rows: Rows) -> Iterator[Block]:
    table = [
        [name, *(_of(how, _seconds(group), _SECONDS) for how in (fmean, min, max))]
        for name, group in by_category(rows).items()
    ]
    yield Heading("Time by category")
    yield Table(("Category", "Mean", "Min", "Max"), table)


def tokens_by_category(rows: Rows) -> Iterator[Block]:
    table = []
    for name, group in by_category(rows).items():
        used = [row.tokens_used for row in group if row.tokens_used]
        sides = [each.input for each in used], [each.output for each in used], _tokens(group)
        table.append([name, *(_of(fmean, side) for side in sides), _of(sum, sides[2])])
    yield Heading("Tokens by category")
    yield Table(("Category", "Mean input", "Mean output", "Mean", "Total"), table)


def failure_modes(rows: Rows) -> Iterator[Block]:
    table = []
    for error, group in sorted(_failures(rows).items(), key=lambda pair: (-len(pair[1]), pair[0])):
        side = "infrastructure" if error in INFRASTRUCTURE else "agent"
        side = "judge" if error == JUDGE_ERROR else side
        share = percentage(len(group) / len(rows))
        table.append([_excerpt(error) or "task not done", side, f"{len(group):,}", share])
    yield Heading("Failure modes")
    yield or_none(Table(("Error", "Kind", _unit(rows), f"Of all {_unit(rows).lower()}"), table))


def worst_sites(rows: Rows) -> Iterator[Block]:
    failing = [group for group in _by_site(rows) if _failure_count(group)]
    yield Heading("Worst sites")
    yield _site_table(sorted(failing, key=lambda group: -_failure_count(group)), _unit(rows))


def best_sites(rows: Rows) -> Iterator[Block]:
    enough = [group for group in _by_site(rows) if len(by_task(group)) >= _MIN_TASKS_FOR_BEST]
    best = sorted(enough, key=lambda group: (-rate(group).value, -len(group)))
    yield Heading(f"Best sites ({_MIN_TASKS_FOR_BEST} or more tasks)")
    yield _site_table([group for group in best if rate(group).value], _unit(rows))


def sample_failures(rows: Rows) -> Iterator[Block]:
    # The kinds of failure take turns, so that the commonest does not fill the list.
    kinds = [[runs[0] for runs in by_task(group)] for group in _failures(rows).values()]
    turns = [group[turn] for turn in range(_SAMPLE_FAILURES) for group in kinds if group[turn:]]
    items = [
        f"Task {row.id}, {site_name(row.url)}, {row.category}: “{_excerpt(row.task)}” "
        f"{f'({_excerpt(row.error)}) ' if row.error else ''}{_excerpt(row.reasoning or '')}"
        for row in turns[:_SAMPLE_FAILURES]
    ]
    yield Heading("Sample failures")
    yield or_none(Bullets(items))


def success_against_tokens(groups: Sequence[Rows]) -> Iterator[Block]:
    shared = set.intersection(*({row.id for row in group} for group in groups))
    table = []
    for group in groups if shared else ():
        rows = [row for row in group if row.id in shared]
        passed, spent = rate(rows), task_mean(rows, agent_tokens)
        a_pass = _WHOLE(spent.value / passed.value) if spent and passed.value else NOT_KNOWN
        table.append([title_of(group), *cells(passed), *cells(spent, _WHOLE), a_pass])
    columns = "Agent tokens a task", "Interval", "Agent tokens a pass"
    yield Heading("Success against tokens")
    yield Paragraph(f"On the {counted(len(shared), 'task')} that every row below has a result for.")
    yield or_none(Table(("Tool", "Pass rate", "Interval", *columns), table))


def by_category(rows: Rows) -> dict[str, list[Result]]:
    groups = grouped(rows, lambda row: row.category)
    return {name: groups[name] for name in (*CATEGORIES, *sorted(groups)) if name in groups}


def _costs(rows: Rows, price: Price) -> Iterator[list[str]]:
    # Where our agent reported no tokens, `tokens_used` is the judge's alone.
    whole = [row for row in rows if row.agent_tokens or not row.format]
    yield from _cost("Agent", rows, len(rows), lambda row: row.agent_tokens, price)
    yield from _cost("Agent and judge", whole, len(rows), lambda row: row.tokens_used, price)


def _cost(
    payer: str, rows: Rows, count: int, tokens: Callable[[Result], Tokens | None], price: Price
) -> Iterator[list[str]]:
    def dollars(row: Result) -> float:
        return price.of(tokens(row) or Tokens())

    known = [row for row in rows if tokens(row)]
    if known and (a_task := task_mean(known, dollars)):
        if len(known) < count:
            payer += f", on the {len(known):,} of {count:,} with known tokens"
        passed = rate(known).value
        a_success = _money(a_task.value / passed) if passed else NOT_KNOWN
        yield [payer, *cells(a_task, _money), a_success, _money(sum(map(dollars, known)))]


def _money(dollars: float) -> str:
    """A task on a cheap model can cost a hundredth of a cent."""
    return f"${dollars:.6f}" if 0 < dollars < 0.01 else money(dollars)


def _failures(rows: Rows) -> dict[str, list[Result]]:
    ordered = sorted(rows, key=lambda row: (id_order(row.id), row.repeat))
    return grouped((row for row in ordered if row.verdict == "FAIL"), lambda row: row.error or "")


def _failure_count(rows: Rows) -> int:
    return sum(row.verdict == "FAIL" for row in rows)


def _by_site(rows: Rows) -> list[Rows]:
    return [group for _, group in sorted(grouped(rows, lambda row: site_name(row.url)).items())]


def _site_table(groups: Sequence[Rows], unit: str) -> Block:
    table = [
        [site_name(rows[0].url), f"{len(rows):,}", f"{_failure_count(rows):,}", *cells(rate(rows))]
        for rows in groups[:_SITES_LISTED]
    ]
    return or_none(Table(("Site", unit, "Failures", "Pass rate", "Interval"), table))


def _unit(rows: Rows) -> str:
    return "Runs" if any(row.repeat > 1 for row in rows) else "Tasks"


def _mean_score(rows: Rows) -> list[str]:
    return cells(task_mean(rows, lambda row: row.score), _SCORE)


def _seconds(rows: Rows) -> list[float]:
    return [row.duration_ms / 1000 for row in rows if row.duration_ms is not None]


def _tokens(rows: Rows) -> list[int]:
    return [row.tokens_used.total for row in rows if row.tokens_used]


def _of(
    how: Callable[[Sequence[float]], float],
    values: Sequence[float],
    show: Callable[[float], str] = _WHOLE,
) -> str:
    return show(how(values)) if values else NOT_KNOWN


def _excerpt(text: str) -> str:
    return shortened(text, _EXCERPT_CHARS)


class Agreement(NamedTuple):
    first: str
    second: str
    pairs: list[tuple[Verdict, Verdict]]

    def summary(self) -> str:
        share, ends, figure = _figures(self.pairs)
        return (
            f"Agreement of {self.first} with {self.second} on {counted(len(self.pairs), 'trace')}: "
            f"{share} (95% interval {ends}), kappa {figure}"
        )

    def section(self) -> Iterator[Block]:
        passes = [(str(first == "PASS"), str(second == "PASS")) for first, second in self.pairs]
        counts = Counter(self.pairs)
        yield Heading(f"Agreement of {self.first} with {self.second}")
        yield Paragraph(
            f"On the {counted(len(self.pairs), 'trace')} that both gave a verdict on. Kappa is 0 "
            "for no more agreement than chance gives, and 1 for full agreement."
        )
        yield Table(
            ("Verdicts", "Agreement", "Interval", "Kappa"),
            [["All three", *_figures(self.pairs)], ["PASS or not", *_figures(passes)]],
        )
        yield Table(
            ("Confusion table", *(f"{self.second}: {verdict}" for verdict in SCORES)),
            [
                [f"{self.first}: {first}", *(f"{counts[first, second]:,}" for second in SCORES)]
                for first in SCORES
            ],
        )


def agreements(history: Rows, labels: Mapping[str, Verdict]) -> list[Agreement]:
    """A judge's last verdict on a trace counts, also where the task has since run again."""
    judges: dict[str, dict[str, Verdict]] = defaultdict(dict)
    for line in history:
        if line.was_judged:
            judges[line.judge or "the judge"][line.attempt] = line.verdict
    sides = [(judge, (_PEOPLE, labels)) for judge in judges.items()]
    sides += combinations(judges.items(), 2)
    return [
        Agreement(first, second, pairs)
        for (first, ours), (second, theirs) in sides
        if (pairs := [(ours[name], theirs[name]) for name in ours if name in theirs])
    ]


def _figures(pairs: Sequence[tuple[str, str]]) -> list[str]:
    share, figure = sum(first == second for first, second in pairs) / len(pairs), kappa(pairs)
    return [*cells(wilson(share, len(pairs))), NOT_KNOWN if figure is None else f"{figure:z.2f}"]
