"""What a tree says of a link or a control apart from its text: its target, value and state."""

import re

Facts = dict[str, bytes]

_SAID = re.compile(
    rb"""([A-Za-z][\w-]*+)(?:(?:=|: )(?:"([^"]*+)"|'(.*?)'(?= |$)|(\[[^\]]*+\]|[^\s\],]*+)))?""",
    re.DOTALL,
)
_CHOSEN = re.compile(rb"'([^']*+)'\*")  # among Lightpanda's options
HOLDERS = ("attributes", "attrs", "aria", "properties", "state", "states")
_KEYS = {"aria-" + key: key for key in ("checked", "disabled", "expanded", "pressed", "selected")}
_KEYS |= {"nodeName": "tag", "tagName": "tag"}


def of_line(said: bytes) -> Facts:
    """From the likes of `[checked] [ref=e5]`, `value="Ada" disabled` and `expanded: False`."""
    facts = {}
    for found in _SAID.finditer(said):
        value = found[found.lastindex] if found.lastindex and found.lastindex > 1 else b"true"
        facts[found[1].decode()] = value.lower() if value in (b"True", b"False") else value
    if chosen := _CHOSEN.findall(facts.get("options", b"")):
        facts["chosen"] = b" ".join(chosen)
    return facts


def of_object(members: dict[str, object]) -> Facts:
    facts: Facts = {}
    _add_members(facts, members, depth=0)
    return facts


def plain(value: object) -> object:
    """Chromium's DevTools protocol wraps each in an object."""
    return value.get("value") if isinstance(value, dict) else value


def _add_members(facts: Facts, members: dict[str, object], depth: int) -> None:
    for key, value in members.items():
        if key in HOLDERS:
            if depth < 2:
                _add_members(facts, _as_members(value), depth + 1)
        elif key == "options" and isinstance(value, list):
            facts["chosen"] = _chosen([each for each in value if isinstance(each, dict)])
            if not facts["chosen"] or "value" in members:
                del facts["chosen"]
        elif depth and key in ("name", "id", "role"):  # the element's own attributes
            continue
        elif isinstance(value := plain(value), str | int | float):
            text = str(value).lower() if isinstance(value, bool) else str(value)
            facts.setdefault(_KEYS.get(key, key), text.encode())


def _as_members(held: object) -> dict[str, object]:
    if not isinstance(held, list):
        return held if isinstance(held, dict) else {}
    pairs = (
        (each.get("name"), each.get("value")) if isinstance(each, dict) else (each, True)
        for each in held
    )
    return {str(key): value for key, value in pairs}


def _chosen(options: list[dict[str, object]]) -> bytes:
    chosen = [each for each in options if each.get("selected")] or options[:1]
    said = (each.get("text") or each.get("label") or each.get("value") or "" for each in chosen)
    return " ".join(map(str, said)).encode()
