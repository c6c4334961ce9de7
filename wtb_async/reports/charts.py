"""Charts as SVG, for a page or for a file of their own.

Across, every position is a percentage, so a chart fills any width while its text keeps its size.
"""

import math
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from wtb_async.reports.bootstrap import Estimate
from wtb_async.reports.escaping import html_text
from wtb_async.reports.html_page import asset
from wtb_async.reports.wording import percent, shortened

_COLOURS = 8  # in theme.css
_FILE_WIDTH_PX = 720
_NARROWEST_PX = 330  # labels are fitted to a phone
_CHAR_PX, _LINE_PX = 7, 15
_BAR_ROW_PX = 46
_MAX_LABEL_CHARS, _MAX_NAME_CHARS = 200, 40  # of a bar, on several lines; of a point
_PLOT_LEFT, _PLOT_RIGHT = 13, 96  # percent
_PLOT_TOP_PX, _PLOT_BOTTOM_PX = 44, 284


class Chart(NamedTuple):
    title: str  # for screen readers, and above the chart in a file
    height_px: int
    marks: str

    def inline(self) -> str:
        return (
            f'<svg class="chart" width="100%" height="{self.height_px}" role="img" '
            f'aria-label="{html_text(self.title)}">{self.marks}</svg>'
        )

    def file(self) -> str:
        width, height = _FILE_WIDTH_PX, self.height_px + 60
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="chart" width="{width}" '
            f'height="{height}" viewBox="0 0 {width} {height}" role="img">'
            f"<title>{html_text(self.title)}</title><style>{asset('theme.css')}</style>"
            '<rect class="paper" width="100%" height="100%" rx="10"/>'
            f'<text class="name" x="20" y="28">{html_text(self.title)}</text>'
            f'<svg class="chart" x="20" y="48" width="{width - 40}">{self.marks}</svg></svg>\n'
        )


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    log: bool = False

    def place(self, value: float, start: float, end: float) -> float:
        scale: Callable[[float], float] = math.log if self.log else float
        low, high = scale(self.low), scale(self.high)
        inside = scale(min(max(value, self.low), self.high))
        return start + (end - start) * ((inside - low) / (high - low) if high > low else 0.5)


def share_axis(title: str, shares: Iterable[Estimate]) -> Axis:
    """It starts above zero when all the shares are high, so that good tools stand apart."""
    least = min((share.low or share.value for share in shares), default=0)
    low = max(start for start in (0, 0.6, 0.8) if start == 0 or start < least)
    ticks = [1 - (1 - low) * quarter / 4 for quarter in range(5)]
    return Axis(title, low, 1, [(tick, percent(tick)) for tick in ticks])


def ratio_axis(title: str, ratios: Iterable[Estimate]) -> Axis:
    ends = [end for ratio in ratios for end in ratio if end]
    low, high = min([1, *ends]), max([2, *ends]) * 1.3
    steps = (1, 2, 5) if high / low < 150 else (1,)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    ticks = [step * 10.0**power for power in powers for step in steps]
    labelled = [(tick, f"{tick:,.10g}x") for tick in ticks if low <= tick <= high]
    return Axis(f"{title} (log scale)", low, high, labelled[:: 1 + len(labelled) // 8], log=True)


class Bar(NamedTuple):
    label: str
    size: Estimate
    figure: str  # written at the right
    colour: int | None = None  # a tool's number, or None for grey


def bar_chart(title: str, bars: Sequence[Bar]) -> Chart:
    """Bars from zero, each under its label, with a whisker for its interval."""
    longest = max((bar.size.high or bar.size.value for bar in bars), default=1)
    axis = Axis("", 0, longest, ())
    marks, top = [], 0
    for label, size, figure, colour in bars:
        value, low, high = size.through(lambda end: axis.place(end, 0, 99.5))
        width = max(12, _NARROWEST_PX // _CHAR_PX - len(figure) - 1)
        lines = textwrap.wrap(shortened(label, _MAX_LABEL_CHARS), width) or [""]
        marks.append(
            f'<g class="{_colour(colour)}"><title>{html_text(f"{label}: {figure}")}</title>'
        )
        for line in lines:
            marks.append(f'<text class="label" y="{top + 13}">{html_text(line)}</text>')
            top += _LINE_PX
        top -= _LINE_PX
        marks += [
            _text(100, top + 13, figure, "end"),
            f'<rect class="mark" y="{top + 20}" width="{value:.2f}%" height="14" rx="3"/>',
        ]
        if low is not None and high is not None:
            marks.append(_line(low, top + 27, high, top + 27, "whisker"))
            marks += [_line(end, top + 23, end, top + 31, "whisker") for end in (low, high)]
        marks.append("</g>")
        top += _BAR_ROW_PX
    return Chart(title, max(0, top - 8), "".join(marks))


class Point(NamedTuple):
    x: Estimate
    y: Estimate
    hint: str = ""  # shown under the pointer


class Series(NamedTuple):
    label: str
    points: Sequence[Point]  # joined in this order, and named at the last
    colour: int | None = None


def point_chart(title: str, series: Sequence[Series], across: Axis, up: Axis) -> Chart:
    def x_of(value: float) -> float:
        return across.place(value, _PLOT_LEFT, _PLOT_RIGHT)

    def y_of(value: float) -> float:
        return up.place(value, _PLOT_BOTTOM_PX, _PLOT_TOP_PX)

    marks = [_text(0, 13, up.title), _text(54, _PLOT_BOTTOM_PX + 38, across.title, "middle")]
    for tick, text in up.ticks:
        marks.append(_line(_PLOT_LEFT, y_of(tick), _PLOT_RIGHT, y_of(tick), "grid"))
        marks.append(_text(_PLOT_LEFT - 2, y_of(tick) + 4, text, "end"))
    for tick, text in across.ticks:
        marks.append(_line(x_of(tick), _PLOT_TOP_PX, x_of(tick), _PLOT_BOTTOM_PX, "grid"))
        marks.append(_text(x_of(tick), _PLOT_BOTTOM_PX + 18, text, "middle"))
    placed = [
        (each, [Point(x.through(x_of), y.through(y_of), hint) for x, y, hint in each.points])
        for each in series
        if each.points
    ]
    taken = [_Span(p.x.value - 1, p.x.value + 1, p.y.value) for _, run in placed for p in run]
    for each, points in placed:
        name = _point_name(shortened(each.label, _MAX_NAME_CHARS), points[-1], taken)
        marks += [f'<g class="{_colour(each.colour)}">', *_point_marks(points), name, "</g>"]
    return Chart(title, _PLOT_BOTTOM_PX + 44, "".join(marks))


def _point_marks(points: Sequence[Point]) -> Iterator[str]:
    for first, second in pairwise(points):
        yield _line(first.x.value, first.y.value, second.x.value, second.y.value, "trend")
    for (x, left, right), (y, low, high), hint in points:
        if left is not None and right is not None:
            yield _line(left, y, right, y, "interval")
        if low is not None and high is not None:
            yield _line(x, low, x, high, "interval")
        yield (
            f'<circle class="mark" cx="{x:.2f}%" cy="{y:.1f}" r="5">'
            f"<title>{html_text(hint)}</title></circle>"
        )


class _Span(NamedTuple):
    left: float
    right: float
    y: float

    def overlaps(self, other: "_Span") -> bool:
        return self.left < other.right and other.left < self.right and abs(self.y - other.y) < 13


def _point_name(name: str, point: Point, taken: list[_Span]) -> str:
    """The name in the nearest corner that is free, which it then takes."""
    x, y, width = point.x.value, point.y.value, len(name) * _CHAR_PX * 100 / _NARROWEST_PX
    spots = [
        _Span(left, left + width, y + lines * _LINE_PX)
        for distance in range(1, 12)
        for lines in (-distance, distance)
        for left in (x + 1, x - 1 - width, x - width / 2)
        if _PLOT_LEFT - 1 <= left <= 100 - width and 22 < y + lines * _LINE_PX < _PLOT_BOTTOM_PX
    ]
    free = (spot for spot in spots if not any(map(spot.overlaps, taken)))
    spot = next(free, _Span(x - 1 - width, x - 1, y - _LINE_PX))
    taken.append(spot)
    if spot.left > x:
        return _text(spot.left, spot.y + 4, name, "name mark")
    if spot.right < x:
        return _text(spot.right, spot.y + 4, name, "name mark end")
    return _text(x, spot.y + 4, name, "name mark middle")


def _colour(number: int | None) -> str:
    return "grey" if number is None else f"colour-{number % _COLOURS}"


def _text(x: float, y: float, text: str, classes: str = "") -> str:
    return f'<text class="{classes}" x="{x:.2f}%" y="{y:.1f}">{html_text(text)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, kind: str) -> str:
    return f'<line class="{kind}" x1="{x1:.2f}%" y1="{y1:.1f}" x2="{x2:.2f}%" y2="{y2:.1f}"/>'
