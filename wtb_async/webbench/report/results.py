"""A folder's results as a report reads them, and what its reader must be told about them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from wtb_async.reports.wording import counted
from wtb_async.webbench.folder import TASKS_FILE, latest
from wtb_async.webbench.records import JUDGE_ERROR, SCORES, Price, Result, TaskId
from wtb_async.webbench.report.rates import Rows, grouped


class Results:
    """`history` is every line, and `rows` those that count. `chosen` is the selection's ids."""

    def __init__(self, history: Rows, chosen: set[TaskId] | None = None) -> None:
        self.history = history
        self.chosen = chosen
        self.rows = list(latest(history).values())
        self.repeats = history[-1].repeats

    @cached_property
    def by_tool(self) -> dict[str, list[Result]]:
        """Only the reader has tools. Any other agent's rows are under the empty name."""
        return dict(sorted(grouped(self.rows, lambda row: row.tool or "").items()))

    @property
    def price(self) -> Price | None:
        """The last one given, if it was for the model that all the rows are from."""
        last = next((line for line in reversed(self.history) if line.price), None)
        return last.price if last and all(row.model == last.model for row in self.rows) else None

    def facts(self) -> list[str]:
        rows, chosen = self.rows, self.chosen
        done = {row.id for row in rows}
        is_webbench = all(row.category != "GENERAL" for row in rows)
        credit = ", in the format of WebBench by Halluminate and Skyvern" if is_webbench else ""
        return [
            f"Date: {max(row.timestamp or '' for row in rows)[:10] or 'not recorded'}",
            f"Agent: {names(map(agent_name, rows))}",
            f"Agent model: {names(row.model for row in rows)}",
            f"Judge model: {names(row.judge for row in rows)}",
            f"Dataset: {TASKS_FILE}{credit}",
            f"Tasks done: {len(done):,}" + (f" of {len(done | chosen):,}" if chosen else ""),
            *([f"Runs of each task: {self.repeats}"] if self.repeats > 1 else []),
        ]

    def warnings(self) -> Iterator[str]:
        rows, chosen = self.rows, self.chosen
        for tool, group in self.by_tool.items():
            yield from (f"{tool}: {text}" if tool else text for text in self._of_tool(group))
        if chosen and (extra := len({row.id for row in rows} - chosen)):
            yield f"The figures include {counted(extra, 'task')} outside the current selection."
        if len({row.judge for row in rows if row.judge}) > 1:
            yield "These verdicts are from more than one judge model."
        noun = "task" if len({row.id for row in rows}) == len(rows) else "result"
        counts = {
            _RETRIED: self._retried_count(),
            _UNJUDGED: sum(row.error == JUDGE_ERROR for row in rows),
            _ODD_SCORE: sum(row.score != SCORES[row.verdict] for row in rows),
            _GAPS: sum(row.duration_ms is None or row.tokens_used is None for row in rows),
            _ESTIMATED: sum(row.tokens_estimated for row in rows),
            _UNREPORTED: sum(bool(row.format and row.agent_tokens is None) for row in rows),
            _PAGES_CUT: sum(row.pages_left_out > 0 for row in rows),
            _NO_SCREENSHOT: sum(row.screenshots_judged == 0 for row in rows),
        }
        yield from (text.format(counted(count, noun)) for text, count in counts.items() if count)

    def _of_tool(self, rows: Rows) -> Iterator[str]:
        runs = Counter(row.id for row in rows)
        if self.chosen and (missing := len(self.chosen - runs.keys())):
            yield (
                f"INCOMPLETE: no result for {missing:,} of the {len(self.chosen):,} tasks "
                "chosen. Go on with --resume."
            )
        if short := sum(runs[task_id] in range(1, self.repeats) for task_id in self.chosen or runs):
            yield (
                f"INCOMPLETE: fewer than {self.repeats} runs of {counted(short, 'task')}. "
                "Go on with --resume."
            )
        if len({(row.agent, row.model, row.vision) for row in rows}) > 1:
            yield "These results mix agents or models."
        if len({row.setup for row in rows if row.setup}) > 1:
            yield "These results mix limits, allowed domains, logins or uploads."

    def _retried_count(self) -> int:
        failed = grouped(
            (line for line in self.history if line.met_infrastructure), lambda line: line.key
        )
        return sum(
            any(line.attempt != row.attempt for line in failed.get(row.key, ()))
            for row in self.rows
        )


_RETRIED = "After an infrastructure failure, {} ran again. The last try counts."
_UNJUDGED = "The judge gave no verdict on {}, counted as FAIL. --resume judges them again."
_ODD_SCORE = "In {}, the score is not the verdict's. Means use the score."
_GAPS = "Time or tokens are missing for {}, so the totals are too low."
_ESTIMATED = "Tokens are estimated for {}."
_UNREPORTED = "The agent reported no tokens for {}: only judging counts."
_PAGES_CUT = "In {}, the judge had no room for some of the pages seen."
_NO_SCREENSHOT = "In {}, there was no screenshot to show the judge."


def agent_name(row: Result) -> str | None:
    return f"{row.agent} with vision" if row.vision else row.agent


def title_of(rows: Sequence[Result]) -> str:
    """What tells one tool's rows from another's."""
    return rows[0].tool or names(map(agent_name, rows))


def names(found: Iterable[str | None]) -> str:
    counts = Counter(filter(None, found))
    if len(counts) > 1:
        return ", ".join(f"{name} ({count:,})" for name, count in counts.most_common())
    return next(iter(counts), "not recorded")


def is_fair(row: Result) -> bool:
    """Whether the verdict says something about the agent."""
    return not row.met_infrastructure and row.error != JUDGE_ERROR


def agent_tokens(row: Result) -> int | None:
    return row.agent_tokens.total if row.agent_tokens else None
