"""Which text of a page is its main content."""

import re
from functools import lru_cache

from selectolax.lexbor import LexborNode

from wtb_async.inspection.markup import Tree, runs_of

_FURNITURE_TAGS = ["nav", "footer", "aside", "dialog", "button", "label"]
_FURNITURE_NAME = re.compile(
    r"(?<![a-z])(?:nav|navbar|navigation|menu|footer|sidebar|breadcrumbs?|cookies?|consent|modal"
    r"|popup|related|share|social|newsletter|comments?)(?![a-z])"
)


def main_text(tree: Tree) -> str:
    tree.body.strip_tags(_FURNITURE_TAGS)
    root = tree.body.css_first("main") or tree.body
    size = len(root.text())
    for node in root.css("div[class]"):
        if _is_furniture(node.attrs.sget("class")) and len(node.text()) < size / 2:
            node.decompose(recursive=False)
    return runs_of(root)


@lru_cache(maxsize=4096)
def _is_furniture(name: str) -> bool:
    return bool(_FURNITURE_NAME.search(name.lower()))
