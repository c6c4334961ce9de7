"""How far each judge agrees with people's labels, and with each other judge, on the same traces."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from wtb_async.reports.document import Block, Heading, Paragraph, Table
from wtb_async.reports.wording import NOT_KNOWN, counted
from wtb_async.webbench.records import SCORES, Verdict
from wtb_async.webbench.report.rates import Rows, cells, kappa, wilson

_PEOPLE = "people"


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
