"""A link or a control, as a page offers it or an output describes it."""

import msgspec

LINK = "link"
# Each role that ARIA or a tool has for them, and the role that it is one of.
ROLES = {
    role: family
    for family, roles in {
        LINK: "a doc-backlink doc-biblioref doc-glossref doc-noteref",
        "button": "submit reset file togglebutton popupbutton",
        "textbox": "searchbox spinbutton textarea input text_input textfield email password "
        "date datetime inputtime",
        "checkbox": "switch menuitemcheckbox",
        "radio": "menuitemradio radiobutton",
        "combobox": "select listbox dropdown",
        "slider": "range",
        "tab": "",
        "menuitem": "",
    }.items()
    for role in (family, *roles.split())
}
WITH_VALUE = frozenset({"textbox", "combobox", "slider"})
STATES = ("checked", "disabled", "expanded", "pressed", "selected")


class Action(msgspec.Struct, array_like=True, gc=False):
    """Where a page can be described in several right ways, it lists each, the best first."""

    roles: tuple[str, ...]
    names: list[bytes]
    target: bytes | None = None
    values: tuple[bytes, ...] = ()  # on a page, none if any will do
    states: tuple[str, ...] = ()  # in the order of STATES
    has_handle: bool = False  # an output's, that an agent can click
    is_main: bool = False  # in a page's main content
    target_key: int = 0  # of a page's, so that each output need not work it out
