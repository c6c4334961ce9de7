"""What an agent could operate from an output: the page's links and its controls."""

from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urljoin

import msgspec

from wtb_async.page.content.page import Page, readable
from wtb_async.page.html.action import Action
from wtb_async.page.measures.reach import distinct, is_link, reached
from wtb_async.page.outputs.rendering import Rendering
from wtb_async.page.text.links import Targets
from wtb_async.page.text.words import without_entities

_DECODER = msgspec.msgpack.Decoder(list[Action])


class Demanded(NamedTuple):
    actions: bytes  # packed, which is several times quicker than pickling them
    url: str
    base_url: str
    has_any: bool


def demanded_of(page: Page) -> Demanded:
    base_url = page.url
    with suppress(ValueError):
        base_url = urljoin(page.url, page.base[:2000]) if page.base else page.url
    targets = Targets(page.url, base_url)
    actions = distinct(page.actions(), targets)
    for action in actions:
        action.is_main = action.is_main and targets.is_elsewhere(action.target or b"")
    return Demanded(msgspec.msgpack.encode(actions), page.url, base_url, bool(actions))


class Reach:
    """Each share is None if the page has nothing of the kind."""

    def __init__(self, page: Demanded, output: Rendering) -> None:
        demanded = _DECODER.decode(page.actions)
        offered = output.actions() if demanded else []
        found = reached(demanded, offered, Targets(page.url, page.base_url))
        self.lost: dict[str, list[Action]] = {"link": [], "control": []}
        kept: dict[str, list[bool]] = {"link": [], "control": []}
        content_links = []
        for action, is_reached in zip(demanded, found, strict=True):
            kind = "link" if is_link(action) else "control"
            kept[kind].append(is_reached)
            if action.is_main:
                content_links.append(is_reached)
            if not is_reached:
                self.lost[kind].append(action)
        self.links, self.controls = _mean(kept["link"]), _mean(kept["control"])
        self.content_links = _mean(content_links)
        self.actions = _mean([half for half in (self.links, self.controls) if half is not None])


def described(action: Action) -> str:
    """As `button "Pay" [disabled]`, `textbox "Town" = Leeds` or `link "Help" -> /help`."""
    parts = [action.roles[0], f'"{_shown(action.names[0])}"', *map("[{}]".format, action.states)]
    if action.values and action.values[0]:
        parts += "=", _shown(action.values[0])
    if action.target:
        parts += "->", _shown(action.target)
    return " ".join(parts)


def _shown(text: bytes) -> str:
    return readable(without_entities(text))


def _mean(shares: list[bool] | list[float]) -> float | None:
    return sum(shares) / len(shares) if shares else None
