"""How well the user's labels fitted a run's pages."""

from collections.abc import Iterator

from wtb_async.reports.wording import counted, listed
from wtb_async.sources.urls import saved_path
from wtb_async.store.journal import Journal

_NAMED = 3


def label_warnings(journal: Journal) -> Iterator[str]:
    if not journal.run.truth_sha256:
        return
    if unused := journal.run.unused_labels:
        yield (
            f"Labels not used, as they fit no one page: {len(unused):,}, such as "
            f"{listed(unused[:_NAMED])}. run.json names them all."
        )
    plain = sum(1 for _, site in journal.sites() if not (site.label and site.label.scores))
    if plain:
        yield (
            f"Pages with no label to score against: {plain:,} of "
            f"{counted(journal.planned, 'page')}. Our own model judges those."
        )
    gaps = {s.index: (s.url, s.label_gaps[0]) for s in journal.attempts() if s.label_gaps}
    if gaps:
        named = [
            f"{saved_path(url) or url} ({gap})" for _, (url, gap) in sorted(gaps.items())[:_NAMED]
        ]
        yield (
            f"Labels not found in their page, wholly or in part: {len(gaps):,}, such as "
            f"{listed(named)}. They count as they are; see `label_gaps` in the journal."
        )
