"""The shell of every page that we write: one file, which may load and run nothing else."""

import base64
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec

from wtb_async.reports.escaping import html_text

_ASSETS = Path(__file__).with_name("assets")


class PageShell:
    """`scripts` and `style` are source text. `images` is the policy's `img-src`.

    The policy blocks `style` attributes and inline event handlers, so use classes and listeners.
    """

    def __init__(
        self, title: str, *, scripts: Sequence[str] = (), style: str = "", images: str = "data:"
    ) -> None:
        self._title = html_text(title)
        self._scripts = scripts
        self._style = asset("theme.css") + asset("page.css") + style
        self._images = images

    def page(self, subtitle: str, content: str, links: Mapping[str, str] | None = None) -> str:
        return self.head() + self.body(subtitle, content, links)

    def head(self) -> str:
        """It is left open, so that data can be streamed into it."""
        policy = (
            f"default-src 'none'; script-src {_hashes(self._scripts)}; "
            f"style-src {_hashes([self._style])}; img-src {self._images}; "
            "base-uri 'none'; form-action 'none'"
        )
        return (
            '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f'<link rel="icon" href="data:,">\n<title>{self._title}</title>\n'
            f"<style>{self._style}</style>\n"
        )

    def body(self, subtitle: str, content: str, links: Mapping[str, str] | None = None) -> str:
        """`content` is markup. `links` gives a label to the id of each section to jump to."""
        anchors = "".join(
            f'<a href="#{html_text(target)}">{html_text(label)}</a>'
            for target, label in (links or {}).items()
        )
        navigation = f'<nav aria-label="Sections">{anchors}</nav>' if anchors else ""
        scripts = "".join(f"<script>{script}</script>" for script in self._scripts)
        return (
            f"</head>\n<body>\n<header><h1>{self._title}</h1><p>{html_text(subtitle)}</p></header>"
            f"\n{navigation}\n<main>\n{content}\n</main>\n{scripts}\n</body>\n</html>\n"
        )


def section(*markup: str, anchor: str = "") -> str:
    """A card."""
    attribute = f' id="{html_text(anchor)}"' if anchor else ""
    return f"<section{attribute}>{''.join(markup)}</section>\n"


def side_by_side(cards: Iterable[str], *, anchor: str = "") -> str:
    attribute = f' id="{html_text(anchor)}"' if anchor else ""
    return f'<div class="pair"{attribute}>{"".join(cards)}</div>\n'


def script_json(value: object) -> bytes:
    """Without a `<`, nothing in it can end its script element."""
    return msgspec.json.encode(value).replace(b"<", b"\\u003c")


def asset(name: str) -> str:
    return (_ASSETS / name).read_text("utf-8")


def _hashes(sources: Iterable[str]) -> str:
    digests = (hashlib.sha256(source.encode()).digest() for source in sources)
    return " ".join(f"'sha256-{base64.b64encode(each).decode()}'" for each in digests) or "'none'"
