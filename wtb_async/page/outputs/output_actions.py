"""The links and controls that an output's text or tree describes."""

import re

from wtb_async.page.html.action import LINK, ROLES, STATES, WITH_VALUE, Action
from wtb_async.page.outputs.output_trees import Node, text_of
from wtb_async.page.text.links import markdown_links

_MAX_NAME_BYTES = 200
_IMAGE = re.compile(rb"!\[([^\[\]]*+)\]\((?:[^()]++|\([^()]*+\))*+\)")
# Each begins with a literal, which `re` finds quickly.
_ADDRESSES = (
    re.compile(rb"""(http(?<!\]\(http)s?://[^\s"'<>()\]]*+)"""),
    re.compile(rb" \(((?:[/#]|\.\.?/|mailto:|tel:)[^\s()]*+)\)"),
)
_EMAIL = re.compile(rb"<(?:mailto:)?([^\s<>@:]++@[^\s<>@]++)>")
_TICK_BOX = re.compile(rb"\[([ xX])\](?<!\\\[.\])(?![(\[]) ?([^\n\[]{0,200}+)")
_HANDLES = ("ref", "uid", "id", "nodeId", "backendDOMNodeId", "index", "xpath", "selector")
_NAMES = ("name", "label", "aria-label", "text", "alt", "title", "placeholder")
_TARGETS = ("href", "url", "uri", "link")


def in_text(text: bytes) -> list[Action]:
    """Markdown's links and tick boxes, and each address with the words before it."""
    found = []
    for name, target in markdown_links(text) if b"]" in text else ():
        parts = _IMAGE.split(name)
        names = [b" ".join(parts), b" ".join(parts[::2])] if len(parts) > 1 else parts
        found.append(Action((LINK,), names, target))
    for pattern in _ADDRESSES:
        end = 0
        for address in pattern.finditer(text):
            before = text[max(end, address.start() - _MAX_NAME_BYTES) : address.start()]
            target, end = address[1].rstrip(b".,;:"), address.end()
            found.append(Action((LINK,), [before.rpartition(b"\n")[2], target], target))
    found += (Action((LINK,), [each], b"mailto:" + each) for each in _EMAIL.findall(text))
    for tick, name in _TICK_BOX.findall(text):
        found.append(Action(("checkbox",), [name], states=() if tick == b" " else ("checked",)))
    return found


def in_tree(tree: Node) -> list[Action]:
    return [action for node in _described(tree) if (action := _action(node))]


def _described(tree: Node) -> list[Node]:
    """In the output's order, the nodes that have more than text."""
    found, waiting = [], [tree]
    while waiting:
        node = waiting.pop()
        if node.facts is not None:
            found.append(node)
        waiting += [child for child in reversed(node.children) if isinstance(child, Node)]
    return found


def _action(node: Node) -> Action | None:
    facts = node.facts or {}
    target = next((facts[key] for key in _TARGETS if key in facts), None)
    role = ROLES.get(node.role) or ROLES.get(facts.get("tag", b"").decode().lower())
    if not role and target is None:
        return None
    names = [name for name in (node.name, *map(facts.get, _NAMES)) if name]
    values: tuple[bytes, ...] = ()
    if role in WITH_VALUE:
        values = _values(node, facts)
    elif not names:
        names = [facts.get("value") or text_of(node)]
    states = tuple(filter(node.is_set, STATES))
    has_handle = not facts.keys().isdisjoint(_HANDLES)
    return Action((role or LINK,), names or [b""], target, values, states, has_handle)


def _values(node: Node, facts: dict[str, bytes]) -> tuple[bytes, ...]:
    if "chosen" in facts:
        return (facts["chosen"],)
    options = [each for each in _described(node) if each.role == "option"]
    if chosen := [each for each in options if each.is_set("selected")]:
        return (b" ".join(map(text_of, chosen)),)
    if "value" in facts:
        return (facts["value"],)
    if options:  # a browser shows the first
        return b"", text_of(options[0])
    if facts.keys() & {"role", "type", "tag"}:  # JSON, whose other strings are no value
        return (facts.get("text", b""),)
    texts = (each for each in node.children if isinstance(each, bytes) or each.role == "text")
    return (b" ".join(map(text_of, texts)),)
