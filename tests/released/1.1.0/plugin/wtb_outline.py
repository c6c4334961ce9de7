from html.parser import HTMLParser
from importlib.metadata import version

import anyio

from wtb_async import Driver, Identity, InputError, Request


class Outline(Driver):
    fetches = False  # it converts the baseline's page

    def __init__(self, options):
        rest = dict(options)
        self.headings_only = rest.pop("headings_only", False)
        super().__init__(rest)  # refuses any key that is left
        if not isinstance(self.headings_only, bool):
            raise InputError("`headings_only` must be true or false")
        if self.headings_only:
            self.deviations = ["Only headings were kept."]

    async def identify(self) -> Identity:
        return Identity("outline", version("wtb-outline"), "https://example.com/outline", "MIT")

    async def render(self, request: Request) -> str:
        reader = Reader({"h1", "h2", "h3"} if self.headings_only else {"h1", "h2", "h3", "p"})
        await anyio.to_thread.run_sync(reader.feed, request.html, abandon_on_cancel=True)
        return "".join(reader.parts)


class Reader(HTMLParser):
    def __init__(self, tags):
        super().__init__()
        self.tags, self.inside, self.parts = tags, False, []

    def handle_starttag(self, tag, attrs):
        self.inside |= tag in self.tags

    def handle_endtag(self, tag):
        if tag in self.tags:
            self.inside = False
            self.parts.append("\n")

    def handle_data(self, data):
        if self.inside:
            self.parts.append(data)
