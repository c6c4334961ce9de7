"""The links and controls that a browser offers when it opens some HTML. Compiled where it can be.

Roles and names follow the W3C's HTML-AAM and accname, as far as the markup alone can tell.
"""

import re

from wtb_async.errors import TooLargeToScoreError
from wtb_async.page.html.action import LINK, ROLES, STATES, Action
from wtb_async.page.html.boxes import Block, Box
from wtb_async.page.html.reader import Reader
from wtb_async.page.html.tag_scan import Scanner, key_of
from wtb_async.page.html.tags import landmark

_MAX_NAME_BYTES = 20_000
_MAX_ALL_NAMES_BYTES = 256_000_000  # as nested elements repeat one another's text
_MAX_NAME_BOXES = 1000
_MAX_LABELS = 20
_IN_HIDDEN, _IN_LABEL = landmark("hidden"), landmark("label")
_A, _BUTTON, _INPUT, _SELECT = map(key_of, ("a", "button", "input", "select"))
_TEXTAREA, _OPTION, _LABEL, _IMG, _SVG = map(key_of, ("textarea", "option", "label", "img", "svg"))
_HREF, _TYPE, _VALUE, _ALT, _TITLE = map(key_of, ("href", "type", "value", "alt", "title"))
_ARIA_LABEL, _LABELLED_BY, _FOR = map(key_of, ("aria-label", "aria-labelledby", "for"))
_CHECKED, _DISABLED, _SELECTED, _LIST = map(key_of, ("checked", "disabled", "selected", "list"))
_PLACEHOLDER, _MULTIPLE, _VALUE_NOW = map(key_of, ("placeholder", "multiple", "aria-valuenow"))
_FIELDSET, _LEGEND = map(key_of, ("fieldset", "legend"))
_ARIA_STATES = [(state, key_of(f"aria-{state}")) for state in STATES]
_INPUT_ROLES = {
    **dict.fromkeys([b"button", b"submit", b"reset", b"image", b"file"], "button"),
    b"checkbox": "checkbox",
    b"radio": "radio",
    b"range": "slider",
    b"hidden": "",
    b"search": "searchbox",
    b"number": "spinbutton",
}
_DEFAULT_NAMES = {
    b"submit": b"Submit",
    b"image": b"Submit",
    b"reset": b"Reset",
    b"file": b"Choose File",
}
# The roles that each state applies to.
_HOLDERS = {
    "checked": ("checkbox", "radio"),
    "disabled": tuple(ROLES.values()),
    "expanded": ("button", "combobox", "menuitem", "tab"),
    "pressed": ("button",),
    "selected": ("tab",),
}
# Not those that stand for a tag, such as `select`, nor a list box, which only holds options.
_ARIA_ROLES = {
    role.encode(): role
    for role in ROLES
    if role == ROLES[role] or role.startswith(("doc-", "menuitem", "searchb", "spinb", "switch"))
}
_SVG_TITLE = re.compile(rb"<title\b[^<>]{0,200}+>([^<]*+)")
_NOWHERE = re.compile(rb"\s*+(?:#|javascript:|$)", re.IGNORECASE)
_TAG = re.compile(rb"<[^<>]*+>")


def actions_in(page: Reader, main: list[Block]) -> list[Action]:
    """In page order. `main` is the blocks of its main content."""
    finder, found, at = _Finder(page), [], 0
    for index in range(len(finder.notable)):
        box = finder.notable[index]
        if not (box.role or box.tag.key in (_A, _BUTTON, _INPUT, _SELECT, _TEXTAREA)):
            continue
        if not _is_shown(box) or (action := finder.action(index)) is None:
            continue
        found.append(action)
        while at < len(main):
            block = main[at]
            if block.end > box.text_start:
                action.is_main = block.start < box.text_end and _has_text(finder.text_of(box))
                break
            at += 1
    return found


class _Finder:
    def __init__(self, page: Reader) -> None:
        self.scanner = Scanner(page.html)
        self.text, self.boxes, self.notable = page.text, page.boxes, page.notable
        self.by_id: dict[bytes, Box] | None = None
        self.labels: dict[bytes, list[int]] = {}  # by their fields' ids, as places in `notable`
        self.places: dict[Box, int] = {}  # of every label
        self.named_bytes = 0
        self.disabled: set[Box] = set()  # by a `fieldset`, which spares its `legend`
        self.find_labels()
        self.find_disabled()

    def find_disabled(self) -> None:
        for box in self.boxes:
            if box.tag.key == _FIELDSET and self.read(box).span(_DISABLED):
                self.disabled.add(box)
            elif self.disabled:
                outer = box.parent.parent if box.tag.key == _LEGEND else box.parent
                if outer in self.disabled:
                    self.disabled.add(box)

    def find_labels(self) -> None:
        for index in range(len(self.notable)):
            box = self.notable[index]
            if box.tag.key == _LABEL:
                self.places[box] = index
                self.labels.setdefault(self.read(box).value(_FOR), []).append(index)

    def read(self, box: Box) -> Scanner:
        """The scanner, with the box's attributes."""
        self.scanner.tag_end(self.scanner.name_end(box.tag_at))
        return self.scanner

    def action(self, index: int) -> Action | None:
        box = self.notable[index]
        tag = self.read(box)
        key = box.tag.key
        kind = tag.value(_TYPE).strip().lower() if key == _INPUT else b""
        roles = self.roles(box, kind)
        if not roles:
            return None
        target = tag.value(_HREF) if key == _A and tag.span(_HREF) else None
        is_link = ROLES[roles[0]] == LINK
        if target is not None and not is_link and _NOWHERE.match(target):
            target = None
        states = () if is_link else self.states(ROLES[roles[0]], box)
        labelled_by, names = tag.value(_LABELLED_BY), [tag.value(_ARIA_LABEL)]
        fallbacks = [tag.value(_TITLE), tag.value(_PLACEHOLDER)]
        values: tuple[bytes, ...] = ()
        if key in (_INPUT, _SELECT, _TEXTAREA):
            if roles[len(roles) - 1] == "button":
                said = b"" if kind == b"file" else tag.value(_VALUE)
                fallbacks = [tag.value(_ALT), said, *fallbacks, _DEFAULT_NAMES.get(kind, b"")]
            values = self.values(index, kind)
            names += self.label_texts(box)
        elif ROLES[roles[0]] in ("textbox", "combobox", "slider"):
            values = (tag.value(_VALUE_NOW),) if tag.span(_VALUE_NOW) else ()
        else:
            names += self.label_texts(box) if key == _BUTTON else []
            names += self.content(index), self.text_of(box)
        if labelled_by:
            names.insert(0, self.referred_text(labelled_by))
        shown: list[bytes] = []
        for name in names + fallbacks:
            if _has_text(name) and name not in shown:
                shown.append(name)
                self.named_bytes += len(name)
        if self.named_bytes > _MAX_ALL_NAMES_BYTES:
            raise TooLargeToScoreError(_MAX_ALL_NAMES_BYTES, "bytes of names")
        return Action(roles, shown or [b""], target, values, states)

    def roles(self, box: Box, kind: bytes) -> tuple[str, ...]:
        """The one that it says it has, then its tag's. None if it cannot be operated."""
        key, native = box.tag.key, ""
        if key == _A:
            native = LINK if self.scanner.span(_HREF) else ""
        elif key == _INPUT:
            native = _INPUT_ROLES.get(kind, "textbox")
        elif key in (_BUTTON, _SELECT, _TEXTAREA):
            native = "button" if key == _BUTTON else "combobox" if key == _SELECT else "textbox"
        said = self.scanner.text(box.role).lower().split() if box.role else []
        role = _ARIA_ROLES.get(said[0], "") if said else ""
        if key == _INPUT and not role and native != "slider" and self.scanner.span(_LIST):
            role = "combobox"
        if kind == b"hidden" or not (role or native):
            return ()
        if said and not role and key != _SELECT and said[0] not in (b"none", b"presentation"):
            return ()  # such as an option or a picture
        return (role, native) if role and native and role != native else (role or native,)

    def states(self, family: str, box: Box) -> tuple[str, ...]:
        tag, key, found = self.scanner, box.tag.key, []
        for state, aria_key in _ARIA_STATES:
            is_set = tag.value(aria_key).lower() in (b"true", b"mixed")
            if state == "checked" and key == _INPUT:
                is_set = tag.span(_CHECKED) != 0
            elif state == "disabled" and key in (_INPUT, _BUTTON, _SELECT, _TEXTAREA):
                is_set = is_set or tag.span(_DISABLED) != 0 or box.parent in self.disabled
            if is_set and family in _HOLDERS[state]:
                found.append(state)
        return tuple(found)

    def values(self, index: int, kind: bytes) -> tuple[bytes, ...]:
        box = self.notable[index]
        if box.tag.key == _TEXTAREA:
            return (self.source_of(box),)
        if box.tag.key == _SELECT:
            return self.chosen(index)
        if kind == b"password" or _INPUT_ROLES.get(kind) in ("button", "checkbox", "radio"):
            return ()
        value = self.scanner.value(_VALUE)
        return (value,) if value or kind not in (b"range", b"color") else ()

    def chosen(self, index: int) -> tuple[bytes, ...]:
        """Of a `select`: the text of what is chosen, and its value."""
        select = self.notable[index]
        is_multiple, texts, values = self.scanner.span(_MULTIPLE) != 0, [b""], [b""]
        is_first = not is_multiple
        for at in range(index + 1, len(self.notable)):
            box = self.notable[at]
            if box.tag_at >= select.source_end:
                break
            if box.tag.key != _OPTION:
                continue
            tag = self.read(box)
            if tag.span(_SELECTED) or (is_first and not tag.span(_DISABLED)):
                text = _TAG.sub(b"", self.source_of(box))
                if not is_multiple:
                    texts, values, is_first = [], [], False
                texts.append(text)
                values.append(tag.value(_VALUE) or text)
        return b" ".join(texts), b" ".join(values)

    def label_texts(self, box: Box) -> list[bytes]:
        """All of its labels together, and each alone. A label names only its first field."""
        identifier = self.scanner.text(box.identifier)
        places = self.labels.pop(identifier, [])[:_MAX_LABELS] if identifier else []
        outer = box
        while outer.within & _IN_LABEL and outer.tag.key != _LABEL:
            outer = outer.parent
        if outer in self.places and (place := self.places.pop(outer)) not in places:
            places.append(place)
        texts = [self.content(each) for each in places]
        return [b" ".join(texts), *texts]

    def content(self, index: int) -> bytes:
        """Its text as a screen reader has it: with pictures' names, and without what is inert."""
        outer = self.notable[index]
        changes = []
        for at in range(outer.index + 1, min(outer.last + 1, outer.index + _MAX_NAME_BOXES)):
            box = self.boxes[at]
            if _is_shown(box.parent) and not _is_shown(box):
                changes.append((box.text_start, box.tag_at, box.text_end, b""))
        for at in range(index + 1, min(len(self.notable), index + _MAX_NAME_BOXES)):
            box = self.notable[at]
            if box.tag_at >= outer.source_end:
                break
            if (
                _is_shown(box)
                and box.tag.key not in (_INPUT, _SELECT)
                and (name := self.own_name(box))
            ):
                changes.append((box.text_start, box.tag_at, box.text_end, name))
        if not changes:
            return self.text_of(outer)
        parts: list[bytes] = []
        done = outer.text_start
        last = min(outer.text_end, done + _MAX_NAME_BYTES)
        for start, _, end, name in sorted(changes):
            if done <= start <= last:
                parts += self.text[done:start], name
                done = end
        return b" ".join([*parts, self.text[done:last]])

    def own_name(self, box: Box) -> bytes:
        tag = self.read(box)
        name = tag.value(_ARIA_LABEL)
        if not name and box.tag.key == _IMG:
            return tag.value(_ALT) if tag.span(_ALT) else tag.value(_TITLE)
        if not name and box.tag.key == _SVG and (title := _SVG_TITLE.search(self.source_of(box))):
            return title[1]
        return name

    def referred_text(self, identifiers: bytes) -> bytes:
        if self.by_id is None:
            self.by_id = {}
            for box in self.boxes:
                if box.identifier:
                    self.by_id.setdefault(self.scanner.text(box.identifier), box)
        parts = []
        for identifier in identifiers.split()[:_MAX_LABELS]:
            if identifier in self.by_id:
                box = self.by_id[identifier]
                text = self.own_name(box) or self.text_of(box)
                # Hidden text names an element too.
                parts.append(text if _has_text(text) else _TAG.sub(b" ", self.source_of(box)))
        return b" ".join(parts)

    def text_of(self, box: Box) -> bytes:
        return self.text[box.text_start : min(box.text_end, box.text_start + _MAX_NAME_BYTES)]

    def source_of(self, box: Box) -> bytes:
        end = min(box.source_end, box.source_start + _MAX_NAME_BYTES)
        return self.scanner.html[box.source_start : end]


def _is_shown(box: Box) -> bool:
    return not (box.is_inert or box.within & _IN_HIDDEN or (box.depth and box.parent.is_unseen))


def _has_text(text: bytes) -> bool:
    return len(text) > 0 and not text.isspace()
