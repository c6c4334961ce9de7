"""`evidence.ndjson`, and the choice of the few pages that it keeps for each tool."""

import hashlib
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from wtb_async.page.measures import MEASURES
from wtb_async.records.evidence import MarkedPage
from wtb_async.records.failure import Side
from wtb_async.records.session import Session
from wtb_async.store.files import EVIDENCE_FILE, write_whole
from wtb_async.store.journal import Journal
from wtb_async.store.ndjson import read_records

REFUSED, CLUTTERED = "refused", "clutter"
_PAGES = {"fidelity": 5, "actions_kept": 5, "facts_kept": 5, CLUTTERED: 10, REFUSED: 3}
_PAGES_OTHERWISE = 2
_PERFECT = {each.name: 0 if each.lower_is_better else 1 for each in MEASURES}


def standing_of(session: Session) -> dict[str, float]:
    """Its place by each reason to keep it. No machine, order or resume changes it."""
    if session.failure:
        return {REFUSED: 0} if session.failure.side is Side.TOOL else {}
    standing = {
        name: -abs(score - _PERFECT[name])
        for name, score in session.scores.items()
        if score is not None and score != _PERFECT[name]
    }
    if noise := session.scores.get("noise"):
        # Priority sampling (Duffield, Lund and Thorup, 2007), by the tokens that clutter takes.
        chance = (int.from_bytes(hashlib.sha256(session.url.encode()).digest()[:4]) + 1) / 2**32
        standing[CLUTTERED] = -noise * (session.charged_tokens or session.tool_tokens or 0) / chance
    return standing


class Worst:
    """Which pages are each tool's worst so far."""

    def __init__(self) -> None:
        self._lists: dict[tuple[str, str], list[tuple[float, int]]] = defaultdict(list)
        self._places: Counter[tuple[str, int]] = Counter()

    def __contains__(self, tool_and_index: tuple[str, int]) -> bool:
        return tool_and_index in self._places

    def offer(self, tool: str, index: int, standing: Mapping[str, float]) -> bool:
        for reason, place in standing.items():
            kept = self._lists[tool, reason]
            is_full = len(kept) == _PAGES.get(reason, _PAGES_OTHERWISE)
            if is_full and (place, index) >= kept[-1]:
                continue
            insort(kept, (place, index))
            self._places[tool, index] += 1
            if is_full:
                self._places[ousted := (tool, kept.pop()[1])] -= 1
                if not self._places[ousted]:
                    del self._places[ousted]
        return (tool, index) in self


def read_marked(journal: Journal, folders: Iterable[Path] = ()) -> list[MarkedPage]:
    """Those of the worst sessions that still count, from the run's folder or from `folders`."""
    paths = (folder / EVIDENCE_FILE for folder in folders or [journal.folder])
    stored = (page for path in paths if path.exists() for _, page in read_records(path, MarkedPage))
    return _chosen(journal, stored)


def write_marked(journal: Journal, pages: Iterable[MarkedPage]) -> None:
    write_whole(
        journal.folder / EVIDENCE_FILE, msgspec.json.Encoder().encode_lines(_chosen(journal, pages))
    )


def _chosen(journal: Journal, offered: Iterable[MarkedPage]) -> list[MarkedPage]:
    keys, chosen = {tool.key for tool in journal.run.tools}, Worst()
    pages: dict[tuple[str, int], MarkedPage] = {}
    for page in offered:
        key = page.tool, page.index
        if page.tool not in keys or not 0 <= page.index < journal.run.site_count or key in pages:
            continue
        session = next(journal.sessions(page.tool, [page.index]), None)
        counts = session and session.started_at == page.started_at and standing_of(session)
        if counts and chosen.offer(*key, page.standing):
            pages = {each: kept for each, kept in pages.items() if each in chosen} | {key: page}
    return [pages[key] for key in sorted(pages)]


def worst(pages: Iterable[MarkedPage], tool: str, reason: str) -> list[MarkedPage]:
    """A tool's worst by a measure's name, REFUSED or CLUTTERED, the worst first."""
    found = (page for page in pages if page.tool == tool and reason in page.standing)
    ranked = sorted(found, key=lambda page: (page.standing[reason], page.index))
    return ranked[: _PAGES.get(reason, _PAGES_OTHERWISE)]


def clutter_shares(pages: Iterable[MarkedPage], tool: str) -> dict[str, float]:
    """Each kind's share of a tool's clutter in the whole run, as estimated from the sample."""
    sample, tokens = worst(pages, tool, CLUTTERED), defaultdict[str, float](float)
    # A page drawn stands for at least as much as the priority of the first one left out.
    least = -sample.pop().standing[CLUTTERED] if len(sample) == _PAGES[CLUTTERED] else 0
    for page in sample:
        whole = sum(page.clutter.values()) or 1
        for kind, count in page.clutter.items():
            tokens[kind] += count * max(1, least / whole)
    total = sum(tokens.values())
    return {kind: tokens[kind] / total for kind in sorted(tokens, key=lambda k: -tokens[k])}
