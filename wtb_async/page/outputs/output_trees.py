"""JSON and accessibility trees, as the lines of text that they hold."""

import re
from collections.abc import Callable, Iterator
from typing import TypeGuard

import msgspec

from wtb_async.errors import TooLargeToScoreError
from wtb_async.page.html.action import ROLES
from wtb_async.page.html.boxes import Table
from wtb_async.page.outputs import node_facts
from wtb_async.page.text.formulas import tex_of_element

FENCED = b"```\n%b\n```"
_MAX_NESTING = 300
_MAX_COLUMNS = 1000
_TABLE_ROLES = frozenset({"table", "grid", "layouttable"})
_ROW_ROLES = frozenset({"row", "tr", "layouttablerow"})
_DESCRIBED_ROLES = frozenset({*ROLES, "option"})
_ITEM_ROLES = frozenset({"listitem", "list_item", "li"})
_CODE_ROLES = frozenset({"code", "pre"})
_HEADING_ROLES = frozenset({"heading", "h1", "h2", "h3", "h4", "h5", "h6"})
_ROOT_ROLES = frozenset({"rootwebarea", "webarea"})
_MARKS = {"title": b"Title: %b", "link": b"[%b]()", "code": b"`%b`", "address": b"address%b"}
_SIGNS = {
    **dict.fromkeys(("superscript", "sup"), b"^{%b}"),
    **dict.fromkeys(("subscript", "sub"), b"_{%b}"),
    **dict.fromkeys(("deletion", "contentdeletion", "del", "s", "strike"), b"~~%b~~"),
}
_MATHML = {
    **{f"mathml{name}": f"m{name}" for name in ("sup", "sub", "subsup", "over", "under", "root")},
    "mathmlunderover": "munderover",
    "mathmlfraction": "mfrac",
    "mathmlsquareroot": "msqrt",
}
_NAMED_BY_CONTENT = {"cell", "gridcell", "columnheader", "rowheader", "listitem", *_HEADING_ROLES}

# Playwright's, with groups for the indent, the role, the name, the facts and the text.
_LISTED_NODE = re.compile(
    rb"""( *)- '?(/?[a-z]+)(?: "((?:[^"\\]|\\.)*+)")?((?: \[[^\]]*+\])*+)'?(?::(?: (.*))?)?$"""
)
# Chromium's and Lightpanda's: the indent, the handle, Lightpanda's flags, the role and the rest.
_NUMBERED_NODE = re.compile(rb"(\s*+)((?:uid=\S+|\[\w+\]|\d+) )?(\[i\S*\] )?([A-Za-z]*+) ?(.*)")
_NAME_AND_FACTS = re.compile(
    rb"""(["'])(.*?)(?:(\1)((?:,? ++(?:\[\w++\]|[\w-]++(?:=(?:"[^"]*+"|'(?:[^']|'(?! |$))*+'"""
    rb"""|\[[^\]]{0,20000}+\]|\S++)|: \S++)?)){0,16}) *+)?$"""
)
_ESCAPE = re.compile(rb"""\\(["'\\n])""")

_ROLE_KEYS = ("role", "type", "tag", "kind", "nodeName")
_ROW_KEYS = frozenset({"head", "headers", "header", "columns", "cells"})
_TABLE_KEYS = frozenset({"table", "tables", "rows", "records"})
_TARGET_KEYS = frozenset({"href", "url", "link", "uri"})
# Plasmate's `structured_data` holds what the head says, if only a charset.
_ROLES_BY_KEY = {"title": "title", "structured_data": "head"}
_FORMAT_KEY = re.compile(
    r"\w*(?:_id|Id|version)|id|ref|role|type|tag|kind|lang|level|actions|meta|src"
    r"|node(?:Name|Type)|xpath|class|style|(?:col|row)span|\w+_(?:type|role)|hints|rel|target"
    r"|aria|tabindex|hreflang|autocomplete|enctype|sandbox|maxlength|start"
)
_FORMAT_NAME = re.compile(r"[a-z_]\w*")


class Node(msgspec.Struct):
    role: str = ""
    name: bytes = b""
    children: "list[Node | bytes]" = []
    colspan: int = 1
    rowspan: int = 1
    facts: node_facts.Facts | None = None  # of what may be a link, a control or an option

    def is_set(self, state: str) -> bool:
        """Of a state such as "checked"."""
        return (self.facts or {}).get(state, b"false") not in (b"false", b"undefined", b"0")


def text_of(node: Node | bytes, table: Table | None = None, in_code: bool = False) -> bytes:
    """With Markdown's marks for headings, items and code, and a row's cells on one line."""
    if isinstance(node, bytes):
        return node
    if node.role in _ROW_ROLES and node.children:
        return _row(node, table or Table())
    table = Table() if node.role in _TABLE_ROLES else table
    opens_code = not in_code and node.role in _CODE_ROLES
    in_code = in_code or opens_code
    parts = [text for child in node.children if (text := text_of(child, table, in_code))]
    # A highlighted listing comes in pieces, which hold its own line breaks.
    is_pieces = in_code and all(isinstance(child, Node) for child in node.children)
    is_pieces = is_pieces and (node.role not in _CODE_ROLES or any(b"\n" in at for at in parts))
    text = _with_name(node, (b"" if is_pieces else b"\n").join(parts))
    if text and opens_code:
        return FENCED % text if b"\n" in text else b"`%b`" % text
    if text and node.role in _ITEM_ROLES and not in_code:
        return b"- " + text
    if node.role in _SIGNS:
        return _SIGNS[node.role] % _on_one_line(text) if text else b""
    if node.role == "checkbox":
        return (b"[x] " if node.is_set("checked") else b"[ ] ") + text
    if element := _MATHML.get(node.role):
        tex = tex_of_element(element, [part.decode(errors="replace") for part in parts])
        return _on_one_line(tex.encode() or text)
    return b"# " + _on_one_line(text) if node.role in _HEADING_ROLES else text


def as_markdown(node: Node | bytes) -> Node | bytes:
    """With its title, links and code marked as in Markdown, and without what the head says."""
    if isinstance(node, bytes):
        return node
    if node.role == "head":
        return b""
    if node.role in _MARKS:
        return _MARKS[node.role] % _on_one_line(text_of(node)).translate(None, b"[]`")
    children = list(map(as_markdown, node.children))
    if node.role in _ROOT_ROLES:
        return Node(children=[_MARKS["title"] % node.name, *children])
    return msgspec.structs.replace(node, children=children)


def _with_name(node: Node, text: bytes) -> bytes:
    """A name and the text under it count once where one repeats the other."""
    if not (node.name and text):
        return node.name or text
    name, opening = (
        each.translate(None, b" \t\n#") for each in (node.name, text[: 4 * len(node.name) + 200])
    )
    if name in opening:
        return text
    if opening in name:
        return node.name
    return text if node.role in _NAMED_BY_CONTENT else b"%b\n%b" % (node.name, text)


def _row(row: Node, table: Table) -> bytes:
    table.add_row()
    parts, column = [], 0
    for child in row.children:
        spans = (child.colspan, child.rowspan) if isinstance(child, Node) else (1, 1)
        cell = table.place(*spans)
        parts += [b"\t" * min(cell.column - column, _MAX_COLUMNS), _on_one_line(text_of(child))]
        column = cell.column
    return b"".join(parts)


def _on_one_line(text: bytes) -> bytes:
    return b" ".join(text.split())


def accessibility_tree(snapshot: bytes, is_listed: bool) -> Node:
    """A line that is no node stays as it is."""
    path = [(-1, Node())]
    for indent, node in _listed_nodes(snapshot) if is_listed else _numbered_nodes(snapshot):
        while path[-1][0] >= indent or len(path) > _MAX_NESTING // 2:
            path.pop()
        parent = path[-1][1]
        if isinstance(node, Node) and node.role == "/url":
            parent.facts = (parent.facts or {}) | {"url": text_of(node)}
            continue
        parent.children.append(node)
        if isinstance(node, Node):
            path.append((indent, node))
    return path[0][1]


def _listed_nodes(snapshot: bytes) -> Iterator[tuple[int, Node | bytes]]:
    for line in snapshot.splitlines():
        if not (found := _LISTED_NODE.match(line)):
            yield 0, line
            continue
        text = found[5] or b""
        text = _unquoted(text[1:-1]) if text.startswith(b'"') else text
        node = Node(found[2].decode(), _unquoted(found[3] or b""), [text] if text else [])
        if node.role in _DESCRIBED_ROLES:
            node.facts = node_facts.of_line(found[4])
        yield len(found[1]), node


def _numbered_nodes(snapshot: bytes) -> Iterator[tuple[int, Node | bytes]]:
    lines = iter(snapshot.splitlines())
    for line in lines:
        indent, handle, flags, role, said = _NUMBERED_NODE.findall(line)[0]
        node = Node(role.decode().lower())
        if found := _NAME_AND_FACTS.match(said):
            quote, name, is_closed, said = found.groups(b"")
            parts = [name]
            for more in () if is_closed else lines:
                _, name, is_closed, said = _NAME_AND_FACTS.findall(quote + more)[0]
                parts.append(name)
                if is_closed:
                    break
            node.name = _unquoted(b"\n".join(parts))
        elif said and not (handle and node.role in _DESCRIBED_ROLES):
            yield 0, line
            continue
        if node.role in _DESCRIBED_ROLES:
            node.facts = node_facts.of_line(_unquoted(said) + b" ref" * bool(handle))
            if b"disabled" in flags:
                node.facts["disabled"] = b"true"
        yield len(indent), node


def _unquoted(text: bytes) -> bytes:
    return _ESCAPE.sub(lambda escape: escape[1].replace(b"n", b"\n"), text)


class JsonTree:
    """`read_text` reads a string, which may be a whole document."""

    def __init__(self, read_text: Callable[[bytes], bytes]) -> None:
        self._read_text = read_text

    def nodes(self, value: object, depth: int = 0, within: str = "") -> list[Node | bytes]:
        """`within` is the role of the listing, list, table or row that holds the value."""
        if depth > _MAX_NESTING:
            raise TooLargeToScoreError(_MAX_NESTING, "levels of JSON")
        if value is None or isinstance(value, bool):
            return []
        if isinstance(value, dict):
            return [self._object(value, depth + 1, within)]
        if isinstance(value, list):
            return self._array(value, depth + 1, within)
        text = str(value).encode()
        return [text if within == "code" else self._read_text(text)]

    def _array(self, members: list[object], depth: int, within: str) -> list[Node | bytes]:
        nodes: list[Node | bytes] = []
        for member in members:
            if len(members) > 1 and _is_record(member, within):
                if member is members[0]:
                    nodes.append(self._row(list(member), depth))
                nodes.append(self._row(list(member.values()), depth))
            elif isinstance(member, list) and not any(isinstance(m, list) for m in member):
                nodes.append(self._row(member, depth))
            else:
                nodes += self.nodes(member, depth, within)
        return nodes

    def _row(self, cells: list[object], depth: int) -> Node:
        nodes = (self.nodes(cell, depth + 1) for cell in cells)
        return Node(
            "row", children=[each[0] if len(each) == 1 else Node(children=each) for each in nodes]
        )

    def _object(self, members: dict[str, object], depth: int, within: str) -> Node:
        roles = (
            str(node_facts.plain(members[key]))[:20].lower() for key in _ROLE_KEYS if key in members
        )
        role = next((each for each in roles if each != "none"), "")
        is_row = role in _ROW_ROLES
        node = Node(
            "" if is_row else role, b"", [], _span(members, "colspan"), _span(members, "rowspan")
        )
        within = "code" if role in _CODE_ROLES else "table" if role in _TABLE_ROLES else within
        within = within or ("list" if role == "list" else "")
        if role in _DESCRIBED_ROLES or members.get("tag") == "input":
            node.facts = node_facts.of_object(members)
        for key, value in members.items():
            if key in _TARGET_KEYS and isinstance(value, str):
                node.facts = node.facts or node_facts.of_object(members)
                node.role = "address" if len(members) == 1 else node.role
            elif _FORMAT_KEY.fullmatch(key):
                continue
            elif key == "name" and role and isinstance(value, str):
                node.name = value.encode()
            elif isinstance(value, list) and (is_row or key in _ROW_KEYS):
                node.children.append(self._row(value, depth))
            else:
                if not _FORMAT_NAME.fullmatch(key):
                    node.children.append(key.encode())
                inner = "table" if key in _TABLE_KEYS else "code" if key == "code" else within
                nodes = self.nodes(value, depth, inner)
                if isinstance(value, list) and (members.get("ordered") is True or role == "ol"):
                    nodes = _numbered(nodes, _span(members, "start"))
                if key == "items" and within == "list":
                    nodes = [Node("listitem", b"", [each]) for each in nodes]
                if key in node_facts.HOLDERS and nodes and isinstance(nodes[0], Node):
                    nodes[0].facts = None  # they are the holder's
                is_envelope = key in _ROLES_BY_KEY and not within
                node.children += [Node(_ROLES_BY_KEY[key], b"", nodes)] if is_envelope else nodes
        if is_row and node.children:
            node.name = b""
        return node


def _numbered(items: list[Node | bytes], start: int) -> list[Node | bytes]:
    return [Node(children=[b"%d." % number, item]) for number, item in enumerate(items, start)]


def _span(members: dict[str, object], key: str) -> int:
    holders = members, members.get("attributes"), members.get("attrs")
    said = next((str(each[key]) for each in holders if isinstance(each, dict) and key in each), "")
    return int(said) or 1 if said.isdecimal() and len(said) < 4 else 1


def _is_record(value: object, within: str) -> TypeGuard[dict[str, object]]:
    """Whether it is a table's row, with the columns' headings for keys."""
    if not isinstance(value, dict) or len(value) < 2:
        return False
    is_in_table = within == "table" and "role" not in value and "text" not in value
    return (is_in_table or not all(map(_FORMAT_NAME.fullmatch, value))) and not any(
        isinstance(member, dict | list) for member in value.values()
    )
