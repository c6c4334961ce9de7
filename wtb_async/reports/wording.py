"""Figures as words, the same in every output."""

from collections.abc import Callable, Sequence

from wtb_async.reports.bootstrap import Estimate

NOT_KNOWN = "-"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shortened(text: str, max_chars: int) -> str:
    return text if len(text) <= max_chars else text[: max_chars - 1].rstrip() + "…"


def times(ratio: float) -> str:
    return f"{ratio:,.1f}x"


def fine_times(ratio: float) -> str:
    """For a factor that may lie close to 1."""
    places = 3 if 0.0005 < abs(ratio - 1) < 0.005 else 2
    return f"{ratio:.{places}f}x" if ratio < 1.995 else times(ratio)


def loss_title(kind: str) -> str:
    """One kind of loss is a passage that a label says must not be there."""
    return "Shown, though unwanted" if kind == "unwanted" else f"Lost {kind}"


def percent(share: float, places: int = 0) -> str:
    """Never 0% or 100% for a share that is only near them."""
    text, step = f"{share:.{places}%}", 0.01 / 10**places
    if share > 0 and text == f"{0:.{places}%}":
        return f"<{step:.{places}%}"
    if share < 1 and text == f"{1:.{places}%}":
        return f">{1 - step:.{places}%}"
    return text


def percent_if_known(share: float | None) -> str:
    return NOT_KNOWN if share is None else percent(share)


def duration(time_ms: float) -> str:
    if time_ms >= 1000:
        return f"{time_ms / 1000:,.1f} s"
    return f"{time_ms:.0f} ms" if time_ms >= 10 else f"{time_ms:.1f} ms"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def relative(change: float) -> str:
    return f"{change:+z,.1%}"


def points(change: float) -> str:
    return f"{change * 100:+z.1f}"


def money(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def value(estimate: Estimate | None, show: Callable[[float], str]) -> str:
    return show(estimate.value) if estimate else NOT_KNOWN


def interval(estimate: Estimate | None, show: Callable[[float], str]) -> str:
    if estimate is None or estimate.low is None or estimate.high is None:
        return NOT_KNOWN
    return f"{show(estimate.low)} to {show(estimate.high)}"
