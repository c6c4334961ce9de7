"""The net ratio, by which tools are ranked: a ratio that losing content cannot raise.

A column of net ratios has one entry a site, and NaN where the site does not count.
"""

import math
from array import array
from collections.abc import Iterable, Sequence
from itertools import filterfalse
from operator import truediv

from wtb_async.records.failure import Side
from wtb_async.records.session import Session
from wtb_async.reports import bootstrap
from wtb_async.reports.bootstrap import Estimate

FIDELITY, CONTENT = "fidelity", "content_kept"
FIRST_VERSION_WITH_FIDELITY = 2  # of the measures


def net_ratio(session: Session) -> float | None:
    """None if the failure is not the tool's, or if the session's measures have no fidelity.

    What a tool lost must still be read from the HTML, and all of it if the tool failed. On a page
    with no main content nothing shows what was kept, so every output earns the same: 1.
    """
    if session.measures_version < FIRST_VERSION_WITH_FIDELITY:
        return None
    if session.failure:
        # An output that we could not score earns nothing, or it would be a way to drop a site.
        return 1.0 if session.failure.side is Side.TOOL or session.tool_bytes else None
    if (fidelity := session.scores.get(FIDELITY)) is None:
        return 1.0
    page_tokens = tokens_without_tool(session)
    return max(1.0, page_tokens / ((session.tool_tokens or 0) + (1 - fidelity) * page_tokens))


def tokens_without_tool(session: Session) -> int:
    """What must be read to get the page's content. The net ratio charges loss at this."""
    return max(session.html_tokens or 0, session.rendered_tokens or 0)


def mean_net_ratio(column: Iterable[float]) -> Estimate | None:
    """The geometric mean and its 95% interval. None if no site counts."""
    known = array("d", filterfalse(math.isnan, column))
    return bootstrap.geometric_mean(known) if known else None


def paired_lead(first: Sequence[float], second: Sequence[float]) -> Estimate | None:
    """The factor by which `first` is ahead. The columns hold the same sites in the same order."""
    return mean_net_ratio(map(truediv, first, second))


def ranks(ratios: Sequence[Estimate | None]) -> list[int | None]:
    """Of ratios that are in falling order. Equals share a rank, and None has no rank."""
    values = [each and each.value for each in ratios]
    return [values.index(each) + 1 if each else None for each in values]
