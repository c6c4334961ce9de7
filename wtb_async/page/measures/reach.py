"""Which of a page's links and controls an agent could operate. Compiled where it can be.

An output's action stands for one of the page's. The two must share a slot, which is a link's target
or a control's role, state and value, and then a name.
"""

import re
import unicodedata

from wtb_async.page.html.action import LINK, ROLES, WITH_VALUE, Action
from wtb_async.page.text.links import Targets
from wtb_async.page.text.words import without_entities

_SYNTAX = bytes(range(33)) + b"\\*_`#"
_MASK = 2**55 - 1
_NOT_WORD = re.compile(r"[\W_]+")
_FRAGMENT, _ENTITY = b"#&"
_HANDLE = "handle"
_MAX_CANDIDATES = 100  # in a slot, that are tried for a name which is only alike
_TELLING_CHARS = 30  # a name may be cut to so many


def distinct(actions: list[Action], targets: Targets) -> list[Action]:
    """Equal links count once, and equal controls each time."""
    found: list[Action] = []
    links: dict[tuple[int, int], Action] = {}
    for action in actions:
        first = action
        if action.target is not None:
            action.target_key = targets.key(action.target)
            first = links.setdefault((name_key(action.names[0]), action.target_key), action)
        if first is action:
            found.append(action)
        elif action.is_main:
            first.is_main = True
    return found


def is_link(action: Action) -> bool:
    """A link that is dressed as a button or a menu's item is one too."""
    return action.target is not None or action.roles[0] == LINK


def reached(demanded: list[Action], offered: list[Action], targets: Targets) -> list[bool]:
    if not offered:
        return [False] * len(demanded)
    keys = {action.target: action.target_key for action in demanded}
    by_slot: dict[object, list[int]] = {}
    by_name: dict[tuple[object, int], list[int]] = {}
    for index in range(len(offered) - 1, -1, -1):
        action = offered[index]
        for slot in _offered_slots(action, targets, keys):
            by_slot.setdefault(slot, []).append(index)
            for name in action.names:
                by_name.setdefault((slot, name_key(name)), []).append(index)
    is_taken = bytearray(len(offered))
    found, waiting = [False] * len(demanded), []
    for index in range(len(demanded)):
        action = demanded[index]
        slots = [slot for slot in _demanded_slots(action, targets) if slot in by_slot]
        if not slots:
            continue
        if _take_named(action, slots, by_name, is_taken):
            found[index] = True
        else:
            waiting.append((not action.names[0], index, slots))
    names = {name_key(each.names[0]) for each in demanded} if waiting else set()
    for _, index, slots in sorted(waiting):  # the nameless take what is left
        found[index] = _take_alike(demanded[index], slots, by_slot, offered, names, is_taken)
    return found


def _offered_slots(action: Action, targets: Targets, keys: dict[bytes | None, int]) -> list[object]:
    slots: list[object] = []
    if action.target is not None:
        slots.append(keys.get(action.target) or targets.key(action.target))
    elif action.has_handle:  # which does not excuse a wrong target
        slots.append((ROLES[action.roles[0]], _HANDLE))
    for role in action.roles:
        if role != LINK:
            slots.append((ROLES[role], action.states))
            slots += [(ROLES[role], action.states, _value_key(value)) for value in action.values]
    return slots


def _demanded_slots(action: Action, targets: Targets) -> list[object]:
    slots: list[object] = []
    if action.target is not None:
        slots.append(action.target_key)
        if _FRAGMENT in action.target and targets.is_elsewhere(action.target):
            slots.append(targets.key(action.target.partition(b"#")[0]))
    for role in action.roles:
        family = ROLES[role]
        if family == LINK:
            slots.append((LINK, _HANDLE))
        elif family in WITH_VALUE and action.values:
            slots += [(family, action.states, _value_key(value)) for value in action.values]
        else:
            slots.append((family, action.states))
    return slots


def _take_named(
    action: Action,
    slots: list[object],
    by_name: dict[tuple[object, int], list[int]],
    is_taken: bytearray,
) -> bool:
    for name in action.names:
        key = name_key(name)
        for slot in slots:
            indexes = by_name.get((slot, key))
            while indexes:
                index = indexes.pop()
                if not is_taken[index]:
                    is_taken[index] = 1
                    return True
    return False


def _take_alike(
    action: Action,
    slots: list[object],
    by_slot: dict[object, list[int]],
    offered: list[Action],
    known: set[int],
    is_taken: bytearray,
) -> bool:
    """Tools add a picture's text to a name, or cut it. Another action's name is never alike."""
    wanted = [_words(name) for name in action.names if name]
    for slot in slots:
        indexes = by_slot[slot]
        at, end = len(indexes), max(len(indexes) - _MAX_CANDIDATES, 0)
        while at > end:
            at -= 1
            index = indexes[at]
            if is_taken[index]:
                del indexes[at]
                end = max(end - 1, 0)
                continue
            is_sure = isinstance(slot, int) or action.roles[0] == "combobox"
            if not wanted or _is_alike(wanted, offered[index].names, known, is_sure):
                is_taken[index] = 1
                return True
    return False


def _is_alike(wanted: list[str], names: list[bytes], known: set[int], is_sure: bool) -> bool:
    """`is_sure` if the slot says so much that the name may have any number of words more."""
    for name in names:
        if not name or name_key(name) in known:
            continue
        said = _words(name)
        for each in wanted:
            if each in said and each.strip() and (is_sure or 2 * len(each) >= len(said)):
                return True
            cut = said.rstrip() if len(said) > _TELLING_CHARS else said  # perhaps within a word
            if cut in each and cut.strip() and len(cut) >= min(len(each) // 2, _TELLING_CHARS):
                return True
    return False


def name_key(name: bytes) -> int:
    """A digest of its letters and digits in lower case, or of its symbols if it has none."""
    digest = 0
    for byte in name:
        if byte >= 128 or byte == _ENTITY:
            digest = _digest(_letters(_folded(name)))
            break
        if 48 <= byte <= 57 or 97 <= byte | 32 <= 122:
            digest = (digest * 131 + (byte | 32)) & _MASK
    return digest or _digest(without_entities(name).translate(None, _SYNTAX))


def _letters(text: str) -> bytes:
    return "".join([letter for letter in text if letter.isalnum()]).encode()


def _digest(text: bytes) -> int:
    digest = 0
    for byte in text:
        digest = (digest * 131 + byte) & _MASK
    return digest


def _value_key(value: bytes) -> bytes:
    """A sign or a point is part of a value."""
    return "".join(without_entities(value).decode(errors="replace").split()).encode()


def _words(name: bytes) -> str:
    return f" {_NOT_WORD.sub(' ', _folded(name)).strip()} "


def _folded(name: bytes) -> str:
    plain = without_entities(name) if _ENTITY in name else name
    return unicodedata.normalize("NFKC", plain.decode(errors="replace")).casefold()
