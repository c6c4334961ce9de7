"""What a user needs of a tool in terms that have no exchange rate: a floor or a ceiling."""

from contextlib import suppress
from typing import NamedTuple

from wtb_async.errors import InputError
from wtb_async.page.measures import MEASURES, Measure
from wtb_async.reports.wording import percent
from wtb_async.sources.urls import quoted

SLACK = 1e-9  # rounding in the last bits must not tip a figure that is exactly at its limit


class Need(NamedTuple):
    measure: Measure
    share: float

    @classmethod
    def parse(cls, text: str) -> "Need":
        name, _, figure = map(str.strip, text.partition("="))
        measures = {each.name: each for each in MEASURES}
        if name not in measures:
            names = ", ".join(measures)
            raise InputError(f"--need takes MEASURE=SHARE, and {quoted(name)} is none of {names}")
        with suppress(ValueError):
            share = float(figure[:-1]) / 100 if figure.endswith("%") else float(figure)
            if 0 <= share <= 1:
                return cls(measures[name], share)
        raise InputError(f"--need {name} takes a share from 0 to 1, as in {name}=0.95 or 95%")

    def __str__(self) -> str:
        bound = "at most" if self.measure.lower_is_better else "at least"
        return f"{self.measure.name} {bound} {self.share * 100:g}%"

    def is_met_by(self, share: float) -> bool:
        lack = share - self.share if self.measure.lower_is_better else self.share - share
        return lack <= SLACK


class Shortfall(NamedTuple):
    need: Need
    share: float
    failures: int  # pages on which the tool failed, and so kept nothing

    def __str__(self) -> str:
        side = "over" if self.need.measure.lower_is_better else "under"
        places = 1 if abs(self.share - self.need.share) > 0.001 else 3
        failed = f", counting {self.failures:,} failed as 0" if self.failures else ""
        return (
            f"{self.need.measure.name} is {percent(self.share, places)}{failed}, "
            f"{side} {self.need.share * 100:g}%"
        )
